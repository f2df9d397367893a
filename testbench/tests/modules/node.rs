//! A whole node, with the far ends of its lines played by drivers.

use crate::{send, small};
use railcast_hw::frame::Descriptor;
use railcast_hw::link::{End, LineIn, LineOut, Link, Wire};
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::{Activity, Firmware, Host, Node, NodeIn, Observer, Probe, Site};
use railcast_hw::signal::{self, Rails};
use railcast_hw::{Config, Cycle, Module, NEVER, NodeId, ONE_WORD_PER_CYCLE, Rail};
use railcast_testbench::frames::{body, pattern, with_fcs};
use railcast_testbench::{Line, Scoreboard, Source, bench};

/// Sends a long run at the start, passes each frame to node 3 on the other rail, and reports trouble.
struct Relay;

impl Firmware for Relay {
    fn start(&mut self, host: &mut Host) {
        host.post(Rail(0), send(2, 4099, 2000));
    }

    fn frame(&mut self, host: &mut Host, rail: Rail, frame: &Descriptor) {
        host.post(Rail(1 - rail.0), Descriptor { peer: NodeId(3), ..*frame });
    }

    fn dropped(&mut self, host: &mut Host, rail: Rail) {
        host.post_urgent(rail, Descriptor { command: 3, ..send(0, 0, 1) });
    }
}

fn config() -> Config {
    let mut config = Config {
        rails: 2,
        bytes: 8192,
        max_frame: 400,
        link_latency: 16,
        adapter_buffer: 120,
        memory_latency: 9,
        action_time: 5,
        ..small()
    };
    config.switch.buffer = 100;
    config
}

fn node(config: &Config) -> Node {
    Node::new(
        config,
        NodeId(1),
        Cpu::new(config, Box::new(Relay), 0..NEVER),
        Memory::new(config, [0x55; 8192]),
    )
}

const LENGTHS: [usize; 10] = [368, 368, 1, 37, 38, 367, 8, 64, 200, 368];

/// Ten frames on each rail, then one with a bad CRC on rail B.
fn lines(config: &Config) -> Vec<Line> {
    let line = |rail: u8| {
        let mut line = Line::new(
            Source::new(rail.into()).gaps(0.8 * f64::from(rail)),
            config.adapter_buffer,
            config.max_beats(),
        );
        let mut offset = 2000 * u64::from(rail);
        for length in LENGTHS {
            line.send(&with_fcs(&body(rail, (0, 1), [1, 0], offset, &pattern(length))));
            offset += length as u64;
        }
        (0..rail).for_each(|_| line.send(&pattern(200)));
        line
    };
    vec![line(0), line(1)]
}

#[test]
fn a_node_stores_each_frame_and_passes_it_on() {
    let (mut bench, config) = (bench!(), config());
    let (mut node, mut lines) = (node(&config), lines(&config));
    for _ in 0..1500 {
        let inputs: Vec<_> = lines
            .iter_mut()
            .zip(node.outputs().lines())
            .map(|(line, out)| line.exchange(out))
            .collect();
        bench.tick(&mut node, NodeIn { links_down: Rails(0), fields: &inputs });
    }
    for (rail, line) in (0..).zip(&lines) {
        let (mut board, mut offset) = (Scoreboard::default(), 2000 * u64::from(1 - rail));
        for length in LENGTHS {
            assert_eq!(node.memory().contents()[offset as usize..][..length], pattern(length));
            board.expect(with_fcs(&body(rail, (1, 3), [1, 0], offset, &pattern(length))));
            offset += length as u64;
        }
        for (chunk, offset) in
            [0x55; 2000].chunks(368).zip((4099..).step_by(368)).filter(|_| rail == 0)
        {
            board.expect_in(1, with_fcs(&body(0, (1, 2), [1, 0], offset, chunk)));
        }
        (0..rail).for_each(|_| {
            board.expect_in(1, with_fcs(&body(1, (1, 0), [3, 0], 0, &1_u64.to_be_bytes())))
        });
        board.observe(line.received.iter().map(|(_, frame)| frame.clone()));
    }
    assert_eq!(
        (node.wake_at(), node.system_controller().usage().cpu_words, node.cpu().busy_cycles(1500)),
        (None, 22, 5 * 43)
    );
}

/// Everything that can be seen of a node from outside.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    events: Vec<String>,
    ports: [Vec<(Cycle, Activity)>; 2],
    backlog: Vec<(Cycle, Rails)>,
    lines: [Vec<(Cycle, LineIn)>; 2],
    samples: Vec<Vec<u64>>,
    sites: Vec<String>,
}

impl Observer for Seen {
    fn port(&mut self, rail: Rail, cycle: Cycle, activity: Activity, frame: &Descriptor) {
        let port = &mut self.ports[rail.index()];
        port.extend(
            (activity == Activity::Sending
                || port.last().map_or(Activity::Idle, |last| last.1) != activity)
                .then_some((cycle, activity)),
        );
        self.events.extend(
            (activity == Activity::Sending)
                .then(|| format!("{cycle} {rail} sends {}", frame.offset)),
        );
    }

    fn backlog(&mut self, cycle: Cycle, rails: Rails) {
        self.backlog.extend(
            self.backlog.last().is_none_or(|last| last.1 != rails).then_some((cycle, rails)),
        );
    }

    fn verdict(&mut self, rail: Rail, cycle: Cycle, verdict: Verdict) {
        self.events.push(format!("{cycle} {rail} {verdict:?}"));
    }

    fn stored(&mut self, rail: Rail, cycle: Cycle, frame: &Descriptor) {
        self.events.push(format!("{cycle} {rail} stored {}", frame.offset));
    }

    fn heard(&mut self, rail: Rail, cycle: Cycle) {
        self.events.push(format!("{cycle} {rail} heard"));
    }
}

impl Probe for Seen {
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>) {
        self.samples.push(Vec::new());
        signal::sample(module, inputs, self.samples.last_mut().unwrap());
        self.sites.extend((self.sites.len() < 12).then(|| site.to_string()));
    }
}

/// Runs a node on real links in windows of `window` cycles. Also returns the edges that it took.
fn watch<const SLEEP: bool>(config: &Config, window: Cycle) -> (Seen, Node, u64) {
    let (mut node, mut lines, mut seen, mut edges) =
        (node(config), lines(config), Seen::default(), 0);
    let mut links = vec![Link::new(16, 16, NEVER); 2];
    for start in (0..3200).step_by(window as usize) {
        for ((line, link), log) in lines.iter_mut().zip(&mut links).zip(&mut seen.lines) {
            for now in start..start + window {
                line.withholds = now % 400 > 250;
                let arriving = link.take(End::Switch, now);
                log.extend((arriving != LineIn::default()).then_some((now, arriving)));
                let out = line.exchange(LineOut {
                    line_tx: arriving.line_rx,
                    line_rx_credit: arriving.line_tx_credit,
                });
                link.send(
                    End::Switch,
                    now,
                    LineOut { line_tx: out.line_rx, line_rx_credit: out.line_tx_credit },
                );
            }
        }
        let mut awake = false;
        for now in start..start + window {
            let links_down = Rails(u8::from(now >= 3104));
            if now % 16 == 0 {
                let inputs: Vec<_> = links.iter().map(|link| link.peek(End::Node, now)).collect();
                node.probe(NodeIn { links_down, fields: &inputs }, &mut seen);
            }
            let has_work =
                node.work_at(links_down).into_iter().chain(node.chores_at()).any(|at| at <= now);
            assert!(has_work || !awake);
            if !SLEEP || has_work || links.iter().any(|link| link.idle_from(End::Node) > now) {
                awake = node.edge::<SLEEP>(
                    now..start + window,
                    &mut links.iter_mut().collect::<Vec<_>>(),
                    links_down,
                    &mut seen,
                );
                edges += 1;
            }
        }
    }
    assert_eq!(node.work_at(Rails(1)), None);
    (seen, node, edges)
}

#[test]
fn sleep_and_running_ahead_change_nothing_that_can_be_seen() {
    let word = ONE_WORD_PER_CYCLE;
    for (memory_rate, io_rate, action_time) in
        [(word, 0, 5), (word / 8, word / 64, 1), (3 * word, word / 7, 60)]
    {
        let config = Config { memory_rate, io_rate, action_time, ..config() };
        let (reference, slow, _) = watch::<false>(&config, 1);
        let marks = |node: &Node| {
            node.adapters().iter().flat_map(|adapter| adapter.marks()).collect::<Vec<_>>()
        };
        for window in [1, 16] {
            let (seen, fast, edges) = watch::<true>(&config, window);
            assert!(seen == reference, "windows of {window} at a rate of {memory_rate}");
            assert_eq!(
                (marks(&fast), fast.memory().contents()),
                (marks(&slow), slow.memory().contents())
            );
            assert!(io_rate != 0 || edges < 1600, "an idle node is not clocked");
        }
    }
}

/// What a probe sees of the grants and of the bus, beside what the adapters get.
#[derive(Default)]
struct Wires(std::collections::HashMap<String, u64>);

impl Probe for Wires {
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>) {
        let mut sample = Vec::new();
        signal::sample(module, inputs, &mut sample);
        self.0.extend(
            signal::Signal::of(module, inputs)
                .iter()
                .map(|signal| (format!("{site}.{}", signal.name), sample[signal.word])),
        );
    }
}

#[test]
fn a_probe_sees_the_same_value_at_both_ends_of_a_wire() {
    let config = config();
    let (mut node, mut lines) = (node(&config), lines(&config));
    for now in 0..170 {
        let inputs: Vec<_> = lines
            .iter_mut()
            .zip(node.outputs().lines())
            .map(|(line, out)| line.exchange(out))
            .collect();
        let (inputs, mut wires) =
            (NodeIn { links_down: Rails(0), fields: &inputs }, Wires::default());
        node.probe(inputs, &mut wires);
        node.clock(now, inputs);
        for (rail, access) in [0, 1].into_iter().flat_map(|rail| [(rail, "read"), (rail, "write")])
        {
            let host = |name: &str| {
                wires.0
                    [&format!("adapter_{}.host_interface.{access}_{name}", Rail(rail).lowercase())]
            };
            assert_eq!(
                host("grant"),
                wires.0[&format!("system_controller.{access}_grants")] >> rail & 1
            );
            assert!(
                host("grant") == 0
                    || host("address") == wires.0[&format!("memory.port{rail}_{access}_address")]
            );
        }
    }
}

#[test]
fn clocking_allocates_nothing_but_the_firmwares_backlog() {
    let config = config();
    let (mut node, mut lines, mut allocations) = (node(&config), lines(&config), 0);
    for now in 0..1500 {
        let inputs: Vec<_> = lines
            .iter_mut()
            .zip(node.outputs().lines())
            .map(|(line, out)| line.exchange(out))
            .collect();
        allocations += allocation_counter::measure(|| {
            node.clock(now, NodeIn { links_down: Rails(0), fields: &inputs })
        })
        .count_total;
    }
    assert_eq!(allocations, 3, "two normal backlogs and an urgent one");
}

#[test]
fn an_observer_hears_the_life_of_each_frame() {
    let (seen, node, _) = watch::<true>(&config(), 16);
    let marks: Vec<_> = node.adapters()[0]
        .marks()
        .map(|mark| format!("{} {}", mark.queue, mark.high_water))
        .collect();
    insta::assert_snapshot!(format!(
        "{}\n\nport B: {:?}\nbacklog: {:?}\nmarks of A: {}\nmodules: {}",
        seen.events[..18].join("\n"),
        &seen.ports[1][..12],
        &seen.backlog[..12].iter().map(|(cycle, rails)| (cycle, rails.0)).collect::<Vec<_>>(),
        marks.join(", "),
        seen.sites.join(" ")
    ));
}
