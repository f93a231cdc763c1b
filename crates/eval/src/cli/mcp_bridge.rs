//! `convene mcp-bridge`: what an outside agent starts to reach the tools that a run lends it.

use std::{io, net::Shutdown, os::unix::net::UnixStream, path::Path, thread};

use super::exit::Exit;
use crate::error::{Context, Result};

pub(super) fn run(socket: &Path) -> Result<Exit> {
    let mut from_run = UnixStream::connect(socket).context("cannot reach the run")?;
    let mut to_run = from_run.try_clone().context("cannot reach the run")?;
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut to_run);
        let _ = to_run.shutdown(Shutdown::Write);
    });
    io::copy(&mut from_run, &mut io::stdout()).context("cannot reach the agent")?;
    Ok(Exit::Success)
}
