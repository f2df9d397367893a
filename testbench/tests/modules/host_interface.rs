use crate::{send, small};
use insta::assert_snapshot;
use railcast_hw::frame::{Descriptor, Offer};
use railcast_hw::node::adapter::host_interface::{
    COMMAND_SLOTS, Command, HostInterface, Reader, ReaderIn, WriterIn,
};
use railcast_hw::node::memory::{Access, Memory, MemoryIn};
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Cycle, Module};
use railcast_testbench::frames::pattern;
use railcast_testbench::{Bench, Sink, Source, bench};
use std::collections::VecDeque;

/// Host interface control on a memory that grants a request in the cycle after it.
struct Rig {
    bench: Bench,
    host: HostInterface,
    memory: Memory,
    grants: [bool; 2],
    grants_from: Cycle,
    cpu_listens_from: Cycle,
    commands: VecDeque<Command>,
    in_adapter: usize,
    sink: Sink,
    source: Source,
    arriving: VecDeque<Descriptor>,
    bursts: Vec<(Descriptor, Vec<u8>)>,
    retired: Vec<bool>,
    completions: Vec<(Descriptor, Vec<u8>)>,
}

impl Rig {
    fn new(bench: Bench, config: Config) -> Self {
        let config = Config { rails: 1, ..config };
        Self {
            bench,
            host: HostInterface::new(&config),
            memory: Memory::new(&config, pattern(config.bytes as usize)),
            grants: [false; 2],
            grants_from: 0,
            cpu_listens_from: 0,
            commands: VecDeque::new(),
            in_adapter: 0,
            sink: Sink::new(0),
            source: Source::new(0),
            arriving: VecDeque::new(),
            bursts: Vec::new(),
            retired: Vec::new(),
            completions: Vec::new(),
        }
    }

    fn post(&mut self, urgent: bool, fields: Descriptor) {
        self.commands.push_back(Command { urgent, fields });
    }

    fn arrive(&mut self, header: Descriptor, data: &[u8]) {
        self.arriving.push_back(header);
        self.source.send(data);
    }

    fn tick(&mut self) {
        let now = self.bench.now();
        let ((reader, writer), answer) = (self.host.outputs(), self.memory.outputs());
        let command =
            if self.in_adapter < COMMAND_SLOTS { self.commands.pop_front() } else { None };
        self.in_adapter =
            self.in_adapter + usize::from(command.is_some()) - usize::from(reader.retired);
        self.retired.extend(reader.retired.then_some(reader.retired_urgent));
        let ([read_grant, write_grant], tx_data_ready) = (self.grants, self.sink.ready());
        let read = reader.read.valid && !read_grant && now >= self.grants_from;
        self.grants =
            [read, writer.write.valid && !write_grant && !read && now >= self.grants_from];
        self.bursts.extend(self.sink.take(reader.tx_data).map(|data| (*reader.burst.fields, data)));
        assert!(!writer.stored || self.host.wake_at().is_some(), "a pulse needs an edge to end");
        let completion_ready = writer.completion.valid && now >= self.cpu_listens_from;
        if completion_ready {
            let frame = *writer.completion.fields;
            let stored = if frame.is_control() {
                &[][..]
            } else {
                &self.memory.contents()[frame.offset as usize..][..frame.length as usize]
            };
            self.completions.push((frame, stored.to_vec()));
        }
        let (header, rx_data) =
            (self.arriving.front().copied(), self.source.drive(writer.rx_data_ready));
        if rx_data.last() && writer.rx_data_ready {
            self.arriving.pop_front();
        }
        let bus = [Access { read_address: reader.read.address, write: *writer.write.fields }];
        let inputs = (
            ReaderIn {
                posted: command.is_some(),
                command: &command.unwrap_or_default(),
                read_grant,
                read_done: answer.reads_done.0 != 0,
                read_data: &answer.fields[0].read_data,
                tx_data_ready,
            },
            WriterIn {
                header: Offer::of(header.as_ref()),
                rx_data,
                write_grant,
                write_done: answer.writes_done.0 != 0,
                completion_ready,
            },
        );
        self.bench.clock("host", &mut self.host, inputs);
        self.bench.clock(
            "memory",
            &mut self.memory,
            MemoryIn {
                reads: Rails(read_grant.into()),
                writes: Rails(write_grant.into()),
                fields: &bus,
            },
        );
        self.bench.next_cycle();
    }

    fn run_until(&mut self, commands: usize, completions: usize) {
        while self.retired.len() < commands || self.completions.len() < completions {
            self.tick();
        }
        self.tick();
        assert_eq!(self.host.wake_at(), None);
    }
}

fn stored(range: std::ops::Range<u64>) -> Vec<u8> {
    pattern(range.end as usize).split_off(range.start as usize)
}

fn alignments() -> impl Iterator<Item = Descriptor> {
    (0..64).flat_map(|offset| {
        (1..=17)
            .chain([63, 64, 65, 71, 129])
            .map(move |length| send(1, 128 * (length % 5) + offset, length))
    })
}

#[test]
fn reads_are_realigned_at_every_alignment_of_address_and_length() {
    let mut rig = Rig::new(bench!().seed(6).quiet(), small());
    rig.sink = Sink::new(6).stalls(0.2);
    alignments().for_each(|command| rig.post(false, command));
    rig.run_until(alignments().count(), 0);
    assert_eq!(
        rig.bursts,
        alignments().map(|command| (command, stored(command.range()))).collect::<Vec<_>>()
    );
}

#[test]
fn writes_touch_only_their_own_bytes_at_every_alignment() {
    let (mut rig, mut expected) = (Rig::new(bench!().quiet(), small()), pattern(1024));
    for (index, frame) in alignments().enumerate() {
        let data: Vec<_> =
            (0..frame.length).map(|byte| (7 * index as u64 + 3 * byte) as u8).collect();
        expected[frame.offset as usize..][..data.len()].copy_from_slice(&data);
        rig.arrive(frame, &data);
        rig.run_until(0, index + 1);
        assert_eq!(
            (rig.memory.contents(), &rig.completions[index]),
            (&expected[..], &(frame, data))
        );
    }
}

#[test]
fn an_urgent_command_overtakes_between_bursts() {
    let mut rig = Rig::new(bench!(), small());
    let control = Descriptor { command: 3, ..send(2, 777, 0x0102) };
    [(false, send(1, 3, 600)), (false, send(1, 0, 256)), (true, control), (true, send(2, 9, 257))]
        .into_iter()
        .for_each(|(urgent, command)| rig.post(urgent, command));
    rig.run_until(4, 0);
    let data = |peer, offset, length| (send(peer, offset, length), stored(offset..offset + length));
    let argument = (control, vec![0, 0, 0, 0, 0, 0, 1, 2]);
    assert_eq!(
        rig.bursts,
        [
            data(1, 3, 256),
            argument,
            data(2, 9, 256),
            data(2, 265, 1),
            data(1, 259, 256),
            data(1, 515, 88),
            data(1, 0, 256)
        ]
    );
    assert_eq!(rig.retired, [true, true, false, false]);
}

#[test]
fn reads_in_flight_cover_the_latency_and_stop_at_a_full_ring() {
    let config = Config { memory_latency: 200, max_frame: 1518, bytes: 8192, ..small() };
    assert_eq!(
        [
            Reader::new(&config).parameters()[0].1,
            Reader::new(&Config::default()).parameters()[0].1,
            Reader::new(&small()).parameters()[0].1
        ],
        [8192, 4096, 512]
    );
    let mut rig = Rig::new(bench!(), config);
    rig.sink = Sink::new(0).stalls(1.0);
    (0..2).for_each(|_| rig.post(false, send(1, 0, 8192)));
    (0..600).for_each(|_| rig.tick());
    let grants = rig.bench.trace().when("host.read_grant");
    assert_eq!(
        (grants.len(), grants[127] - grants[0]),
        (128, 2 * 127 + 1),
        "a word in two cycles, and one to cut the second burst"
    );
    assert_eq!(
        rig.host.parameters(),
        [("READ_BUFFER_BYTES", 8192), ("BURST_BYTES", 5952), ("COMPLETION_SLOTS", 32)]
    );
}

#[test]
fn a_cpu_that_does_not_listen_stops_the_frames() {
    let mut rig = Rig::new(bench!(), small());
    rig.cpu_listens_from = 200;
    let frames: Vec<_> = (0..40)
        .map(|index| Descriptor { command: 2 + index as u8 % 2, ..send(1, 8 * index, 8) })
        .collect();
    frames.iter().for_each(|frame| rig.arrive(*frame, &[0; 8]));
    (0..200).for_each(|_| rig.tick());
    assert_eq!(rig.arriving.len(), 40 - small().completion_slots);
    rig.run_until(0, 40);
    assert_eq!(rig.completions.iter().map(|completion| completion.0).collect::<Vec<_>>(), frames);
    assert_eq!(
        rig.memory.contents()[..16],
        [&[0; 8], &stored(8..16)[..]].concat(),
        "a control frame writes nothing"
    );
}

#[test]
fn a_read_that_straddles_two_words_is_realigned() {
    let mut rig = Rig::new(bench!(), small());
    rig.post(false, send(1, 59, 20));
    rig.run_until(1, 0);
    assert_snapshot!(rig.bench.text("posted commands read=host.read_address grant=read_grant done=read_done buffered data=tx_data_data keep=tx_data_keep retired"));
}

const WRITING: &str = "data=rx_data_data write=host.write_address enable=host.write_enable grant=write_grant done=write_done stored completion=completion_offset";

#[test]
fn a_completion_follows_the_last_write() {
    let mut rig = Rig::new(bench!(), small());
    rig.arrive(send(1, 60, 20), &pattern(20));
    rig.run_until(0, 1);
    assert_snapshot!(rig.bench.text(WRITING));
}

#[test]
fn a_busy_memory_pushes_back_on_receive_control() {
    let mut rig = Rig::new(bench!(), small());
    rig.grants_from = 70;
    rig.arrive(send(1, 0, 520), &pattern(520));
    rig.run_until(0, 1);
    assert_snapshot!(rig.bench.trace().text(
        "offered=rx_data_valid ready=rx_data_ready write=host.write_address grant=write_grant",
        0..78
    ));
}
