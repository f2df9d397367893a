// The system controller, from docs/modules/system-controller.md.
module system_controller #(
    parameter [63:0] WORDS_PER_CYCLE_Q32     = 64'h1_0000_0000,
    parameter [63:0] BUS_CYCLES_PER_WORD_Q16 = 0
) (
    input  logic        clk,
    input  logic        rst,
    input  logic        post_valid,
    input  logic [ 2:0] post_rail,
    input  logic        post_urgent,
    input  logic [15:0] post_peer,
    input  logic [ 7:0] post_command,
    input  logic [ 7:0] post_tag,
    input  logic [47:0] post_offset,
    input  logic [47:0] post_length,
    input  logic [21:0] io_words,
    input  logic [ 7:0] read_requests,
    input  logic [ 7:0] write_requests,
    output logic [ 7:0] posted,
    output logic        command_urgent,
    output logic [15:0] command_peer,
    output logic [ 7:0] command_command,
    output logic [ 7:0] command_tag,
    output logic [47:0] command_offset,
    output logic [47:0] command_length,
    output logic [20:0] io_granted,
    output logic [ 7:0] read_grants,
    output logic [ 7:0] write_grants
);
  localparam [63:0] MOST_WORDS = WORDS_PER_CYCLE_Q32 + 64'hffff_ffff >> 32;
  localparam BITS = $clog2(MOST_WORDS + 1), MOST_GRANTS = MOST_WORDS < 16 ? MOST_WORDS[4:0] : 16;

  logic [31:0] fraction;
  logic [BITS-1:0] io_given;
  // A bit for each port at or after the pointer. The reads come first.
  logic [15:0] ahead;
  wire [15:0] is_held;

  wire [BITS+31:0] earned = fraction + WORDS_PER_CYCLE_Q32;
  wire [BITS-1:0] words = WORDS_PER_CYCLE_Q32[31:0] == 0 ? MOST_WORDS : earned[32+:BITS];
  wire posts = post_valid && posted == 0 && words != 0;
  wire [BITS-1:0] after_cpu = words - posts;
  wire [21:0] io_wants = io_words - io_given;
  wire [BITS-1:0] io_gets = io_wants < after_cpu ? io_wants : after_cpu;
  wire [15:0] requests = {write_requests, read_requests} & ~{write_grants, read_grants} & ~is_held;

  // The requests in the order of their turns, of which each grant takes the lowest.
  logic [31:0] waiting, chosen;
  logic [15:0] grants, latest;
  logic [BITS-1:0] spare;
  always @* begin
    waiting = {requests & ~ahead, requests & ahead};
    spare = after_cpu - io_gets;
    {grants, latest} = '0;
    for (int i = 0; i < MOST_GRANTS; i = i + 1) begin
      chosen = waiting & -waiting;
      if (spare != 0 && waiting != 0) begin
        latest  = chosen[31:16] | chosen[15:0];
        grants  = grants | latest;
        waiting = waiting & ~chosen;
        spare   = spare - 1'b1;
      end
    end
  end

  if (BUS_CYCLES_PER_WORD_Q16 == 0) begin : unlimited
    assign is_held = '0;
  end else begin : limited
    for (genvar port = 0; port < 16; port = port + 1) begin : buses
      // From the start of this cycle until a word after the bus is free.
      logic [$clog2(2*BUS_CYCLES_PER_WORD_Q16+65536)-1:0] busy;
      wire [$clog2(2*BUS_CYCLES_PER_WORD_Q16+65536)-1:0] booked = grants[port] ? busy + BUS_CYCLES_PER_WORD_Q16 : busy;
      assign is_held[port] = busy >= BUS_CYCLES_PER_WORD_Q16 + 65536;
      always_ff @(posedge clk) busy <= rst ? BUS_CYCLES_PER_WORD_Q16 : booked < 65536 ? '0 : booked - 65536;
    end
  end

  assign io_granted = io_given;

  always_ff @(posedge clk)
    if (rst) begin
      {posted, io_given, write_grants, read_grants, ahead} <= '0;
      {command_urgent, command_peer, command_command, command_tag, command_offset, command_length} <= '0;
      fraction <= '1;
    end else begin
      posted <= {7'b0, posts} << post_rail;
      if (posts)
        {command_urgent, command_peer, command_command, command_tag, command_offset, command_length} <=
            {post_urgent, post_peer, post_command, post_tag, post_offset, post_length};
      io_given <= io_gets;
      {write_grants, read_grants} <= grants;
      if (grants != 0) ahead <= latest ^ -latest;
      fraction <= spare == 0 ? earned[31:0] : '1;
    end
endmodule
