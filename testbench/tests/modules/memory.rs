use crate::small;
use insta::assert_snapshot;
use railcast_hw::node::io_adapter::{IoAdapter, IoAdapterIn};
use railcast_hw::node::memory::{Access, Memory, MemoryIn, Word, Write};
use railcast_hw::node::{Image, Pages};
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Module, ONE_WORD_PER_CYCLE};
use railcast_testbench::bench;
use railcast_testbench::frames::pattern;
use rand::RngExt;
use std::collections::VecDeque;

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

#[test]
fn shared_pages_behave_as_a_plain_array() {
    for seed in 0..40 {
        let (mut random, size) =
            (railcast_hw::primitives::stream(seed, "pages", 0), 9000 + seed as usize);
        let config = Config {
            bytes: size as u64,
            rails: 2,
            memory_latency: 3,
            memory_rate: 1 << 34,
            ..Config::default()
        };
        let (right, mut image) = (pattern(size), Image::zeros(size).unwrap());
        image.copy_from_slice(&right);
        let mut memory: Memory = Memory::with_width(&config, Pages::lacking(image.into()));
        let (mut plain, mut due) =
            (Vec::from_iter(right.iter().map(|byte| !byte)), VecDeque::new());
        let word = |bytes: &[u8], at: usize| {
            Word(std::array::from_fn(|lane| *bytes.get(at + lane).unwrap_or(&0)))
        };
        let mut places = [0_usize; 4];
        for now in 0..600 {
            // Mostly each port goes on where it was, with whole words of the right bytes.
            for place in &mut places {
                *place = if random.random_bool(0.9) {
                    *place + 64
                } else {
                    64 * random.random_range(0..145)
                };
            }
            let bus: [Access; 2] = [0, 1].map(|rail| {
                let (address, mut data) = (places[2 + rail], word(&right, places[2 + rail]));
                data.0[7] ^= u8::from(seed % 2 == 1 && random.random_bool(0.003));
                let enable: u64 = if random.random_bool(0.8) { u64::MAX } else { random.random() };
                Access {
                    read_address: places[rail] as u64,
                    write: Write { address: address as u64, enable, data },
                }
            });
            due.push_back([0, 1].map(|rail| word(&plain, places[rail])));
            for Write { address, enable, data } in bus.map(|access| access.write) {
                let lanes = (0..64_usize)
                    .filter(|lane| enable >> lane & 1 == 1 && address as usize + lane < size);
                lanes.for_each(|lane| plain[address as usize + lane] = data.0[lane]);
            }
            memory.clock(now, MemoryIn { reads: Rails(3), writes: Rails(3), fields: &bus });
            if now >= 2 {
                assert_eq!(
                    due.pop_front(),
                    Some([0, 1].map(|rail| memory.outputs().fields[rail].read_data))
                );
            }
            assert!(now % 50 != 0 || memory.contents() == plain, "seed {seed}");
        }
        let wrong =
            (0..size as u64).filter(|&place| plain[place as usize] != right[place as usize]);
        assert!(memory.into_pages().differences().flatten().eq(wrong), "seed {seed}");
    }
}
