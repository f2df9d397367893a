//! What a foreign module in a node may not drive, since its neighbours could not take it.

use super::{Breach, Replacements};
use railcast_hw::frame::Descriptor;
use railcast_hw::node::Node;
use railcast_hw::node::adapter::Adapter;
use railcast_hw::node::adapter::host_interface::BURST_FRAMES;
use railcast_hw::node::wires::FromCore;
use railcast_hw::{Config, Cycle, MAX_RAILS, Module, Probe, Rail, Site, Width};

/// A module's name, and what it does wrong.
type Wrong = (&'static str, &'static str);

pub(super) struct Contract {
    pub breach: Option<Breach>,
    /// By rail, the normal and the urgent commands that have been posted and have not retired.
    commands: [[u8; 2]; MAX_RAILS],
    nodes: usize,
    bytes: u64,
    max_data: u64,
}

impl Contract {
    pub fn new(config: &Config) -> Self {
        let (nodes, bytes, max_data) =
            (config.nodes, config.writable_bytes(), config.max_data().into());
        Self { breach: None, commands: Default::default(), nodes, bytes, max_data }
    }

    /// Looks at cycle `now`. Returns whether the node may take its edge.
    pub fn holds<W: Width>(&mut self, now: Cycle, node: &Node<W, Replacements>) -> bool {
        if self.breach.is_none() {
            let blame = |(adapter, (name, what)): (_, Wrong)| {
                (now, Site { adapter, name }, what.to_owned())
            };
            self.breach = self.check(node).err().map(blame);
        }
        self.breach.is_none()
    }

    fn check<W: Width>(
        &mut self,
        node: &Node<W, Replacements>,
    ) -> Result<(), (Option<Rail>, Wrong)> {
        let FromCore { cpu, io_adapter, controller, .. } = FromCore::sample(&node.core);
        let (mut reads, mut writes) = (0, 0);
        for (adapter, rail) in node.adapters.iter().zip(Rail::first(MAX_RAILS)) {
            let (reader, writer) = adapter.host_interface.outputs();
            reads |= u8::from(reader.read.valid) << rail.0;
            writes |= u8::from(writer.write.valid) << rail.0;
            self.check_adapter(adapter, rail).map_err(|wrong| (Some(rail), wrong))?;
        }
        // A request stands during its grant.
        let unasked = controller.read_grants.0 & !reads | controller.write_grants.0 & !writes;
        let (posts, post) = (controller.posted.0 != 0, cpu.post);
        let is_asked = unasked == 0
            && controller.io_granted <= io_adapter.io_words
            && (!posts || post.valid && controller.posted.0 == post.rail.bit());
        let core = |what| (None, ("system_controller", what));
        require(is_asked, core("grants what nobody asks for"))?;
        require(
            !posts || *controller.command == post.fields,
            core("alters the command that it posts"),
        )?;
        self.commands[post.rail.index()][usize::from(post.fields.urgent)] += u8::from(posts);
        Ok(())
    }

    fn check_adapter<W: Width>(
        &mut self,
        adapter: &Adapter<W, Replacements>,
        rail: Rail,
    ) -> Result<(), Wrong> {
        let (reader, writer) = adapter.host_interface.outputs();
        let (host, burst) = (|what| ("host_interface", what), reader.burst.fields);
        let commands = &mut self.commands[rail.index()][usize::from(reader.retired_urgent)];
        *commands = commands
            .checked_sub(reader.retired.into())
            .ok_or(host("retires a command that it does not have"))?;
        let is_burst = (1..=BURST_FRAMES * self.max_data).contains(&burst.data_bytes());
        require(!reader.burst.valid || is_burst, host("offers a burst that is empty or too long"))?;
        let completion = writer.completion;
        require(
            !completion.valid || self.is_frame(completion.fields),
            host("completes a frame that cannot have come"),
        )?;
        let header = adapter.rx_control.outputs().header;
        require(
            !header.valid || self.is_frame(header.fields),
            ("rx_control", "passes on a frame that it must drop"),
        )
    }

    /// Whether it comes from a node, and its data lies in the buffer.
    fn is_frame(&self, frame: &Descriptor) -> bool {
        let is_within = frame.length != 0 && frame.range().end <= self.bytes;
        frame.peer.index() < self.nodes && (frame.is_control() || is_within)
    }
}

fn require<E>(holds: bool, wrong: E) -> Result<(), E> {
    if holds { Ok(()) } else { Err(wrong) }
}

/// Finds the module that was the first to say that it has failed.
pub(super) struct FirstFailure(pub Option<Breach>);

impl Probe for FirstFailure {
    fn module<M: Module>(&mut self, site: Site, module: &M, _: &M::In<'_>) {
        let own = module.failure().map(|(cycle, why)| (cycle, site, why.to_owned()));
        self.0 = self.0.take().into_iter().chain(own).min_by_key(|breach| breach.0);
    }
}

/// Tells each module that the run has delivered by this cycle.
pub(super) struct Finish(pub Cycle);

impl Probe for Finish {
    fn module<M: Module>(&mut self, _: Site, module: &M, _: &M::In<'_>) {
        module.finish(self.0);
    }
}
