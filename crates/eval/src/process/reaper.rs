//! Ends what commands leave running.
//!
//! A command's process group is killed when the command ends. A daemon leaves its group, loses
//! its parent and may clear its environment, so on Linux each command also carries a [`Tag`] that
//! survives all three. A watchdog process does the same clean-up should convene itself be killed.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::{env::Env, watchdog::Watchdog};

const CLEAN_UP: &str = r#"
for group in $groups; do kill -s KILL -- "-$group"; done
for _ in 1 2 3 4 5; do
    found=$(grep -l "^Max file locks  *$1[0-9]\{6\} " /proc/[0-9]*/limits)
    [ -n "$found" ] || break
    for file in $found; do file=${file#/proc/}; kill -s KILL "${file%/limits}"; done
done
chmod -R u+rwx "$2"
rm -rf "$2"
"#;

/// A number in a resource limit that Linux hands down to every descendant, shows in `/proc`, and
/// has not enforced since 2.4: twelve digits for the run, then six for the command.
#[derive(Clone, Copy)]
pub(super) struct Tag(u64);

const COMMANDS: u64 = 1_000_000;

impl Tag {
    /// Tags the calling process. Under a lower hard limit it goes untagged, and its group remains.
    pub(super) fn attach(self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
            let limit = Rlimit { current: Some(self.0), ..getrlimit(Resource::Locks) };
            let _ = setrlimit(Resource::Locks, limit);
        }
    }

    /// `None` for a process that has no tag or has ended.
    fn of(pid: Pid) -> Option<Self> {
        let limits = fs::read_to_string(format!("/proc/{}/limits", pid.as_raw_nonzero())).ok()?;
        let (_, rest) = limits.split_once("Max file locks")?;
        rest.split_whitespace().next()?.parse().ok().map(Self)
    }
}

pub(super) struct Reaper {
    run: u64,
    commands: Cell<u64>,
    groups: RefCell<Vec<Pid>>,
    /// Started with the first command.
    watchdog: RefCell<Option<Watchdog>>,
    search_path: String,
    temp: PathBuf,
}

impl Reaper {
    pub(super) fn new(env: &Env, temp: &Path, random: u64) -> Self {
        const SMALLEST: u64 = 100_000_000_000;
        Self {
            run: SMALLEST + random % (9 * SMALLEST),
            commands: Cell::new(0),
            groups: RefCell::default(),
            watchdog: RefCell::default(),
            search_path: format!("/usr/bin:/bin:{}", env.get("PATH").unwrap_or("/sbin")),
            temp: temp.to_owned(),
        }
    }

    /// The tag for a command that is about to start.
    pub(super) fn next_tag(&self) -> io::Result<Tag> {
        if self.watchdog.borrow().is_none() {
            let watchdog = Watchdog::start(CLEAN_UP, |shell| {
                shell.arg(self.run.to_string()).arg(&self.temp).env("PATH", &self.search_path);
            });
            self.watchdog.replace(Some(watchdog?));
        }
        let command = self.commands.replace(self.commands.get() + 1);
        Ok(Tag(self.run * COMMANDS + command % COMMANDS))
    }

    pub(super) fn watch(self: &Rc<Self>, leader: Option<u32>, tag: Tag) -> Group {
        let leader = leader.and_then(|id| Pid::from_raw(id.try_into().ok()?));
        self.change_groups(|groups| groups.extend(leader));
        Group { reaper: self.clone(), leader, tag: Some(tag) }
    }

    fn change_groups(&self, change: impl FnOnce(&mut Vec<Pid>)) {
        let mut groups = self.groups.borrow_mut();
        change(&mut groups);
        self.watchdog.borrow_mut().iter_mut().for_each(|watchdog| watchdog.watch(&groups));
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if self.watchdog.borrow().is_some() {
            sweep(|tag| tag.0 / COMMANDS == self.run);
        }
    }
}

/// One command's processes, which end when this is dropped.
pub(super) struct Group {
    reaper: Rc<Reaper>,
    leader: Option<Pid>,
    tag: Option<Tag>,
}

impl Group {
    /// Lets what has left the group live until the run ends: a build server that this command
    /// started may be at work for another.
    pub(super) fn spare_daemons(&mut self) {
        self.tag = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::KILL);
            self.reaper.change_groups(|groups| groups.retain(|group| *group != leader));
        }
        if let Some(own) = self.tag {
            sweep(|tag| tag.0 == own.0);
        }
    }
}

/// Kills the processes whose tag is `wanted`, until a pass finds none that has been forked since.
fn sweep(wanted: impl Fn(Tag) -> bool) {
    const PASSES: usize = 100;
    let mut killed = BTreeSet::new();
    for _ in 0..PASSES {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids =
            entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        let before = killed.len();
        for pid in pids.filter(|pid| Tag::of(*pid).is_some_and(&wanted)) {
            let _ = kill_process(pid, Signal::KILL);
            killed.insert(pid.as_raw_nonzero());
        }
        if killed.len() == before {
            break;
        }
        // Gives the killed processes time to exit.
        std::thread::sleep(Duration::from_millis(1));
    }
}
