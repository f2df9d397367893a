// Transmission control, from docs/modules/tx-control.md.
module tx_control #(
    parameter WIDTH      = 64,
    parameter MAX_DATA   = 1488,
    parameter BY_COMMAND = 0
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [       13:0] node,
    input  logic [        2:0] rail,
    input  logic               burst_valid,
    input  logic [       15:0] burst_peer,
    input  logic [        7:0] burst_command,
    input  logic [        7:0] burst_tag,
    input  logic [       47:0] burst_offset,
    input  logic [       47:0] burst_length,
    input  logic [       15:0] buffered,
    input  logic               tx_data_valid,
    input  logic [  WIDTH-1:0] tx_data_data,
    input  logic [WIDTH/8-1:0] tx_data_keep,
    input  logic               tx_data_last,
    output logic               tx_data_ready,
    output logic               tx_frame_valid,
    output logic [  WIDTH-1:0] tx_frame_data,
    output logic [WIDTH/8-1:0] tx_frame_keep,
    output logic               tx_frame_last,
    input  logic               tx_frame_ready
);
  localparam WIDE = WIDTH > 64, BITS = $clog2(4 * MAX_DATA + 1);
  localparam IDLE = 0, TYPE = 1, PLACE = 2, DATA = 3;
  logic [1:0] state;
  // Bytes of the burst in earlier frames, and at 64 bits the data beats of this one so far.
  logic [BITS-1:0] sent;
  logic [$clog2(MAX_DATA/8)-1:0] beats;
  logic spare_valid;
  logic [WIDTH+WIDTH/8:0] spare;

  wire [BITS-1:0] left = burst_command > 2 ? 8 : burst_length[BITS-1:0] - sent;
  wire more = left > MAX_DATA;
  wire [15:0] size = more ? MAX_DATA : left;
  wire [47:0] offset = burst_offset + sent;
  wire [47:0] destination = &burst_peer ? {48{1'b1}} : {24'h020000, 5'b0, rail, burst_peer};
  wire [7:0] tag = burst_tag | {BY_COMMAND && more, 4'b0};
  wire [191:0] fields = {destination, 24'h020000, 5'b0, rail, 2'b0, node, 16'h88b5, burst_command, tag, size, offset};
  // The same with its first byte lowest.
  wire [191:0] header;
  for (genvar i = 0; i < 24; i = i + 1) begin : lanes
    assign header[8*i+:8] = fields[184-8*i+:8];
  end

  wire is_data = WIDE || state == DATA;
  wire has_beat = is_data ? tx_data_valid : state != IDLE || burst_valid && buffered >= size;
  wire makes = has_beat && !spare_valid;
  wire last = is_data && (tx_data_last || !WIDE && beats == MAX_DATA / 8 - 1);
  wire [WIDTH-1:0] data = state == DATA ? tx_data_data : WIDE ? tx_data_data | header : header[64*state+:64];
  wire [WIDTH+WIDTH/8:0] beat = {last, is_data ? tx_data_keep : {WIDTH / 8{1'b1}}, data};
  wire moves_on = tx_frame_ready || !tx_frame_valid;

  assign tx_data_ready = is_data && !spare_valid;

  always_ff @(posedge clk) begin
    if (moves_on) {tx_frame_last, tx_frame_keep, tx_frame_data} <= spare_valid ? spare : beat;
    if (!spare_valid) spare <= beat;
    if (rst) {state, sent, beats, spare_valid, tx_frame_valid} <= '0;
    else begin
      if (moves_on) tx_frame_valid <= spare_valid || has_beat;
      spare_valid <= !moves_on && (spare_valid || has_beat);
      if (makes) begin
        state <= last ? IDLE : is_data ? DATA : state + 1'b1;
        beats <= is_data ? beats + 1'b1 : '0;
        if (last) sent <= more ? sent + MAX_DATA : '0;
      end
    end
  end
endmodule
