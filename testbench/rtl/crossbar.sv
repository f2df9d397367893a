// The default crossbar, from docs/modules/crossbar.md: FIFO inputs, a round-robin arbiter per
// output, a matching in every cycle.
module crossbar #(
    parameter PORTS     = 4,
    parameter RAIL      = 0,
    parameter LATENCY   = 2,
    parameter DEPTH     = 16,
    parameter CREDITS   = 16,
    parameter MAX_BEATS = 12,
    parameter STRETCH   = 0
) (
    input  logic                clk,
    input  logic                rst,
    input  logic [   PORTS-1:0] line_rx_valid,
    input  logic [64*PORTS-1:0] line_rx_data,
    input  logic [ 8*PORTS-1:0] line_rx_keep,
    input  logic [   PORTS-1:0] line_rx_last,
    output logic [ 2*PORTS-1:0] line_rx_credit,
    output logic [   PORTS-1:0] line_tx_valid,
    output logic [64*PORTS-1:0] line_tx_data,
    output logic [ 8*PORTS-1:0] line_tx_keep,
    output logic [   PORTS-1:0] line_tx_last,
    input  logic [ 2*PORTS-1:0] line_tx_credit
);
  // Times are in bytes, eight to a cycle, so that the average gap is exact.
  localparam T = 40;
  logic [T-1:0] now;
  always_ff @(posedge clk) now <= rst ? 0 : now + 8;

  // By input.
  wire [PORTS-1:0] to_group, group_flows;
  wire [73*PORTS-1:0] heads;
  wire [T*PORTS-1:0] ends_at;
  // By output.
  wire [PORTS-1:0] may_start, is_matched;
  wire [T*PORTS-1:0] output_free;
  // Bit PORTS * output + input.
  wire [PORTS*PORTS-1:0] requests, connects;

  // A frame for the group reserves the other outputs, and takes them all at once.
  logic [PORTS-1:0] reserved;
  logic [T-1:0] group_free;
  wire [PORTS-1:0] group_grant;
  wire group_is_free = group_flows == 0 && group_free < now + 8;
  wire [PORTS-1:0] group_input = reserved | group_grant;
  wire [PORTS-1:0] group_start = &(group_input | may_start & ~is_matched) ? group_input : '0;

  round_robin #(PORTS) group_arbiter (clk, rst, reserved == 0 && group_is_free, to_group, group_grant);

  wire [PORTS-1:0] group_ends;
  always_ff @(posedge clk) begin
    reserved <= rst ? '0 : group_input & ~group_start;
    if (rst) group_free <= 0;
    for (int i = 0; i < PORTS; i = i + 1) if (!rst && group_ends[i]) group_free <= ends_at[T*i+:T];
  end

  genvar i, o;
  for (i = 0; i < PORTS; i = i + 1) begin : inputs
    // An entry is {arrival, last, keep, data}. An empty FIFO shows what is arriving.
    logic [T+72:0] ram[0:DEPTH-1];
    logic [31:0] read, write, held;
    logic busy, is_group, credit;
    logic [T-1:0] free;
    logic [15:0] bytes;

    wire [T+72:0] arriving = {now, line_rx_last[i], line_rx_keep[8*i+:8], line_rx_data[64*i+:64]};
    wire [T+72:0] head = held == 0 ? arriving : ram[read];
    wire has_head = held != 0 || line_rx_valid[i];
    wire is_ready = has_head && !busy && free < now + 8 && head[73+:T] + 8 * (LATENCY - 1) <= now;
    wire [15:0] port = {head[39:32], head[47:40]};
    wire has_port = head[31:0] == 2 + (RAIL << 24) && port < PORTS;

    wire [PORTS-1:0] takes;
    for (o = 0; o < PORTS; o = o + 1) begin : each_output
      assign requests[PORTS*o+i] = is_ready && has_port && port == o;
      assign takes[o] = connects[PORTS*o+i];
    end
    wire starts = takes != 0 || is_ready && !has_port && !head[0];
    wire moves = starts || busy;

    // The frame starts when its input and all its outputs are free.
    logic [T-1:0] start;
    logic [3:0] size;
    always @* begin
      start = free > now || busy ? free : now;
      for (int k = 0; k < PORTS; k = k + 1)
        if (takes[k] && output_free[T*k+:T] > start) start = output_free[T*k+:T];
      size = 0;
      for (int k = 0; k < 8; k = k + 1) size = size + head[64+k];
    end
    wire [T-1:0] with_gap = bytes + size + 20;

    assign to_group[i] = is_ready && head[0];
    assign group_flows[i] = busy && is_group;
    assign group_ends[i] = head[72] && (group_flows[i] || group_start[i]);
    assign heads[73*i+:73] = head[72:0];
    assign ends_at[T*i+:T] = start + with_gap + with_gap * STRETCH / 256;
    assign line_rx_credit[2*i+:2] = {1'b0, credit};

    always_ff @(posedge clk)
      if (rst) {read, write, held, busy, is_group, credit, free, bytes} <= '0;
      else begin
        if (line_rx_valid[i]) begin
          ram[write] <= arriving;
          write <= write == DEPTH - 1 ? 0 : write + 1;
        end
        if (moves) begin
          read  <= read == DEPTH - 1 ? 0 : read + 1;
          busy  <= !head[72];
          bytes <= head[72] ? 0 : bytes + 8;
          free  <= head[72] ? ends_at[T*i+:T] : start;
        end
        if (starts) is_group <= group_start[i];
        held   <= held + line_rx_valid[i] - moves;
        credit <= moves;
      end
  end

  for (o = 0; o < PORTS; o = o + 1) begin : outputs
    logic [PORTS-1:0] source;
    logic [T-1:0] free;
    logic [31:0] room;
    logic [73:0] line;

    wire [PORTS-1:0] grant;
    wire is_open = may_start[o] && (reserved == 0 || reserved[o]);
    round_robin #(PORTS) arbiter (clk, rst, is_open, requests[PORTS*o+:PORTS], grant);

    wire [PORTS-1:0] selected = source | connects[PORTS*o+:PORTS];
    logic [72:0] beat;
    logic [T-1:0] end_at;
    always @* begin
      {beat, end_at} = '0;
      for (int k = 0; k < PORTS; k = k + 1) if (selected[k]) {beat, end_at} = {heads[73*k+:73], ends_at[T*k+:T]};
    end

    assign may_start[o] = source == 0 && free < now + 8 && room >= MAX_BEATS;
    assign is_matched[o] = grant != 0;
    assign connects[PORTS*o+:PORTS] = grant | (group_start[o] ? '0 : group_start);
    assign output_free[T*o+:T] = free;
    assign {line_tx_valid[o], line_tx_last[o], line_tx_keep[8*o+:8], line_tx_data[64*o+:64]} = line;

    always_ff @(posedge clk)
      if (rst) begin
        {source, free, line} <= '0;
        room <= CREDITS;
      end else begin
        line   <= {selected != 0, beat};
        source <= beat[72] ? '0 : selected;
        room   <= room + line_tx_credit[2*o+:2] - (selected != 0);
        if (beat[72]) free <= end_at;
      end
  end
endmodule

// Grants the first request at or after the pointer, and moves the pointer past it.
module round_robin #(
    parameter N = 4
) (
    input  logic         clk,
    input  logic         rst,
    input  logic         enable,
    input  logic [N-1:0] requests,
    output logic [N-1:0] grant
);
  // A bit for each requester at or after the pointer.
  logic [N-1:0] ahead;
  wire [N-1:0] first = (requests & ahead) != 0 ? requests & ahead : requests;
  assign grant = enable ? first & -first : '0;

  always_ff @(posedge clk)
    if (rst) ahead <= '1;
    else if (grant != 0) ahead <= ~(grant | grant - 1'b1);
endmodule
