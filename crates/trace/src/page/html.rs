//! Puts the page together. Its Content-Security-Policy allows only its own script and style.

use std::io::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{fold::Fold, row::Row, state::Writer};
use crate::{
    TraceWriter,
    event::AgentName,
    read::{ReadError, Reader},
};

const BODY: &str = include_str!("assets/page.html");
const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/panels.css"),
    include_str!("assets/review.css"),
    include_str!("assets/timeline.css")
);
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/format.js"),
    include_str!("assets/store.js"),
    include_str!("assets/list.js"),
    include_str!("assets/hunks.js"),
    include_str!("assets/document.js"),
    include_str!("assets/verdict.js"),
    include_str!("assets/votes.js"),
    include_str!("assets/files.js"),
    include_str!("assets/findings.js"),
    include_str!("assets/change.js"),
    include_str!("assets/diff.js"),
    include_str!("assets/work.js"),
    include_str!("assets/cycles.js"),
    include_str!("assets/graph.js"),
    include_str!("assets/paint.js"),
    include_str!("assets/lanes.js"),
    include_str!("assets/events.js"),
    include_str!("assets/steer.js"),
    include_str!("assets/links.js"),
    include_str!("assets/live.js"),
    include_str!("assets/main.js"),
);

/// Rows are sent in batches, so that a whole trace is never held as one string.
pub(super) const BATCH: usize = 2000;

/// Why a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PageError {
    /// The trace could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The page could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// What the page's scripts take in: the rows from `from` on, and the run's state.
#[derive(Serialize)]
pub(super) struct Batch<'a, S> {
    pub(super) from: u64,
    pub(super) rows: &'a [Row],
    /// Null until the last batch.
    pub(super) state: S,
}

/// Writes all that `reader` gives as one page, which needs no other file and no network. With an
/// `agent`, it opens on that agent's events.
pub fn write(
    reader: &mut Reader,
    agent: Option<&AgentName>,
    out: &mut dyn Write,
) -> Result<(), PageError> {
    // Only a plain file is opened again, since opening a pipe can block.
    let is_live = reader.name().is_file() && TraceWriter::is_live(reader.name());
    // Input that is no trace fails here, before anything is written.
    let first = reader.next().transpose()?;
    out.write_all(opening(false).as_bytes())?;
    agent.map_or(Ok(()), |agent| embed("agent", agent, out))?;
    let (mut fold, mut rows, mut from) = (Fold::default(), Vec::new(), 0);
    for line in first.map(Ok).into_iter().chain(reader.by_ref()) {
        rows.extend(fold.add(&line?));
        if rows.len() >= BATCH {
            embed("update", &Batch { from, rows: &rows, state: () }, out)?;
            from += rows.len() as u64;
            rows.clear();
        }
    }
    fold.overview.set_skipped(reader.skipped());
    let state = fold.state(reader.name(), if is_live { Writer::Unfollowed } else { Writer::Gone });
    embed("update", &Batch { from, rows: &rows, state }, out)?;
    Ok(out.flush()?)
}

/// The page for a server that has a [`Feed`](super::Feed).
///
/// With the query string of its own address, it reads server-sent events from
/// `updates?…&after=ID`, and posts what a person says to `steer?…`.
pub fn dashboard() -> String {
    opening(true)
}

/// The page without its data. A module script runs only once the document has been read to its end.
fn opening(is_live: bool) -> String {
    let (script, style) = (hash(SCRIPT), hash(STYLE));
    let connect = if is_live { "'self'" } else { "'none'" };
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src '{script}'; style-src '{style}'; connect-src {connect}; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>convene</title>
<style>{STYLE}</style>
<script type="module">{SCRIPT}</script>
</head>
<body data-live="{is_live}">
{BODY}"#
    )
}

/// A browser hashes the text after turning CRLF into LF, and a checkout may have CRLF.
fn hash(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n"))))
}

/// Escapes `<`, so that no text can end the element, and `##[`, which GitHub Actions would take for
/// a command on standard output. In JSON, both occur only within strings.
fn embed(class: &str, data: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let json = serde_json::to_string(data)?.replace('<', "\\u003c").replace("##[", "##\\u005b");
    writeln!(out, r#"<script class="{class}" type="application/json">{json}</script>"#)
}
