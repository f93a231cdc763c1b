//! Runs a shell command within limits of time and memory, and leaves nothing of it behind.

mod capture;
mod reaper;

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use tokio::{io::AsyncWriteExt, net::unix::pipe, process::ChildStdin, time::timeout};

pub(super) use self::capture::Capture;
use self::reaper::{Reaper, Tag};
use super::{ToolRuntime, clean::OutputSanitizer, sandbox::Confinement};
use crate::env::Env;

/// How long output may trail the shell's exit, as that of `> >(tee log)` does.
const LINGER: Duration = Duration::from_millis(100);

/// Nobody is there to page through output or to answer a prompt.
const UNATTENDED: [(&str, &str); 7] = [
    ("GIT_EDITOR", "false"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("TERM", "dumb"),
];

pub(super) struct Job<'a> {
    pub(super) shell: Command,
    pub(super) stdin: Option<&'a str>,
    pub(super) limit: Duration,
    /// The bytes of output after which the command is stopped.
    pub(super) most_output: u64,
    pub(super) fence: Option<Confinement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Flooded,
}

impl ToolRuntime {
    /// A shell for `script`, with the run's whole environment and the stable names in it.
    pub(super) fn shell(
        &self,
        script: &str,
        cwd: &Path,
        temp: &Path,
        names: &OutputSanitizer,
    ) -> Command {
        let program = find_shell(&self.setup.env);
        let mut shell = Command::new(&program);
        // The shell puts this name in its messages.
        shell.arg0(program.file_name().unwrap_or_default());
        shell.args(["-c", "--", script]).current_dir(cwd).env_clear();
        shell.envs(&self.setup.env.variables).envs(UNATTENDED).envs(names.variables());
        shell.env("CONVENE_BASE", self.setup.base.as_deref().unwrap_or_default());
        shell.env("TMPDIR", temp).env("PWD", cwd).env_remove("OLDPWD");
        shell
    }
}

/// Relative entries of `PATH` are passed over: they would find a `bash` in the tree under review.
fn find_shell(env: &Env) -> PathBuf {
    let folders = std::env::split_paths(env.get("PATH").unwrap_or_default()).chain(["/bin".into()]);
    let mut shells =
        folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join("bash"));
    shells.find(|shell| shell.is_file()).unwrap_or_else(|| "/bin/sh".into())
}

/// The processes of one run. Dropping it ends them all.
pub(super) struct Processes(Reaper);

impl Processes {
    pub(super) fn new(env: &Env, temp: &Path, random: u64) -> Self {
        Self(Reaper::new(env, temp, random))
    }

    /// Runs `job`, with standard output and error as one stream. Dropping the future ends it.
    pub(super) async fn run(&self, job: Job<'_>) -> io::Result<(Ending, Capture)> {
        let Job { mut shell, stdin, limit, most_output, fence } = job;
        let (reader, writer) = io::pipe()?;
        shell.stdout(writer.try_clone()?).stderr(writer);
        shell.stdin(if stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        let tag = self.0.next_tag()?;
        isolate(&mut shell, tag, fence);
        let mut child = tokio::process::Command::from(shell).kill_on_drop(true).spawn()?;
        let mut group = self.0.watch(child.id(), tag);

        let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut output = Capture::default();
        let input = feed(child.stdin.take(), stdin.unwrap_or_default());
        let flood = async {
            tokio::join!(input, output.fill(&mut reader, most_output));
            if output.total() <= most_output {
                std::future::pending::<()>().await;
            }
        };
        let ending = tokio::select! {
            biased;
            status = child.wait() => {
                let status = status?;
                status.code().map_or(Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited)
            }
            () = tokio::time::sleep(limit) => Ending::TimedOut,
            () = flood => Ending::Flooded,
        };
        if matches!(ending, Ending::Exited(_) | Ending::Signalled(_)) {
            let _ = timeout(LINGER, output.fill(&mut reader, most_output)).await;
            group.spare_daemons();
        }
        drop(group);
        output.drain(&reader);
        Ok((ending, output))
    }
}

async fn feed(pipe: Option<ChildStdin>, text: &str) {
    if let Some(mut pipe) = pipe {
        // A command is free not to read its input.
        let _ = pipe.write_all(text.as_bytes()).await;
    }
}

/// Has the child leave our session, and with it the terminal, then take its tag and its fence.
#[expect(unsafe_code, reason = "only a hook between fork and exec reaches the child alone")]
fn isolate(shell: &mut Command, tag: Tag, mut fence: Option<Confinement>) {
    let hook = move || {
        rustix::process::setsid()?;
        tag.attach();
        fence.as_mut().map_or(Ok(()), Confinement::enter)
    };
    // SAFETY: the hook makes system calls on data prepared before the fork. It takes no lock, and
    // neither allocates nor frees.
    unsafe { shell.pre_exec(hook) };
}
