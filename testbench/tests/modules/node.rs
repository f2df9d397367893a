//! A whole node, with the far ends of its lines played by drivers.

use crate::{send, small};
use railcast_hw::frame::Descriptor;
use railcast_hw::link::{End, LineIn, LineOut, Link};
use railcast_hw::monitor::{Activity, AdapterMonitor, Observer};
use railcast_hw::node::adapter::rx_control::Verdict;
use railcast_hw::node::adapter::{Clocks, Nets};
use railcast_hw::node::cpu::Cpu;
use railcast_hw::node::memory::Memory;
use railcast_hw::node::wires::FromCore;
use railcast_hw::node::{Firmware, Host, Node, NodeIn};
use railcast_hw::signal::{self, Rails};
use railcast_hw::{
    Config, Cycle, Module, NEVER, NodeId, ONE_WORD_PER_CYCLE, Probe, Rail, Site, Turn,
};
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
            assert_eq!(node.core.memory.contents()[offset as usize..][..length], pattern(length));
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
    assert_eq!((node.wake_at(), node.core.cpu.busy_cycles(1500)), (None, 5 * 43));
}

/// Everything that can be seen of a node from outside.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    /// Each with its cycle.
    events: Vec<(Cycle, String)>,
    ports: [Vec<(Cycle, Activity)>; 2],
    backlog: Vec<(Cycle, Rails)>,
    lines: [Vec<(Cycle, LineIn)>; 2],
    samples: Vec<Vec<u64>>,
    sites: Vec<String>,
    /// The rail whose monitor is speaking.
    rail: Rail,
}

impl Seen {
    fn note(&mut self, cycle: Cycle, what: String) {
        let place = self.events.partition_point(|event| event.0 <= cycle);
        self.events.insert(place, (cycle, format!("{cycle} {} {what}", self.rail)));
    }
}

impl Observer for Seen {
    fn port(&mut self, cycle: Cycle, activity: Activity) {
        self.ports[self.rail.index()].push((cycle, activity));
    }

    fn departs(&mut self, frame: &Descriptor) {
        let (cycle, _) = *self.ports[self.rail.index()].last().unwrap();
        self.note(cycle, format!("sends {}", frame.offset));
    }

    fn ends(&mut self, _: Cycle) {}

    fn verdict(&mut self, cycle: Cycle, verdict: Verdict) {
        self.note(cycle, format!("{verdict:?}"));
    }

    fn stored(&mut self, cycle: Cycle, frame: &Descriptor) {
        self.note(cycle, format!("stored {}", frame.offset));
    }
}

impl Probe for Seen {
    fn module<M: Module>(&mut self, site: Site, module: &M, inputs: &M::In<'_>) {
        self.samples.push(Vec::new());
        signal::sample(module, inputs, self.samples.last_mut().unwrap());
        self.sites.extend((self.sites.len() < 12).then(|| site.to_string()));
    }
}

/// Runs a node on real links. One that `sleeps` takes only the edges that it asks for. Also
/// returns how many it took.
fn watch(config: &Config, turn: Turn, sleeps: bool) -> (Seen, Node, u64) {
    let (mut node, mut lines, mut seen, mut edges) =
        (node(config), lines(config), Seen::default(), 0);
    let mut links = vec![Link::new(16, 16, NEVER); 2];
    let mut monitors = [0, 1].map(|rail| AdapterMonitor::new(config, Rail(rail)));
    for now in 0..3200 {
        for ((line, link), log) in lines.iter_mut().zip(&mut links).zip(&mut seen.lines) {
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
        let arriving: Vec<_> = links.iter_mut().map(|link| link.take(End::Node, now)).collect();
        let inputs = NodeIn { links_down: Rails(u8::from(now >= 3104)), fields: &arriving };
        node.probe(inputs, &mut seen);
        let core = FromCore::sample(&node.core).to_adapters();
        for (rail, (adapter, monitor)) in node.adapters.iter().zip(&mut monitors).enumerate() {
            let nets = &mut Nets::default();
            seen.rail = Rail(rail as u8);
            let wires = adapter.wires(core.on(rail, arriving[rail]), nets);
            monitor.watch(Clocks::ALL, now, adapter, &wires, &mut seen);
            links[rail].send(End::Node, now, adapter.outputs().fields);
        }
        if !sleeps || node.reacts_to(&inputs) || node.wake_at().is_some_and(|at| at <= now) {
            node.clock_in(now, inputs, turn);
            edges += 1;
        }
        if let Some((rail, _)) = node.core.cpu.heard(now) {
            seen.rail = rail;
            seen.note(now + 1, "heard".to_owned());
        }
        let backlog = node.core.cpu.backlog();
        if seen.backlog.last().is_none_or(|last| last.1 != backlog) {
            seen.backlog.push((now + 1, backlog));
        }
    }
    assert_eq!(node.work_at(NodeIn::idle(Rails(1))), None);
    (seen, node, edges)
}

#[test]
fn neither_sleep_nor_the_order_of_the_children_changes_a_signal() {
    let word = ONE_WORD_PER_CYCLE;
    for (memory_rate, io_rate, action_time) in
        [(word, 0, 5), (word / 8, word / 64, 1), (3 * word, word / 7, 60)]
    {
        let config = Config { memory_rate, io_rate, action_time, ..config() };
        let (reference, ..) = watch(&config, Turn::Forward, false);
        assert!(watch(&config, Turn::Reverse, false).0 == reference, "reversed at {memory_rate}");
        let (seen, _, edges) = watch(&config, Turn::Forward, true);
        assert!(seen == reference, "asleep at {memory_rate}");
        assert!(io_rate != 0 || edges < 1600, "an idle node is not clocked");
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
fn the_host_holds_no_more_of_a_nodes_queues_than_their_depths() {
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
        .bytes_current;
    }
    assert!((1..<Node>::ram_bytes(&config) as i64).contains(&allocations), "{allocations} bytes");
}

#[test]
fn an_observer_hears_the_life_of_each_frame() {
    let (seen, node, _) = watch(&config(), Turn::Forward, true);
    let marks: Vec<_> = node.adapters[0]
        .marks()
        .iter()
        .map(|mark| format!("{} {}", mark.queue, mark.high_water))
        .collect();
    insta::assert_snapshot!(format!(
        "{}\n\nport B: {:?}\nbacklog: {:?}\nmarks of A: {}\nmodules: {}",
        Vec::from_iter(seen.events[..18].iter().map(|event| &*event.1)).join("\n"),
        &seen.ports[1][..12],
        &seen.backlog[..12].iter().map(|(cycle, rails)| (cycle, rails.0)).collect::<Vec<_>>(),
        marks.join(", "),
        seen.sites.join(" ")
    ));
}
