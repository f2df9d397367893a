// Keeps a port busy for a frame's bytes and 20 more, and carries the remainder on to the next.
module line_timer #(
    parameter BYTES     = 8,
    parameter MAX_BEATS = 190,
    parameter STRETCH   = 0
) (
    input  logic                     clk,
    input  logic                     rst,
    // The beat that this edge puts on the line.
    input  logic                     sends,
    input  logic                     last,
    input  logic [  $clog2(BYTES):0] size,
    // With a first beat, the byte time within this cycle at which its frame starts.
    input  logic [$clog2(BYTES)-1:0] start,
    output logic                     in_frame,
    // It is free within this cycle, from the byte time `deficit` on.
    output logic                     is_free,
    output logic [$clog2(BYTES)-1:0] deficit
);
  localparam BITS = $clog2(2 * BYTES + 20 + (BYTES * MAX_BEATS + 20) * STRETCH / 256);
  // Byte times from the start of this cycle until it is free. In a frame, that frame's `start`.
  logic [BITS-1:0] busy;
  logic [$clog2(MAX_BEATS):0] beats;

  wire [$clog2(BYTES)-1:0] started = in_frame ? deficit : start;
  wire [BITS-1:0] slowed = (BYTES * beats + size + 20) * STRETCH / 256;
  wire [BITS-1:0] left = sends ? started + size + 20 + slowed : busy;

  assign is_free = !in_frame && busy < BYTES;
  assign deficit = busy[$clog2(BYTES)-1:0];

  always_ff @(posedge clk)
    if (rst) {in_frame, busy, beats} <= '0;
    else begin
      in_frame <= sends && !last;
      beats    <= sends && !last ? beats + 1'b1 : '0;
      busy     <= sends && !last ? started : left < BYTES ? '0 : left - BYTES;
    end
endmodule
