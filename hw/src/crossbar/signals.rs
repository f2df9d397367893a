//! The crossbar from outside: its ports, parameters and cover points, and the registers that waves
//! show.

use super::{Allocator, Crossbar, Route};
use crate::link::{LineIn, LineOut, LineTime};
use crate::load::value;
use crate::primitives::stream_seed;
use crate::signal::{Declarations, Lend, Load, Signals};
use crate::{Config, Coverage, Module, NodeId, Policy, Position, Queues, Width, signals};

signals! {
    /// The inputs of a [`Crossbar`].
    pub struct CrossbarIn<'a, W> {
        /// For each port:
        fields: &'a [LineIn<W>],
    }

    struct PortRegisters {
        /// Beats in the input's buffer.
        line_rx_held: u32,
        /// The output that the input is connected to.
        target: Option<NodeId>,
        /// Inputs that ask for the output.
        requests: u16,
        /// The input that the output is granted to.
        grant: Option<NodeId>,
        /// Credits that the output holds.
        line_tx_room: u32,
    }
}

/// The outputs of a [`Crossbar`]: a line for each port.
#[derive(Clone, Copy, Debug)]
pub struct CrossbarOut<'a, W: Width = u64>(Driver<'a, W>);

#[derive(Clone, Copy, Debug)]
enum Driver<'a, W: Width> {
    Stock(&'a Crossbar<W>),
    Registers(&'a [LineOut<W>]),
}

impl<'a, W: Width> CrossbarOut<'a, W> {
    /// The outputs of a crossbar of your own.
    pub fn new(lines: &'a [LineOut<W>]) -> Self {
        Self(Driver::Registers(lines))
    }

    pub(super) fn of(crossbar: &'a Crossbar<W>) -> Self {
        Self(Driver::Stock(crossbar))
    }

    /// What each port drives.
    pub fn lines(&self) -> impl Iterator<Item = LineOut<W>> + use<'a, W> {
        let driver = self.0;
        (0..).map_while(move |port| match driver {
            Driver::Stock(crossbar) => (port < crossbar.inputs.len()).then(|| crossbar.line(port)),
            Driver::Registers(lines) => lines.get(port).copied(),
        })
    }
}

impl<W: Width> Signals for CrossbarOut<'_, W> {
    fn declare(&self, list: &mut Declarations) {
        self.lines().collect::<Vec<_>>().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.lines().for_each(|line| line.sample(words));
    }
}

/// It takes all the words that are left.
impl<W: Width> Load for CrossbarOut<'_, W> {
    type Held = Vec<LineOut<W>>;

    fn load(lines: &mut Self::Held, words: &mut &[u64]) {
        lines.clear();
        while !words.is_empty() {
            lines.push(value(words));
        }
    }
}

impl<'a, W: Width> Lend<'a> for CrossbarOut<'a, W> {
    fn lend(lines: &'a Self::Held) -> Self {
        Self::new(lines)
    }
}

pub(super) struct Registers<'a, W: Width>(pub &'a Crossbar<W>);

impl<W: Width> Registers<'_, W> {
    /// A connection ends, and a credit is spent, with the edge that puts a beat on the line.
    fn ports(&self) -> impl Iterator<Item = PortRegisters> {
        let crossbar = self.0;
        (0..crossbar.inputs.len()).map(|port| {
            let (input, output) =
                (crossbar.inputs[port].outputs(), crossbar.outputs[port].outputs());
            let beat = crossbar.source(port).beat;
            PortRegisters {
                line_rx_held: input.held,
                target: input.route.port().filter(|_| input.free == LineTime::NEVER),
                requests: crossbar.allocator.requests(port) as u16,
                grant: output.source.filter(|_| !beat.last()),
                line_tx_room: output.room.wrapping_sub(beat.valid().into()),
            }
        })
    }
}

impl<W: Width> Signals for Registers<'_, W> {
    fn declare(&self, list: &mut Declarations) {
        self.ports().collect::<Vec<_>>().declare(list);
    }

    fn sample(&self, words: &mut Vec<u64>) {
        self.ports().for_each(|port| port.sample(words));
    }
}

pub(super) fn parameters<W: Width>(crossbar: &Crossbar<W>) -> Vec<(&'static str, u64)> {
    let (config, id, switch) = (&crossbar.config, crossbar.id, &crossbar.config.switch);
    let is_spine = matches!(id.position, Position::Spine(_));
    let mut list = vec![
        ("PORTS", crossbar.inputs.len() as u64),
        ("LATENCY", switch.latency),
        ("DEPTH", switch.buffer.into()),
        ("CREDITS", if is_spine { switch.buffer } else { config.adapter_buffer }.into()),
        ("MAX_BEATS", config.max_beats().into()),
        ("STRETCH", config.stretch_of(id).into()),
        ("VOQ", (switch.queues == Queues::Voq).into()),
        ("ARBITER", switch.arbiter as u64),
        ("ITERATIONS", switch.iterations.into()),
        ("SLOT", switch.slot),
    ];
    list.extend(config.pass_limit().map(|limit| ("PASS_LIMIT", limit.into())));
    if id.position != Position::Alone {
        let fabric = config.fabric();
        list.extend([("NODES", fabric.nodes() as u64), ("LEAF", fabric.leaf_size() as u64)]);
        if !is_spine {
            list.push(("UPLINKS", fabric.spines() as u64));
            list.extend(
                fabric
                    .hash_seed()
                    .into_iter()
                    .flat_map(|seed| [("HASH", 1), ("HASH_SEED", seed.into())]),
            );
        }
    }
    let (is_voq, is_random) = (switch.queues == Queues::Voq, switch.arbiter == Policy::Random);
    let seed = |side| stream_seed(Allocator::seed(config, id), side);
    list.extend(is_random.then(|| ("GRANT_SEED", seed("grant"))));
    list.extend((is_random && is_voq).then(|| ("ACCEPT_SEED", seed("accept"))));
    Config::parameters::<W>(list, false)
}

pub(super) fn cover<W: Width>(crossbar: &Crossbar<W>, lines: &CrossbarIn<W>, cover: &mut Coverage) {
    let (config, allocator, now) = (&crossbar.config, &crossbar.allocator, cover.now());
    let any = |test: &dyn Fn(usize) -> bool| (0..crossbar.inputs.len()).any(test);
    let input = |port: usize| crossbar.inputs[port].outputs();
    let moves = |port: usize, route: Route| input(port).beat.valid() && input(port).route == route;
    let climbs = |port: usize| {
        input(port).beat.valid() && matches!(input(port).route, Route::Group(Some(_)))
    };
    let lacks_credits = |port: usize| !crossbar.outputs[port].outputs().has_credits;
    let ready = |port: usize| crossbar.inputs[port].heads().filter(|head| head.1 <= now).count();
    let is_nearly_full = |port| input(port).held + config.max_beats() > config.switch.buffer;
    cover.point(
        "frame_to_another_port",
        any(&|port| crossbar.source(port).beat.valid() && !moves(port, Route::Port(port as u16))),
    );
    cover.point("frame_to_its_own_port", any(&|port| moves(port, Route::Port(port as u16))));
    cover.point("frame_to_nowhere", any(&|port| moves(port, Route::Nowhere)));
    cover.point("group_frame", any(&|port| moves(port, Route::Group(None)) || climbs(port)));
    cover.point("group_frame_waits", allocator.reserved().is_some());
    cover.point("contention", any(&|port| allocator.requests(port) > 1));
    cover.point(
        "waits_for_credits",
        any(&|port| allocator.requests(port) != 0 && lacks_credits(port)),
    );
    cover.point("frame_behind_a_frame", any(&|port| input(port).beat.last() && ready(port) != 0));
    cover.point("input_is_full", any(&is_nearly_full));
    cover.point("two_credits_at_once", lines.fields.iter().any(|line| line.line_tx_credit == 2));
    if let Some(detours) = &crossbar.detours {
        let is_uplink = |port: usize| port >= allocator.down_ports();
        let goes_up = any(&|port| is_uplink(port) && crossbar.source(port).beat.valid());
        cover.point("frame_goes_up", goes_up);
        cover.point("frame_goes_up_past_a_dead_link", goes_up && detours.any());
        cover.point(
            "group_frame_comes_down",
            any(&|port| is_uplink(port) && moves(port, Route::Group(None))),
        );
        cover.point("group_frame_waits_for_its_uplink", allocator.climbing().is_some());
    }
    if config.switch.queues == Queues::Voq {
        cover.point("several_queues_are_ready", any(&|port| ready(port) > 1));
    }
}
