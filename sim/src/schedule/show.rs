//! A schedule step by step, as the patent's figures show one.

use super::Schedule;
use std::io::{self, Write};

impl Schedule {
    /// Writes each step with a line for each sender, at most `most_lines` of those in all.
    pub fn write_steps(&self, mut out: impl Write, most_lines: usize) -> io::Result<()> {
        let (mut lines, mut shown) = (0, 0);
        let name_width = format!("node{}", self.shape.nodes - 1).len();
        let block_width = format!("D{}", self.blocks.count() - 1).len();
        let mut transfers = self.iter().peekable();
        while let Some(number) = transfers.peek().map(|first| first.step) {
            let mut step: Vec<_> =
                std::iter::from_fn(|| transfers.next_if(|next| next.step == number)).collect();
            step.sort_by_key(|transfer| (transfer.src, transfer.rail));
            for (index, sends) in step.chunk_by(|a, b| a.src == b.src).enumerate() {
                if lines == most_lines {
                    return writeln!(
                        out,
                        "… and {} more transfers; --all shows them",
                        self.transfer_count() - shown as u64
                    );
                }
                if index == 0 {
                    writeln!(out, "step {}", sends[0].step)?;
                }
                let cell = |send: &super::Transfer| {
                    format!(
                        "{}: {:block_width$} -> {:name_width$}",
                        send.rail,
                        format!("D{}", send.block),
                        send.dst.to_string()
                    )
                };
                let cells: Vec<_> = sends.iter().map(cell).collect();
                writeln!(
                    out,
                    "  {:name_width$}  {}",
                    sends[0].src.to_string(),
                    cells.join("   ").trim_end()
                )?;
                (lines, shown) = (lines + 1, shown + sends.len());
            }
        }
        Ok(())
    }
}
