use crate::Shell;
use railcast::sweep::{Shard, Sweep};
use railcast::{Batch, Scenario};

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
fn a_refusal_names_its_cause_and_leaves_the_file_untouched() {
    let shell = Shell::new();
    shell.ok(&format!("{SWEEP} --out ours.csv"));
    for (make, flags, cause) in [
        ("cat ours.csv", "--seed 1", "line 2: this row is not from this sweep: its scenario"),
        ("cat ours.csv", "--vary seed=0", "is not from this sweep"),
        ("cat ours.csv", "--shard 0/2", "line 3: this row is of another shard"),
        ("sed 1d ours.csv", "", "no header"),
        ("sed '4s/-2$/-99/' ours.csv", "", "line 4: this row names point 99"),
        ("sed '1a \"note' ours.csv", "", "line 2: a quote opens here"),
        ("cat ours.csv; printf 'caf\\351'", "", "line 14 is not UTF-8"),
        ("printf precious", "", "not a sweep's CSV"),
        ("printf 'point,nodes,bytes,cycles\\n1,2,3,4\\n'", "", "nor any row of this sweep"),
    ] {
        shell.ok(&format!("({make}) > x.csv; cp x.csv before.csv"));
        let error = shell.exits(2, &format!("{SWEEP} --out x.csv {flags}")).err;
        assert!(error.contains(cause) && !error.contains("remove"), "{make} {flags}: {error}");
        shell.ok("cmp x.csv before.csv");
    }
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

#[test]
fn a_shard_cut_at_any_byte_resumes_alone_and_before_another() {
    let shell = Shell::new();
    let varies = ["faults.late=[],[node0@0s,node1@0s]", "seed=1,2,3,4,5,6"];
    let varies = varies.map(|vary| vary.parse().unwrap()).to_vec();
    let base = Scenario::with("nodes=2 bytes=8 algorithm=direct").unwrap();
    let sweep = Sweep::new(&base, varies, Shard::default()).unwrap();
    let resume = |text: &str| {
        shell.write("x.csv", text);
        sweep.run_into(&shell.path("x.csv"), Batch::default()).unwrap();
        shell.read("x.csv")
    };
    let whole = resume("");
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    // Point 11 has a quoted cell, and without its last digit it is point 1.
    let (torn, other) =
        ([lines[0], lines[12]].concat(), [lines[0], &lines[3..12].concat()].concat());
    for end in 0..torn.len() {
        for text in [torn[..end].to_owned(), format!("{}{other}", &torn[..end])] {
            assert_eq!(resume(&text), whole, "{text}");
        }
    }
}

#[test]
fn a_stopped_sweep_keeps_the_points_behind_a_slow_one() {
    let shell = Shell::new();
    let sweep = "railcast sweep --threads 2 --nodes 64 --algorithm direct --vary bytes=4MiB,8,9,10";
    let bytes = |csv: &str| {
        csv.lines().map(|row| row.split(',').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for signal in ["INT", "KILL"] {
        let wait = "until [ $(wc -l < x.csv) = 4 ]; do sleep 0.01; done";
        shell.run(&format!(
            "set -m; : > x.csv; {sweep} --out x.csv & {wait}; kill -{signal} $!; wait $!"
        ));
        assert_eq!(bytes(&shell.read("x.csv")), ["bytes", "8", "9", "10"], "{signal}");
    }
}

#[test]
fn an_interrupted_stream_gets_the_rows_that_were_waiting() {
    let base = Scenario::with("nodes=64 algorithm=direct").unwrap();
    let sweep = Sweep::new(&base, vec!["bytes=4MiB,8,9".parse().unwrap()], Shard::default());
    let (stop, mut out) = (std::sync::atomic::AtomicBool::new(false), Vec::new());
    // Two of three points are done, and the first has got further since.
    let progress = |share: f64| {
        stop.fetch_or(share > 0.68, std::sync::atomic::Ordering::Relaxed);
    };
    let batch = Batch {
        threads: Some(3),
        progress: Some(&progress),
        interrupt: Some(&stop),
        ..Batch::default()
    };
    assert!(matches!(sweep.unwrap().run(batch, &mut out), Err(railcast::Error::Interrupted)));
    let csv = String::from_utf8(out).unwrap();
    assert_eq!(csv.lines().map(|row| &row[..2]).collect::<Vec<_>>(), ["by", "8,", "9,"]);
}

#[test]
fn what_is_saved_while_the_sweep_runs_is_kept() {
    let shell = Shell::new();
    let varies = vec!["seed=1,2".parse().unwrap()];
    let sweep = Sweep::new(&Scenario::with("bytes=8").unwrap(), varies, Shard::default()).unwrap();
    let (once, mut whole) = (std::sync::Once::new(), b"My title\n".to_vec());
    let progress =
        |_| once.call_once(|| drop(shell.ok("(echo My title; cat x.csv) > y.csv; mv y.csv x.csv")));
    let batch = Batch { progress: Some(&progress), ..Batch::default() };
    sweep.run_into(&shell.path("x.csv"), batch).unwrap();
    sweep.run(Batch::default(), &mut whole).unwrap();
    assert_eq!(shell.read("x.csv").as_bytes(), whole);
}

#[test]
fn a_spreadsheets_copy_resumes_in_its_own_spelling_with_all_that_was_added() {
    let shell = Shell::new();
    let sweep = "railcast sweep --bytes 3000 --vary nodes=2,3 --vary io.load=0,0.25";
    let whole = shell.ok(sweep);
    let saved = |row: usize, note: &str| {
        let line = whole.lines().nth(row).unwrap().replace(',', ";");
        let cells = line.split(';').map(|cell| match cell.parse::<f64>() {
            Ok(_) if row > 0 => cell.replace('.', ","),
            _ => cell.to_owned(),
        });
        format!("{note};{}\r\n", cells.collect::<Vec<_>>().join(";"))
    };
    let head =
        format!("\u{feff}My \"study\"\r\n{}", saved(0, "note").replace("time_ns", "Time Ns"));
    let first = saved(1, "\"two;\nlines\"").replace("true", "WAHR").replace(";3000;", ";3.000;");
    let last = saved(4, "größer").replace("true;", "TRUE;edited");
    shell.write("x.csv", &format!("{head}{last}{first}checked by Ann"));
    let whole = format!("{head}{first}{}{}{last}checked by Ann\r\n", saved(2, ""), saved(3, ""));
    for _ in 0..2 {
        shell.ok(&format!("{sweep} --out x.csv --plot x.svg"));
        assert_eq!(shell.read("x.csv"), whole);
    }
    assert_eq!(
        shell.ok(&format!("{sweep} --plot y.svg > /dev/null; cat y.svg")),
        shell.read("x.svg")
    );
}

#[test]
fn rows_that_were_sorted_repeated_or_edited_lose_nothing() {
    let shell = Shell::new();
    let whole = shell.ok(&format!("{SWEEP} | tee all.csv"));
    let resume =
        |make: &str| shell.ok(&format!("({make}) > x.csv; {SWEEP} --out x.csv; cat x.csv"));
    assert_eq!(resume("sort -r all.csv"), whole);
    assert_eq!(resume("cat all.csv all.csv"), whole);
    for edit in ["checked", "checked, twice"] {
        let csv = resume(&format!("sed '2s/,3000,/,{edit},/' all.csv; cat all.csv"));
        assert!(csv.contains(edit) && csv.lines().count() == 14, "{csv}");
    }
}

#[test]
fn a_note_on_a_point_that_did_not_fit_moves_to_its_result() {
    let shell = Shell::new();
    let annotate = "sed '1s/$/,note/; 2s/$/,too big/; 3,$s/$/,/'";
    shell.exits(1, &format!("{SWEEP} --max-memory 1MB | {annotate} > x.csv"));
    assert_eq!(
        shell.ok(&format!("{SWEEP} --out x.csv; cat x.csv")),
        shell.ok(&format!("{SWEEP} | {annotate}"))
    );
}

#[test]
fn rows_say_what_ran_and_warnings_reach_the_user() {
    let ran =
        Shell::new().exits(0, "railcast sweep --bytes 99 --algorithm trees --vary copies=1,4");
    let rows: Vec<_> = ran.out.lines().skip(1).collect();
    let warning = "trees does not interleave copies";
    assert!(rows.iter().all(|row| row.starts_with("1,trees,")), "{rows:?}");
    assert!(!rows[0].contains(warning) && rows[1].contains(warning), "{rows:?}");
    assert!(ran.err.contains(&format!("warning: 1 of 2 points: {warning}")), "{}", ran.err);
}

#[test]
fn a_file_of_the_first_version_resumes_and_its_rows_stay_marked() {
    let shell = Shell::new();
    shell.write("p.csv", "step,src,dst,rail,block\n1,0,1,A,0\n");
    let rest = "blocks,cycles,time_ns,wire_bound_cycles,frames,crc_errors,resent_frames,verified,error,bottleneck,version,point";
    // As 0.1.0 wrote them, the first from `bytes=1kb,2KiB`.
    let files = [
        (
            "--vary nodes=2,3 --vary bytes=1kB,2KiB --set link.rate=1500kb/s --seed 5 --algorithm direct",
            "nodes,bytes,algorithm,chosen,rails,root",
            "2,2048,direct,direct,3,0,1,509,21717333.333,90,2,0,0,true,,wire,0.1.0,se26837cd-1",
            4,
        ),
        (
            "--nodes 2 --bytes 99 --schedule p.csv --vary seed=1,2,3",
            "seed,algorithm,chosen,nodes,rails,root,bytes",
            "2,schedule,schedule,2,3,0,99,1,352,2252.8,7,1,0,0,TRUE,,latency,0.1.0,sd9944258-1",
            3,
        ),
    ];
    for (flags, titles, row, points) in files {
        shell.write("x.csv", &format!("{titles},{rest}\n{row}\n"));
        let error = shell.exits(0, &format!("railcast sweep {flags} --out x.csv --plot x.svg")).err;
        assert!(error.contains("1 of its rows are from railcast 0.1.0"), "{error}");
        assert!(shell.read("x.svg").contains("railcast 0.1.0"));
        let fresh = shell.ok(&format!("railcast sweep {flags}"));
        let mut wanted: Vec<_> = fresh.lines().collect();
        let kept = row.replace(
            "0.1.0,",
            &format!(
                "0.1.0{}",
                ",".repeat(wanted[0].split("version").last().unwrap().matches(',').count())
            ),
        );
        wanted[2] = &kept;
        assert_eq!((shell.read("x.csv"), wanted.len()), (wanted.join("\n") + "\n", points + 1));
    }
}

#[test]
fn a_point_that_the_first_version_had_no_memory_for_runs_again() {
    let shell = Shell::new();
    shell.write("x.csv", "seed,algorithm,chosen,nodes,rails,root,bytes,blocks,cycles,time_ns,wire_bound_cycles,frames,crc_errors,resent_frames,verified,error,bottleneck,version,point\n\
        1,auto,,2,3,0,99,auto,,,,,,,false,\"this needs about 16MiB of memory, but the limit is 1MB (--max-memory)\",,0.1.0,s731174b5-0\n");
    let sweep = "railcast sweep --nodes 2 --bytes 99 --vary seed=1,2";
    assert_eq!(shell.ok(&format!("{sweep} --out x.csv; cat x.csv")), shell.ok(sweep));
}
