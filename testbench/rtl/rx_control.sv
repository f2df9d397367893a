// Receive control, from docs/modules/rx-control.md.
module rx_control #(
    parameter WIDTH = 64,
    parameter DEPTH = 1024
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [       13:0] node,
    input  logic [        2:0] rail,
    input  logic [       14:0] nodes,
    input  logic [       47:0] buffer_bytes,
    input  logic               rx_frame_valid,
    input  logic [  WIDTH-1:0] rx_frame_data,
    input  logic [WIDTH/8-1:0] rx_frame_keep,
    input  logic               rx_frame_last,
    input  logic [        1:0] rx_status,
    output logic               rx_frame_credit,
    output logic [        3:0] verdict,
    output logic               header_valid,
    output logic [       15:0] header_peer,
    output logic [        7:0] header_command,
    output logic [        7:0] header_tag,
    output logic [       47:0] header_offset,
    output logic [       47:0] header_length,
    output logic               rx_data_valid,
    output logic [  WIDTH-1:0] rx_data_data,
    output logic [WIDTH/8-1:0] rx_data_keep,
    output logic               rx_data_last,
    input  logic               rx_data_ready
);
  localparam BYTES = WIDTH / 8, LANE = $clog2(BYTES), WIDE = WIDTH > 64, BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
  localparam NONE = 0, ACCEPTED = 1, BAD_CRC = 2, RUNT = 3, OVERSIZE = 4;
  localparam BAD_ADDRESS = 5, BAD_TYPE = 6, BAD_SIZE = 7, BAD_RANGE = 8;

  // Pointers in beats. `commit` is the end of the last good frame, and `read_end` of the one that is read.
  logic [BITS:0] write, commit, read, read_end, owed;
  logic [BITS+LANE:0] remaining;
  logic overflowed;

  // Storing. The frame's first 32 bytes are kept as they pass.
  logic [255:0] head;
  wire [BITS:0] beats = write - commit, level = write - read;
  wire [255:0] start = WIDE && beats == 0 ? rx_frame_data : head;
  wire stores = rx_frame_valid && level < DEPTH;
  wire ends = rx_frame_valid && rx_frame_last;
  wire [BITS:0] written = write + stores;

  // The same with their first byte highest.
  wire [255:0] fields;
  for (genvar i = 0; i < 32; i = i + 1) begin : lanes
    assign fields[248-8*i+:8] = start[8*i+:8];
  end
  wire [47:0] destination, offset;
  wire [31:0] network;
  wire [31:0] ours = {24'h020000, 5'b0, rail};
  wire [15:0] peer, ether_type, size;
  wire [7:0] command, tag;
  assign {destination, network, peer, ether_type, command, tag, size, offset} = fields[255:64];

  wire [LANE:0] tail;
  keep_size #(BYTES) sizer (rx_frame_keep, tail);
  wire [BITS+LANE:0] length = {beats, {LANE{1'b0}}} + tail;
  wire [16:0] padded = size < 36 ? 60 : size + 24;
  wire [48:0] data_end = offset + size;
  wire is_control = command > 2;
  wire is_for_us = destination[40] || destination == {ours, 2'b0, node};
  wire [3:0] judgement =
      rx_status == 1 ? BAD_CRC : rx_status == 2 ? RUNT
    : rx_status == 3 || overflowed || !stores ? OVERSIZE
    : length < 60 ? RUNT
    : !is_for_us || network != ours || peer >= nodes ? BAD_ADDRESS
    : ether_type != 16'h88b5 || command == 0 ? BAD_TYPE
    : size == 0 || padded != length || is_control && size != 8 ? BAD_SIZE
    : !is_control && data_end > buffer_bytes ? BAD_RANGE : ACCEPTED;
  wire accepts = ends && judgement == ACCEPTED, drops = ends && !accepts;

  // Reading.
  wire has_frame;
  wire [127:0] next_header;
  wire [BITS:0] next_end;
  wire takes = rx_data_valid && rx_data_ready;
  wire opens = has_frame && (!rx_data_valid || takes && rx_data_last);
  wire [BITS:0] next_read = (takes && rx_data_last ? read_end : read + takes) + (opens ? 24 / BYTES : 0);
  // A beat that found no room is freed at once.
  wire [BITS:0] freed = next_read - read + (drops ? beats + 1'b1 : rx_frame_valid && !stores);
  wire [BITS:0] to_credit = owed + freed;

  ram #(WIDTH, BITS) buffer (clk, stores, write[BITS-1:0], rx_frame_data, next_read[BITS-1:0], rx_data_data);
  fifo #(128 + BITS + 1, DEPTH / ((59 + BYTES) / BYTES), 1) headers (
      clk, rst, accepts, {written, peer, command, tag, offset, is_control ? fields[47:0] : {32'b0, size}},
      opens, has_frame, {next_end, next_header}, );

  assign rx_data_valid = remaining != 0;
  assign rx_data_last = remaining <= BYTES;
  assign rx_data_keep = ~({BYTES{1'b1}} << remaining);
  assign header_valid = rx_data_valid;

  always_ff @(posedge clk) begin
    if (rx_frame_valid && beats < (WIDE ? 1 : 4)) begin
      if (WIDE) head <= rx_frame_data;
      else head[64*beats[1:0]+:64] <= rx_frame_data;
    end
    if (opens) {read_end, header_peer, header_command, header_tag, header_offset, header_length} <= {next_end, next_header};
    if (rst) {write, commit, read, owed, remaining, overflowed, verdict, rx_frame_credit} <= '0;
    else begin
      verdict <= ends ? judgement : NONE;
      write   <= drops ? commit : written;
      if (accepts) commit <= written;
      if (rx_frame_valid) overflowed <= !rx_frame_last && (overflowed || !stores);
      read <= next_read;
      if (opens) remaining <= 24 % BYTES + (next_header[111:104] > 2 ? 8 : next_header[15:0]);
      else if (takes) remaining <= rx_data_last ? '0 : remaining - BYTES;
      rx_frame_credit <= to_credit != 0;
      owed <= to_credit - (to_credit != 0);
    end
  end
endmodule
