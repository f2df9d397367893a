//! The report on one screen. It shows the worst of each kind of counter.

use super::{Causes, Hop, PortTime, Report, show_time};
use crate::scenario::Size;
use railcast_hw::{Cycle, NodeId, Rail};
use serde_json::json;
use std::fmt::{self, Formatter};

/// Lines of one kind that fit.
const MOST_LINES: usize = 5;

fn percent(part: Cycle, whole: Cycle) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn plural(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Writes the first of `lines` under `label`, and counts the others.
fn list(
    f: &mut Formatter,
    label: &str,
    lines: impl ExactSizeIterator<Item = String>,
) -> fmt::Result {
    let more = lines
        .len()
        .checked_sub(MOST_LINES)
        .filter(|&more| more > 0)
        .map(|more| format!("and {more} more; --json has all"));
    lines.take(MOST_LINES).chain(more).enumerate().try_for_each(|(index, line)| {
        writeln!(f, "{:12}{line}", if index == 0 { label } else { "" })
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let choice = if self.algorithm == self.chosen {
            String::new()
        } else {
            format!("{} chose ", self.algorithm)
        };
        let copies =
            if self.copies > 1 { format!(" and {} copies", self.copies) } else { String::new() };
        let (blocks, rails) = (plural(self.blocks, "block"), plural(self.rails as u64, "rail"));
        writeln!(
            f,
            "{choice}{} in {blocks}{copies}: {} from {} to {} nodes on {rails}",
            self.chosen,
            Size(self.bytes),
            self.root,
            self.nodes
        )?;
        if let Some(fabric) = self.scenario.fabric_in_words() {
            writeln!(f, "fabric      {fabric}")?;
        }
        match self.cycles.zip(self.time_ns) {
            Some((cycles, time)) => self.success(f, cycles, time)?,
            None => self.failure(f)?,
        }
        self.counters(f)?;
        self.path(f)
    }
}

impl Report {
    fn success(&self, f: &mut Formatter, cycles: Cycle, time: f64) -> fmt::Result {
        let (ratio, bound) = (self.over_bound().unwrap_or_default(), self.wire_bound_cycles);
        writeln!(f, "verified    every byte is in every node's memory")?;
        writeln!(
            f,
            "time        {}, {cycles} cycles, {ratio:.3} x the wire bound of {bound}",
            show_time(time)
        )?;
        writeln!(f, "bandwidth   {:.3} Gb/s into each node", 8.0 * self.bytes as f64 / time)?;
        let done = self
            .node_done_cycles
            .iter()
            .zip(0..)
            .filter_map(|(done, node)| Some(((*done)?, NodeId(node))))
            .filter(|done| done.1 != self.root);
        if let Some(((early, first), (late, last))) = done.clone().min().zip(done.max()) {
            writeln!(f, "finished    first {first} in cycle {early}, last {last} in cycle {late}")?;
        }
        self.bottleneck.zip(self.bottleneck_reason.as_ref()).map_or(Ok(()), |(name, reason)| {
            writeln!(f, "bottleneck  {name}: {}", reason.replace("; ", ";\n            "))
        })
    }

    fn failure(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(
            f,
            "FAILED      {}",
            self.error.as_deref().unwrap_or_default().lines().next().unwrap_or_default()
        )?;
        let lacks = self.missing.iter().map(|missing| {
            let ranges: Vec<_> = missing
                .ranges
                .iter()
                .take(4)
                .map(|(start, end)| format!("{start}..{end}"))
                .collect();
            let more = if missing.ranges.len() > 4 {
                format!(" and {} more ranges", missing.ranges.len() - 4)
            } else {
                String::new()
            };
            format!("{} lacks bytes {}{more}", missing.node, ranges.join(", "))
        });
        list(f, "missing", lacks)?;
        list(f, "waiting", self.waiting.iter().cloned())
    }

    fn counters(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "frames      {} sent", self.frames)?;
        if self.resent_frames + self.control_frames > 0 {
            write!(
                f,
                ", of them {} resent and {} control",
                self.resent_frames, self.control_frames
            )?;
        }
        let drops = json!(self.drops);
        let drops: Vec<_> = drops
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, count)| **count != 0)
            .map(|(cause, count)| format!("{count} {cause}"))
            .collect();
        writeln!(f, "{}{}", if drops.is_empty() { "" } else { "; dropped " }, drops.join(", "))?;
        if let Some(shares) = self.background {
            writeln!(
                f,
                "background  got {:.1}% of the line rate in {}, of {:.1}% offered; the broadcast got {:.1}%",
                100.0 * shares.delivered_load,
                plural(shares.delivered_frames, "frame"),
                100.0 * shares.offered_load,
                100.0 * shares.broadcast_load
            )?;
        }

        let stall = |port: &&PortTime| port.credits + port.memory + port.firmware;
        let ports = [
            ("busiest", self.ports.iter().rev().max_by_key(|port| port.sending)),
            ("most stalled", self.ports.iter().rev().max_by_key(stall)),
        ];
        writeln!(
            f,
            "\n{:26} sending overhead  credits   memory firmware     idle",
            "transmit port"
        )?;
        for (label, port) in ports.into_iter().filter_map(|(label, port)| Some((label, port?))) {
            write!(f, "{:25}", format!("  {label:13}{}.{}", port.node, port.rail))?;
            for cycles in
                [port.sending, port.overhead, port.credits, port.memory, port.firmware, port.idle]
            {
                write!(f, "{:>9}", percent(cycles, self.simulated_cycles))?;
            }
            writeln!(f)?;
        }

        let losses: u64 =
            self.switch_ports.iter().map(|port| port.counters.arbitration_losses).sum();
        let worst = self
            .switch_ports
            .iter()
            .filter(|_| losses > 0)
            .max_by_key(|port| port.counters.arbitration_losses);
        let worst = worst.map(|port| {
            format!(
                ", {} of them for {}.{}",
                port.counters.arbitration_losses, port.node, port.rail
            )
        });
        writeln!(
            f,
            "crossbars   {}{}",
            plural(losses, "lost arbitration"),
            worst.unwrap_or_default()
        )?;
        if let Some(fullest) = self.uplinks.iter().rev().max_by(|a, b| a.share.total_cmp(&b.share))
        {
            let losses: u64 = self.uplinks.iter().map(|way| way.counters.arbitration_losses).sum();
            writeln!(
                f,
                "uplinks     {}; the fullest is {}, {:.0}% used on the way {}",
                plural(losses, "lost arbitration"),
                fullest.link,
                100.0 * fullest.share,
                fullest.way()
            )?;
        }
        let uses = self.system_controllers.iter().rev();
        let memory = uses.clone().max_by(|a, b| a.memory_use.total_cmp(&b.memory_use));
        if let Some((memory, cpu)) = memory.zip(uses.max_by(|a, b| a.cpu_use.total_cmp(&b.cpu_use)))
        {
            writeln!(
                f,
                "busiest     memory {:.0}% at {}, CPU {:.0}% at {}",
                100.0 * memory.memory_use,
                memory.node,
                100.0 * cpu.cpu_use,
                cpu.node
            )?;
        }
        // The sending side's queues are full whenever there is more to send, which says nothing.
        let buffers = self
            .queues
            .iter()
            .filter(|queue| ["switch_input", "receive_buffer"].contains(&queue.queue))
            .filter_map(|queue| {
                let (index, most) =
                    queue.high_water.iter().enumerate().rev().max_by_key(|mark| mark.1)?;
                let (node, rail) =
                    (NodeId((index / self.rails) as u16), Rail((index % self.rails) as u8));
                Some(format!("{} {most}/{} at {node}.{rail}", queue.queue, queue.depth))
            });
        writeln!(f, "fullest     {}", buffers.collect::<Vec<_>>().join(", "))
    }

    fn path(&self, f: &mut Formatter) -> fmt::Result {
        let hops = &self.critical_path;
        if hops.is_empty() {
            return Ok(());
        }
        let row = |f: &mut Formatter, label: String, hops: &[Hop]| {
            write!(f, "  {label:32}")?;
            Causes::of(hops).named().iter().try_for_each(|(_, cycles)| write!(f, "{cycles:>9}"))?;
            writeln!(f)
        };
        write!(f, "\n{:34}", "critical path, in cycles")?;
        Causes::default().named().iter().try_for_each(|(name, _)| write!(f, "{name:>9}"))?;
        writeln!(f)?;
        let shown = if hops.len() > MOST_LINES { MOST_LINES - 1 } else { hops.len() };
        for hop in &hops[..shown] {
            row(
                f,
                format!(
                    "{}.{} {} {}, {}",
                    hop.src,
                    hop.rail,
                    if hop.switches > 1 { "=>" } else { "->" },
                    hop.dst,
                    plural(hop.frames as u64, "frame")
                ),
                &[*hop],
            )?;
        }
        if shown < hops.len() {
            row(f, format!("{} more hops", hops.len() - shown), &hops[shown..])?;
        }
        row(f, "in all".to_owned(), hops)?;
        match hops.iter().filter(|hop| hop.switches > 1).count() {
            0 => Ok(()),
            far => writeln!(
                f,
                "  => crosses a spine, and so passes three crossbars: {far} of {}",
                plural(hops.len() as u64, "hop")
            ),
        }
    }
}

/// The first few `names`, and how many more there are.
pub(crate) fn some_of(names: &[String]) -> String {
    match names.split_at(names.len().min(3)) {
        (all, []) => all.join(", "),
        (first, more) => format!("{} and {} more", first.join(", "), more.len()),
    }
}
