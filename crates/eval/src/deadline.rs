//! `--timeout` for work that blocks a thread, which the run's own timer cannot cut: set-up and git.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::watchdog::Watchdog;

/// TERM lets git remove its lock files.
const CLEAN_UP: &str = r#"for group in $groups; do kill -s TERM -- "-$group"; done"#;

/// How long a child has to remove its lock files before it is killed.
const TIME_TO_CLEAN_UP: Duration = Duration::from_millis(200);

/// When this process must be done, and the children that are stopped then. Clones share both.
#[derive(Clone, Debug)]
pub(crate) struct Deadline {
    began: Instant,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    due: Option<Instant>,
    groups: Vec<Pid>,
    is_stopped: bool,
    /// Started with the first child. A hook in each child would make it slower to start.
    watchdog: Option<Watchdog>,
}

impl State {
    fn change_groups(&mut self, change: impl FnOnce(&mut Vec<Pid>)) {
        change(&mut self.groups);
        self.watchdog.iter_mut().for_each(|watchdog| watchdog.watch(&self.groups));
    }
}

impl Default for Deadline {
    fn default() -> Self {
        Self { began: Instant::now(), state: Arc::default() }
    }
}

impl Deadline {
    /// The time since the process began.
    pub(crate) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Allows this process `timeout_ms`, less what earlier processes of the run have `used`.
    pub(crate) fn allow(&self, timeout_ms: Option<u64>, used: Duration) {
        let left = timeout_ms.map(|allowed| Duration::from_millis(allowed).saturating_sub(used));
        self.state().due = left.and_then(|left| self.began.checked_add(left));
    }

    /// Follows the run's clock, which stands still while a person is asked.
    pub(crate) fn set_time_left(&self, left: Duration) {
        self.state().due = Instant::now().checked_add(left);
    }

    pub(crate) fn clear(&self) {
        self.state().due = None;
    }

    pub(crate) fn has_passed(&self) -> bool {
        self.state().due.is_some_and(|due| due <= Instant::now())
    }

    /// Starts `command` in a process group that ends with [`Self::stop_children`], with this process,
    /// or when the [`Group`] is dropped.
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<(Child, Group)> {
        let mut state = self.state();
        if state.is_stopped {
            return Err(io::ErrorKind::TimedOut.into());
        }
        if state.watchdog.is_none() {
            state.watchdog = Watchdog::start(CLEAN_UP, |_| ()).ok();
        }
        let child = command.process_group(0).spawn()?;
        let leader = Pid::from_child(&child);
        state.change_groups(|groups| groups.push(leader));
        Ok((child, Group { deadline: self.clone(), leader }))
    }

    /// Ends the children, and lets no other start.
    pub(crate) fn stop_children(&self) {
        self.state().is_stopped = true;
        for signal in [Signal::TERM, Signal::KILL] {
            self.state().groups.iter().for_each(|group| _ = kill_process_group(*group, signal));
            let sent = Instant::now();
            while !self.state().groups.is_empty() && sent.elapsed() < TIME_TO_CLEAN_UP {
                thread::sleep(Duration::from_millis(2));
            }
        }
    }

    pub(crate) fn has_stopped_children(&self) -> bool {
        self.state().is_stopped
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A child and all that it has started, which end when this is dropped.
pub(crate) struct Group {
    deadline: Deadline,
    leader: Pid,
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.leader, Signal::KILL);
        self.deadline.state().change_groups(|groups| groups.retain(|group| *group != self.leader));
    }
}
