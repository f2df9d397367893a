// The receiving half of host interface control.
module host_writer #(
    parameter WIDTH      = 64,
    parameter WORD       = 64,
    parameter SLOTS      = 32,
    parameter MAX_DATA   = 1488,
    parameter BY_COMMAND = 0
) (
    input  logic               clk,
    input  logic               rst,
    input  logic               header_valid,
    input  logic [       15:0] header_peer,
    input  logic [        7:0] header_command,
    input  logic [        7:0] header_tag,
    input  logic [       47:0] header_offset,
    input  logic [       47:0] header_length,
    input  logic               rx_data_valid,
    input  logic [  WIDTH-1:0] rx_data_data,
    input  logic [WIDTH/8-1:0] rx_data_keep,
    input  logic               rx_data_last,
    output logic               rx_data_ready,
    output logic               write_valid,
    output logic [       47:0] write_address,
    output logic [   WORD-1:0] write_enable,
    output logic [ 8*WORD-1:0] write_data,
    input  logic               write_grant,
    input  logic               write_done,
    output logic               stored,
    output logic               completion_valid,
    output logic [       15:0] completion_peer,
    output logic [        7:0] completion_command,
    output logic [        7:0] completion_tag,
    output logic [       47:0] completion_offset,
    output logic [       47:0] completion_length,
    input  logic               completion_ready
);
  localparam BYTES = WIDTH / 8, LEAD = 24 % BYTES, SKEW = $clog2(WORD), LINE = 48 - SKEW;
  // Bits to count the words of all frames in flight, with a sign.
  localparam COUNT = $clog2(SLOTS * (MAX_DATA / WORD + 2)) + 1;

  // Gathering. The word under assembly, with its first byte of the frame and its first empty one.
  logic [8*WORD-1:0] word;
  logic [LINE-1:0] line;
  logic [SKEW-1:0] first, fill;
  logic in_frame;

  wire [$clog2(BYTES):0] size;
  keep_size #(BYTES) sizer (rx_data_keep, size);

  wire [LINE-1:0] this_line = in_frame ? line : header_offset[47:SKEW], next_line = this_line + 1'b1;
  wire [SKEW-1:0] from = in_frame ? first : header_offset[SKEW-1:0], at = in_frame ? fill : header_offset[SKEW-1:0];
  wire [SKEW:0] total = at + size - (in_frame ? 0 : LEAD);
  wire [8*WORD+WIDTH-1:0] arriving = in_frame ? rx_data_data : rx_data_data >> 8 * LEAD;
  wire [8*WORD+WIDTH-1:0] merged = arriving << {at, 3'b0} | {{WIDTH{1'b0}}, word & ~({8 * WORD{1'b1}} << {at, 3'b0})};
  wire [8*WORD-1:0] spill = merged[8*WORD+:WIDTH];
  wire [WORD-1:0] below_end = ~({WORD{1'b1}} << total[SKEW-1:0]);
  wire [WORD-1:0] enable = {WORD{1'b1}} << from & (total[SKEW] ? {WORD{1'b1}} : below_end);

  wire takes = rx_data_valid && rx_data_ready, ends = takes && rx_data_last;
  wire queues = takes && header_command <= 2 && (total[SKEW] || rx_data_last);
  wire queues_spill = queues && rx_data_last && total > WORD;
  wire [3:0] writes;
  pair_fifo #(LINE + 9 * WORD, 8) queue (
      clk, rst, queues, {this_line, enable, merged[8*WORD-1:0]}, queues_spill, {next_line, below_end, spill},
      write_grant, {write_address[47:SKEW], write_enable, write_data}, writes);
  assign write_address[SKEW-1:0] = '0;
  assign write_valid = writes != 0;

  always_ff @(posedge clk) begin
    if (takes) begin
      word  <= total[SKEW] ? spill : merged[8*WORD-1:0];
      line  <= total[SKEW] ? next_line : this_line;
      first <= total[SKEW] ? '0 : from;
      fill  <= total[SKEW-1:0];
    end
    if (rst) in_frame <= 0;
    else if (takes) in_frame <= !rx_data_last;
  end

  // Landing. A frame is in memory once as many words are acknowledged as were queued by its end.
  logic [COUNT-1:0] queued, acknowledged;
  wire [COUNT-1:0] next_queued = queued + queues + queues_spill, next_acknowledged = acknowledged + write_done;
  wire [COUNT-1:0] lands_at;
  wire [COUNT-1:0] past = next_acknowledged - lands_at;
  wire [127:0] frame;
  wire has_frame;
  wire lands = has_frame && !past[COUNT-1];
  wire [$clog2(SLOTS):0] in_flight, open, completed;
  fifo #(COUNT + 128, SLOTS, 1) landing (
      clk, rst, ends, {next_queued, header_peer, header_command, header_tag, header_offset, header_length},
      lands, has_frame, {lands_at, frame}, in_flight);

  always_ff @(posedge clk) {queued, acknowledged, stored} <= rst ? '0 : {next_queued, next_acknowledged, lands};

  // Completing.
  wire closes, completes;
  wire [127:0] closed, complete;
  if (BY_COMMAND) begin : by_command
    open_ranges #(SLOTS) ranges (clk, rst, lands, frame, closes, closed, completes, complete, open);
  end else begin : by_frame
    assign {closes, closed, open} = '0;
    assign {completes, complete} = {lands, frame};
  end
  pair_fifo #(128, SLOTS) completions (
      clk, rst, closes, closed, completes, complete, completion_ready,
      {completion_peer, completion_command, completion_tag, completion_offset, completion_length}, completed);

  assign completion_valid = completed != 0;
  assign rx_data_ready = writes <= 6 && in_flight + open + completed < SLOTS;
endmodule
