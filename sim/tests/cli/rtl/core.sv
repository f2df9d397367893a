// The memory and the IO adapter, from their pages. They are not meant for synthesis.
module memory #(
    parameter PORTS = 3, LATENCY = 79, WORDS = 1, WIDTH = 64, WORD = WIDTH > 64 ? WIDTH / 2 : 64
) (
    input  logic                    clk, rst,
    input  logic [             7:0] reads, writes,
    input  logic [    48*PORTS-1:0] read_address, write_address,
    input  logic [  WORD*PORTS-1:0] write_enable,
    input  logic [8*WORD*PORTS-1:0] write_data,
    output logic [             7:0] reads_done, writes_done,
    output logic [8*WORD*PORTS-1:0] read_data
);
  logic [8*WORD-1:0] cells[0:WORDS-1], word;
  logic [8*WORD*PORTS-1:0] words[0:LATENCY-1], read;
  logic [15:0] grants[0:LATENCY-1];
  int slot = 0;
  initial $readmemh("image.hex", cells);

  always @(posedge clk)
    if (rst) begin
      for (int i = 0; i < LATENCY; i++) grants[i] = 0;
      {reads_done, writes_done, read_data} <= 0;
    end else begin
      for (int p = 0; p < PORTS; p++) if (reads[p]) read[8*WORD*p+:8*WORD] = cells[read_address[48*p+:48]/WORD];
      for (int p = 0; p < PORTS; p++)
        if (writes[p]) begin
          word = cells[write_address[48*p+:48]/WORD];
          for (int b = 0; b < WORD; b++) if (write_enable[WORD*p+b]) word[8*b+:8] = write_data[8*(WORD*p+b)+:8];
          cells[write_address[48*p+:48]/WORD] = word;
        end
      grants[slot] = {writes, reads};
      words[slot] = read;
      slot = (slot + 1) % LATENCY;
      {writes_done, reads_done} <= grants[slot];
      for (int p = 0; p < PORTS; p++) if (grants[slot][p]) read_data[8*WORD*p+:8*WORD] <= words[slot][8*WORD*p+:8*WORD];
    end
endmodule

module io_adapter #(
    parameter [63:0] WORDS_PER_CYCLE_Q32 = 0
) (
    input  logic        clk, rst,
    input  logic [20:0] io_granted,
    output logic [21:0] io_words
);
  logic [31:0] fraction;
  wire [63:0] next = {io_words - io_granted, fraction} + WORDS_PER_CYCLE_Q32;
  always @(posedge clk) {io_words, fraction} <= rst ? 0 : {next >> 54 != 0 ? 22'h3fffff : next[53:32], next[31:0]};
endmodule
