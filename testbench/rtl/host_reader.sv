// The sending half of host interface control.
module host_reader #(
    parameter WIDTH             = 64,
    parameter WORD              = 64,
    parameter READ_BUFFER_BYTES = 4096,
    parameter BURST_BYTES       = 5952,
    parameter BY_COMMAND        = 0
) (
    input  logic               clk,
    input  logic               rst,
    input  logic               posted,
    input  logic               command_urgent,
    input  logic [       15:0] command_peer,
    input  logic [        7:0] command_command,
    input  logic [        7:0] command_tag,
    input  logic [       47:0] command_offset,
    input  logic [       47:0] command_length,
    output logic               read_valid,
    output logic [       47:0] read_address,
    input  logic               read_grant,
    input  logic               read_done,
    input  logic [ 8*WORD-1:0] read_data,
    output logic               burst_valid,
    output logic [       15:0] burst_peer,
    output logic [        7:0] burst_command,
    output logic [        7:0] burst_tag,
    output logic [       47:0] burst_offset,
    output logic [       47:0] burst_length,
    output logic [       15:0] buffered,
    output logic               tx_data_valid,
    output logic [  WIDTH-1:0] tx_data_data,
    output logic [WIDTH/8-1:0] tx_data_keep,
    output logic               tx_data_last,
    input  logic               tx_data_ready,
    output logic               retired,
    output logic               retired_urgent
);
  localparam BYTES = WIDTH / 8, WIDE = WIDTH > 64, LEAD = 24 % BYTES, SKEW = $clog2(WORD);
  localparam FULL_BURSTS = READ_BUFFER_BYTES / BURST_BYTES + 1, BURSTS = WIDE && FULL_BURSTS > 16 ? FULL_BURSTS : 16;
  // Bits of a length within a burst, of a place in the read buffer, and of a bank's address.
  localparam SIZE = $clog2(BURST_BYTES + 2 * WORD), PLACE = $clog2(READ_BUFFER_BYTES) + 2, BANK = PLACE - SKEW - 3;

  // Places count bytes from reset. Words are asked for, then filled in, then taken and released.
  logic [PLACE-1:0] asked, filled, taken, released;

  // Cutting. A queue's `done` is the bytes of its first command that earlier bursts took.
  logic [47:0] normal_done, urgent_done;
  logic [SIZE-SKEW-1:0] words;
  wire has_normal, has_urgent, has_burst, advances;
  wire [127:0] normal, urgent;
  wire [127:0] command = {command_peer, command_command, command_tag, command_offset, command_length};
  wire [$clog2(BURSTS):0] bursts;
  wire [129:0] next_burst;

  wire [15:0] peer;
  wire [7:0] kind, tag;
  wire [47:0] base, total;
  wire [47:0] done = has_urgent ? urgent_done : normal_done;
  assign {peer, kind, tag, base, total} = has_urgent ? urgent : normal;
  wire is_control = kind > 2;
  wire [47:0] offset = base + done, rest = total - done;
  wire ends = is_control || rest <= BURST_BYTES;
  wire [47:0] length = ends ? rest : BURST_BYTES, next_done = ends ? '0 : done + BURST_BYTES;
  wire [SIZE-1:0] reach = is_control ? WORD : offset[SKEW-1:0] + length[SIZE-1:0] + WORD - 1;
  wire cuts = words == 0 && (has_normal || has_urgent) && (bursts < BURSTS || advances);

  fifo #(128, 16) commands (clk, rst, posted && !command_urgent, command, cuts && ends && !has_urgent, has_normal, normal, );
  fifo #(128, 16) urgent_commands (clk, rst, posted && command_urgent, command, cuts && ends && has_urgent, has_urgent, urgent, );
  fifo #(130, BURSTS) queue (
      clk, rst, cuts, {ends, has_urgent, peer, kind, tag | {BY_COMMAND && !ends, 4'b0}, offset, length},
      advances, has_burst, next_burst, bursts);

  // This is negative at the start of a burst whose first word has not been asked for.
  wire [PLACE-1:0] used = asked - released;
  assign read_valid = words != 0 && (used[PLACE-1] || used <= READ_BUFFER_BYTES - WORD);

  always_ff @(posedge clk) begin
    if (cuts) read_address <= is_control ? '0 : {offset[47:SKEW], {SKEW{1'b0}}};
    else if (read_grant) read_address <= read_address + WORD;
    if (rst) {normal_done, urgent_done, words, asked, filled} <= '0;
    else begin
      if (cuts && has_urgent) urgent_done <= next_done;
      if (cuts && !has_urgent) normal_done <= next_done;
      words <= cuts ? reach[SIZE-1:SKEW] : words - read_grant;
      if (read_grant) asked <= asked + WORD;
      if (read_done) filled <= filled + WORD;
    end
  end

  // Streaming. The bytes left in the burst, and those of them before the next `last`.
  logic [SIZE-1:0] left, to_last;
  logic is_first, is_urgent, ends_command;

  wire [PLACE-1:0] ahead = filled - taken;
  wire [PLACE-2:0] present = ahead[PLACE-1] ? '0 : ahead[PLACE-2:0];
  wire is_shifted = WIDE && is_first;
  wire [SIZE-1:0] lanes = is_shifted ? to_last + LEAD : to_last;
  wire [SIZE-1:0] step = tx_data_last ? to_last : is_shifted ? BYTES - LEAD : BYTES;
  wire is_plain = !tx_data_last && !is_shifted;
  wire takes = tx_data_valid && tx_data_ready;
  wire finishes = takes && step == left;

  assign burst_valid = left != 0;
  assign buffered = present < left ? present : left;
  assign tx_data_last = lanes <= BYTES;
  assign tx_data_keep = ~({BYTES{1'b1}} << lanes);
  assign tx_data_valid = burst_valid && present >= (is_plain ? BYTES : to_last);
  assign advances = has_burst && (!burst_valid || finishes);

  // A burst starts in a word of its own.
  wire is_next_control = next_burst[111:104] > 2;
  wire [PLACE-1:0] stepped = takes ? taken + step : taken, rounded = stepped + WORD - 1;
  wire [PLACE-1:0] next_taken = !advances ? stepped : {rounded[PLACE-1:SKEW], next_burst[48+:SKEW] & {SKEW{!is_next_control}}};
  wire [SIZE-1:0] next_left = advances ? (is_next_control ? 8 : next_burst[SIZE-1:0]) : takes ? left - step : left;
  wire begins = advances || takes && tx_data_last;
  wire next_is_first = begins || is_first && !takes;

  // A beat may lie in two words, so even and odd words have a bank each.
  logic [SKEW:0] shift;
  wire [PLACE-1:0] from = next_is_first ? next_taken - LEAD : next_taken;
  wire [BANK-1:0] pair = from[SKEW+1+:BANK], next_pair = pair + from[SKEW];
  wire [8*WORD-1:0] even, odd;
  ram #(8 * WORD, BANK) even_words (clk, read_done && !filled[SKEW], filled[SKEW+1+:BANK], read_data, next_pair, even);
  ram #(8 * WORD, BANK) odd_words (clk, read_done && filled[SKEW], filled[SKEW+1+:BANK], read_data, pair, odd);

  wire [8*WORD+WIDTH-1:0] window = shift[SKEW] ? {even[WIDTH-1:0], odd} : {odd[WIDTH-1:0], even};
  wire [WIDTH-1:0] bytes = window[{shift[SKEW-1:0], 3'b0}+:WIDTH];
  wire [WIDTH-1:0] argument = {burst_length[7:0], burst_length[15:8], burst_length[23:16], burst_length[31:24],
                               burst_length[39:32], burst_length[47:40], 16'b0};
  assign tx_data_data = burst_command > 2 ? argument << 8 * LEAD : is_shifted ? bytes >> 8 * LEAD << 8 * LEAD : bytes;

  always_ff @(posedge clk) begin
    shift <= from[SKEW:0];
    is_first <= next_is_first;
    if (advances) {ends_command, is_urgent, burst_peer, burst_command, burst_tag, burst_offset, burst_length} <= next_burst;
    if (!WIDE || begins) to_last <= WIDE && next_left > BURST_BYTES / 4 ? BURST_BYTES / 4 : next_left;
    else if (takes) to_last <= to_last - step;
    if (rst) {taken, released, left, retired, retired_urgent} <= '0;
    else begin
      taken <= next_taken;
      left  <= next_left;
      if (!(takes && is_plain)) released <= next_taken;
      retired <= finishes && ends_command;
      retired_urgent <= finishes && ends_command && is_urgent;
    end
  end
endmodule
