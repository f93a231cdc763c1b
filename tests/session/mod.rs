//! `facilitate`, `supervise` and `run`.

mod budgets;
mod bus;
mod chair;
mod ci;
pub mod faults;
mod modes;
mod verdict;
