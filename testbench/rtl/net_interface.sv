// Network interface control, from docs/modules/net-interface.md.
module net_interface #(
    parameter CREDITS   = 1024,
    parameter STRETCH   = 0,
    parameter MAX_FRAME = 1518
) (
    input  logic        clk,
    input  logic        rst,
    input  logic        tx_frame_valid,
    input  logic [63:0] tx_frame_data,
    input  logic [ 7:0] tx_frame_keep,
    input  logic        tx_frame_last,
    output logic        tx_frame_ready,
    output logic        line_tx_valid,
    output logic [63:0] line_tx_data,
    output logic [ 7:0] line_tx_keep,
    output logic        line_tx_last,
    input  logic [ 1:0] line_tx_credit,
    input  logic        line_rx_valid,
    input  logic [63:0] line_rx_data,
    input  logic [ 7:0] line_rx_keep,
    input  logic        line_rx_last,
    output logic [ 1:0] line_rx_credit,
    output logic        rx_frame_valid,
    output logic [63:0] rx_frame_data,
    output logic [ 7:0] rx_frame_keep,
    output logic        rx_frame_last,
    output logic [ 1:0] rx_status,
    input  logic        rx_frame_credit
);
  localparam MAX_BEATS = (MAX_FRAME + 7) / 8;

  function automatic [31:0] crc_after(input [31:0] crc, input [63:0] data, input [3:0] size);
    integer b;
    crc_after = crc;
    for (b = 0; b < 64; b = b + 1)
      if (b < 8 * size) crc_after = (crc_after >> 1) ^ ({32{crc_after[0] ^ data[b]}} & 32'hedb88320);
  endfunction

  function automatic [3:0] size_of(input [7:0] keep);
    integer lane;
    size_of = 0;
    for (lane = 0; lane < 8; lane = lane + 1) if (keep[lane]) size_of = lane + 1;
  endfunction

  // {valid, last, keep, data} of the first `size` bytes.
  function automatic [73:0] beat(input [63:0] data, input [3:0] size, input last);
    beat = {1'b1, last, ~(8'hff << size), data & ~({64{1'b1}} << 8 * size)};
  endfunction

  // Sending.
  localparam IDLE = 0, DATA = 1, PAD = 2, FCS = 3, GAP = 4;
  logic [2:0] state, deficit;
  logic [31:0] tx_crc, room, gap;
  logic [15:0] tx_beats;
  logic [73:0] line, spill;

  assign {line_tx_valid, line_tx_last, line_tx_keep, line_tx_data} = line;
  assign tx_frame_ready = state == DATA || state == IDLE && room >= MAX_BEATS;

  wire takes = tx_frame_valid && tx_frame_ready;
  wire ends = state == PAD || takes && tx_frame_last;
  wire [3:0] given = state == PAD ? 0 : size_of(tx_frame_keep);
  wire [63:0] body = tx_frame_data & ~({64{1'b1}} << 8 * given);
  wire is_final = ends && tx_beats >= 7;
  wire [3:0] size = !is_final ? 8 : tx_beats == 7 && given < 4 ? 4 : given;
  wire [31:0] next_crc = crc_after(tx_crc, body, size);
  wire [31:0] fcs = ~next_crc;
  wire [95:0] ending = {32'b0, body} | {64'b0, fcs} << 8 * size;

  wire sends = takes || state == PAD || state == FCS;
  wire finishes = state == FCS || is_final && size <= 4;
  wire [73:0] next_line = state == FCS ? spill : beat(ending[63:0], finishes ? size + 4 : 8, finishes);
  wire [3:0] last_size = size_of(next_line[71:64]);
  wire [31:0] wait_bytes = deficit + last_size + 20 + (8 * tx_beats + last_size + 20) * STRETCH / 256;

  always_ff @(posedge clk)
    if (rst) begin
      {state, deficit, gap, tx_beats, line, spill} <= '0;
      tx_crc <= '1;
      room   <= CREDITS;
    end else begin
      line <= sends ? next_line : '0;
      room <= room + line_tx_credit - sends;
      if (finishes) begin
        state    <= GAP;
        gap      <= wait_bytes / 8 - 1;
        deficit  <= wait_bytes % 8;
        tx_crc   <= '1;
        tx_beats <= 0;
      end else if (sends) begin
        state    <= is_final ? FCS : ends ? PAD : DATA;
        spill    <= beat({32'b0, ending[95:64]}, size - 4, 1'b1);
        tx_crc   <= next_crc;
        tx_beats <= tx_beats + 1;
      end else if (state == GAP) begin
        gap <= gap - 1;
        if (gap == 1) state <= IDLE;
      end else if (state == IDLE) deficit <= 0;
    end

  // Receiving.
  localparam GOOD = 0, BAD_CRC = 1, RUNT = 2, OVERSIZE = 3;
  logic [73:0] held, out;
  logic [1:0] held_status;
  logic [31:0] rx_crc, rx_beats;

  assign {rx_frame_valid, rx_frame_last, rx_frame_keep, rx_frame_data} = out;

  wire [3:0] rx_size = size_of(line_rx_keep);
  wire [31:0] rx_bytes = 8 * rx_beats + rx_size;
  wire [31:0] next_rx_crc = crc_after(rx_crc, line_rx_data, rx_size);
  wire [1:0] status = rx_bytes < 64 ? RUNT : rx_bytes > MAX_FRAME ? OVERSIZE
                    : next_rx_crc == 32'hdebb20e3 ? GOOD : BAD_CRC;
  wire rx_ends = line_rx_valid && line_rx_last;
  wire all_fcs = rx_ends && rx_size <= 4 && rx_beats != 0;

  always_ff @(posedge clk)
    if (rst) begin
      {held, out, held_status, rx_status, line_rx_credit, rx_beats} <= '0;
      rx_crc <= '1;
    end else begin
      out            <= all_fcs ? beat(held[63:0], rx_size + 4, 1'b1) : held;
      rx_status      <= all_fcs ? status : held_status;
      line_rx_credit <= {1'b0, rx_frame_credit} + all_fcs;
      held_status    <= rx_ends && !all_fcs ? status : GOOD;
      if (!line_rx_valid || all_fcs) held <= '0;
      else if (!line_rx_last) held <= beat(line_rx_data, 8, 1'b0);
      else held <= rx_size > 4 ? beat(line_rx_data, rx_size - 4, 1'b1) : beat(0, 1, 1'b1);
      if (line_rx_valid) begin
        rx_crc   <= line_rx_last ? '1 : next_rx_crc;
        rx_beats <= line_rx_last ? 0 : rx_beats + 1;
      end
    end
endmodule
