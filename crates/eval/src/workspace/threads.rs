//! How a workspace's steps use other threads.

use std::{sync::LazyLock, thread};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, prelude::*};

use crate::error::{Context, Error, Result};

const MOST_THREADS: usize = 8;

const CUT_SHORT: &str = "a step in the workspace was cut short";

/// Takes a step that blocks, while timers, signals and other agents go on.
pub(crate) async fn off_thread<T: Send + 'static>(
    step: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(step).await.context(CUT_SHORT)?
}

/// Takes two steps at once, and waits for both. `first` gets a head start.
pub(super) fn join<A, B: Send>(
    first: impl FnOnce() -> Result<A>,
    second: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, second);
        let other = other.context("cannot start a thread")?;
        let (first, second) = (first(), other.join());
        Ok((first?, second.map_err(|_| Error::new(CUT_SHORT))??))
    })
}

/// Maps `items` on several cores, and keeps their order.
pub(super) fn map_all<T: Send, R: Send>(
    items: &mut [T],
    map: impl Fn(&mut T) -> R + Send + Sync,
) -> std::io::Result<Vec<R>> {
    // rayon's global pool would panic if it could not start a thread.
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS)).build()
    });
    let pool = POOL.as_ref().map_err(std::io::Error::other)?;
    Ok(pool.install(|| items.par_iter_mut().map(map).collect()))
}
