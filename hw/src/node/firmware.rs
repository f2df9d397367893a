//! The program that a node's CPU runs, and what it can see and do.

use super::adapter::host_interface::Command;
use crate::frame::{Descriptor, MORE};
use crate::signal::Rails;
use crate::{Completions, Config, Cycle, NodeId, Rail};
use std::collections::VecDeque;

/// A node's firmware. It has no barrier and no view of another node.
///
/// The CPU spends one action time before each call, except [`start`](Self::start) and
/// [`sent`](Self::sent), and one on each command that a call posts.
#[allow(unused_variables)]
pub trait Firmware: Send {
    /// The broadcast begins.
    fn start(&mut self, host: &mut Host);
    /// A data frame is in memory, or a control frame has come. `frame.peer` is its source.
    ///
    /// With [`Completions::Command`], `frame` stands for all frames of a send command, or for a run
    /// of them that a loss or another command has broken off.
    fn frame(&mut self, host: &mut Host, rail: Rail, frame: &Descriptor);
    /// The time given to [`Host::set_timer`] has come.
    fn timer(&mut self, host: &mut Host) {}
    /// The adapter on `rail` has finished a command.
    fn sent(&mut self, host: &mut Host, rail: Rail) {}
    /// The adapter on `rail` has dropped one frame or more.
    fn dropped(&mut self, host: &mut Host, rail: Rail) {}
    /// The adapter on `rail` has lost its link, for good. Of a link that is dead at the start,
    /// only [`Host::links_down`] tells.
    fn link_down(&mut self, host: &mut Host, rail: Rail) {}
}

/// One adapter's command queue, as the CPU keeps track of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// Commands that the CPU has yet to write, in the firmware's memory.
    pub backlog: VecDeque<Descriptor>,
    /// Commands written and not yet finished.
    pub in_adapter: usize,
}

/// What firmware sees of its node.
#[derive(Clone, Debug)]
pub struct Host {
    pub(super) now: Cycle,
    pub(super) timer: Option<Cycle>,
    pub(super) links_down: Rails,
    /// By rail: normal, then urgent.
    pub(super) queues: Box<[[Queue; 2]]>,
    pub(super) fault: Option<String>,
    nodes: usize,
    bytes: u64,
    by_command: bool,
}

impl Host {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            now: 0,
            timer: None,
            links_down: Rails(0),
            queues: vec![Default::default(); config.rails].into(),
            fault: None,
            nodes: config.nodes,
            bytes: config.bytes,
            by_command: config.completions == Completions::Command,
        }
    }

    /// The present cycle.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// The rails on which this node's adapters have lost their links.
    pub fn links_down(&self) -> Rails {
        self.links_down
    }

    /// Sets the one timer, or stops it.
    pub fn set_timer(&mut self, at: Option<Cycle>) {
        self.timer = at;
    }

    /// Sends on `rail`, after all commands posted for it before. A command that no adapter could
    /// carry out halts the CPU, and the run fails with the reason.
    pub fn post(&mut self, rail: Rail, send: Descriptor) {
        self.enqueue(rail, Command { urgent: false, fields: send });
    }

    /// Like [`post`](Self::post), but goes before every command that is not urgent.
    pub fn post_urgent(&mut self, rail: Rail, send: Descriptor) {
        self.enqueue(rail, Command { urgent: true, fields: send });
    }

    /// Commands posted for `rail`, urgent or not, that are not yet finished.
    pub fn outstanding(&self, rail: Rail, urgent: bool) -> usize {
        let queue = &self.queues[rail.index()][usize::from(urgent)];
        queue.backlog.len() + queue.in_adapter
    }

    fn enqueue(&mut self, rail: Rail, Command { urgent, fields: send }: Command) {
        let fault = if rail.index() >= self.queues.len() {
            format!("on rail {rail}, which does not exist")
        } else if send.peer != NodeId::ALL && send.peer.index() >= self.nodes {
            format!("to {}, which does not exist", send.peer)
        } else if send.command == 0 {
            "with frame command 0".to_owned()
        } else if send.offset.max(send.length) >= 1 << 48 {
            "with a field wider than 48 bits".to_owned()
        } else if !send.is_control() && (send.length == 0 || send.range().end > self.bytes) {
            format!("of bytes {:?}, from a buffer of {}", send.range(), self.bytes)
        } else if self.by_command && !send.is_control() && send.tag & MORE != 0 {
            format!("with {MORE:#x} in its tag, which adapter.completions=command needs")
        } else {
            return self.queues[rail.index()][usize::from(urgent)].backlog.push_back(send);
        };
        self.fault.get_or_insert(format!("posted a send {fault}"));
    }
}
