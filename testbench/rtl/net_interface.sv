// Network interface control, from docs/modules/net-interface.md.
module net_interface #(
    parameter WIDTH     = 64,
    parameter CREDITS   = 1024,
    parameter STRETCH   = 0,
    parameter MAX_FRAME = 1518
) (
    input  logic               clk,
    input  logic               rst,
    input  logic               tx_frame_valid,
    input  logic [  WIDTH-1:0] tx_frame_data,
    input  logic [WIDTH/8-1:0] tx_frame_keep,
    input  logic               tx_frame_last,
    output logic               tx_frame_ready,
    output logic               line_tx_valid,
    output logic [  WIDTH-1:0] line_tx_data,
    output logic [WIDTH/8-1:0] line_tx_keep,
    output logic               line_tx_last,
    input  logic [        1:0] line_tx_credit,
    input  logic               line_rx_valid,
    input  logic [  WIDTH-1:0] line_rx_data,
    input  logic [WIDTH/8-1:0] line_rx_keep,
    input  logic               line_rx_last,
    output logic [        1:0] line_rx_credit,
    output logic               rx_frame_valid,
    output logic [  WIDTH-1:0] rx_frame_data,
    output logic [WIDTH/8-1:0] rx_frame_keep,
    output logic               rx_frame_last,
    output logic [        1:0] rx_status,
    input  logic               rx_frame_credit
);
  localparam BYTES = WIDTH / 8, LANE = $clog2(BYTES), MAX_BEATS = (MAX_FRAME + BYTES - 1) / BYTES;
  localparam [BYTES-1:0] FULL = {BYTES{1'b1}};

  // Sending. A shortest body has so many full beats, and then so many bytes.
  localparam MIN_BEATS = 63 / BYTES, MIN_TAIL = 60 - BYTES * MIN_BEATS;
  localparam IDLE = 0, DATA = 1, PAD = 2, FCS = 3;
  logic [1:0] state;
  logic [31:0] tx_crc, spill;
  logic [2:0] spilled;
  logic [$clog2(CREDITS):0] room;
  // Counts up to one past MIN_BEATS.
  logic [$clog2(MIN_BEATS+1):0] tx_beats;

  wire is_free;
  wire [LANE-1:0] deficit;
  wire [LANE:0] offered;
  wire [31:0] next_crc;
  assign tx_frame_ready = state == DATA || is_free && room >= MAX_BEATS;

  wire takes = tx_frame_valid && tx_frame_ready;
  wire ends = state == PAD || tx_frame_last;
  wire [LANE:0] given = state == PAD ? 0 : offered;
  wire [WIDTH-1:0] body = tx_frame_data & ~({WIDTH{1'b1}} << {given, 3'b0});
  wire is_final = ends && tx_beats + 1 > MIN_BEATS;
  wire [LANE:0] size = !is_final ? BYTES : tx_beats == MIN_BEATS && given < MIN_TAIL ? MIN_TAIL : given;
  wire [31:0] fcs = ~next_crc;
  wire [WIDTH+31:0] ending = body | {{WIDTH{1'b0}}, fcs} << {size, 3'b0};

  wire sends = takes || state == PAD || state == FCS;
  wire finishes = state == FCS || size <= BYTES - 4;
  wire [LANE:0] line_size = state == FCS ? spilled : finishes ? size + 4 : BYTES;

  keep_size #(BYTES) tx_size (tx_frame_keep, offered);
  crc32 #(WIDTH) tx_sum (sends, tx_crc, body, size, next_crc);
  line_timer #(BYTES, MAX_BEATS, STRETCH) timer (clk, rst, sends, finishes, line_size, deficit, , is_free, deficit);

  always_ff @(posedge clk) begin
    line_tx_valid <= sends && !rst;
    room <= rst ? CREDITS : room + line_tx_credit - sends;
    if (sends) begin
      line_tx_data <= {ending[WIDTH-1:32], state == FCS ? spill : ending[31:0]};
      line_tx_keep <= ~(FULL << line_size);
      line_tx_last <= finishes;
      spill        <= ending[WIDTH+:32];
      spilled      <= size + 4 - BYTES;
    end
    if (rst || sends && finishes) begin
      state    <= IDLE;
      tx_crc   <= '1;
      tx_beats <= 0;
    end else if (sends) begin
      state    <= is_final ? FCS : ends ? PAD : DATA;
      tx_crc   <= next_crc;
      tx_beats <= tx_beats + (tx_beats <= MIN_BEATS);
    end
  end

  // Receiving. Each beat is held for a cycle, since the next may be all FCS.
  localparam GOOD = 0, BAD_CRC = 1, RUNT = 2, OVERSIZE = 3;
  logic held_valid, held_last;
  logic [WIDTH-1:0] held_data;
  logic [BYTES-1:0] held_keep;
  logic [1:0] held_status;
  logic [31:0] rx_crc;
  // Counts up to MAX_BEATS.
  logic [$clog2(MAX_BEATS+1)-1:0] rx_beats;

  wire [LANE:0] arrived;
  wire [31:0] next_rx_crc;
  keep_size #(BYTES) rx_size (line_rx_keep, arrived);
  crc32 #(WIDTH) rx_sum (line_rx_valid, rx_crc, line_rx_data, arrived, next_rx_crc);

  wire [$clog2(MAX_BEATS+1)+LANE:0] rx_bytes = {rx_beats, {LANE{1'b0}}} + arrived;
  wire [1:0] status = rx_bytes < 64 ? RUNT : rx_bytes > MAX_FRAME ? OVERSIZE
                    : next_rx_crc == 32'hdebb20e3 ? GOOD : BAD_CRC;
  wire rx_ends = line_rx_valid && line_rx_last;
  wire all_fcs = rx_ends && !line_rx_keep[4] && rx_beats != 0;

  always_ff @(posedge clk) begin
    if (rst) {held_valid, held_status, rx_frame_valid, rx_status, line_rx_credit} <= '0;
    else begin
      held_valid     <= line_rx_valid && !all_fcs;
      held_status    <= rx_ends && !all_fcs ? status : GOOD;
      rx_frame_valid <= held_valid;
      rx_status      <= all_fcs ? status : held_status;
      line_rx_credit <= {1'b0, rx_frame_credit} + all_fcs;
    end
    held_data     <= {line_rx_data[WIDTH-1:8], line_rx_keep[4] ? line_rx_data[7:0] : 8'b0};
    held_keep     <= line_rx_last ? line_rx_keep >> 4 | 1'b1 : FULL;
    held_last     <= line_rx_last;
    rx_frame_data <= held_data;
    rx_frame_keep <= all_fcs ? {line_rx_keep[3:0], FULL[BYTES-5:0]} : held_keep;
    rx_frame_last <= all_fcs || held_last;
    if (rst || rx_ends) {rx_crc, rx_beats} <= {32'hffffffff, {$clog2(MAX_BEATS + 1) {1'b0}}};
    else if (line_rx_valid) {rx_crc, rx_beats} <= {next_rx_crc, rx_beats + (rx_beats < MAX_BEATS)};
  end
endmodule
