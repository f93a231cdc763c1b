//! Reads many objects through one `git cat-file --batch`.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, ChildStdout, Stdio},
    sync::Arc,
};

use tempfile::TempDir;

use super::Git;
use crate::{
    deadline::Group,
    error::{Context, Result},
};

pub(crate) struct Objects {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    _common_dir: Option<Arc<TempDir>>,
    _group: Group,
}

/// An object's size, and its bytes up to the limit that was asked for.
pub(crate) struct Object {
    pub(crate) size: u64,
    pub(crate) bytes: Vec<u8>,
}

impl Objects {
    pub(crate) fn open(git: &Git) -> Result<Self> {
        let (mut command, _common_dir) = git.prepare(&["cat-file".into(), "--batch".into()])?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit());
        let spawn = move || {
            let (mut child, _group) = git.env.deadline.spawn(&mut command)?;
            let (requests, replies) =
                child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
            let replies = BufReader::new(replies);
            io::Result::Ok(Self { child, requests, replies, _common_dir, _group })
        };
        spawn().context("cannot run git cat-file")
    }

    /// The object that an id or `COMMIT:PATH` names, if there is one.
    pub(crate) fn read(&mut self, name: &str, limit: u64) -> Result<Option<Object>> {
        self.request(name, limit).context(format_args!("git cannot read {name}"))
    }

    fn request(&mut self, name: &str, limit: u64) -> io::Result<Option<Object>> {
        if name.contains('\n') {
            return Err(io::Error::other("its name has a line break"));
        }
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size: u64 = match header.trim_end().rsplit(' ').next() {
            Some("missing" | "submodule") => return Ok(None),
            size => size.and_then(|size| size.parse().ok()).ok_or(io::ErrorKind::UnexpectedEof)?,
        };
        let kept = size.min(limit);
        let mut bytes = vec![0; usize::try_from(kept).map_err(io::Error::other)?];
        self.replies.read_exact(&mut bytes)?;
        // A line break follows the object.
        io::copy(&mut (&mut self.replies).take(size - kept + 1), &mut io::sink())?;
        Ok(Some(Object { size, bytes }))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
