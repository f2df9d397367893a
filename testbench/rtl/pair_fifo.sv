// A queue that takes up to two entries at an edge, `a` before `b`. Its two banks take turns.
module pair_fifo #(
    parameter WIDTH = 8,
    parameter DEPTH = 8
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic                   push_a,
    input  logic [      WIDTH-1:0] a,
    input  logic                   push_b,
    input  logic [      WIDTH-1:0] b,
    input  logic                   pop,
    output logic [      WIDTH-1:0] out,
    output logic [$clog2(DEPTH):0] count
);
  localparam HALF = (DEPTH + 1) / 2;
  // The banks that the next entry goes to, and comes from.
  logic tail, head;
  wire any = push_a || push_b, both = push_a && push_b;
  wire [WIDTH-1:0] even, odd;
  wire [$clog2(HALF):0] evens, odds;

  fifo #(WIDTH, HALF) even_bank (clk, rst, tail ? both : any, push_a && !tail ? a : b, pop && !head, , even, evens);
  fifo #(WIDTH, HALF) odd_bank (clk, rst, tail ? any : both, push_a && tail ? a : b, pop && head, , odd, odds);

  assign out   = head ? odd : even;
  assign count = evens + odds;

  always_ff @(posedge clk) {tail, head} <= rst ? '0 : {tail ^ push_a ^ push_b, head ^ pop};
endmodule
