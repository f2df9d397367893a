use crate::{send, small};
use insta::assert_snapshot;
use railcast_hw::frame::{Descriptor, Offer};
use railcast_hw::node::adapter::tx_control::{TxControl, TxControlIn};
use railcast_hw::{Beat, Cycle, Module, NodeId, Rail};
use railcast_testbench::frames::{body, pattern};
use railcast_testbench::{Bench, Scoreboard, Sink, Source, bench};

/// Sends `bursts` from node 2 on rail B. `buffered` gives the bytes fetched by each cycle.
fn cut(
    bench: &mut Bench,
    bursts: &[Descriptor],
    (source, mut sink): (Source, Sink),
    buffered: impl Fn(Cycle) -> u64,
) {
    let (mut control, mut board) =
        (TxControl::new(&small(), NodeId(2), Rail(1)), Scoreboard::default());
    for burst in bursts {
        let data = pattern(burst.data_bytes() as usize);
        for (chunk, offset) in data.chunks(64).zip((burst.offset..).step_by(64)) {
            board.expect(body(1, (2, burst.peer.0), [burst.command, burst.tag], offset, chunk));
        }
    }
    let (mut bursts, mut source, mut taken) = (bursts.iter(), source, 0);
    let mut burst = None;
    while !board.is_done() {
        if source.is_done() {
            burst =
                bursts.next().inspect(|burst| source.send(&pattern(burst.data_bytes() as usize)));
            taken = 0;
        }
        let (out, tx_frame_ready) = (control.outputs(), sink.ready());
        let ready = buffered(bench.now()).min(burst.map_or(0, Descriptor::data_bytes)) - taken;
        let tx_data = if ready > 0 { source.drive(out.tx_data_ready) } else { Beat::IDLE };
        taken += u64::from(tx_data.size()) * u64::from(out.tx_data_ready);
        board.observe(sink.take(out.tx_frame));
        bench.tick(
            &mut control,
            TxControlIn {
                burst: Offer::of(burst),
                buffered: ready as u32,
                tx_data,
                tx_frame_ready,
            },
        );
    }
    assert_eq!((control.wake_at(), control.parameters()), (None, vec![("MAX_DATA", 64)]));
}

const COLUMNS: &str = "buffered state sending_to takes=tx_data_ready frame=tx_frame_data last=tx_frame_last ready=tx_frame_ready";

#[test]
fn bursts_of_every_length_become_frames_under_back_pressure() {
    let bursts: Vec<_> = (1..=140)
        .map(|length| Descriptor {
            command: 1 + length as u8 % 3,
            tag: length as u8,
            ..send(3, 1000 * length, length)
        })
        .collect();
    cut(
        &mut bench!().seed(5),
        &bursts,
        (Source::new(5).stutter(0.3), Sink::new(5).stalls(0.4)),
        |_| u64::MAX,
    );
}

#[test]
fn a_burst_is_cut_into_frames() {
    let mut bench = bench!();
    cut(&mut bench, &[send(3, 256, 75)], (Source::new(0), Sink::new(0)), |_| u64::MAX);
    assert_snapshot!(bench.text(COLUMNS));
}

#[test]
fn a_frame_waits_until_all_its_data_is_buffered() {
    let mut bench = bench!();
    cut(&mut bench, &[send(1, 0, 24)], (Source::new(0), Sink::new(0)), |cycle| 8 * (cycle / 2));
    assert_snapshot!(bench.text(COLUMNS));
}

#[test]
fn a_stall_fills_the_spare_entry() {
    let mut bench = bench!().seed(2);
    cut(&mut bench, &[send(1, 0, 32)], (Source::new(2), Sink::new(2).stalls(0.4)), |_| u64::MAX);
    assert_snapshot!(bench.text(COLUMNS));
}
