//! One budget for runs that run in parallel.
//!
//! A run's process knows only its own limit, so each gets a part of what is left, and hands back
//! what it did not spend. The parts never add up to more than there is.

use std::cell::Cell;

use tokio::sync::Notify;

/// A smaller amount is only a rounding error.
const EPSILON_USD: f64 = 1e-9;

pub(super) struct SharedBudget {
    /// US dollars that are neither spent nor reserved; `None` without a limit.
    free: Cell<Option<f64>>,
    workers: Cell<usize>,
    reservations: Cell<usize>,
    released: Notify,
}

/// What one process may spend. Unless it is settled, all of it counts as spent.
pub(super) struct Reservation<'a> {
    budget: &'a SharedBudget,
    pub(super) usd: Option<f64>,
    spent: Option<f64>,
}

impl SharedBudget {
    pub(super) fn new(usd: Option<f64>, workers: usize) -> Self {
        Self {
            free: usd.into(),
            workers: workers.into(),
            reservations: 0.into(),
            released: Notify::new(),
        }
    }

    /// An even part of what is free, or `None` once all is spent.
    pub(super) async fn reserve(&self) -> Option<Reservation<'_>> {
        while self.free.get().is_some_and(|free| free < EPSILON_USD) {
            if self.reservations.get() == 0 {
                return None;
            }
            self.released.notified().await;
        }
        let without_reservation = self.workers.get().saturating_sub(self.reservations.get()).max(1);
        let usd = self.free.get().map(|free| free / without_reservation as f64);
        self.free.set(self.free.get().zip(usd).map(|(free, usd)| free - usd));
        self.reservations.set(self.reservations.get() + 1);
        Some(Reservation { budget: self, usd, spent: None })
    }

    /// A worker has nothing more to do, so the others' parts grow.
    pub(super) fn leave(&self) {
        self.workers.set(self.workers.get().saturating_sub(1));
    }
}

impl Reservation<'_> {
    pub(super) fn settle(mut self, spent: Option<f64>) {
        self.spent = spent;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let SharedBudget { free, reservations, released, .. } = self.budget;
        let change = self.usd.zip(self.spent).map_or(0.0, |(reserved, spent)| reserved - spent);
        free.set(free.get().map(|free| free + change));
        reservations.set(reservations.get() - 1);
        released.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn parts_add_up_to_what_is_left() {
        let budget = SharedBudget::new(Some(6.0), 2);
        let borrow = || budget.reserve().now_or_never().unwrap().unwrap();
        let (first, second) = (borrow(), borrow());
        assert_eq!((first.usd, second.usd), (Some(3.0), Some(3.0)));

        first.settle(Some(3.5));
        let mut waiting = Box::pin(budget.reserve());
        assert!((&mut waiting).now_or_never().is_none());
        second.settle(Some(0.5));
        budget.leave();
        let last = waiting.now_or_never().unwrap().unwrap();
        assert_eq!(last.usd, Some(2.0));

        last.settle(None);
        assert!(budget.reserve().now_or_never().unwrap().is_none());
    }
}
