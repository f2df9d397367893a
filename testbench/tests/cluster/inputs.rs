//! Units, scenario files, limits, and arbitrary bytes for every parser.

use crate::{deliver, seeded};
use proptest::prelude::*;
use railcast::scenario::{Rate, Size, Time};
use railcast::schedule::{Blocks, Schedule, Shape};
use railcast::sweep::{Shard, Vary};
use railcast::waves::diff::NameMap;
use railcast::{NodeId, Scenario, Simulation};

#[test]
fn units_mean_what_they_say() {
    assert_eq!(
        ["1MB", "1MiB", "1.5 kB", "1_000", "5GiB"].map(|text| text.parse::<Size>().unwrap().0),
        [1_000_000, 1 << 20, 1500, 1000, 5 << 30]
    );
    assert_eq!(
        ["10Gb/s", "10GB/s", "2.5 Gbps", "1KiB/s"].map(|text| text.parse::<Rate>().unwrap().0),
        [10_000_000_000, 80_000_000_000, 2_500_000_000, 8192]
    );
    assert_eq!(
        ["6.4ns", "20 µs", "1e-3s"].map(|text| text.parse::<Time>().unwrap().0),
        [6400, 20_000_000, 1_000_000_000]
    );
    assert!(
        ["1Mb", "1kb", "1mb", "64kib", "8b", "64K", "1,5MB", "1.5", "-1", "1e30"]
            .iter()
            .all(|text| text.parse::<Size>().is_err())
    );
    assert!(
        ["10", "10G", "10GB", "10gb/s", "1kib/s"].iter().all(|text| text.parse::<Rate>().is_err())
            && "200".parse::<Time>().is_err()
    );
    assert_eq!(
        [1_000_000, 1 << 20, 1_048_577].map(|bytes| Size(bytes).to_string()),
        ["1MB", "1MiB", "1048577B"]
    );
}

#[test]
fn what_is_written_with_a_small_k_reads_back() {
    let (size, rate) = (Size(1000), Rate::<false>(1_500_000));
    assert_eq!([size.to_string(), rate.to_string()], ["1kB", "1500kb/s"]);
    assert_eq!(("1kB".parse(), "1500kb/s".parse()), (Ok(size), Ok(rate)));
}

#[test]
fn the_default_scenario_is_the_default_hardware() {
    assert_eq!(Scenario::default().machine().unwrap().config, railcast::hw::Config::default());
}

#[test]
fn sizes_past_32_bits_do_not_overflow() {
    let machine = Scenario::with("bytes=14880000000000 rails=2").unwrap().machine().unwrap();
    assert_eq!(machine.wire_bound(), 960_000_000_000);
    let blocks = Blocks::new(1 << 47, (1 << 24) - 1);
    assert_eq!(
        (blocks.range((1 << 24) - 2).end, blocks.at((1 << 47) - 1)),
        (1 << 47, (1 << 24) - 2)
    );
    assert!(deliver("bytes=8 faults.late=node0@100s").cycles > Some(1 << 33));
}

#[test]
fn senseless_settings_are_refused_with_the_cause() {
    let cases = [
        ("nodes=1", "nodes is 1, but the limit is 2 to 16384"),
        ("rails=9", "rails is 9, but the limit is 1 to 8"),
        ("root=4", "root is node4, but the nodes are node0 to node3"),
        ("bytes=0", "bytes is 0B, but the limit is 1B"),
        ("bytes=1TB", "but the limit is 16GiB (--max-memory)"),
        ("blocks=16777217", "the limit is 1 to 16777216"),
        ("nodes=16384 algorithm=exchange", "(--max-memory)"),
        ("switch.buffer=1517", "a buffer must hold a largest frame of 1518 bytes"),
        ("io.load=1", "io.load is 1, but it must be at least 0 and below 1"),
        ("io.load=NaN", "io.load is NaN"),
        ("switch.arbiter=islip", "needs switch.queues=voq"),
        ("switch.iterations=2", "a second round has nothing to match"),
        (
            "faults.fail=node4.A@1us",
            "faults.fail names node4.A, but the cluster has node0 to node3 on rails A to C",
        ),
        ("faults.fail=node1@5", "a time needs its unit"),
        ("link.latancy=1ns", "unknown key `link.latancy`; did you mean `link.latency`?"),
        ("bandwidth=1GB/s", "did you mean `memory.bandwidth` or `adapter.bandwidth`?"),
        ("link.width=128", "must be 64, 512 or 1024"),
        ("link.max_frame=9217", "the limit is 64 to 9216"),
        ("preset=800g", "no such preset"),
        ("adapter.bandwidth=1B/s", "less than the limit"),
        ("algorithm=tree", "unknown algorithm `tree`; did you mean `trees`?"),
    ];
    for (settings, cause) in cases {
        let error = Scenario::with(settings)
            .and_then(|scenario| Simulation::new(&scenario))
            .err()
            .expect(settings)
            .to_string();
        assert!(error.contains(cause), "{settings}: {error}");
    }
}

#[test]
fn a_scenario_as_people_type_it_reads_like_a_clean_one() {
    let clean = Scenario::with(
        "nodes=8 bytes=1MB algorithm=double-tree link.max_frame=9018 faults.fail=[node1.B@2us]",
    )
    .unwrap();
    let variants = [
        "nodes = 8\nbytes = \"1MB\"\nalgorithm = \"double-tree\"\n[link]\nmax_frame = 9018\n[faults]\nfail = [\"node1.B@2us\"]\n",
        "# title\r\n\r\nNodes='8'\r\nBYTES=1_000_000\r\nalgorithm='Double Tree'\r\nLink.max-frame=9018\r\nfaults={fail='Node1.b @ 2 us'}",
    ];
    variants.iter().for_each(|text| assert_eq!(Scenario::parse(text).unwrap(), clean));
    assert_eq!(Scenario::parse(&clean.to_toml().unwrap()).unwrap(), clean);
    let error = |text| Scenario::parse(text).unwrap_err().to_string();
    assert_eq!(
        error("nodes = 4\n\n[link]\nrat = \"1Gb/s\""),
        "line 4: unknown key `link.rat`; did you mean `link.rate`?"
    );
    assert_eq!(error("nodes = 4\nNODES = 5"), "line 2: `nodes` is set twice");
    assert!(
        error("\n[link]\nrate = 10")
            .starts_with("line 3: link.rate cannot be `10`: a rate needs its unit")
    );
    assert!(error("\nbytes = 1MiB").starts_with("line 2: "));
}

/// Arbitrary bytes, or a soup of the words that the parsers know.
fn noise() -> impl Strategy<Value = String> {
    let words = "step src dst rail block all node 0 1 2 99999999999999999999 - . , ; = @ [ ] { } \" \n \n \r # * / : tx A e ns GB/s KiB µ nodes bytes link faults fail scenario";
    let soup =
        prop::collection::vec(prop::sample::select(words.split(' ').collect::<Vec<_>>()), 0..24)
            .prop_map(|words| words.concat());
    prop_oneof![
        prop::collection::vec(any::<u8>(), 0..60)
            .prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
        soup
    ]
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_parser_panics_and_what_it_accepts_reads_back(text in noise()) {
        let shape = Shape { nodes: 3, rails: 2, root: NodeId(0), bytes: 9 };
        for csv in [text.clone(), format!("step,src,dst,rail,block\n1,0,1,,0\n{text}")] {
            let _ = Schedule::from_csv(&csv, shape, None).map(|schedule| schedule.check());
        }
        let _ = (Scenario::parse(&text), NameMap::parse(&text).map(|map| map.apply(&text)), text.parse::<Vary>(), text.parse::<Shard>());
        for key in Scenario::default().keys().iter().filter(|key| !["payload", "schedule"].contains(&key.name.as_str())) {
            let mut scenario = Scenario::with("bytes=1").unwrap();
            if let Ok(toml) = scenario.set(&key.name, &text).and_then(|()| scenario.to_toml()) {
                prop_assert_eq!(Scenario::parse(&toml).unwrap(), scenario);
            }
        }
    }

    #[test]
    fn blocks_tile_the_message(bytes in 1..300_u64, count in 1..400_u32) {
        let blocks = Blocks::new(bytes, count);
        prop_assert!((0..count).all(|block| blocks.range(block).start == u64::from(block) * bytes / u64::from(count)));
        prop_assert!((0..bytes).all(|offset| blocks.range(blocks.at(offset)).contains(&offset)));
    }
}
