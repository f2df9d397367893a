use crate::small;
use insta::assert_snapshot;
use railcast_hw::node::io_adapter::{IoAdapter, IoAdapterIn};
use railcast_hw::node::memory::{Access, Memory, MemoryIn, Word, Write};
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Module, ONE_WORD_PER_CYCLE};
use railcast_testbench::bench;
use railcast_testbench::frames::pattern;

fn memory(config: &Config) -> Memory {
    Memory::new(config, pattern(config.bytes as usize))
}

#[test]
fn a_read_sees_the_writes_of_earlier_cycles() {
    let (mut bench, config) =
        (bench!(), Config { rails: 2, memory_rate: 2 * ONE_WORD_PER_CYCLE, ..small() });
    let mut memory = memory(&config);
    let write = Write { address: 64, enable: 0b0110_0101, data: Word([0xee; 64]) };
    let bus = [Access { read_address: 64, write }, Access { read_address: 0, write }];
    for (reads, writes) in [(1, 2), (3, 0), (0, 0), (0, 0), (0, 0), (0, 0)] {
        bench.tick(
            &mut memory,
            MemoryIn { reads: Rails(reads), writes: Rails(writes), fields: &bus },
        );
    }
    assert_eq!(memory.wake_at(), None);
    assert_snapshot!(
        bench.text("reads writes reads_done writes_done A=port0_read_data B=port1_read_data")
    );
}

#[test]
fn every_access_takes_exactly_the_latency_at_full_bandwidth() {
    for memory_latency in [1, 2, 79] {
        let (mut bench, config) = (
            bench!().quiet(),
            Config { memory_latency, memory_rate: 3 * ONE_WORD_PER_CYCLE, ..small() },
        );
        let mut memory = memory(&config);
        for cycle in 0..200 {
            let reads = Rails(if cycle < 100 { 7 } else { 0 });
            bench.tick(
                &mut memory,
                MemoryIn {
                    reads,
                    writes: Rails(if cycle == 99 { 7 } else { (cycle == 105).into() }),
                    fields: &[Access::default(); 3],
                },
            );
        }
        assert_eq!(
            bench.trace().when("reads_done"),
            (memory_latency..memory_latency + 100).collect::<Vec<_>>()
        );
        assert_eq!(
            (bench.trace().when("writes_done"), memory.contents()),
            (vec![99 + memory_latency, 105 + memory_latency], &pattern(1024)[..])
        );
    }
}

#[test]
fn the_io_adapter_asks_at_its_rate() {
    let (mut bench, mut io) =
        (bench!(), IoAdapter::new(&Config { io_rate: ONE_WORD_PER_CYCLE / 8 * 3, ..small() }));
    for cycle in 0..16 {
        let io_granted = if cycle >= 9 { io.outputs().io_words.min(1) } else { 0 };
        bench.tick(&mut io, IoAdapterIn { io_granted });
    }
    assert_snapshot!(bench.text("io_words io_granted"));
}

#[test]
fn the_io_adapter_asks_the_same_if_it_is_clocked_only_when_it_wakes() {
    let mut io = IoAdapter::new(&Config { io_rate: ONE_WORD_PER_CYCLE / 8 * 3, ..small() });
    let edges = [(); 6].map(|()| {
        let now = io.wake_at().unwrap();
        io.clock(now, IoAdapterIn::default());
        (now, io.outputs().io_words)
    });
    assert_eq!(edges, [(2, 1), (5, 2), (7, 3), (10, 4), (13, 5), (15, 6)]);
    assert_eq!(IoAdapter::new(&small()).wake_at(), None);
}
