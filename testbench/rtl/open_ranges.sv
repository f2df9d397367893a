// Joins each sender's frames into one completion for each command. A frame or a range is
// {peer, command, tag, offset, length}.
module open_ranges #(
    parameter SLOTS = 32
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic                   lands,
    input  logic [          127:0] frame,
    // An earlier range is completed as it is, and then the frame's own.
    output logic                   closes,
    output logic [          127:0] closed,
    output logic                   completes,
    output logic [          127:0] complete,
    output logic [$clog2(SLOTS):0] count
);
  localparam MOST = SLOTS / 2, MORE = 100;
  // The oldest is lowest.
  logic [128*MOST-1:0] ranges;

  wire is_data = frame[111:104] <= 2, stays = lands && is_data && frame[MORE];
  wire [127:0] own = {frame[127:MORE+1], frame[MORE] && !is_data, frame[MORE-1:0]};

  // The sender's range, or else the oldest.
  logic is_known;
  logic [$clog2(MOST)-1:0] index;
  always @* begin
    {is_known, index} = '0;
    for (int i = 0; i < MOST; i = i + 1)
      if (i < count && ranges[128*i+112+:16] == frame[127:112]) begin
        is_known = is_data;
        index = i;
      end
  end

  assign closed = ranges[128*index+:128];
  wire [48:0] closed_end = closed[95:48] + closed[47:0];
  wire joins = is_known && closed[111:96] == own[111:96] && closed_end == own[95:48];
  wire removes = lands && is_known || stays && count == MOST;
  wire [$clog2(SLOTS):0] others = count - removes;

  assign closes = removes && !joins;
  assign completes = lands && !stays;
  assign complete = joins ? {closed[127:48], closed[47:0] + own[47:0]} : own;

  always_ff @(posedge clk) begin
    if (lands)
      for (int i = 0; i < MOST; i = i + 1)
        if (i == others) ranges[128*i+:128] <= complete;
        else if (removes && i >= index) ranges[128*i+:128] <= ranges[128*((i+1)%MOST)+:128];
    count <= rst ? '0 : others + stays;
  end
endmodule
