//! `railcast diff`: exit 0 means that everything was compared and is equal.

use crate::Shell;
use serde_json::{Value, json};

const DIFF: &str = "railcast diff a.vcd b.vcd";

/// A VCD of the scope `tb`. `vars` holds the words of each `$var` apart by commas, or whole
/// commands. `cycles` holds the changes before each rising edge, apart by `|`. Cycle `n` is
/// sampled at `10 n + 5`.
fn vcd(vars: &str, cycles: &str) -> String {
    let declare = |var: &str| {
        if var.starts_with('$') { format!("{var}\n") } else { format!("$var {var} $end\n") }
    };
    let cycle = |(n, changes): (usize, &str)| {
        format!("#{}\n0!\n#{}\n{changes}\n#{}\n1!\n", 10 * n, 10 * n + 1, 10 * n + 5)
    };
    format!(
        "$timescale 1ns $end\n$scope module tb $end\n$var wire 1 ! clk $end\n{}$upscope $end\n$enddefinitions $end\n{}",
        vars.split(", ").map(declare).collect::<String>(),
        cycles.split('|').enumerate().map(cycle).collect::<String>()
    )
}

fn write(shell: &Shell, name: &str, text: &str) {
    std::fs::write(shell.path(name), text).unwrap();
}

fn dumps(a: &str, b: &str) -> Shell {
    let shell = Shell::new();
    write(&shell, "a.vcd", a);
    write(&shell, "b.vcd", b);
    shell
}

/// The cycle, the signal and the two values of the first difference.
#[track_caller]
fn difference(shell: &Shell, command: &str) -> Value {
    let result = shell.json(1, &format!("{command} --json"));
    json!([result["cycle"], result["signal"], result["a"], result["b"]])
}

#[track_caller]
fn refuses(shell: &Shell, command: &str, words: &[&str]) {
    let ran = shell.exits(2, command);
    assert!(
        !ran.out.starts_with("equal") && words.iter().all(|word| ran.err.contains(word)),
        "{ran:?}"
    );
}

#[test]
fn two_signals_never_share_a_name() {
    for (vars, name) in [
        (r"wire 1 a \t:1, wire 1 b \t:2", r"tb.\t:2"),
        (r"wire 1 a \v[1:0], wire 1 b \v[3:2]", r"tb.\v[3:2]"),
        ("wire 4 a mem[0] [3:0], wire 4 b mem[1] [3:0]", "tb.mem[1]"),
        ("wire 4 a d [3:0], wire 4 b d [7:4]", "tb.d[7:4]"),
        ("wire 4 a d[3:0], wire 4 b d[7:4]", "tb.d[7:4]"),
        ("wire 1 a d [0], wire 1 b d [1]", "tb.d[1]"),
        (r"wire 1 a \u.q, $scope module u $end, wire 1 b q, $upscope $end", "tb.u.q"),
        (r"wire 1 a \u.x.q, $scope module u.x $end, wire 1 b q, $upscope $end", r"tb.\u.x .q"),
        ("wire 1 a q, $scope begin $end, wire 1 b q, $upscope $end", "tb.q@2"),
    ] {
        let shell = dumps(&vcd(vars, "0a 0b|"), &vcd(vars, "0a 0b|1b"));
        let found = shell.json(1, &format!("{DIFF} --json"));
        assert_eq!(json!([found["cycle"], found["signal"]]), json!([1, name]));
        assert_eq!(shell.ok("railcast diff b.vcd b.vcd"), "equal: signals 2, cycles 2\n");
        // A map and `--ignore` take the name as it is printed.
        assert!(shell.ok(&format!("{DIFF} --ignore '{name}'")).starts_with("equal: signals 1,"));
        write(&shell, "a.vcd", &vcd("wire 1 b other", "0b|1b"));
        write(&shell, "map", &format!("tb.other = {name}"));
        assert!(shell.ok(&format!("{DIFF} --map map")).starts_with("equal: signals 1,"), "{name}");
    }
}

#[test]
fn spellings_of_one_name_pair() {
    let wrapped = vcd(r"wire 4 a \mem[0] [3:0], wire 1 b t:1", "b11 a 0b")
        .replace("$scope", "$scope module  $end $scope module TOP $end $scope");
    let shell = dumps(&vcd(r"wire 4 a mem[0] [3:0], wire 1 b \t:1", "b1 a 0b"), &wrapped);
    assert_eq!(difference(&shell, DIFF), json!([0, "tb.mem[0]", "1", "3"]));
    for map in [r"tb.mem[0] = TOP.tb.\mem[0] [3:0]", "tb.mem.[0],tb.mem.[0]", "tb.mem tb.mem"] {
        write(&shell, "map", map);
        assert_eq!(shell.json(1, &format!("{DIFF} --map map --json"))["paired"], 2, "{map}");
    }
    write(&shell, "map", "tb.mem[0] = tb.mem[0]\ntb.mem[0] = tb.t:1");
    refuses(&shell, &format!("{DIFF} --map map"), &["line 2", "line 1 already pairs"]);
}

#[test]
fn values_mean_what_ieee_1364_says() {
    for (var, a, b, shown) in [
        ("string 1 a s", "s007 a", "s7 a", Some(["007", "7"])),
        ("string 1 a s", r"sa\040b a", r"sa\x20b a", None),
        ("string 1 a s", "s a", "s0 a", Some(["\"\"", "0"])),
        ("wire 4 a s", "bx a", "b000x a", Some(["x", "[000x]"])),
        ("wire 8 a s", "bz1 a", "b0z1 a", Some(["z[zzz1]", "0[00z1]"])),
        ("wire 4 a s", "bX1 a", "bxxx1 a", None),
        ("wire 4 a s", "b1 a", "b0001 a", None),
        ("wire 1 a s", "xa", "za", Some(["x", "z"])),
        ("real 64 a s", "r1.50 a", "r15e-1 a", None),
        ("real 64 a s", "r-0 a", "r0 a", None),
        ("real 64 a s", "r0.5 a", "r0.05 a", Some(["0.5", "0.05"])),
    ] {
        let shell = dumps(&vcd(var, a), &vcd(var, b));
        match shown {
            Some([a, b]) => assert_eq!(difference(&shell, DIFF), json!([0, "tb.s", a, b])),
            None => assert_eq!(shell.ok(DIFF), "equal: signals 1, cycles 1\n"),
        }
    }
}

#[test]
fn an_event_counts_in_the_cycle_of_its_trigger() {
    let events = |cycles| vcd("event 1 e e", cycles);
    let shell = dumps(&events("|1e||1e"), &events("|1e||"));
    assert_eq!(difference(&shell, DIFF), json!([3, "tb.e", "1", "0"]));
    let shell = dumps(&events("$dumpvars 1e $end|1e|$dumpall 1e $end"), &events("|1e|"));
    assert_eq!(shell.ok(DIFF), "equal: signals 1, cycles 3\n");
}

#[test]
fn a_clock_rises_from_0_or_to_1() {
    let a = vcd("wire 1 a q", "0a|1a|0a");
    for b in [a.replace("0!", "x!"), a.replace("1!", "z!"), a.replace("#0\n0!", "#0\n1!\n#1\n0!")] {
        assert_eq!(dumps(&a, &b).ok(DIFF), "equal: signals 1, cycles 3\n", "{b}");
    }
}

#[test]
fn a_gap_is_named_and_is_no_verdict() {
    let q = |cycles| vcd("wire 1 a q", cycles);
    let gap = q("0a|$dumpoff x! xa $end #13 $dumpon 0! 0a $end|1a");
    let shell = dumps(&q("0a||1a"), &gap);
    for command in [DIFF, "railcast diff b.vcd b.vcd"] {
        refuses(&shell, command, &["b.vcd: it has a gap in cycle 1", "from 11 ns to 13 ns"]);
    }
    assert_eq!(difference(&dumps(&q("1a||"), &gap), DIFF), json!([0, "tb.q", "1", "0"]));

    let shell = dumps(&q("0a|1a"), &q("$dumpoff x! xa $end #3 $dumpon 0! 0a $end|1a"));
    refuses(&shell, DIFF, &["gap in cycle 0", "--offset-b"]);
    assert_eq!(shell.ok(&format!("{DIFF} --offset-b 0")), "equal: signals 1, cycles 2\n");
}

#[test]
fn a_cut_or_damaged_dump_is_never_equal() {
    let whole = vcd("wire 4 a d", "b1 a|b10 a|b11 a");
    for tail in ["#2\n", "b1", "$dumpv"] {
        let shell = dumps(&whole, &(vcd("wire 4 a d", "b1 a|b10 a") + tail));
        assert_eq!(difference(&shell, DIFF), json!([2, "tb.clk", "goes on", "has ended"]));
        refuses(&shell, "railcast diff b.vcd b.vcd", &["cut short"]);
    }
    for (good, bad, cause) in [
        ("#11", "#2", "line 15: the time goes back from 10 to 2"),
        ("b10 a", "b10000 a", "line 16: the value at #11 does not fit a 4-bit vector"),
        ("b10 a", "b10 q", "line 16: no variable has the code `q`"),
        ("wire 4", "wire 99999999999", "line 4: `99999999999` is no width"),
    ] {
        refuses(&dumps(&whole, &whole.replace(good, bad)), DIFF, &[cause]);
    }
}

#[test]
fn a_dump_that_lacks_cycles_of_the_run_is_not_equal() {
    let shell = Shell::new();
    shell.ok("railcast run --bytes 9000 --waves whole.fst");
    for format in ["vcd", "fst"] {
        let run = "railcast run --bytes 9000 --waves";
        shell
            .ok(&format!("{run} capped.{format} --max-waves 200kB; {run} late.{format} --from 50"));
        for other in [&format!("capped.{format}"), "whole.fst"] {
            refuses(
                &shell,
                &format!("railcast diff {other} capped.{format}"),
                &["size cap", "--max-waves"],
            );
        }
        refuses(
            &shell,
            &format!("railcast diff whole.fst late.{format}"),
            &["starts only in cycle 50"],
        );
        assert_eq!(
            shell.json(0, &format!("railcast diff late.{format} whole.fst --json"))["first_cycle"],
            50
        );
    }
}

#[test]
fn each_signal_of_the_first_dump_needs_a_partner() {
    let a = vcd("wire 1 a q, wire 1 b only, real 64 c r, wire 4 d d [7:4]", "0a 0b r0 c b0 d");
    let shell =
        dumps(&a, &vcd("wire 1 a q, wire 1 b more, wire 1 c r, wire 4 d d [3:0]", "0a 0b 0c b0 d"));
    refuses(&shell, DIFF, &["tb.only", "tb.r (a real, but", "tb.d (bits [7:4], but", "--ignore"]);
    let result = shell.json(2, &format!("{DIFF} --json"));
    assert_eq!(json!([result["equal"], result["missing"][0]]), json!([false, "tb.only"]));
    let result = shell.json(0, &format!("{DIFF} --ignore '*.on*' --ignore '{{r,d}}' --json"));
    assert_eq!(
        json!([result["ignored"], result["unpaired_b"]]),
        json!([["tb.only", "tb.r", "tb.d"], ["tb.more"]])
    );
    refuses(&shell, &format!("{DIFF} --ignore onyl"), &["onyl matches no signal"]);
    refuses(&shell, &format!("{DIFF} --ignore tb"), &["leaves no signal"]);

    refuses(&shell, &format!("{DIFF} --ignore r --ignore d --map <(echo tb = tb)"), &["tb.only"]);
    let outside = shell.ok(&format!("{DIFF} --ignore r --map <(echo tb.d = tb.d)"));
    assert!(outside.contains("outside the map: 1\n  tb.only\n"), "{outside}");
}

#[test]
fn a_name_alone_masks_nothing() {
    let vars = "wire 1 a irq_valid, wire 1 b irq_enable";
    let (a, b) = (vcd(vars, "0a 0b||"), vcd(vars, "0a 0b||1b"));
    for version in ["other", "railcast 0.1.0 from cycle 0", "railcast 0.2.0 from cycle 0"] {
        let shell = dumps(&format!("$version {version} $end {a}"), &b);
        assert_eq!(difference(&shell, DIFF), json!([2, "tb.irq_enable", "0", "1"]));
    }
}

/// As another simulator's: `model` with every bit of a beat's data set that does not matter.
fn with_junk(model: &str, stream: &str) -> String {
    let code = |field: &str| {
        let name = format!(" {stream}_{field} ");
        model.lines().find(|line| line.contains(&name)).unwrap().split(' ').nth(3).unwrap()
    };
    let (header, body) = model.split_once("$enddefinitions").unwrap();
    let (mut text, mut data, mut keep) =
        (header.replace("railcast", "other") + "$enddefinitions", 0, 0);
    for line in body.lines() {
        if line.starts_with('#') {
            let junk = u64::from_le_bytes(std::array::from_fn(|lane| {
                0xff * u8::from(keep >> lane & 1 == 0)
            }));
            text += &format!("b{:b} {}\n", data | junk, code("data"));
        } else if let Some((bits, id)) =
            line.strip_prefix('b').and_then(|line| line.split_once(' '))
        {
            let value = u64::from_str_radix(bits, 2).unwrap_or(0);
            data = if id == code("data") { value } else { data };
            keep = if id == code("keep") { value } else { keep };
        }
        text += &format!("{line}\n");
    }
    text
}

#[test]
fn declared_qualifiers_mask_in_both_formats_and_on_either_side() {
    let (shell, scope) = (Shell::new(), "cluster.node0.adapter_a.net_interface");
    shell.ok(&format!(
        "for f in vcd fst; do railcast run --bytes 99 --signals {scope} --waves m.$f; done"
    ));
    let model = shell.read("m.vcd");
    write(&shell, "rtl.vcd", &with_junk(&model, "line_tx"));
    let old = model.replace(env!("CARGO_PKG_VERSION"), "0.1.0").replace("railcast qualifiers", "");
    write(&shell, "old.vcd", &old);
    let name = |field: &str| format!("{scope}.line_tx_{field}");
    let masked =
        json!({"signal": name("data"), "by": [name("valid"), name("keep")], "first_hidden": 0});
    for model in ["m.vcd", "m.fst", "old.vcd"] {
        for command in
            [format!("railcast diff {model} rtl.vcd"), format!("railcast diff rtl.vcd {model}")]
        {
            let result = shell.json(0, &format!("{command} --json"));
            assert!(result["masked"].as_array().unwrap().contains(&masked), "{command}: {result}");
            assert!(
                shell
                    .ok(&command)
                    .contains("line_tx_data by line_tx_valid and line_tx_keep, which hid")
            );
            assert_eq!(difference(&shell, &format!("{command} --strict"))[1], name("data"));
        }
    }
    // Without its `keep`, the bytes past a frame's end count.
    let found = difference(&shell, "railcast diff m.fst rtl.vcd --ignore '*.line_tx_keep'");
    assert!(found[0].as_u64() > Some(0) && found[3].as_str().unwrap().starts_with("ff"), "{found}");
}

#[test]
fn a_difference_has_its_time_in_each_dump() {
    let shell =
        dumps(&vcd("wire 1 a q", "0a|"), &vcd("wire 1 a q", "0a|1a").replace("1ns", "10 ps"));
    let line = "different in cycle 1: tb.q is 0 in A and 1 in B (at 15 ns in A, 150 ps in B)\n";
    assert!(shell.exits(1, DIFF).out.starts_with(line));
    let result = shell.json(1, &format!("{DIFF} --json"));
    assert_eq!([&result["time_a"], &result["time_b"]], ["15 ns", "150 ps"]);
}

#[test]
fn a_refusal_names_its_cause_and_the_flag_that_helps() {
    let a = vcd("wire 1 a q, wire 1 r rst, wire 1 c core_ck", "0a 0r 0c|1c");
    for (b, flags, words) in [
        (
            a.replace(" clk ", " phi "),
            "",
            ["named `clk`", "--clock-b. Candidates: tb.core_ck, tb.phi"],
        ),
        (a.replace("1!", ""), "", ["`tb.clk` never rises", "--clock-b. Candidates: tb.core_ck"]),
        (a.replace("0r", "1r"), "", ["the reset `tb.rst`", "--offset-b 0"]),
        (a.clone(), "--offset-b 2", ["rises only 2 times", "--offset-b"]),
    ] {
        refuses(&dumps(&a, &b), &format!("{DIFF} {flags}"), &words);
    }
}

/// `+fault=` 1 to 8 changes one variable at the third edge. 9 starts the clock at `x`, and 10 leaves a gap.
const DESIGN: &str = r#"
module tb;
  reg clk, \t:1 = 0, \t:2 = 0, \lane[1].q = 0;
  reg [3:0] \bus[7:4] = 0, \bus[3:0] = 0;
  reg [3:0] mem[0:1];
  reg [15:0] text = "07";
  real r = 0.1;
  integer n = 0;
  for (genvar i = 0; i < 2; i++) begin : lane
    reg q = 0;
  end
  `define HIT(number) (n == 2 && fault == number)
  integer fault = 0;
  event e;
  always @(posedge clk) begin
    n <= n + 1;
    \t:2 <= `HIT(1);
    \bus[3:0] <= {3'b0, `HIT(2)};
    mem[1] <= {3'b0, `HIT(3)};
    lane[1].q <= `HIT(4);
    \lane[1].q <= `HIT(5);
    text <= `HIT(6) ? " 7" : "07";
    r <= `HIT(7) ? 0.5 : r / 3;
`ifndef VERILATOR
    if (n == 0 || `HIT(8)) ->e;
`endif
  end
  initial begin
    mem[0] = 0;
    mem[1] = 0;
    if (!$value$plusargs("fault=%d", fault)) $fatal;
    if (fault != 9) clk = 0;
    $dumpfile("dump");
    $dumpvars(0, tb);
`ifndef VERILATOR
    $dumpvars(0, mem[0], mem[1]);
`endif
    repeat (5) begin
      #5 clk = 1;
      #5 clk = 0;
    end
    $finish;
  end
  initial #22 if (fault == 10) begin
    $dumpoff;
    #10 $dumpon;
  end
endmodule
"#;

#[test]
#[ignore = "needs verilator, iverilog and gtkwave"]
fn dumps_of_icarus_and_verilator_compare_in_both_formats() {
    let shell = Shell::new();
    write(&shell, "tb.sv", DESIGN);
    let verilator = "verilator --binary -Wno-lint -Wno-fatal -j 2 -MAKEFLAGS OPT_GLOBAL=-O0 tb.sv";
    shell.ok(&format!("iverilog -g2012 -o tb.vvp tb.sv; {verilator} --trace --Mdir vcd; {verilator} --trace-fst --Mdir fst"));
    let simulate = |simulator: &str, fault: usize, name: &str| {
        shell.ok(&format!("{simulator} +fault={fault}; mv dump* {name}"));
    };
    let diff = "railcast diff a b --ignore fault";
    let names = [r"\t:2", r"\bus[3:0]", "mem[1]", "lane[1].q", r"\lane[1].q", "text", "r", "e"];
    simulate("vvp -n tb.vvp", 0, "a");
    for simulator in
        ["vvp -n tb.vvp", "vvp -n tb.vvp -fst", "vvp -n tb.vvp -fst-space", "vcd/Vtb", "fst/Vtb"]
    {
        let is_icarus = simulator.starts_with("vvp");
        // Verilator 5.006 dumps triggers that never happened, and knows neither x nor `$dumpoff`.
        let diff = format!("{diff}{}", if is_icarus { "" } else { " --ignore e" });
        simulate(simulator, 0, "b");
        assert_eq!(shell.json(0, &format!("{diff} --json"))["equal_cycles"], 5, "{simulator}");
        for (name, fault) in names.iter().zip(1..8 + usize::from(is_icarus)) {
            simulate(simulator, fault, "b");
            let found = difference(&shell, &diff);
            assert_eq!(
                json!([found[0], found[1]]),
                json!([3, format!("tb.{name}")]),
                "{simulator}"
            );
        }
        if is_icarus {
            simulate(simulator, 9, "b");
            assert_eq!(shell.json(0, &format!("{diff} --json"))["equal_cycles"], 5, "{simulator}");
            simulate(simulator, 10, "b");
            refuses(&shell, &diff, &["b: it has a gap in cycle 2: $dumpoff from 22 s to 32 s"]);
        }
    }
}

#[test]
#[ignore = "needs gtkwave"]
fn strings_and_the_size_cap_survive_gtkwaves_converters() {
    let text = |cycles| vcd("string 1 a s", cycles);
    let shell = dumps(&text(r"sa\040b a|s007 a"), &text(r"sa\040b a|s7 a"));
    shell.ok("vcd2fst a.vcd a.fst; railcast diff a.vcd a.fst");
    assert_eq!(difference(&shell, "railcast diff a.fst b.vcd"), json!([1, "tb.s", "007", "7"]));
    shell.ok("for f in vcd fst; do railcast run --bytes 9000 --max-waves 200kB --waves c.$f; done");
    shell.ok("vcd2fst c.vcd d.fst; fst2vcd c.fst > d.vcd");
    for name in ["d.fst", "d.vcd"] {
        refuses(&shell, &format!("railcast diff {name} {name}"), &["size cap"]);
    }
}
