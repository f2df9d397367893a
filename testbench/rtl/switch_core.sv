// A crossbar without its routes. The last UPLINKS ports lead up.
module switch_core #(
    parameter        WIDTH      = 64,
    parameter        PORTS      = 4,
    parameter        LATENCY    = 2,
    parameter        DEPTH      = 16,
    parameter        CREDITS    = 16,
    parameter        MAX_BEATS  = 12,
    parameter        STRETCH    = 0,
    parameter        ARBITER    = 0,
    parameter [63:0] GRANT_SEED = 0,
    parameter        SLOT       = 1,
    parameter        UPLINKS    = 0,
    parameter        PORT       = $clog2(PORTS)
) (
    input  logic                     clk,
    input  logic                     rst,
    // The route of a frame that begins with the beat on line_rx. The port of one for the group is its uplink.
    input  logic [        PORTS-1:0] to_group,
    input  logic [        PORTS-1:0] has_port,
    input  logic [   PORT*PORTS-1:0] port,
    input  logic [        PORTS-1:0] line_rx_valid,
    input  logic [  WIDTH*PORTS-1:0] line_rx_data,
    input  logic [WIDTH/8*PORTS-1:0] line_rx_keep,
    input  logic [        PORTS-1:0] line_rx_last,
    output logic [      2*PORTS-1:0] line_rx_credit,
    output logic [        PORTS-1:0] line_tx_valid,
    output logic [  WIDTH*PORTS-1:0] line_tx_data,
    output logic [WIDTH/8*PORTS-1:0] line_tx_keep,
    output logic [        PORTS-1:0] line_tx_last,
    input  logic [      2*PORTS-1:0] line_tx_credit
);
  // A beat is {last, size, data}.
  localparam BYTES = WIDTH / 8, LANE = $clog2(BYTES), BEAT = WIDTH + LANE + 2;
  localparam [PORTS-1:0] UP = ~({PORTS{1'b1}} >> UPLINKS);

  logic [$clog2(SLOT):0] phase;
  wire is_slot = SLOT == 1 || phase == 0;
  always_ff @(posedge clk) phase <= rst || phase == SLOT - 1 ? '0 : phase + 1'b1;

  // By input.
  wire [PORTS-1:0] is_free, asks_up, asks_down;
  wire [BEAT-1:0] heads[0:PORTS-1];
  wire [LANE-1:0] starts_at[0:PORTS-1];
  // By output.
  wire [PORTS-1:0] may_start, is_matched, is_secured;
  wire [LANE*PORTS-1:0] free_at;
  // Bit PORTS * output + input.
  wire [PORTS*PORTS-1:0] wants, requests, connects;

  // A frame for the group secures its uplink if it has one. Then it reserves the ports that lead
  // down, and takes all at once. It flows until its input is free again.
  logic [PORTS-1:0] climber, reserved, flowing;
  wire [PORTS-1:0] up_grant, down_grant;
  wire [PORTS-1:0] still_flowing = flowing & ~is_free, still_climber = climber & ~(flowing & is_free);
  wire [PORTS-1:0] climbing = still_climber & ~flowing | up_grant;
  wire [PORTS-1:0] down_requests = asks_down | (is_secured != 0 ? climbing : '0);
  wire [PORTS-1:0] group_input = reserved | down_grant;
  wire [PORTS-1:0] group_start = &(group_input | UP | may_start & ~is_matched) ? group_input : '0;

  arbiter #(PORTS) up_arbiter (clk, rst, still_climber == 0 ? asks_up : {PORTS{1'b0}}, up_grant);
  arbiter #(PORTS) down_arbiter (clk, rst, (reserved | still_flowing) == 0 ? down_requests : {PORTS{1'b0}}, down_grant);

  always_ff @(posedge clk)
    {climber, reserved, flowing} <= rst ? '0 : {still_climber | up_grant, group_input & ~group_start, still_flowing | group_start};

  for (genvar i = 0; i < PORTS; i = i + 1) begin : inputs
    logic is_arriving, credit;
    // A bit for each of the last cycles, set if a frame began to arrive in it.
    logic [LATENCY-1:0] began;
    // Frames that have waited out the latency.
    logic [$clog2(DEPTH):0] ripe;

    wire [LATENCY:0] ages = {began, line_rx_valid[i] && !is_arriving};
    wire [LANE:0] size;
    wire [BEAT-1:0] head;
    wire [LANE-1:0] deficit;
    wire in_frame;
    wire is_ready = (ripe != 0 || ages[LATENCY-1]) && is_free[i] && is_slot;
    wire is_group, is_routed;
    wire [PORT-1:0] route;

    wire [PORTS-1:0] takes;
    for (genvar o = 0; o < PORTS; o = o + 1) begin : each_output
      assign wants[PORTS*o+i] = is_routed && route == o;
      assign requests[PORTS*o+i] = is_ready && !is_group && wants[PORTS*o+i];
      assign takes[o] = connects[PORTS*o+i];
    end
    wire starts = takes != 0 || is_ready && !is_routed && !is_group;
    wire moves = starts || in_frame;

    // The frame starts when its input and all its outputs are free.
    logic [LANE-1:0] start;
    always @* begin
      start = deficit;
      for (int o = 0; o < PORTS; o = o + 1)
        if (takes[o] && free_at[LANE*o+:LANE] > start) start = free_at[LANE*o+:LANE];
    end

    keep_size #(BYTES) sizer (line_rx_keep[BYTES*i+:BYTES], size);
    fifo #(BEAT + PORT + 2, DEPTH, LATENCY == 1) buffer (
        clk, rst, line_rx_valid[i], {to_group[i], has_port[i], port[PORT*i+:PORT], line_rx_last[i], size, line_rx_data[WIDTH*i+:WIDTH]},
        moves, , {is_group, is_routed, route, head}, );
    line_timer #(BYTES, MAX_BEATS, STRETCH) timer (
        clk, rst, moves, head[BEAT-1], head[WIDTH+:LANE+1], start, in_frame, is_free[i], deficit);

    assign asks_up[i] = is_ready && is_group && is_routed && UPLINKS != 0;
    assign asks_down[i] = is_ready && is_group && !is_routed;
    assign heads[i] = head;
    assign starts_at[i] = start;
    assign line_rx_credit[2*i+:2] = {1'b0, credit};

    always_ff @(posedge clk)
      if (rst) {is_arriving, credit, began, ripe} <= '0;
      else begin
        is_arriving <= line_rx_valid[i] && !line_rx_last[i];
        credit      <= moves;
        began       <= ages[LATENCY-1:0];
        ripe        <= ripe + ages[LATENCY-1] - starts;
      end
  end

  for (genvar o = 0; o < PORTS; o = o + 1) begin : outputs
    logic [$clog2(PORTS)-1:0] source, winner;
    localparam ROOM = UP[o] ? DEPTH : CREDITS;
    logic [$clog2(ROOM):0] room;
    logic valid, last;
    logic [BYTES-1:0] keep;
    logic [WIDTH-1:0] data;

    wire in_frame, is_idle;
    wire [PORTS-1:0] wanted = wants[PORTS*o+:PORTS];
    wire is_open = may_start[o] && (UP[o] ? (still_climber & ~flowing & wanted) == 0 : reserved == 0 || reserved[o]);
    wire [PORTS-1:0] grant;
    wire [PORTS-1:0] connect = grant | (UP[o] ? group_start & wanted : group_start[o] ? '0 : group_start);
    always @* begin
      winner = 0;
      for (int i = 0; i < PORTS; i = i + 1) if (connect[i]) winner = winner | i;
    end
    wire [BEAT-1:0] beat = heads[in_frame ? source : winner];
    wire sends = in_frame || connect != 0;

    arbiter #(PORTS, ARBITER, GRANT_SEED ^ o) chooser (clk, rst, requests[PORTS*o+:PORTS] & {PORTS{is_open}}, grant);
    line_timer #(BYTES, MAX_BEATS, STRETCH) timer (
        clk, rst, sends, beat[BEAT-1], beat[WIDTH+:LANE+1], starts_at[winner], in_frame, is_idle, free_at[LANE*o+:LANE]);

    assign may_start[o] = is_idle && is_slot && room >= MAX_BEATS;
    assign is_matched[o] = grant != 0;
    assign is_secured[o] = UP[o] && (climbing & wanted) != 0 && may_start[o] && !is_matched[o];
    assign connects[PORTS*o+:PORTS] = connect;
    assign {line_tx_valid[o], line_tx_last[o]} = {valid, last};
    assign {line_tx_keep[BYTES*o+:BYTES], line_tx_data[WIDTH*o+:WIDTH]} = {keep, data};

    always_ff @(posedge clk) begin
      valid <= sends && !rst;
      room  <= rst ? ROOM : room + line_tx_credit[2*o+:2] - sends;
      if (!in_frame) source <= winner;
      if (sends) {last, keep, data} <= {beat[BEAT-1], ~({BYTES{1'b1}} << beat[WIDTH+:LANE+1]), beat[WIDTH-1:0]};
    end
  end
endmodule
