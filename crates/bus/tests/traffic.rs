//! The bus's promises, over random traffic and in the cases that the rules name.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;

use convene_bus::{AskId, Bus, Mail, Next, Post, Refusal, Seat};
use proptest::{prelude::*, test_runner::RngSeed};

/// What a woken seat tries. Seats and ids range past the valid ones on purpose.
#[derive(Clone, Debug)]
enum Move {
    Ask(Vec<usize>),
    AnswerOldest,
    AnswerId(u64),
    Announce,
}

type Turn = Vec<Move>;

fn scripts() -> impl Strategy<Value = Vec<Vec<Turn>>> {
    let one_move = prop_oneof![
        3 => prop::collection::vec(0..7usize, 0..3).prop_map(Move::Ask),
        4 => Just(Move::AnswerOldest),
        1 => (0..12u64).prop_map(Move::AnswerId),
        1 => Just(Move::Announce),
    ];
    prop::collection::vec(prop::collection::vec(prop::collection::vec(one_move, 0..4), 0..8), 1..7)
}

/// Plays a session to its end and returns all that each seat read.
fn play(scripts: &[Vec<Turn>], in_reverse: bool) -> Vec<Vec<Mail<usize>>> {
    let mut bus = Bus::new(scripts.len());
    let mut turns: Vec<_> = scripts.iter().map(|script| script.iter().enumerate()).collect();
    let mut read = vec![Vec::new(); scripts.len()];
    for _ in 0..5_000 {
        match bus.next() {
            Next::Deliver => {
                let promised = bus.undelivered_asks();
                bus.deliver();
                assert!(promised.iter().all(|ask| bus.open_asks().any(|open| open == ask)));
            }
            Next::Wake(mut seats) => {
                if in_reverse {
                    seats.reverse();
                }
                for seat in seats {
                    read[seat.0].extend(bus.wake(seat));
                    let Some((body, turn)) = turns[seat.0].next() else { continue };
                    for step in turn {
                        let post = match step {
                            Move::Ask(to) => {
                                Post::Ask { to: to.iter().copied().map(Seat).collect(), body }
                            }
                            Move::AnswerId(id) => Post::Answer { ask: AskId(*id), body },
                            Move::Announce => Post::Announce(body),
                            Move::AnswerOldest => match bus.owed_by(seat).next() {
                                Some(ask) => Post::Answer { ask: ask.id, body },
                                None => continue,
                            },
                        };
                        let _refused_or_not = bus.post(seat, post);
                    }
                }
            }
            Next::Remind(seat, _) => bus.remind(seat, 0),
            Next::GiveUp(seat, ask) => bus.post(seat, Post::Answer { ask, body: 0 }).unwrap(),
            Next::Stalled => {
                assert_eq!(bus.open_asks().count(), 0);
                return read;
            }
        }
    }
    unreachable!("the session did not end");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn every_session_ends_with_every_ask_settled_exactly_once(scripts in scripts()) {
        let (mut asked, mut answered) = (BTreeMap::new(), BTreeMap::new());
        for (reader, mail) in play(&scripts, false).into_iter().enumerate() {
            for mail in mail {
                match mail {
                    Mail::Ask { id, from, .. } => prop_assert!(asked.insert(id, (from, Seat(reader))).is_none()),
                    Mail::Answer { id, from, .. } => prop_assert!(answered.insert(id, (Seat(reader), from)).is_none()),
                    _ => {}
                }
            }
        }
        prop_assert!(asked.keys().map(|id| id.0).eq(1..=asked.len() as u64));
        prop_assert_eq!(asked, answered);
    }

    #[test]
    fn what_a_seat_reads_does_not_depend_on_who_acted_first(scripts in scripts()) {
        prop_assert_eq!(play(&scripts, false), play(&scripts, true));
    }
}

fn after_lead_asks(to: &[usize]) -> Bus<&'static str> {
    let mut bus = Bus::new(3);
    bus.wake(Seat::LEAD);
    bus.post(Seat::LEAD, Post::Announce("news")).unwrap();
    assert!(!bus.has_yielded(Seat::LEAD));
    bus.post(Seat::LEAD, Post::Ask { to: to.iter().copied().map(Seat).collect(), body: "go?" })
        .unwrap();
    assert!(bus.has_yielded(Seat::LEAD));
    bus.deliver();
    bus
}

#[test]
fn an_announcement_wakes_nobody_and_is_read_before_a_later_question() {
    let mut bus = after_lead_asks(&[1]);
    assert_eq!(bus.next(), Next::Wake(vec![Seat(1)]));
    assert!(matches!(bus.wake(Seat(1))[..], [Mail::Shared { .. }, Mail::Ask { .. }]));
}

#[test]
fn the_asker_sleeps_until_all_have_answered_and_a_silent_seat_is_reminded_once() {
    let mut bus = after_lead_asks(&[1, 2]);
    bus.wake(Seat(1));
    bus.wake(Seat(2));
    bus.post(Seat(1), Post::Answer { ask: AskId(1), body: "yes" }).unwrap();
    bus.deliver();
    assert_eq!(bus.next(), Next::Remind(Seat(2), Some(AskId(2))));
    bus.remind(Seat(2), "answer!");
    assert_eq!(bus.wake(Seat(2)), [Mail::System("answer!")]);
    assert_eq!(bus.next(), Next::GiveUp(Seat(2), AskId(2)));
}

#[test]
fn a_refused_post_leaves_nothing_open() {
    let mut bus = after_lead_asks(&[1]);
    let to = vec![Seat(2), Seat(9)];
    assert_eq!(bus.post(Seat(1), Post::Ask { to, body: "" }), Err(Refusal::NoSuchSeat(Seat(9))));
    assert_eq!(
        bus.post(Seat(2), Post::Answer { ask: AskId(1), body: "" }),
        Err(Refusal::NotOwed(AskId(1)))
    );
    assert!(bus.undelivered_asks().is_empty());
}

#[test]
fn a_seat_that_waits_for_a_peer_yields_once_it_has_answered_what_woke_it() {
    let mut bus = after_lead_asks(&[1]);
    for (asker, peer) in [(1, 2), (2, 1)] {
        bus.wake(Seat(asker));
        bus.post(Seat(asker), Post::Ask { to: vec![Seat(peer)], body: "and you?" }).unwrap();
        bus.deliver();
    }
    bus.wake(Seat(1));
    bus.post(Seat(1), Post::Answer { ask: AskId(3), body: "fine" }).unwrap();
    assert!(bus.has_yielded(Seat(1)));
}
