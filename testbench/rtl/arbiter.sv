// Grants one request: 0, by round robin; 1, the lowest; 2, at random.
module arbiter #(
    parameter        N      = 4,
    parameter        POLICY = 0,
    parameter [63:0] SEED   = 0
) (
    input  logic         clk,
    input  logic         rst,
    input  logic [N-1:0] requests,
    output logic [N-1:0] grant
);
  function automatic [63:0] splitmix(input [63:0] steps);
    splitmix = SEED + steps * 64'h9e3779b97f4a7c15;
    splitmix = (splitmix ^ splitmix >> 30) * 64'hbf58476d1ce4e5b9;
    splitmix = (splitmix ^ splitmix >> 27) * 64'h94d049bb133111eb;
    splitmix = splitmix ^ splitmix >> 31;
  endfunction

  if (POLICY == 0) begin : round_robin
    // A bit for each requester at or after the pointer.
    logic [N-1:0] ahead;
    wire [N-1:0] first = (requests & ahead) != 0 ? requests & ahead : requests;
    assign grant = first & -first;

    always_ff @(posedge clk)
      if (rst) ahead <= '0;
      else if (requests != 0) ahead <= first ^ -first;
  end else if (POLICY == 1) begin : fixed
    assign grant = requests & -requests;
  end else begin : random
    // xoshiro256++
    logic [63:0] s0, s1, s2, s3;
    wire [63:0] sum = s0 + s3, draw = {sum[40:0], sum[63:41]} + s0, turned = s3 ^ s1;
    logic [$clog2(N):0] count;
    logic [$clog2(N)+32:0] scaled;
    logic [N-1:0] rest;
    always @* begin
      count = 0;
      for (int i = 0; i < N; i = i + 1) count = count + requests[i];
      scaled = draw[63:32] * count;
      rest   = requests;
      for (int i = 0; i < N - 1; i = i + 1) if (i < scaled >> 32) rest = rest & rest - 1'b1;
    end
    assign grant = rest & -rest;

    always_ff @(posedge clk)
      if (rst) {s0, s1, s2, s3} <= {splitmix(1), splitmix(2), splitmix(3), splitmix(4)};
      else if (requests != 0)
        {s0, s1, s2, s3} <= {s0 ^ turned, s1 ^ s2 ^ s0, s2 ^ s0 ^ s1 << 17, turned[18:0], turned[63:19]};
  end
endmodule
