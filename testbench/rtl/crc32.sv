// Ethernet's CRC register after the first `size` bytes of a beat, by one XOR tree for each bit.
// A short beat is shifted to the top, since leading zeros leave a cleared register alone.
module crc32 #(
    parameter WIDTH = 64
) (
    // Without it, `next` means nothing.
    input  logic                     enable,
    input  logic [             31:0] crc,
    input  logic [        WIDTH-1:0] data,
    input  logic [$clog2(WIDTH/8):0] size,
    output logic [             31:0] next
);
  localparam [31:0] POLYNOMIAL = 32'hedb88320;

  // For each bit of the register, the bits of a beat that reach it.
  function automatic [32*WIDTH-1:0] taps(input [31:0] polynomial);
    logic [31:0] state;
    logic [WIDTH-1:0] feedback, row;
    integer i;
    state = polynomial;
    for (i = WIDTH - 1; i >= 0; i = i - 1) begin
      feedback[i] = state[0];
      state = state >> 1 ^ (state[0] ? polynomial : 32'b0);
    end
    row = 0;
    for (i = 31; i >= 0; i = i - 1) begin
      row = {polynomial[i], row[WIDTH-1:1] ^ (polynomial[i] ? feedback[WIDTH-1:1] : {WIDTH - 1{1'b0}})};
      taps[WIDTH*i+:WIDTH] = row;
    end
  endfunction
  localparam [32*WIDTH-1:0] TAPS = taps(POLYNOMIAL);

  // A net, since simulators are slow to index a wide constant.
  wire [WIDTH-1:0] rows[0:31];
  for (genvar i = 0; i < 32; i = i + 1) begin : each_row
    assign rows[i] = TAPS[WIDTH*i+:WIDTH];
  end

  logic [$clog2(WIDTH/8):0] unused;
  logic [WIDTH-1:0] bits;
  always @(enable, crc, data, size) begin
    unused = WIDTH / 8 - size;
    bits = (data ^ crc) << {unused, 3'b0};
    next = crc >> {size, 3'b0};
    if (enable) for (int i = 0; i < 32; i = i + 1) next[i] = next[i] ^ ^(bits & rows[i]);
  end
endmodule
