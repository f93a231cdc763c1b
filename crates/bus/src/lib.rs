//! Inboxes, and who owes whom an answer. No I/O and no models.
//!
//! A [`Bus`] moves in rounds, so that what an agent reads never depends on timing. Ask it what is
//! [`Next`], [`wake`](Bus::wake) the seats that it names, let them [`post`](Bus::post) in any
//! order, and [`deliver`](Bus::deliver). A caller that keeps doing what `next` says sees every Ask
//! settled exactly once, and is never left with nothing to do.
//!
//! ```
//! use convene_bus::{Bus, Mail, Next, Post, Seat};
//!
//! let mut bus = Bus::new(2);
//! bus.wake(Seat::LEAD);
//! bus.post(Seat::LEAD, Post::Ask { to: vec![Seat(1)], body: "Ready?" })?;
//! bus.deliver();
//!
//! assert_eq!(bus.next(), Next::Wake(vec![Seat(1)]));
//! assert!(matches!(bus.wake(Seat(1))[..], [Mail::Ask { body: "Ready?", .. }]));
//! # Ok::<(), convene_bus::Refusal>(())
//! ```
#![forbid(unsafe_code)]

mod bus;
mod mail;

pub use bus::Bus;
pub use mail::{AskId, Mail, Next, OpenAsk, Post, Refusal, Seat};
