//! Scenarios and schedules from files, pipes and the standard input.

use crate::Shell;

const SCHEDULE: &str = "step,src,dst,rail,block\n1,0,1,A,0\n";

#[test]
fn an_empty_scenario_result_or_schedule_is_an_error() {
    let shell = Shell::new();
    for (script, cause) in [
        ("railcast run r.json --json > r.json", "r.json: the file is empty"),
        ("echo > s.toml; railcast run s.toml", "s.toml: the file is empty"),
        ("true | railcast run -", "standard input: the file is empty"),
        ("true | railcast run --schedule -", "standard input: the file is empty"),
        ("echo '{\"scenario\": {}}' | railcast run -", "holds no keys"),
        ("echo nodes=2 | railcast run - --schedule -", "cannot both"),
    ] {
        let error = shell.exits(2, script).err;
        assert!(error.contains(cause), "{script}: {error}");
    }
}

#[test]
fn a_dash_is_the_standard_input() {
    let shell = Shell::new();
    shell.write("p.csv", SCHEDULE);
    assert_eq!(shell.json(0, "echo nodes=2 | railcast run - --bytes 9 --json")["nodes"], 2);
    assert_eq!(shell.ok("cat p.csv | railcast plan --nodes 2 --schedule - --csv"), SCHEDULE);
    let result =
        shell.ok("mkdir d; railcast run --nodes 2 --schedule - --json < p.csv | tee d/r.json");
    assert_eq!(shell.ok("railcast run d/r.json --json < p.csv"), result);
    let error = shell
        .exits(2, "echo nodes=2 > s.toml; railcast sweep - --vary seed=1 --out s.toml < s.toml")
        .err;
    assert!(error.contains("would overwrite the input"), "{error}");
}

#[test]
fn a_schedule_from_a_pipe_serves_every_point_and_every_row() {
    let shell = Shell::new();
    shell.write("p.csv", SCHEDULE);
    for command in ["sweep --vary seed=1,2,3", "compare --algorithm direct"] {
        let command = format!("railcast {command} --nodes 2 --bytes 99 --schedule");
        let from_file = shell.ok(&format!("{command} p.csv"));
        assert_eq!(shell.ok(&format!("{command} <(cat p.csv)")), from_file);
        assert_eq!(shell.ok(&format!("cat p.csv | {command} -")), from_file);
    }
    let sweep = "railcast sweep --nodes 2 --bytes 99 --vary seed=1 --out x.csv --schedule -";
    let error = shell.exits(2, &format!("cat p.csv | {sweep}; sed s/A/B/ p.csv | {sweep}")).err;
    assert!(error.contains("not from this sweep"), "{error}");
}

#[test]
fn cells_that_have_no_effect_are_named() {
    let shell = Shell::new();
    let warnings = |text: &str| {
        shell.write("p.csv", text);
        shell.exits(0, "railcast plan --nodes 2 --schedule p.csv").err
    };
    let unread = warnings("step,src,dst,block,Bytes,note\n1,0,1,0,4096,x\n");
    assert!(unread.starts_with("warning: p.csv: line 1: the column `bytes` has no effect"));
    assert_eq!(unread.lines().count(), 1);
    assert!(warnings("step,src,dst,block\n1,0,1,0,4096\n").contains("line 2: `4096` is past"));
}

#[test]
fn compare_plans_a_schedule_within_the_users_memory_limit() {
    let shell = Shell::new();
    // It is refused for its size before its mistake is found.
    shell.write("p.csv", "no header");
    let error = shell.exits(2, "railcast compare --nodes 2 --schedule p.csv --max-memory 1MB").err;
    assert!(error.contains("limit is 1MB"), "{error}");
}
