//! A trace as a web page: one file that works offline, or a dashboard that follows a run.
//!
//! Both are the same page and the same fold. The fold turns each line into rows, which never
//! change, and keeps a small state that points at them. The page's scripts only draw the two.
//! [`write()`] puts them in the file; the [`dashboard`] asks its server for a [`Feed`] of them.

mod activity;
mod change;
mod feed;
mod findings;
mod fold;
mod html;
mod parts;
mod row;
mod sent_diff;
mod state;
mod tells;
#[cfg(test)]
mod tests;
mod work;

pub use feed::{Feed, Update};
pub use html::{PageError, dashboard, write};
