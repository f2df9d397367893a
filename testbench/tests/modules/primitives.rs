use crate::failure;
use railcast_hw::frame::{self, Descriptor, Header, Mac};
use railcast_hw::primitives::{Crc32, Fifo, stream};
use railcast_hw::signal::{Direction, Format, Signal};
use railcast_hw::{Beat, Config, Module, NodeId, Rail};
use railcast_testbench::frames;
use rand::Rng;
use std::collections::{HashSet, VecDeque};

#[test]
fn a_fifo_equals_a_queue_in_every_reachable_state() {
    for depth in 1..=4 {
        let (mut seen, mut open) =
            (HashSet::new(), vec![(Fifo::<bool>::new(depth), VecDeque::new(), 0)]);
        while let Some((fifo, queue, most)) = open.pop() {
            assert_eq!(
                (fifo.len(), fifo.room(), fifo.is_empty()),
                (queue.len(), depth - queue.len(), queue.is_empty())
            );
            assert_eq!(fifo.front(), queue.front());
            assert_eq!((fifo.mark("").high_water, fifo.mark("").depth), (most, depth));
            if !seen.insert(fifo.clone()) {
                continue;
            }
            for entry in [false, true].into_iter().filter(|_| queue.len() < depth) {
                let (mut fifo, mut queue) = (fifo.clone(), queue.clone());
                fifo.push(entry);
                queue.push_back(entry);
                open.push((fifo, queue.clone(), most.max(queue.len())));
            }
            let (mut fifo, mut queue) = (fifo, queue);
            assert_eq!(fifo.pop(), queue.pop_front());
            open.push((fifo, queue, most));
        }
        assert!(
            seen.len() >= depth * (depth + 1) / 2 * (1 << depth),
            "every head, fill and content is reached"
        );
    }
}

#[test]
fn a_full_fifo_refuses_an_entry() {
    assert_eq!(
        failure(|| (0..3)
            .fold(Fifo::new(2), |mut fifo, entry| {
                fifo.push(entry);
                fifo
            })
            .pop()
            .map_or((), drop)),
        "FIFO overflow"
    );
}

#[test]
fn the_crc_equals_the_crates_at_every_length() {
    let of = |bytes: &[u8]| {
        let (mut crc, mut beats) = (Crc32::default(), Vec::from_iter(Beat::split(bytes)));
        let last = beats.pop().unwrap();
        beats.iter().for_each(|beat| crc.beat(beat.data()));
        crc.fcs(last.data(), last.size())
    };
    assert_eq!(of(b"123456789"), 0xCBF4_3926);
    for length in 1..1100 {
        let frame = frames::sealed(&frames::pattern(length));
        assert_eq!(of(&frame[..length]).to_le_bytes(), frame[length..]);
        assert!(of(&frame) == Crc32::RESIDUE && of(&frame[1..]) != Crc32::RESIDUE);
    }
}

#[test]
fn a_header_has_the_documented_layout() {
    let (destination, source) =
        (Mac::of(Rail(2), NodeId(0x1234)), Mac::of(Rail(2), NodeId(0x0567)));
    let header = Header {
        destination,
        source,
        ether_type: 0x88b5,
        command: 1,
        tag: 0xab,
        size: 0x0102,
        offset: 0x0304_0506_0708,
    };
    let bytes = frames::body(2, (0x0567, 0x1234), [1, 0xab], 0x0304_0506_0708, &[0; 0x0102]);
    assert_eq!(header.beats().map(u64::to_le_bytes).as_flattened(), &bytes[..24]);
    assert_eq!(Header::from_beats(header.beats()), header);
    assert_eq!(Mac::of(Rail(1), NodeId::ALL), Mac(0xffff_ffff_ffff));
    assert_eq!(
        [0x1235, 0x1234].map(|nodes| destination.node(Rail(2), nodes)),
        [Some(NodeId(0x1234)), None]
    );
    assert_eq!((destination.node(Rail(1), 9999), destination.is_group()), (None, false));
}

#[test]
fn a_full_frame_holds_1488_bytes_and_takes_192_cycles() {
    let config = Config::default();
    assert_eq!(
        (config.max_data(), config.max_beats(), frame::frame_bytes(1488)),
        (1488, 190, 1516)
    );
    assert_eq!(
        [1, 36, 37, 1488, 1489, 2976].map(|bytes| config.line_bytes(bytes)),
        [84, 84, 85, 1536, 1620, 3072]
    );
    assert_eq!(Config { max_frame: 9018, ..config }.max_data(), 8984);
    assert_eq!(
        [0, 128, 256]
            .map(|stretch| railcast_hw::link::LineTime(0).after::<u64>(80, stretch).0 / 16),
        [100, 150, 200]
    );
    assert_eq!(Descriptor { offset: 5, length: 7, ..Descriptor::default() }.range(), 5..12);
}

#[test]
fn places_are_spelt_as_in_messages() {
    assert_eq!(format!("{}.{} {}", NodeId(7), Rail(1), NodeId::ALL), "node7.B all");
    assert_eq!(
        ["a", "H", "I", "", "AB"].map(Rail::from_letter),
        [Some(Rail(0)), Some(Rail(7)), None, None, None]
    );
    assert_eq!(serde_json::json!((Rail(2), NodeId(3))).to_string(), r#"["C",3]"#);
}

#[test]
fn each_component_has_its_own_random_stream() {
    let first = |(seed, purpose, instance)| stream(seed, purpose, instance).next_u64();
    let keys = [0, 1, 2, 3].into_iter().flat_map(|seed| {
        ["a", "b"]
            .into_iter()
            .flat_map(move |purpose| (0..8).map(move |instance| (seed, purpose, instance)))
    });
    assert_eq!(keys.map(first).collect::<HashSet<_>>().len(), 64);
    assert_eq!(first((1, "a", 2)), first((1, "a", 2)));
}

#[test]
fn a_declaration_gives_name_width_meaning_and_guard() {
    use railcast_hw::node::adapter::rx_control::{RxControl, RxControlIn};
    let module = RxControl::new(&Config::default(), NodeId(0), Rail(0));
    let signals = Signal::of(&module, &RxControlIn::default());
    let find = |name: &str| signals.iter().find(|signal| signal.name == name).unwrap();
    let (data, offset) = (find("rx_frame_data"), find("header_offset"));
    assert_eq!(
        (data.width, data.format, data.direction, data.guard),
        (64, Format::Hex, Direction::In, Some(find("rx_frame_valid").word))
    );
    assert_eq!(
        (offset.width, offset.format, offset.direction, offset.guard),
        (48, Format::Decimal, Direction::Out, Some(find("header_valid").word))
    );
    assert_eq!(data.meaning, "Received frames, without FCS. Its bytes, the first in bits 7:0.");
    assert_eq!(
        (find("verdict").width, find("rx_status").width, find("rx_data_ready").guard),
        (4, 2, None)
    );
    assert_eq!(find("rx_frame_held").direction, Direction::Register);
    assert_eq!(module.parameters(), [("DEPTH", 1024)]);
    assert_eq!((find("nodes").direction, find("nodes").width), (Direction::In, 15));
}
