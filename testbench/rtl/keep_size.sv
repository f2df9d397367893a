// The bytes of a beat, from a `keep` that starts in lane 0 and has no hole.
module keep_size #(
    parameter BYTES = 8
) (
    input  logic [      BYTES-1:0] keep,
    output logic [$clog2(BYTES):0] size
);
  // Bit n is set for a size of n.
  wire [BYTES:0] ends = {keep, 1'b1} & ~{1'b0, keep};

  for (genvar b = 0; b < $clog2(BYTES); b = b + 1) begin : bits
    assign size[b] = |(ends[BYTES-1:0] & {BYTES / 2 ** (b + 1) {{2 ** b{1'b1}}, {2 ** b{1'b0}}}});
  end
  assign size[$clog2(BYTES)] = ends[BYTES];
endmodule
