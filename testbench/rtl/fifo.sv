// A queue in a RAM, which shows its oldest entry. With BYPASS, an empty one shows what is pushed.
module fifo #(
    parameter WIDTH  = 8,
    parameter DEPTH  = 16,
    parameter BYPASS = 0
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic                   push,
    input  logic [      WIDTH-1:0] in,
    input  logic                   pop,
    output logic                   valid,
    output logic [      WIDTH-1:0] out,
    output logic [$clog2(DEPTH):0] count
);
  localparam BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
  logic [BITS:0] write, read;
  wire [BITS:0] next_read = read + pop, level = write - read;
  wire [WIDTH-1:0] oldest;

  ram #(WIDTH, BITS) cells (clk, push, write[BITS-1:0], in, next_read[BITS-1:0], oldest);

  assign count = level;
  assign valid = BYPASS ? level != 0 || push : level != 0;
  assign out   = BYPASS && level == 0 ? in : oldest;

  always_ff @(posedge clk) {write, read} <= rst ? '0 : {write + push, next_read};
endmodule
