//! Users' own schedules and firmware.

use crate::{attempt, simulation};
use railcast::algorithms::ALL;
use railcast::schedule::{Schedule, Shape};
use railcast::{Descriptor, Firmware, Host, NodeId, Rail, Report, Scenario, Simulation};

#[path = "../../../sim/examples/own_firmware.rs"]
#[expect(dead_code, reason = "the example's main is not called here")]
mod own_firmware;

const SHAPE: Shape = Shape { nodes: 3, rails: 2, root: NodeId(0), bytes: 65536 };
const CLEAN: &str = "step,src,dst,rail,block\n1,0,1,A,0\n1,0,2,B,1\n2,1,2,A,0\n2,2,1,B,1\n";

fn csv(schedule: &Schedule) -> String {
    let mut text = Vec::new();
    schedule.write_csv(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn findings(text: &str) -> Result<Vec<String>, String> {
    Schedule::from_csv(text, SHAPE, None)
        .and_then(|schedule| schedule.check().into_result())
        .map_err(|error| error.to_string())
}

pub fn run_csv(settings: &str, text: &str) -> Report {
    let scenario = Scenario::with(settings).unwrap();
    let schedule = Schedule::from_csv(text, (&scenario.machine().unwrap()).into(), None).unwrap();
    attempt(&Simulation::with_schedule(&scenario, schedule).unwrap()).report
}

#[test]
fn an_exported_schedule_takes_the_same_cycles_and_stripped_rails_do_not_collide() {
    for algorithm in ALL {
        let settings = "nodes=7 root=2 bytes=30000";
        let original = simulation(&format!("{settings} algorithm={}", algorithm.name));
        let schedule = &original.plan().unwrap().schedule;
        assert_eq!(
            run_csv(settings, &csv(schedule)).node_done_cycles,
            attempt(&original).report.node_done_cycles,
            "{}",
            algorithm.name
        );
        let stripped = csv(schedule).replace(",A,", ",,").replace(",B,", ",,").replace(",C,", ",,");
        assert_eq!(
            Schedule::from_csv(&stripped, schedule.shape(), None).unwrap().check(),
            Default::default(),
            "{}",
            algorithm.name
        );
    }
}

#[test]
fn a_csv_as_people_save_it_reads_like_a_clean_one() {
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', ";").to_uppercase(),
        CLEAN.replace(',', "\t").to_lowercase().replace('\n', "\r"),
        CLEAN.replace(',', " , ").replace('\n', "\n\n,,,,\n"),
        format!("sep=,\nMy schedule, second try\n\n{CLEAN}# the end"),
        "block,note,rail,\"dst\",src,step\n0.0,x,A,node1,0,1\n1,,B,2,0,1\n0,\"a,b\",A,2,1,2\n1,,B,1,2,2".to_owned(),
        "step,src,dst,rail,block\n2,1,2,A,0\n2,2,1,B,1\n1,0,1,A,0\n1,0,2,,1\n".to_owned(),
        CLEAN.replace('A', "0").replace('B', "1"),
        CLEAN.replace(',', " ").replacen('B', "", 1),
        CLEAN.replace(',', "  \t "),
        "step src dst rail block note\n1    0   1   A    0     two words\n1    0   2        1     7\n   2   1   2    0     0\n2 2 1 B 1".to_owned(),
        CLEAN.replace("2,1,2", "# a 5,\"inch\n#1,0,1,B,1\n\"# saved, twice\",,,,\n2,1,2"),
        "#,step,src,dst,rail,block\n\"#1\",1,0,1,A,0\n\"two\nlines\",1,0,2,B,1\n#x,#1,0,1,B,1\n3,2,1,2,A,0\n5\",2,2,1,B,1".to_owned(),
    ];
    for text in variants {
        assert_eq!(csv(&Schedule::from_csv(&text, SHAPE, None).unwrap()), CLEAN, "{text:?}");
    }
    assert_eq!(findings("step,src,dst,block\n1,0,1,0\n1,0,2,1\n2,1,2,0\n2,2,1,1\n"), Ok(vec![]));
}

#[test]
fn errors_name_the_line() {
    let cases = [
        (
            "2,1,2,A,0",
            "\r\n\r\n1,1,2,A,0",
            "line 6: node1 sends block 0 in step 1, before it holds it (the root is node0)",
        ),
        ("2,1,2,A,0\n", "", "node2 never gets block 0"),
        ("2,1,2,A,0", "2,1,3,A,0", "line 4: node3 does not exist: the nodes are node0 to node2"),
        ("2,1,2,A,0", "2,1,2,C,0", "line 4: rail C does not exist: the rails are A to B"),
        ("2,1,2,A,0", "2,1,1,A,0", "line 4: node1 sends to itself"),
        ("2,1,2,A,0", "0,1,2,A,0", "line 4: step 0 does not exist: steps count from 1"),
        (
            "2,1,2,A,0",
            "2,1,2,2,0",
            "line 4: rail is `2`, but it must be a letter, a number from 0 to 1, or empty",
        ),
        (
            "2,1,2,A,0",
            "2,1,2,A",
            "line 4: block is ``, but it must be a whole number below 16777216",
        ),
        ("rail,", "rial,", "line 1: the header has `rial`; did you mean `rail`?"),
        ("dst,", "to,", "line 1: the header has no `dst` column"),
        (
            "step,src,dst,rail,block\n",
            "",
            "line 1: no header `step,src,dst,rail,block` here or in the lines below",
        ),
    ];
    for (right, wrong, message) in cases {
        assert_eq!(findings(&CLEAN.replace(right, wrong)), Err(message.to_owned()));
    }
}

#[test]
fn no_row_vanishes_into_a_quote_a_comment_or_the_title() {
    let cases = [
        ("step,src,dst,block,note\n1,0,1,0,\"5 inch\n1,0,2,0,x\n", "line 2: a quote opens here"),
        ("step,src,dst,block,note\n1,0,1,0,\"5\n1,0,2,0,6\"\n", "line 2: a quote opens here"),
        (
            "note,step,src,dst,block\nx,1,0,1,0\n#2,1,0,2,0\n",
            "line 3: `#2` may start a comment or a row",
        ),
        ("note,step,src,dst,block\n\"5,1,0,1,0\n6\",1,0,2,0\n", "line 2: a quote opens here"),
        ("step,src,dst,block\n1,0,1,0\n#REF!,0,2,0\n", "line 3: step is `#REF!`"),
        ("step,src,dst,block\n1,0,1,0\n#N/A,0,2,0\n", "line 3: step is `#N/A`"),
        ("1,0,1,0\nstep,src,dst,block\n1,0,2,0\n", "line 1: this row stands above the header"),
    ];
    for (text, cause) in cases {
        let error = findings(text).unwrap_err();
        assert!(error.starts_with(cause), "{text:?}: {error}");
    }
}

#[test]
fn a_schedule_with_warnings_runs_and_the_crossbar_shows_the_cost() {
    let wasteful = format!("{CLEAN}2,0,2,A,0\n");
    let warnings = [
        "line 6: block 0 arrives twice: node2 already has it",
        "line 6: two transfers on one port: node2.A receives from node1 (line 4) and node0 in step 2",
    ];
    assert_eq!(findings(&wasteful), Ok(warnings.map(String::from).to_vec()));
    let [clean, colliding] = [CLEAN, &wasteful].map(|text| run_csv("nodes=3 rails=2", text));
    let losses = |report: &Report| {
        report.switch_ports.iter().map(|port| port.counters.arbitration_losses).sum::<u64>()
    };
    assert!(
        colliding.verified
            && losses(&clean) == 0
            && losses(&colliding) > 0
            && colliding.cycles > clean.cycles
    );
}

#[test]
fn the_patents_steps_to_the_letter_send_what_exchange_sends() {
    for settings in ["bytes=20011", "nodes=5 rails=4 root=3 bytes=9000"] {
        let scenario = Scenario::with(settings).unwrap();
        let sent = |simulation: &Simulation| {
            let outcome = attempt(simulation);
            assert!(outcome.report.verified);
            let ports = (0..scenario.nodes as u16).flat_map(|node| {
                Rail::first(scenario.rails as usize).map(move |rail| (NodeId(node), rail))
            });
            ports
                .map(|(node, rail)| {
                    outcome
                        .departures(node, rail)
                        .iter()
                        .map(|frame| (frame.dst, frame.command, frame.offset, frame.size))
                        .collect()
                })
                .collect::<Vec<Vec<_>>>()
        };
        assert_eq!(
            sent(&own_firmware::simulation(&scenario).unwrap()),
            sent(&simulation(&format!("{settings} algorithm=exchange")))
        );
    }
}

/// Sends one descriptor at the start, and bounces whatever comes if it is told to.
struct Faulty(Option<Descriptor>, bool);

impl Firmware for Faulty {
    fn start(&mut self, host: &mut Host) {
        self.0.into_iter().for_each(|send| host.post(Rail(0), send));
    }

    fn frame(&mut self, host: &mut Host, rail: Rail, frame: &Descriptor) {
        if self.1 {
            host.post(rail, *frame);
        }
    }
}

#[test]
fn faulty_firmware_fails_with_the_reason_and_never_hangs() {
    let send =
        |peer, length| Descriptor { peer: NodeId(peer), command: 2, tag: 0, offset: 0, length };
    let cases = [
        (
            0,
            send(1, 60),
            false,
            "stuck since cycle 0: no firmware has more to send; node1 lacks 40 bytes",
        ),
        (
            0,
            send(1, 60),
            true,
            "stuck: modules are busy, but no node has got a new byte since cycle 0; node1 lacks 40 bytes",
        ),
        (1, send(1, 100), false, "firmware sent bytes that it did not hold; node1 lacks 100 bytes"),
        (
            0,
            send(1, 101),
            false,
            "the firmware of node0 posted a send of bytes 0..101, from a buffer of 100",
        ),
    ];
    for (sender, send, bounces, error) in cases {
        let scenario = Scenario::with("nodes=2 rails=1 bytes=100").unwrap();
        let simulation = Simulation::with_firmware(&scenario, move |node| {
            Faulty((node.0 == sender).then_some(send), bounces)
        })
        .unwrap();
        let report = attempt(&simulation).report;
        let time = |text: &str| {
            text.split("cycle ")
                .map(|part| part.trim_start_matches(char::is_numeric))
                .collect::<String>()
        };
        assert_eq!(
            (report.error.as_deref().map(time), report.verified, report.cycles),
            (Some(time(error)), false, None)
        );
        assert_eq!(
            (report.node_done_cycles, report.missing[0].node),
            (vec![Some(0), None], NodeId(1))
        );
    }
}
