//! SystemVerilog text from signal declarations.

use crate::Clock;
use railcast_hw::signal::{Direction, Signal};
use railcast_hw::{Config, Coverage, Cycle};

/// A module, as Verilog sees it. An array of ports becomes one packed port, element 0 lowest.
pub(super) struct Design<'a> {
    pub module: &'a str,
    pub parameters: &'a [(&'static str, u64)],
    pub signals: &'a [&'a Signal],
}

fn range(width: u32) -> String {
    if width > 1 { format!("[{}:0] ", width - 1) } else { String::new() }
}

fn literal(value: u64) -> String {
    if value > i32::MAX as u64 { format!("64'd{value}") } else { value.to_string() }
}

const RESET: &str = "rst";

impl Design<'_> {
    /// Each Verilog port but the reset, with the signals in it.
    fn ports(&self) -> Vec<Vec<&Signal>> {
        let firsts = self.signals.iter().filter(|signal| {
            signal.name != RESET && signal.element.as_ref().is_none_or(|element| element.0 == 0)
        });
        firsts
            .map(|first| {
                self.signals
                    .iter()
                    .copied()
                    .filter(|signal| signal.port() == first.port())
                    .collect()
            })
            .collect()
    }

    /// The signals of one direction, each with its part of a table's line.
    fn fields(&self, direction: Direction) -> impl Iterator<Item = (&str, String)> {
        self.signals.iter().filter(move |signal| signal.direction == direction).scan(
            0,
            |low, signal| {
                let part = format!("[{low} +: {}]", signal.width);
                *low += signal.width;
                Some((signal.name.as_str(), part))
            },
        )
    }

    fn top_bit(&self, direction: Direction) -> u32 {
        self.signals
            .iter()
            .filter(|signal| signal.direction == direction)
            .map(|signal| signal.width)
            .sum::<u32>()
            - 1
    }

    /// `#(…)` with each parameter as `entry` writes it, or nothing.
    fn parameter_list(&self, entry: impl Fn(&str, String) -> String) -> String {
        let entries: Vec<_> =
            self.parameters.iter().map(|&(name, value)| entry(name, literal(value))).collect();
        if entries.is_empty() {
            String::new()
        } else {
            format!("#(\n    {}\n) ", entries.join(",\n    "))
        }
    }

    pub fn empty_module(&self) -> String {
        let ports: String = self
            .ports()
            .iter()
            .map(|signals| {
                let first = signals[0];
                let direction = if first.direction == Direction::In { "input " } else { "output" };
                let width = range(signals.iter().map(|signal| signal.width).sum());
                format!(
                    ",\n    // {}\n    {direction} logic {width}{}",
                    first.meaning,
                    first.port()
                )
            })
            .collect();
        format!(
            "// The ports of the model. Every output must come from registers alone.\n\
             module {} {}(\n    input  logic clk,\n    // Synchronous. Cycle 0 is the first without it.\n    \
             input  logic rst{ports}\n);\nendmodule\n",
            self.module,
            self.parameter_list(|name, value| {
                // Where it is not passed, it must have the value that is then meant.
                let optional =
                    Config::OPTIONAL_PARAMETERS.iter().find(|optional| optional.0 == name);
                match optional {
                    Some((_, default)) => {
                        format!("// {value} in these vectors\n    parameter {name} = {default}")
                    }
                    None => format!("parameter {name} = {value}"),
                }
            }),
        )
    }

    /// Without `coverage` the vectors prove nothing, and it never passes.
    pub fn testbench(&self, cycles: Cycle, clock: Clock, coverage: Option<&Coverage>) -> String {
        let wires: String = self
            .signals
            .iter()
            .filter(|signal| signal.name != RESET)
            .map(|signal| format!("  wire {}{};\n", range(signal.width), signal.name))
            .collect();
        let drives: String = self
            .fields(Direction::In)
            .filter(|field| field.0 != RESET)
            .map(|(name, part)| format!("  assign {name} = stimulus{part};\n"))
            .collect();
        let resets = self.fields(Direction::In).find(|field| field.0 == RESET);
        let resets = resets.map_or(String::new(), |(_, part)| format!(" || stimulus{part}"));
        let mut outputs: Vec<_> = self.fields(Direction::Out).map(|field| field.0).collect();
        outputs.reverse();
        let outputs =
            outputs.chunks(4).map(|names| names.join(", ")).collect::<Vec<_>>().join(",\n      ");
        let ending = match coverage {
            Some(coverage) => format!(
                "$display(\"PASS %0d cycles\", CYCLES);\n      $display(\"{coverage}\");\n      $finish;"
            ),
            None => {
                "$fatal(1, \"FAIL: no output changes in these vectors, so they prove nothing\");"
                    .to_owned()
            }
        };
        let period = clock.picoseconds(1).max(2);
        let (high, low) = (period / 2, period - period / 2);
        let checks: String = self
            .fields(Direction::Out)
            .map(|(name, part)| format!("      `CHECK({name}, expected{part}, mask{part})\n"))
            .collect();
        let connections: String = self
            .ports()
            .iter()
            .map(|signals| {
                let names: Vec<_> =
                    signals.iter().rev().map(|signal| signal.name.as_str()).collect();
                format!(",\n    .{}({{{}}})", signals[0].port(), names.join(", "))
            })
            .collect();
        let parameters = self.parameter_list(|name, value| format!(".{name}({value})"));
        let (module, top_in, top_out) =
            (self.module, self.top_bit(Direction::In), self.top_bit(Direction::Out));
        format!(
            r#"// Drives {module} with the model's inputs, and checks its outputs at every rising edge.
// Run it in the folder of the tables. With +dump it writes rtl.vcd.
`timescale 1ps / 1ps
module tb;
  localparam CYCLES = {cycles};
  logic [{top_in}:0] inputs[0:CYCLES-1];
  logic [{top_out}:0] outputs[0:CYCLES-1];
  logic [{top_out}:0] masks[0:CYCLES-1];
  logic clk = 0, started = 0;
  int cycle = 0, failed_at = -1;
  wire [{top_in}:0] stimulus = inputs[cycle < CYCLES ? cycle : 0];
  wire rst = !started{resets};
  wire [{top_out}:0] expected = outputs[cycle], mask = masks[cycle];

{wires}
{drives}
  {module} {parameters}dut (
    .clk(clk),
    .rst(rst){connections}
  );

  initial begin
    $readmemh("inputs.hex", inputs);
    $readmemh("outputs.hex", outputs);
    $readmemh("mask.hex", masks);
    // A table that did not load would mask every check.
    if ((|masks[CYCLES-1]) !== 1'b1) $fatal(1, "FAIL: the tables are not in the working folder");
    if ($test$plusargs("dump")) begin
      $dumpfile("rtl.vcd");
      $dumpvars(0, tb);
    end
    forever begin
      #{low} clk = 1;
      #{high} clk = 0;
    end
  end

  `define CHECK(port, want, care) \
    if (failed_at < 0 && ((port ^ want) & care) !== '0) begin \
      $display("MISMATCH cycle %0d signal %s expected %h got %h", cycle, `"port`", want, port); \
      failed_at = cycle; \
    end

  always @(posedge clk) begin
    started <= 1;
    if (started) cycle <= cycle + 1;
    if (started && (({{
      {outputs}
    }} ^ expected) & mask) !== '0) begin
{checks}    end
  end

  // After a mismatch it runs on for a few cycles, so that the dump shows what followed.
  always @(negedge clk)
    if (failed_at >= 0 && (cycle > failed_at + 4 || cycle == CYCLES)) $fatal(1, "FAIL");
    else if (cycle == CYCLES) begin
      {ending}
    end
endmodule

// Your files need no timescale of their own.
`ifdef VERILATOR
`verilator_config
lint_off -rule TIMESCALEMOD
`verilog
`endif
"#
        )
    }
}
