//! Runs a shell command within limits of time and memory, and leaves nothing of it behind.

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    rc::Rc,
    time::Duration,
};

use tokio::{
    io::AsyncWriteExt,
    net::unix::pipe,
    process::{Child, ChildStdin},
    time::timeout,
};

use super::{
    Capture,
    reaper::{Group, Reaper, Tag},
    sandbox::Confinement,
};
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

pub(crate) struct Job<'a> {
    pub(crate) shell: Command,
    pub(crate) stdin: Option<&'a str>,
    pub(crate) limit: Duration,
    /// The bytes of output after which the command is stopped.
    pub(crate) max_output: u64,
    pub(crate) confinement: Option<Confinement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExitReason {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    OutputLimit,
}

/// A shell that runs `script` in `cwd`, with the variables of `env` and `temp` as its `TMPDIR`.
pub(crate) fn shell_command(env: &Env, script: &str, cwd: &Path, temp: &Path) -> Command {
    let program = find_shell(env);
    let mut shell = Command::new(&program);
    // The shell puts this name in its messages.
    shell.arg0(program.file_name().unwrap_or_default());
    shell.args(["-c", "--", script]).current_dir(cwd).env_clear();
    shell.envs(&env.variables).envs(UNATTENDED);
    shell.env("TMPDIR", temp).env("PWD", cwd).env_remove("OLDPWD");
    shell
}

fn find_shell(env: &Env) -> PathBuf {
    let usual = || Some(PathBuf::from("/bin/bash")).filter(|shell| shell.is_file());
    env.find_program("bash").or_else(usual).unwrap_or_else(|| "/bin/sh".into())
}

/// The processes of one run. Dropping it ends them all.
pub(crate) struct Processes(Rc<Reaper>);

impl Processes {
    pub(crate) fn new(env: &Env, temp: &Path, random: u64) -> Self {
        Self(Rc::new(Reaper::new(env, temp, random)))
    }

    pub(super) fn spawn(
        &self,
        mut shell: Command,
        confinement: Option<Confinement>,
    ) -> io::Result<(Child, Group)> {
        let tag = self.0.next_tag()?;
        isolate(&mut shell, tag, confinement);
        let child = tokio::process::Command::from(shell).kill_on_drop(true).spawn()?;
        let group = self.0.watch(child.id(), tag);
        Ok((child, group))
    }

    /// Runs `job`, with standard output and error as one stream. Dropping the future ends it.
    pub(crate) async fn run(&self, job: Job<'_>) -> io::Result<(ExitReason, Capture)> {
        let Job { mut shell, stdin, limit, max_output, confinement } = job;
        let (reader, writer) = io::pipe()?;
        shell.stdout(writer.try_clone()?).stderr(writer);
        shell.stdin(if stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        let (mut child, mut group) = self.spawn(shell, confinement)?;

        let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut output = Capture::default();
        let input = feed(child.stdin.take(), stdin.unwrap_or_default());
        let flood = async {
            tokio::join!(input, output.fill(&mut reader, max_output));
            if output.total() <= max_output {
                std::future::pending::<()>().await;
            }
        };
        let exit_reason = tokio::select! {
            biased;
            status = child.wait() => {
                let status = status?;
                status.code().map_or(ExitReason::Signalled(status.signal().unwrap_or(0)), ExitReason::Exited)
            }
            () = tokio::time::sleep(limit) => ExitReason::TimedOut,
            () = flood => ExitReason::OutputLimit,
        };
        if matches!(exit_reason, ExitReason::Exited(_) | ExitReason::Signalled(_)) {
            let _ = timeout(LINGER, output.fill(&mut reader, max_output)).await;
            group.spare_daemons();
        }
        drop(group);
        output.drain(&reader);
        Ok((exit_reason, output))
    }
}

async fn feed(pipe: Option<ChildStdin>, text: &str) {
    if let Some(mut pipe) = pipe {
        // A command is free not to read its input.
        let _ = pipe.write_all(text.as_bytes()).await;
    }
}

/// Detaches the child from our session and terminal, tags it, and confines it.
#[expect(unsafe_code, reason = "only a hook between fork and exec reaches the child alone")]
fn isolate(shell: &mut Command, tag: Tag, mut confinement: Option<Confinement>) {
    let hook = move || {
        rustix::process::setsid()?;
        tag.attach();
        confinement.as_mut().map_or(Ok(()), Confinement::enter)
    };
    // SAFETY: the hook makes system calls on data prepared before the fork. It takes no lock, and
    // neither allocates nor frees.
    unsafe { shell.pre_exec(hook) };
}
