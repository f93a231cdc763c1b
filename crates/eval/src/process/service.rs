//! A program that keeps running, and is spoken to over its standard input and output.

use std::{
    io,
    process::{Command, Stdio},
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    task::JoinHandle,
    time::timeout,
};

use super::{Processes, reaper::Group, sandbox::Confinement, shell::PinnedCommand};

/// How long a program has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_millis(500);
/// Far more than is shown, so that a secret at the start of what is shown is still whole.
const KEPT_ERROR_BYTES: usize = 32 * 1024;

pub(crate) type Pipes = (ChildStdout, ChildStdin);

/// Dropping it ends the program, and all that the program started.
pub(crate) struct Service {
    child: Child,
    group: Group,
    errors: JoinHandle<Vec<u8>>,
    /// The program may read its scripts at any time.
    _scripts: PinnedCommand,
}

impl Processes {
    pub(crate) fn start(
        &self,
        mut shell: Command,
        scripts: PinnedCommand,
        confinement: Option<Confinement>,
    ) -> io::Result<(Service, Pipes)> {
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = self.spawn(shell, confinement)?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let errors = tokio::spawn(keep_end(errors));
        Ok((Service { child, group, errors, _scripts: scripts }, (output, input)))
    }
}

impl Service {
    /// Ends the program, whose input should be closed. Returns the end of its standard error.
    pub(crate) async fn stop(self) -> String {
        let Self { mut child, group, errors, .. } = self;
        let _ = timeout(GRACE, child.wait()).await;
        drop(group);
        let errors = timeout(GRACE, errors).await.ok().and_then(Result::ok);
        String::from_utf8_lossy(&errors.unwrap_or_default()).into_owned()
    }
}

async fn keep_end(mut errors: ChildStderr) -> Vec<u8> {
    let mut kept = Vec::with_capacity(2 * KEPT_ERROR_BYTES);
    while errors.read_buf(&mut kept).await.is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    kept
}
