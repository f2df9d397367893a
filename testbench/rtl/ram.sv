// A RAM of 2^BITS cells, with one write port and one registered read port. A cell that is written
// and addressed at the same edge shows its new value.
module ram #(
    parameter WIDTH = 8,
    parameter BITS  = 4
) (
    input  logic             clk,
    input  logic             write,
    input  logic [ BITS-1:0] write_address,
    input  logic [WIDTH-1:0] write_data,
    input  logic [ BITS-1:0] read_address,
    output logic [WIDTH-1:0] read_data
);
  logic [WIDTH-1:0] cells[0:2**BITS-1];
  logic [BITS-1:0] address;

  always_ff @(posedge clk) begin
    if (write) cells[write_address] <= write_data;
    address <= read_address;
  end
  assign read_data = cells[address];
endmodule
