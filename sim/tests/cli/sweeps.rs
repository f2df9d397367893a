use crate::Shell;

const SWEEP: &str = "railcast sweep --bytes 3000 --vary algorithm=direct,trees --vary nodes=2,3,5 --vary 'faults.fail=[],[node1.A@0us,node1.B@0us]'";

#[test]
fn rows_come_in_a_fixed_order_and_agree_with_run() {
    let shell = Shell::new();
    let csv = shell.ok(SWEEP);
    assert_eq!(csv, shell.ok(&format!("{SWEEP} --threads 1")));
    let cycles =
        shell.json(0, "railcast run --bytes 3000 --algorithm trees --nodes 5 --json")["cycles"]
            .clone();
    assert!(
        csv.starts_with("algorithm,nodes,faults.fail,chosen,rails,root,bytes,blocks,cycles,")
            && csv.lines().count() == 13
    );
    assert!(
        csv.lines().nth(11).is_some_and(|row| row.starts_with("trees,5,[],trees,3,0,3000,")
            && row.contains(&format!(",{cycles},"))),
        "{csv}"
    );
}

#[test]
fn a_point_that_fails_gets_a_row_and_the_rest_go_on() {
    let csv = Shell::new()
        .exits(
            1,
            "railcast sweep --bytes 99 --root 2 --vary nodes=2,3 --vary 'faults.fail=node1@0us,[]'",
        )
        .out;
    let rows: Vec<_> = csv.lines().skip(1).collect();
    assert!(
        rows[1].contains("root is node2, but")
            && rows[2].contains("node1 died")
            && rows[3].contains(",true,"),
        "{csv}"
    );
}

#[test]
fn a_rerun_does_only_what_is_missing() {
    let shell = Shell::new();
    let whole = shell.ok(SWEEP);
    // The mark on the first row shows that it is not run again.
    for damage in ["head -c -150", "sed 4,6d", "head -3"] {
        shell.ok(&format!("{SWEEP} | sed 2s/,true,/,true,kept/ | cat > all.csv; {damage} all.csv > x.csv; {SWEEP} --out x.csv"));
        assert_eq!(shell.read("x.csv"), whole.replacen(",true,", ",true,kept", 1), "{damage}");
    }
}

#[test]
fn a_file_from_another_sweep_is_refused_untouched() {
    let shell = Shell::new();
    shell.ok(&format!("{SWEEP} --out x.csv; cp x.csv before.csv; printf precious > notes.csv"));
    for flags in [
        "--out x.csv --seed 1",
        "--out x.csv --shard 0/2",
        "--out x.csv --vary seed=0",
        "--out notes.csv",
    ] {
        assert!(
            shell.exits(2, &format!("{SWEEP} {flags}")).err.contains("is not from this sweep"),
            "{flags}"
        );
    }
    assert_eq!(
        (shell.read("x.csv"), shell.read("notes.csv")),
        (shell.read("before.csv"), "precious".to_owned())
    );
}

#[test]
fn shards_add_up_to_the_whole() {
    let shell = Shell::new();
    shell.ok(&format!("for i in 0 1 2 3 4; do {SWEEP} --shard $i/5; done > all.csv; test $(wc -l < all.csv) = 17; {SWEEP} --out all.csv"));
    assert_eq!(shell.read("all.csv"), shell.ok(SWEEP));
}

#[test]
fn users_text_stays_text() {
    let shell = Shell::new();
    let csv = shell.ok(
        "echo a > '=1+1'; echo bc > '<b>&'; railcast sweep --vary 'payload==1+1,<b>&' --plot x.svg",
    );
    assert!(csv.contains("\n'=1+1,") && shell.read("x.svg").contains("&lt;b&gt;&amp;"), "{csv}");
}

#[test]
fn points_that_did_not_fit_run_once_the_memory_limit_is_raised() {
    let shell = Shell::new();
    shell.exits(1, &format!("{SWEEP} --out x.csv --max-memory 1MB"));
    assert_eq!(shell.ok(&format!("{SWEEP} --out x.csv; cat x.csv")), shell.ok(SWEEP));
}
