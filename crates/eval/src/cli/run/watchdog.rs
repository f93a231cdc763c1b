//! Ends a command that is still blocked some time after its `--timeout`.

use std::{
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use super::publish;
use crate::{cli::exit::Exit, config::RunOptions, env::Env, error::Error};

/// Polls are counted rather than time, so that a process that was suspended can catch up first.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Until then the run's own timer has the chance to end it, with a summary in the trace.
const POLLS_UNTIL_GIT_IS_STOPPED: u32 = 10;

/// What still blocks then is a system call of convene's own, such as reading a silent pipe.
const POLLS_UNTIL_EXIT: u32 = 30;

/// Watches until it is dropped.
pub(super) struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    /// `options` says where to report, should it have to end the process.
    pub(super) fn start(options: &RunOptions, env: &Env) -> Self {
        let options = options.clone();
        Self::watch(env, move |env| report_and_exit(options.clone(), env.clone()))
    }

    /// For the time in which the result is written. If that blocks, no other can be written.
    pub(super) fn while_reporting(env: &Env) -> Self {
        Self::watch(env, |_| std::process::exit(Exit::Failure as i32))
    }

    fn watch(env: &Env, exit: impl Fn(&Env) + Send + 'static) -> Self {
        let env = env.clone();
        let (sender, receiver) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut overdue = 0;
            while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                overdue = if env.deadline.has_passed() { overdue + 1 } else { 0 };
                match overdue {
                    POLLS_UNTIL_GIT_IS_STOPPED => env.deadline.stop_children(),
                    POLLS_UNTIL_EXIT => exit(&env),
                    _ => {}
                }
            }
        });
        Self(Some((sender, thread)))
    }
}

impl Drop for Watchdog {
    /// Waits for the thread, so that only one result is ever published.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn report_and_exit(options: RunOptions, env: Env) -> ! {
    let (sender, receiver) = mpsc::channel();
    // The output itself may be what blocks, so the report gets a thread and a limit of its own.
    thread::spawn(move || {
        let error = Error::new("reading or writing a file did not finish")
            .hint("look for a pipe that nothing writes to or reads from");
        sender.send(publish::report(Err(error), &options, &env))
    });
    let exit = receiver.recv_timeout(Duration::from_secs(1)).unwrap_or(Exit::Failure);
    std::process::exit(exit as i32)
}
