//! Waits for what other processes do.

use std::{
    fs,
    thread::sleep,
    time::{Duration, Instant},
};

use super::project::Project;

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds() {
        assert!(Instant::now() < deadline, "it did not happen in 30 s");
        sleep(Duration::from_millis(10));
    }
}

impl Project {
    /// A process that nobody has waited for is dead all the same.
    pub fn is_alive(&self, pid: &str) -> bool {
        if cfg!(target_os = "linux") {
            return fs::read_to_string(format!("/proc/{pid}/stat"))
                .is_ok_and(|stat| !stat.contains(") Z "));
        }
        self.finish(self.program("ps").args(["-p", pid])).code == Some(0)
    }

    #[track_caller]
    pub fn assert_ended(&self, pids: &[String]) {
        eventually(|| !pids.iter().any(|pid| self.is_alive(pid)));
    }
}
