use crate::{send, small};
use insta::assert_snapshot;
use railcast_hw::frame::Descriptor;
use railcast_hw::node::cpu::{Cpu, CpuIn, CpuState, Notices};
use railcast_hw::node::{Firmware, Host};
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Cycle, Module, NEVER, NodeId, Rail};
use railcast_testbench::{Bench, bench};
use std::sync::{Arc, Mutex};

type Log = Arc<Mutex<Vec<String>>>;

/// Does `at_start`, passes each frame on, and writes down what it hears.
struct Script<F>(F, Log);

impl<F: FnMut(&mut Host) + Send> Script<F> {
    fn note(&self, host: &Host, what: String) {
        self.1.lock().unwrap().push(format!("{} {what}", host.now()));
    }
}

impl<F: FnMut(&mut Host) + Send> Firmware for Script<F> {
    fn start(&mut self, host: &mut Host) {
        self.note(host, format!("start, down {}", host.links_down().0));
        self.0(host);
    }

    fn frame(&mut self, host: &mut Host, rail: Rail, frame: &Descriptor) {
        self.note(host, format!("frame {rail} {}", frame.offset));
        host.post(rail, *frame);
    }

    fn timer(&mut self, host: &mut Host) {
        self.note(host, "timer".into());
    }

    fn sent(&mut self, host: &mut Host, rail: Rail) {
        self.note(
            host,
            format!(
                "sent {rail}, left {} + {}",
                host.outstanding(rail, false),
                host.outstanding(rail, true)
            ),
        );
    }

    fn dropped(&mut self, host: &mut Host, rail: Rail) {
        self.note(host, format!("dropped {rail}"));
    }

    fn link_down(&mut self, host: &mut Host, rail: Rail) {
        self.note(host, format!("link down {rail}, down {}", host.links_down().0));
    }
}

struct Rig {
    bench: Bench,
    cpu: Cpu,
    log: Log,
    notices: Notices,
    posted: bool,
    grants: bool,
    posts: Vec<(Rail, bool, u64)>,
}

impl Rig {
    fn new(
        bench: Bench,
        action_time: Cycle,
        life: std::ops::Range<Cycle>,
        at_start: impl FnMut(&mut Host) + Send + 'static,
    ) -> Self {
        let log = Log::default();
        let cpu = Cpu::new(
            &Config { action_time, ..small() },
            Box::new(Script(at_start, log.clone())),
            life,
        );
        Self {
            bench,
            cpu,
            log,
            notices: Notices::default(),
            posted: false,
            grants: true,
            posts: Vec::new(),
        }
    }

    fn run(&mut self, cycles: Cycle) {
        for _ in 0..cycles {
            let (post, ready) = (*self.cpu.outputs().post, self.cpu.outputs().completion_ready);
            let posted = std::mem::replace(&mut self.posted, false);
            self.posted = post.valid && !posted && self.grants;
            self.posts.extend(posted.then_some((
                post.rail,
                post.fields.urgent,
                post.fields.fields.offset,
            )));
            let completion =
                if ready.0 == 0 { Descriptor::default() } else { send(1, ready.0.into(), 8) };
            self.bench.tick(&mut self.cpu, CpuIn { posted, fields: self.notices, completion });
            let Notices { completions, links_down, .. } = self.notices;
            self.notices = Notices {
                completions: Rails(completions.0 & !ready.0),
                links_down,
                ..Notices::default()
            };
        }
    }

    fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}

const COLUMNS: &str =
    "completions state takes=completion_ready rail=post_rail offset=post_offset posted";

#[test]
fn each_post_costs_an_action_and_rails_take_turns() {
    let mut rig = Rig::new(bench!(), 3, 0..NEVER, |host| {
        [(0, 10), (0, 20), (2, 30)]
            .into_iter()
            .for_each(|(rail, offset)| host.post(Rail(rail), send(1, offset, 8)))
    });
    rig.run(5);
    assert_eq!((rig.cpu.busy_cycles(5), rig.cpu.parameters()), (4, vec![]));
    rig.run(9);
    assert_eq!((rig.cpu.busy_cycles(14), rig.cpu.wake_at()), (9, None));
    assert_snapshot!(rig.bench.text(COLUMNS));
}

#[test]
fn completions_and_posts_take_turns() {
    let mut rig = Rig::new(bench!(), 2, 0..NEVER, |_| ());
    rig.run(1);
    rig.notices.completions = Rails(0b110);
    rig.run(12);
    assert_snapshot!(rig.bench.text(COLUMNS));
}

#[test]
fn a_completion_is_taken_once_even_in_one_cycle() {
    let mut rig = Rig::new(bench!(), 1, 0..NEVER, |_| ());
    rig.notices.completions = Rails(0b111);
    rig.run(20);
    assert_eq!(rig.posts, [(Rail(0), false, 1), (Rail(1), false, 2), (Rail(2), false, 4)]);
}

#[test]
fn it_counts_free_slots_and_lets_urgent_commands_go_first() {
    let mut rig = Rig::new(bench!(), 1, 0..NEVER, |host| {
        (0..18).for_each(|offset| host.post(Rail(1), send(1, offset, 8)));
        host.post_urgent(Rail(1), send(1, 99, 8));
    });
    rig.grants = false;
    rig.run(5);
    assert_eq!((rig.cpu.state(), rig.cpu.wake_at()), (CpuState::Posting, None));
    rig.grants = true;
    rig.run(80);
    assert_eq!((rig.posts.len(), rig.posts[0]), (17, (Rail(1), true, 99)));
    for (urgent, posts) in [(2, 17), (0, 18)] {
        (rig.notices.retired, rig.notices.retired_urgent) = (Rails(2), Rails(urgent));
        rig.run(10);
        assert_eq!(rig.posts.len(), posts);
    }
    assert_eq!(rig.log()[1..], ["85 sent B, left 18 + 0", "95 sent B, left 17 + 0"]);
}

#[test]
fn firmware_hears_of_each_event_one_action_later() {
    let mut rig = Rig::new(bench!(), 4, 5..NEVER, |host| host.set_timer(Some(20)));
    rig.notices.links_down = Rails(1);
    rig.run(30);
    (rig.notices.links_down, rig.notices.dropped) = (Rails(5), Rails(6));
    rig.run(2);
    rig.notices.dropped = Rails(2);
    rig.run(20);
    assert_eq!(
        rig.log(),
        ["5 start, down 1", "24 timer", "34 link down C, down 5", "38 dropped B", "42 dropped C"]
    );
}

#[test]
fn a_dead_cpu_throws_completions_away() {
    let mut rig = Rig::new(bench!(), 2, 0..3, |host| host.set_timer(Some(10)));
    rig.run(1);
    assert_eq!(rig.cpu.wake_at(), Some(3));
    rig.run(4);
    rig.notices.completions = Rails(0b110);
    rig.run(10);
    assert_eq!((rig.log().len(), rig.bench.trace().when("completion_ready")), (1, vec![6, 7]));
    assert_eq!(
        (rig.notices.completions, rig.cpu.state(), rig.cpu.wake_at()),
        (Rails(0), CpuState::Halted, None)
    );
}

#[test]
fn an_impossible_command_halts_the_cpu_with_the_reason() {
    let cases = [
        (3, send(1, 0, 8), Some("on rail D, which does not exist")),
        (2, send(4, 0, 8), Some("to node4, which does not exist")),
        (0, Descriptor { command: 0, ..send(1, 0, 8) }, Some("with frame command 0")),
        (
            0,
            Descriptor { command: 3, ..send(1, 1 << 48, 8) },
            Some("with a field wider than 48 bits"),
        ),
        (0, send(1, 8, 0), Some("of bytes 8..8, from a buffer of 1024")),
        (0, send(1, 1000, 25), Some("of bytes 1000..1025, from a buffer of 1024")),
        (2, send(3, 1000, 24), None),
        (0, Descriptor { command: 3, ..send(NodeId::ALL.0, (1 << 48) - 1, 0) }, None),
    ];
    for (rail, command, fault) in cases {
        let mut rig =
            Rig::new(bench!().quiet(), 2, 0..NEVER, move |host| host.post(Rail(rail), command));
        rig.run(6);
        assert_eq!(rig.cpu.fault(), fault.map(|fault| format!("posted a send {fault}")).as_deref());
        assert_eq!(
            (rig.cpu.state() == CpuState::Halted, rig.posts.is_empty()),
            (fault.is_some(), fault.is_some())
        );
    }
}
