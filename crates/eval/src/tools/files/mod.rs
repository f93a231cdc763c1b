//! Read, Grep, Glob, Edit and Write. They run in convene's own process, where no sandbox
//! applies, so `access` checks their paths.

mod access;
mod change;
mod disk;
mod grep;
mod list;
mod read;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub(crate) use self::disk::real_path;
pub(super) use self::{
    access::PathAccess,
    change::{edit, write},
    disk::load_text,
    grep::grep,
    list::glob,
    read::{image_for_model, read},
};
use super::call::Refusal;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Cancels work on another thread. Dropping any clone requests the stop.
#[derive(Clone, Default)]
pub(super) struct Stop(Arc<AtomicBool>);

impl Stop {
    fn requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `work` on a thread of its own. On shutdown tokio waits for the threads of its pool, even
/// for one that is stuck on a dead network drive.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce(&Stop) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let stop = Stop::default();
    let _stop_when_dropped = stop.clone();
    std::thread::Builder::new()
        .spawn(move || sender.send(work(&stop)).is_ok())
        .map_err(|error| Refusal::error(format_args!("The tool could not start: {error}")))?;
    match tokio::time::timeout(TIME_LIMIT, receiver).await {
        Ok(result) => {
            result.unwrap_or_else(|_| Err(Refusal::error("The tool failed unexpectedly.")))
        }
        Err(_) => Err(Refusal::error("The tool ran out of time. Try a narrower path.")),
    }
}
