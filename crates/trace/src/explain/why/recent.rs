//! A list of bounded length, which keeps an explanation small however long the run is.

use std::{collections::VecDeque, ops::Deref};

use serde::Serialize;

/// The last `KEPT` items of a list.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub(super) struct Recent<T, const KEPT: usize> {
    items: VecDeque<T>,
    #[serde(skip)]
    earlier: u64,
}

impl<T, const KEPT: usize> Recent<T, KEPT> {
    pub(super) fn push(&mut self, item: T) {
        if self.items.len() == KEPT {
            self.items.pop_front();
            self.earlier += 1;
        }
        self.items.push_back(item);
    }

    /// How many were dropped.
    pub(super) fn earlier(&self) -> u64 {
        self.earlier
    }

    /// How many were ever pushed.
    pub(super) fn total(&self) -> u64 {
        self.earlier + self.items.len() as u64
    }

    pub(super) fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.items.iter_mut()
    }

    pub(super) fn last_mut(&mut self) -> Option<&mut T> {
        self.items.back_mut()
    }

    pub(super) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    /// Takes all but the items at the end that `stays` accepts.
    pub(super) fn take_until(&mut self, stays: impl Fn(&T) -> bool) -> Self {
        let staying = self.items.iter().rev().take_while(|item| stays(item)).count();
        let items = self.items.split_off(self.items.len() - staying);
        std::mem::replace(self, Self { items, earlier: 0 })
    }
}

impl<T, const KEPT: usize> Default for Recent<T, KEPT> {
    fn default() -> Self {
        Self { items: VecDeque::new(), earlier: 0 }
    }
}

impl<T, const KEPT: usize> Deref for Recent<T, KEPT> {
    type Target = VecDeque<T>;

    fn deref(&self) -> &VecDeque<T> {
        &self.items
    }
}
