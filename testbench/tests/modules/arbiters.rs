use insta::assert_snapshot;
use railcast_hw::primitives::{Arbiter, Fixed, Matcher, Random, RoundRobin, stream};
use railcast_hw::signal::Rails;
use railcast_hw::{Cycle, Module, NodeId, Policy, signals};
use railcast_testbench::{Bench, bench};
use std::collections::HashSet;

/// The longest that a standing request waits, over every state and every pattern of the others.
fn longest_wait(
    inputs: usize,
    most: usize,
    grant: impl Fn(&mut RoundRobin, u64) -> usize,
) -> usize {
    let (mut seen, mut open, mut longest) =
        (HashSet::new(), vec![(RoundRobin::default(), vec![0; inputs])], 0);
    while let Some((arbiter, waits)) = open.pop() {
        longest = waits.iter().copied().fold(longest, usize::max);
        if longest > most || !seen.insert((arbiter, waits.clone())) {
            continue;
        }
        let standing: u64 = (0..inputs).map(|input| u64::from(waits[input] > 0) << input).sum();
        for requests in (1..1 << inputs).filter(|requests| requests & standing == standing) {
            let mut next = arbiter;
            let winner = grant(&mut next, requests);
            assert_eq!(requests >> winner & 1, 1, "only a request is granted");
            let wait = |input: usize| {
                if input != winner && requests >> input & 1 == 1 { waits[input] + 1 } else { 0 }
            };
            open.push((next, (0..inputs).map(wait).collect()));
        }
    }
    longest
}

#[test]
fn round_robin_makes_a_request_wait_for_at_most_all_others() {
    for inputs in 1..=5 {
        assert_eq!(
            longest_wait(inputs, 20, |arbiter, requests| arbiter.grant(&[requests]).unwrap()),
            inputs - 1
        );
        assert_eq!(
            longest_wait(inputs, 20, |arbiter, requests| arbiter.grant_narrow(requests as u32)),
            inputs - 1
        );
    }
}

#[test]
fn the_same_search_finds_that_fixed_priority_starves() {
    assert!(longest_wait(2, 20, |_, requests| Fixed.pick(&[requests]).unwrap()) > 20);
}

#[test]
fn arbiters_search_across_words() {
    let (mut arbiter, requests) =
        (RoundRobin::default(), [1 << 5 | 1 << 63, 0, 1 | 1 << 63, 1 << 7]);
    assert_eq!([(); 6].map(|()| arbiter.grant(&requests).unwrap()), [5, 63, 128, 191, 199, 5]);
    assert_eq!(
        (Fixed.pick(&[0, 0, 4]), Fixed.pick(&[0]), arbiter.grant(&[0, 0])),
        (Some(130), None, None)
    );
}

#[test]
fn a_random_arbiter_gives_equal_chances() {
    let (mut arbiter, mut wins) = (Random(stream(1, "test", 0)), [0_u32; 128]);
    (0..3000).for_each(|_| wins[arbiter.pick(&[0b1010, 1 << 9]).unwrap()] += 1);
    assert!([1, 3, 73].iter().all(|&input| wins[input].abs_diff(1000) < 100), "{wins:?}");
    let before = arbiter.clone();
    assert_eq!((arbiter.pick(&[0]), arbiter), (None, before));
}

signals! {
    struct Requests {
        requests: Rails = 4,
    }

    struct Grant {
        grant: Option<NodeId>,
    }

    struct Matching {
        out0: Option<NodeId>,
        out1: Option<NodeId>,
        out2: Option<NodeId>,
    }
}

/// An arbiter behind a register.
struct Registered(Arbiter, Option<usize>);

impl Module for Registered {
    type In<'a> = Requests;
    type Out<'a> = Grant;

    fn outputs(&self) -> Grant {
        Grant { grant: self.1.map(|input| NodeId(input as u16)) }
    }

    fn clock(&mut self, _: Cycle, inputs: Requests) {
        self.1 = self.0.pick(&[inputs.requests.0.into()]).inspect(|&winner| self.0.pass(winner));
    }
}

fn grants(mut bench: Bench, policy: Policy) -> String {
    let mut arbiter = Registered(Arbiter::new(policy, stream(0, "test", 0)), None);
    for requests in [15, 15, 15, 15, 15, 6, 6, 6, 8, 0, 0] {
        bench.tick(&mut arbiter, Requests { requests: Rails(requests) });
    }
    bench.text("requests grant")
}

#[test]
fn round_robin_takes_turns() {
    assert_snapshot!(grants(bench!(), Policy::RoundRobin));
}

#[test]
fn fixed_priority_favours_the_lowest() {
    assert_snapshot!(grants(bench!(), Policy::Fixed));
}

#[test]
fn random_picks_any_request() {
    assert_snapshot!(grants(bench!(), Policy::Random));
}

/// A matcher of three ports whose queues are all full.
struct Saturated(Matcher, [Option<NodeId>; 3]);

impl Module for Saturated {
    type In<'a> = ();
    type Out<'a> = Matching;

    fn outputs(&self) -> Matching {
        Matching { out0: self.1[0], out1: self.1[1], out2: self.1[2] }
    }

    fn clock(&mut self, _: Cycle, (): ()) {
        (0..9).for_each(|pair| self.0.request(pair / 3, pair % 3));
        self.1 = [None; 3];
        self.0.run(&mut vec![0, 1, 2], |input, output, _| {
            self.1[output] = Some(NodeId(input as u16))
        });
    }
}

fn matchings(mut bench: Bench, policy: Policy, iterations: u32) -> String {
    let mut matcher = Saturated(Matcher::new(3, 3, policy, iterations, 0), [None; 3]);
    (0..9).for_each(|_| bench.tick(&mut matcher, ()));
    bench.text("out0 out1 out2")
}

#[test]
fn islip_pointers_drift_apart_until_the_matching_is_full() {
    assert_snapshot!(matchings(bench!(), Policy::Islip, 1));
}

#[test]
fn islip_moves_no_pointer_in_later_iterations() {
    assert_snapshot!(matchings(bench!(), Policy::Islip, 3));
}

#[test]
fn plain_round_robin_pointers_stay_in_step_and_match_one_pair() {
    assert_snapshot!(matchings(bench!(), Policy::RoundRobin, 1));
}

#[test]
fn pim_matches_at_random() {
    assert_snapshot!(matchings(bench!(), Policy::Random, 1));
}

#[test]
fn enough_iterations_give_a_maximal_matching_of_every_request_matrix() {
    for policy in [Policy::RoundRobin, Policy::Fixed, Policy::Random, Policy::Islip] {
        let mut matcher = Matcher::new(70, 3, policy, 3, 0);
        let ports = [0, 1, 69];
        for matrix in 0..1 << 9 {
            let asked: Vec<_> = (0..9)
                .filter(|pair| matrix >> pair & 1 == 1)
                .map(|pair| (ports[pair / 3], ports[pair % 3]))
                .collect();
            asked.iter().chain(&asked).for_each(|&(input, output)| matcher.request(input, output));
            assert_eq!(
                matcher.waiting(69) as usize,
                asked.iter().filter(|pair| pair.1 == 69).count()
            );
            let mut pairs = Vec::new();
            matcher.run(&mut vec![0, 1, 69], |input, output, _| pairs.push((input, output)));
            let touches =
                |a: &(usize, usize)| pairs.iter().filter(|b| a.0 == b.0 || a.1 == b.1).count();
            assert!(
                pairs.iter().all(|pair| asked.contains(pair) && touches(pair) == 1),
                "{pairs:?} is no matching"
            );
            assert!(asked.iter().all(|pair| touches(pair) > 0), "{pairs:?} is not maximal");
            ports.into_iter().for_each(|input| matcher.withdraw(input));
        }
    }
}
