// The twin's network interface control, with three more registers on the way in.
module net_interface #(
    parameter CREDITS = 1024, STRETCH = 0, MAX_FRAME = 1518
) (
    input  logic        clk, rst,
    input  logic        tx_frame_valid, tx_frame_last, line_rx_valid, line_rx_last, rx_frame_credit,
    input  logic [63:0] tx_frame_data, line_rx_data,
    input  logic [ 7:0] tx_frame_keep, line_rx_keep,
    input  logic [ 1:0] line_tx_credit,
    output logic        tx_frame_ready, line_tx_valid, line_tx_last, rx_frame_valid, rx_frame_last,
    output logic [63:0] line_tx_data, rx_frame_data,
    output logic [ 7:0] line_tx_keep, rx_frame_keep,
    output logic [ 1:0] line_rx_credit, rx_status
);
  logic [73:0] first, second, third;
  always_ff @(posedge clk)
    {first, second, third} <= rst ? '0 : {line_rx_valid, line_rx_last, line_rx_keep, line_rx_data, first, second};

  inner #(.CREDITS(CREDITS), .STRETCH(STRETCH), .MAX_FRAME(MAX_FRAME)) mac (
      .line_rx_valid(third[73]), .line_rx_last(third[72]), .line_rx_keep(third[71:64]), .line_rx_data(third[63:0]), .*);
endmodule
