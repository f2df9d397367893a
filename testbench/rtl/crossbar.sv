// The crossbar with FIFO inputs, from docs/modules/crossbar.md. Each kind has routes of its own.

// A rail's only crossbar, or a spine.
module crossbar #(
    parameter        WIDTH      = 64,
    parameter        PORTS      = 4,
    parameter        LATENCY    = 2,
    parameter        DEPTH      = 16,
    parameter        CREDITS    = 16,
    parameter        MAX_BEATS  = 12,
    parameter        STRETCH    = 0,
    parameter        ARBITER    = 0,
    parameter [63:0] GRANT_SEED = 0,
    parameter        SLOT       = 1,
    parameter        NODES      = PORTS,
    parameter        LEAF       = 1
) (
    input  logic                     clk,
    input  logic                     rst,
    input  logic [              2:0] rail,
    input  logic [        PORTS-1:0] line_rx_valid,
    input  logic [  WIDTH*PORTS-1:0] line_rx_data,
    input  logic [WIDTH/8*PORTS-1:0] line_rx_keep,
    input  logic [        PORTS-1:0] line_rx_last,
    output logic [      2*PORTS-1:0] line_rx_credit,
    output logic [        PORTS-1:0] line_tx_valid,
    output logic [  WIDTH*PORTS-1:0] line_tx_data,
    output logic [WIDTH/8*PORTS-1:0] line_tx_keep,
    output logic [        PORTS-1:0] line_tx_last,
    input  logic [      2*PORTS-1:0] line_tx_credit
);
  localparam PORT = $clog2(PORTS);
  wire [PORTS-1:0] to_group, has_port;
  wire [PORT*PORTS-1:0] port;

  for (genvar i = 0; i < PORTS; i = i + 1) begin : routes
    wire [47:0] address = line_rx_data[WIDTH*i+:48];
    wire [15:0] node = {address[39:32], address[47:40]};
    assign to_group[i] = address[0];
    assign has_port[i] = address[31:0] == {5'b0, rail, 24'd2} && node < NODES;
    assign port[PORT*i+:PORT] = node / LEAF;
  end

  switch_core #(WIDTH, PORTS, LATENCY, DEPTH, CREDITS, MAX_BEATS, STRETCH, ARBITER, GRANT_SEED, SLOT, 0) core (.*);
endmodule

// A leaf. Its last UPLINKS ports lead to the spines.
module leaf #(
    parameter        WIDTH      = 64,
    parameter        PORTS      = 4,
    parameter        LATENCY    = 2,
    parameter        DEPTH      = 16,
    parameter        CREDITS    = 16,
    parameter        MAX_BEATS  = 12,
    parameter        STRETCH    = 0,
    parameter        ARBITER    = 0,
    parameter [63:0] GRANT_SEED = 0,
    parameter        SLOT       = 1,
    parameter        NODES      = 4,
    parameter        LEAF       = 2,
    parameter        UPLINKS    = 2,
    parameter        HASH       = 0,
    parameter [63:0] HASH_SEED  = 0,
    parameter        LEAVES     = (NODES + LEAF - 1) / LEAF
) (
    input  logic                     clk,
    input  logic                     rst,
    input  logic [              2:0] rail,
    input  logic [             13:0] first_node,
    input  logic [(LEAVES+1)*UPLINKS-1:0] avoid,
    input  logic [        PORTS-1:0] line_rx_valid,
    input  logic [  WIDTH*PORTS-1:0] line_rx_data,
    input  logic [WIDTH/8*PORTS-1:0] line_rx_keep,
    input  logic [        PORTS-1:0] line_rx_last,
    output logic [      2*PORTS-1:0] line_rx_credit,
    output logic [        PORTS-1:0] line_tx_valid,
    output logic [  WIDTH*PORTS-1:0] line_tx_data,
    output logic [WIDTH/8*PORTS-1:0] line_tx_keep,
    output logic [        PORTS-1:0] line_tx_last,
    input  logic [      2*PORTS-1:0] line_tx_credit
);
  localparam PORT = $clog2(PORTS), DOWN = PORTS - UPLINKS;
  wire [PORTS-1:0] to_group, has_port;
  wire [PORT*PORTS-1:0] port;

  for (genvar i = 0; i < PORTS; i = i + 1) begin : routes
    wire [47:0] address = line_rx_data[WIDTH*i+:48];
    wire [15:0] node = {address[39:32], address[47:40]}, source = first_node + i;
    wire [15:0] near = node - first_node, target = to_group[i] ? source : node;
    wire is_node = address[31:0] == {5'b0, rail, 24'd2} && node < NODES;
    wire is_near = is_node && near < DOWN;

    wire [31:0] mixed = ({source, target} ^ HASH_SEED[31:0]) * 32'h9e3779b1;
    wire [31:0] hash = (mixed ^ mixed >> 15) * 32'h85ebca6b;
    wire [15:0] key = HASH ? hash[31:16] : target;
    wire [15:0] row = is_node ? node / LEAF : LEAVES;
    wire [UPLINKS-1:0] avoided = avoid[UPLINKS*row+:UPLINKS];
    logic [15:0] spine, open, seen;
    always @* begin
      {open, seen} = 0;
      spine = key % UPLINKS;
      for (int s = 0; s < UPLINKS; s = s + 1) open = open + !avoided[s];
      for (int s = 0; s < UPLINKS; s = s + 1)
        if (avoided[key%UPLINKS] && !avoided[s]) begin
          if (seen == key / UPLINKS % open) spine = s;
          seen = seen + 1;
        end
    end

    assign to_group[i] = address[0];
    assign has_port[i] = is_near || i < DOWN && (is_node || to_group[i]);
    assign port[PORT*i+:PORT] = is_near ? near : DOWN + spine;
  end

  switch_core #(WIDTH, PORTS, LATENCY, DEPTH, CREDITS, MAX_BEATS, STRETCH, ARBITER, GRANT_SEED, SLOT, UPLINKS) core (.*);
endmodule
