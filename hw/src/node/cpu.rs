//! The CPU (40 in FIG. 2): runs the firmware, one timed action after another.

use super::adapter::host_interface::{COMMAND_SLOTS, Command};
use super::background::{Background, Births};
use super::firmware::{Firmware, Host, Queue};
use crate::frame::Descriptor;
use crate::module::earlier;
use crate::primitives::RoundRobin;
use crate::signal::{Rails, Signals};
use crate::{Config, Cycle, Module, NEVER, NOW, Rail, Stages, signals, states};
use std::ops::Range;

states! {
    /// What the CPU spends its time on.
    pub enum CpuState {
        /// The firmware has not started.
        Reset,
        /// Nothing.
        Idle,
        /// It prepares a send command.
        Posting,
        /// It handles a completion.
        Completion,
        /// It handles the timer.
        Timer,
        /// It handles a dropped frame.
        Dropped,
        /// It handles the loss of a link.
        LinkDown,
        /// It is dead, and throws completions away.
        Halted,
    }
}

signals! {
    /// A command on its way to an adapter.
    #[derive(Default)]
    pub struct Post {
        /// One is present.
        valid: bool,
        /// The adapter that it is for.
        rail: Rail,
        /// The command.
        fields: Command,
    }

    /// What the adapters tell the CPU.
    #[derive(Default)]
    pub struct Notices {
        /// The adapters that have a completion.
        completions: Rails,
        /// The adapters that have finished a command.
        retired: Rails,
        /// Those whose finished command was urgent.
        retired_urgent: Rails,
        /// The adapters that have dropped a frame.
        dropped: Rails,
        /// The adapters whose links are dead.
        links_down: Rails,
    }

    /// The inputs of the [`Cpu`].
    #[derive(Default)]
    pub struct CpuIn {
        /// The system controller has taken `post`.
        posted: bool,
        /// From the adapters.
        fields: Notices,
        /// The completion that `completion_ready` takes.
        completion: Descriptor,
    }

    /// The outputs of the [`Cpu`].
    pub struct CpuOut<'a> {
        /// The command to write.
        post: &'a Post,
        /// The adapter whose completion the next edge takes.
        completion_ready: Rails,
    }

    struct Registers {
        /// What it spends its time on.
        state: CpuState,
    }
}

/// When both wait, it takes turns between posting a command and handling an event.
pub struct Cpu {
    state: CpuState,
    /// The edge at which the present action ends.
    until: Cycle,
    /// The rail that the action is about.
    rail: Rail,
    urgent: bool,
    post: Post,
    completion_ready: Rails,
    completion: Descriptor,
    /// When the firmware last heard of one, and from which rail.
    heard: (Cycle, Rail),
    dropped: Rails,
    post_arbiter: RoundRobin,
    completion_arbiter: RoundRobin,
    busy_cycles: Cycle,
    action_time: Cycle,
    halts_at: Cycle,
    host: Host,
    firmware: Box<dyn Firmware>,
    background: Option<Box<Background>>,
}

impl Cpu {
    /// A CPU that starts `firmware` at the start of `life`, and halts at its end.
    pub fn new(config: &Config, firmware: Box<dyn Firmware>, life: Range<Cycle>) -> Self {
        Self {
            state: CpuState::Reset,
            until: life.start,
            rail: Rail(0),
            urgent: false,
            post: Post::default(),
            completion_ready: Rails(0),
            completion: Descriptor::default(),
            heard: (NEVER, Rail(0)),
            dropped: Rails(0),
            post_arbiter: RoundRobin::default(),
            completion_arbiter: RoundRobin::default(),
            busy_cycles: 0,
            action_time: config.action_time,
            halts_at: life.end,
            host: Host::new(config),
            firmware,
            background: None,
        }
    }

    /// The same, and another job sends full frames on each rail while the firmware runs.
    pub fn with_background(self, config: &Config, births: Vec<Births>) -> Self {
        Self { background: Some(Box::new(Background::new(config, births))), ..self }
    }

    /// Whether the firmware will do nothing more, unless it hears of something.
    pub fn is_finished(&self) -> bool {
        let has_commands = |_, queues: &[Queue; 2]| {
            queues.iter().any(|queue| queue.in_adapter + queue.backlog.len() != 0)
        };
        let is_idle = match self.state {
            CpuState::Halted => return true,
            CpuState::Completion => self.is_background(&self.completion),
            state => state == CpuState::Idle,
        };
        is_idle && self.host.timer.is_none() && self.rails_where(has_commands) == 0
    }

    /// What it spends its time on.
    pub fn state(&self) -> CpuState {
        self.state
    }

    /// What the firmware did wrong, if it halted the CPU.
    pub fn fault(&self) -> Option<&str> {
        self.host.fault.as_deref()
    }

    /// Cycles spent on actions before cycle `end`.
    pub fn busy_cycles(&self, end: Cycle) -> Cycle {
        let acting = !matches!(self.state, CpuState::Reset | CpuState::Idle | CpuState::Halted);
        self.busy_cycles - if acting { (self.until + 1).saturating_sub(end) } else { 0 }
    }

    /// Its `wake_at`, but for its own death.
    pub fn work_at(&self) -> Option<Cycle> {
        earlier(self.firmware_works_at(), self.next_background().map(|(born, _)| born))
    }

    /// The other job's next frame, if it is free to post one.
    fn next_background(&self) -> Option<(Cycle, usize)> {
        let runs = !self.post.valid && !matches!(self.state, CpuState::Reset | CpuState::Halted);
        self.background.as_ref().filter(|_| runs)?.next(&self.host.queues)
    }

    fn is_background(&self, frame: &Descriptor) -> bool {
        self.background.as_ref().is_some_and(|background| background.owns(frame))
    }

    fn firmware_works_at(&self) -> Option<Cycle> {
        match self.state {
            _ if self.completion_ready.0 != 0 => NOW,
            CpuState::Halted => None,
            _ if self.host.fault.is_some() => NOW,
            CpuState::Idle => self.host.timer,
            CpuState::Posting if self.post.valid && self.until <= self.host.now => None,
            _ => Some(self.until),
        }
    }

    /// The rails for which it has commands still to write.
    pub fn backlog(&self) -> Rails {
        let waiting = self.rails_where(|_, [normal, urgent]| {
            !normal.backlog.is_empty() || !urgent.backlog.is_empty()
        });
        let posts = self.post.valid && !self.is_background(&self.post.fields.fields);
        Rails(waiting | if posts { self.post.rail.bit() } else { 0 })
    }

    /// The completion that the firmware heard of at edge `now`, its last, with the rail.
    pub fn heard(&self, now: Cycle) -> Option<(Rail, &Descriptor)> {
        (self.heard.0 == now).then_some((self.heard.1, &self.completion))
    }

    fn rails_where(&self, test: impl Fn(usize, &[Queue; 2]) -> bool) -> u8 {
        self.host
            .queues
            .iter()
            .enumerate()
            .map(|(rail, queues)| u8::from(test(rail, queues)) << rail)
            .sum()
    }

    /// Ends the present action, unless it is a post that must wait for the one before.
    fn finish(&mut self) -> bool {
        let is_background = self.is_background(&self.completion);
        let (host, rail) = (&mut self.host, self.rail);
        match self.state {
            CpuState::Posting if self.post.valid => return false,
            CpuState::Posting => {
                let queue = &mut host.queues[rail.index()][usize::from(self.urgent)];
                let fields = queue.backlog.pop_front().expect("the command being posted");
                queue.in_adapter += 1;
                self.post =
                    Post { valid: true, rail, fields: Command { urgent: self.urgent, fields } };
            }
            CpuState::Reset => self.firmware.start(host),
            CpuState::Completion if is_background => {}
            CpuState::Completion => {
                self.heard = (host.now, rail);
                self.firmware.frame(host, rail, &self.completion);
            }
            CpuState::Timer => self.firmware.timer(host),
            CpuState::Dropped => self.firmware.dropped(host, rail),
            CpuState::LinkDown => self.firmware.link_down(host, rail),
            CpuState::Idle | CpuState::Halted => {}
        }
        true
    }

    /// Chooses a command to post: urgent ones first, and only where a slot is free.
    fn next_post(&mut self) -> Option<(CpuState, usize)> {
        [true, false].into_iter().find_map(|urgent| {
            let background = self.background.as_ref().filter(|_| urgent);
            let ready = self.rails_where(|rail, queues| {
                let queue = &queues[usize::from(urgent)];
                !queue.backlog.is_empty()
                    && queue.in_adapter + background.map_or(0, |job| job.in_adapter(rail))
                        < COMMAND_SLOTS
            });
            self.urgent = urgent;
            Some((CpuState::Posting, self.post_arbiter.grant(&[ready.into()])?))
        })
    }

    /// Chooses an event to handle.
    fn next_event(&mut self, notices: &Notices) -> Option<(CpuState, usize)> {
        if let Some(rail) = Rails(notices.links_down.0 & !self.host.links_down.0).each().next() {
            self.host.links_down.0 += 1 << rail;
            Some((CpuState::LinkDown, rail))
        } else if let Some(rail) = self.completion_arbiter.grant(&[notices.completions.0.into()]) {
            self.completion_ready = Rails(1 << rail);
            Some((CpuState::Completion, rail))
        } else if let Some(rail) = self.dropped.each().next() {
            self.dropped.0 -= 1 << rail;
            Some((CpuState::Dropped, rail))
        } else {
            self.host.timer.take_if(|at| *at <= self.host.now).map(|_| (CpuState::Timer, 0))
        }
    }

    fn begin(&mut self, now: Cycle, notices: &Notices) {
        let action = if self.state == CpuState::Posting {
            self.next_event(notices).or_else(|| self.next_post())
        } else {
            self.next_post().or_else(|| self.next_event(notices))
        };
        self.state = CpuState::Idle;
        if let Some((state, rail)) = action {
            (self.state, self.rail, self.until) = (state, Rail(rail as u8), now + self.action_time);
            self.busy_cycles += self.action_time;
        }
    }
}

impl Module for Cpu {
    type In<'a> = CpuIn;
    type Out<'a> = CpuOut<'a>;

    /// `post`.
    const STAGES: Stages = Stages { send: 1, ..Stages::NONE };

    #[inline(always)]
    fn outputs(&self) -> CpuOut<'_> {
        CpuOut { post: &self.post, completion_ready: self.completion_ready }
    }

    fn clock(&mut self, now: Cycle, CpuIn { posted, fields: mut notices, completion }: CpuIn) {
        self.host.now = now;
        self.post.valid &= !posted;
        if self.completion_ready.0 != 0 {
            self.completion = completion;
            notices.completions.0 &= !std::mem::take(&mut self.completion_ready).0;
            if self.state == CpuState::Completion && self.is_background(&completion) {
                self.busy_cycles -= std::mem::replace(&mut self.until, now) - now;
            }
        }
        if now >= self.halts_at || self.host.fault.is_some() {
            self.state = CpuState::Halted;
            self.completion_ready =
                Rails(notices.completions.0 & notices.completions.0.wrapping_neg());
            self.host.links_down = notices.links_down;
            return;
        }

        if self.state == CpuState::Reset {
            self.host.links_down = notices.links_down;
        }
        self.dropped.0 |= notices.dropped.0;
        for rail in notices.retired.each() {
            let urgent = notices.retired_urgent.0 >> rail & 1 == 1;
            if urgent && self.background.as_mut().is_some_and(|job| job.retire(rail)) {
                continue;
            }
            self.host.queues[rail][usize::from(urgent)].in_adapter -= 1;
            self.firmware.sent(&mut self.host, Rail(rail as u8));
        }
        if self.until <= now && self.finish() {
            self.begin(now, &notices);
        }
        let next = self.next_background().filter(|&(born, _)| born <= now);
        if let Some(((_, rail), job)) = next.zip(self.background.as_mut()) {
            let fields = job.take(rail, self.host.queues[rail][1].in_adapter);
            self.post = Post {
                valid: true,
                rail: Rail(rail as u8),
                fields: Command { urgent: true, fields },
            };
        }
    }

    fn wake_at(&self) -> Option<Cycle> {
        let halt = Some(self.halts_at).filter(|&at| at != NEVER && self.state != CpuState::Halted);
        self.work_at().into_iter().chain(halt).min()
    }

    #[inline(always)]
    fn reacts_to(&self, CpuIn { posted, fields: notices, .. }: &CpuIn) -> bool {
        let events = notices.completions.0 | notices.links_down.0 & !self.host.links_down.0;
        *posted
            || notices.retired.0 | notices.dropped.0 != 0
            || events != 0 && matches!(self.state, CpuState::Idle | CpuState::Halted)
    }

    fn registers(&self) -> impl Signals {
        Registers { state: self.state }
    }
}
