use crate::{send, small};
use insta::assert_snapshot;
use railcast_hw::node::adapter::host_interface::Command;
use railcast_hw::node::cpu::Post;
use railcast_hw::node::system_controller::{SystemController, SystemControllerIn, Usage};
use railcast_hw::signal::Rails;
use railcast_hw::{Config, Module, ONE_WORD_PER_CYCLE, Rail};
use railcast_testbench::bench;

const COLUMNS: &str = "reads=read_requests writes=write_requests read_grants write_grants";
const NO_POST: &Post = &Post {
    valid: false,
    rail: Rail(0),
    fields: *railcast_hw::node::adapter::AdapterIn::IDLE.command,
};

fn controller(words_in_16_cycles: u64) -> SystemController {
    SystemController::new(&Config {
        memory_rate: ONE_WORD_PER_CYCLE / 16 * words_in_16_cycles,
        ..small()
    })
}

fn asking(reads: u8, writes: u8) -> SystemControllerIn<'static> {
    SystemControllerIn {
        post: NO_POST,
        io_words: 0,
        read_requests: Rails(reads),
        write_requests: Rails(writes),
    }
}

#[test]
fn adapters_take_turns() {
    let (mut bench, mut controller) = (bench!(), controller(16));
    (0..12).for_each(|cycle| {
        bench.tick(&mut controller, if cycle < 7 { asking(0b101, 0b011) } else { asking(0b010, 0) })
    });
    assert_snapshot!(bench.text(COLUMNS));
}

#[test]
fn the_cpu_goes_first_and_then_the_io_adapter() {
    let (mut bench, mut controller) = (bench!(), controller(16));
    let (mut post, mut io_words) = (
        Post {
            valid: true,
            rail: Rail(1),
            fields: Command { urgent: false, fields: send(3, 64, 8) },
        },
        2,
    );
    let mut usage = Usage::default();
    for _ in 0..7 {
        usage.count(&controller.outputs());
        let (posted, io_granted) =
            (controller.outputs().posted.0 != 0, controller.outputs().io_granted);
        bench.tick(&mut controller, SystemControllerIn { post: &post, io_words, ..asking(1, 0) });
        (post.valid, io_words) = (post.valid && !posted, io_words - io_granted);
    }
    usage.count(&controller.outputs());
    assert_eq!(usage, Usage { cpu_words: 1, io_words: 2, adapter_words: 2 });
    assert_snapshot!(bench.text(
        "post=post_valid io_words reads=read_requests posted to=command_peer io_granted read_grants"
    ));
}

#[test]
fn a_slow_memory_spaces_the_grants() {
    let (mut bench, mut controller) = (bench!(), controller(6));
    (0..14).for_each(|_| bench.tick(&mut controller, asking(1, 1)));
    assert_snapshot!(bench.text(COLUMNS));
}

#[test]
fn saturated_ports_share_exactly_the_bandwidth() {
    for rate in [1, 5, 16, 24, 64] {
        let (mut bench, mut controller) = (bench!().quiet(), controller(rate));
        let mut usage = Usage::default();
        for _ in 0..1600 {
            bench.tick(&mut controller, asking(0xff, 0xff));
            usage.count(&controller.outputs());
        }
        assert_eq!(
            (usage.adapter_words, controller.parameters()),
            (100 * rate, vec![("WORDS_PER_CYCLE_Q32", rate << 28)])
        );
        let count = |name, rail: u32| {
            bench.trace().values(name).filter(|grants| grants >> rail & 1 == 1).count() as u64
        };
        let shares: Vec<_> = (0..8)
            .flat_map(|rail| [count("read_grants", rail), count("write_grants", rail)])
            .collect();
        assert!(shares.iter().all(|share| share.abs_diff(100 * rate / 16) <= 1), "{shares:?}");
    }
}

#[test]
fn it_sleeps_until_the_next_word_and_idle_time_earns_no_burst() {
    let mut controller = controller(2);
    let mut granted = Vec::new();
    let mut now = 1000;
    while now < 1030 {
        controller.clock(now, asking(3, 0));
        granted.extend((controller.outputs().read_grants.0 != 0).then_some(now));
        now = controller.wake_at().unwrap().max(now + 1);
    }
    assert_eq!(granted, [1000, 1008, 1016, 1024]);
    controller.clock(now, asking(0, 0));
    assert_eq!(controller.wake_at(), None);
}

#[test]
fn any_refused_requester_keeps_it_from_sleeping_for_good() {
    let post = Post { valid: true, ..*NO_POST };
    for inputs in [
        SystemControllerIn { post: &post, ..asking(0, 0) },
        SystemControllerIn { io_words: 1, ..asking(0, 0) },
        asking(0, 4),
    ] {
        let mut controller = controller(2);
        controller.clock(0, asking(1, 0));
        controller.clock(1, inputs);
        assert_eq!(controller.wake_at(), Some(8));
    }
}
