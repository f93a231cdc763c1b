//! A process that outlives convene, to end the process groups that a kill would leave behind.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use rustix::process::Pid;

/// Each line of input lists the live process groups. The input ends only if convene dies.
const WAIT: &str = "trap '' HUP INT TERM\nwhile read -r line; do groups=$line; done\n";

/// It is ended without doing anything when this is dropped.
#[derive(Debug)]
pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// `clean_up` is the shell's script for when convene has died, with the groups in `$groups`.
    /// `configure` gives it arguments and variables.
    pub(crate) fn start(clean_up: &str, configure: impl FnOnce(&mut Command)) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{WAIT}{clean_up}"), "convene-watchdog"]);
        configure(shell.env_clear().current_dir("/").process_group(0));
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    pub(crate) fn watch(&mut self, groups: &[Pid]) {
        let ids: Vec<_> = groups.iter().map(|group| group.as_raw_nonzero().to_string()).collect();
        if let Some(pipe) = &mut self.0.stdin {
            // Without its watchdog a run still cleans up after itself.
            let _ = pipe.write_all((ids.join(" ") + "\n").as_bytes());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
