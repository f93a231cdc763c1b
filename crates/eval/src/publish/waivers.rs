//! The waivers that people with write access have given in comments.

use std::collections::{BTreeMap, HashMap};

use convene_trace::{
    event::{FindingId, Severity, Waiver},
    one_line,
};

use super::{
    Log, Target,
    api::{Failure, FailureKind},
    forge::{Comment, Thread},
    marker::{Marker, State},
};
use crate::{env::Env, error::Result};

const REASON_WIDTH: usize = 1_000;

/// Each reason begins with who gave it. Of two like waivers of one finding, the first counts.
pub(crate) fn read_waivers(target: &Target, log: Log, env: &Env) -> Result<Vec<Waiver>> {
    let forge = super::connect(target, log, env)?;
    let threads = forge.threads()?;
    let (mut waivers, mut writers) = (BTreeMap::new(), HashMap::new());
    for comment in threads.iter().flat_map(Thread::comments) {
        let ignore =
            |why: &str| (log.warn)(&format!("the waiver at {} does not count: {why}", comment.url));
        let lines = comment.body.lines().filter(|line| !line.trim().is_empty());
        let mut lines = lines.map(arguments);
        let commands: Vec<_> = lines.by_ref().map_while(|arguments| arguments).collect();
        // One further down may be a quote or an example, or a model's words in a comment of ours.
        if Marker::with_name(comment).is_none() && lines.any(|arguments| arguments.is_some()) {
            ignore("it must stand at the start of its comment");
        }
        for arguments in commands {
            let Some((ids, reason)) = ids_and_reason(arguments) else {
                ignore("write it as `/convene waive ID REASON`");
                continue;
            };
            let Some(author) = &comment.author else {
                ignore("a bot wrote it, or someone else has edited it");
                continue;
            };
            if !writers.contains_key(author) {
                let can_write = match forge.can_write(author) {
                    Err(Failure { kind: FailureKind::NotFound, .. }) => false,
                    answer => answer?,
                };
                writers.insert(author, can_write);
            }
            let name = one_line(&author.name, 100);
            if writers.get(author) == Some(&true) {
                for id in ids {
                    let mut waiver =
                        Waiver::new(id.clone(), format!("{name}, in a comment: {reason}"));
                    waiver.up_to = limit(&id, comment, &threads);
                    waivers.entry((id, waiver.up_to)).or_insert(waiver);
                }
            } else {
                ignore(&format!("{name} has no write access"));
            }
        }
    }
    Ok(waivers.into_values().collect())
}

/// The finding's severity when `waiver` was written, unless it was then shown as a blocker.
///
/// The reading token is not the publisher's, so anyone's marker counts. Only the thread's first
/// author can lift a limit, so a forged marker can only narrow a waiver.
fn limit(id: &FindingId, waiver: &Comment, threads: &[Thread]) -> Option<Severity> {
    let in_thread = |thread: &Thread| {
        let earlier = thread.comments().filter(|comment| {
            comment.created <= waiver.created && comment.author == thread.first.author
        });
        let mut shown = earlier.filter_map(|comment| match Marker::with_name(comment)? {
            (_, Marker::Finding { id: about, state, severity }) if about == *id => {
                Some((state, severity))
            }
            _ => None,
        });
        shown.rfind(|(state, _)| State::is_open(*state))?.1
    };
    threads.iter().filter_map(in_thread).min()
}

/// What follows `/convene waive` on a line.
fn arguments(line: &str) -> Option<&str> {
    let after = |text, word: &str| {
        let (first, rest) = str::trim_start(text).split_at_checked(word.len())?;
        first.eq_ignore_ascii_case(word).then_some(rest)
    };
    // Markdown shows a line that is indented further as code.
    after(after(line, "/convene ").filter(|_| !line.starts_with("    "))?, "waive")
}

fn ids_and_reason(arguments: &str) -> Option<(Vec<FindingId>, String)> {
    // An id is often pasted with the backticks or the colon around it.
    let is_between = |letter: char| letter.is_whitespace() || "`:,".contains(letter);
    let (mut ids, mut rest) = (Vec::new(), arguments.strip_prefix([' ', '\t'])?);
    loop {
        let word = rest.trim_start_matches(is_between);
        let (word, after) = word.split_at(word.find(is_between).unwrap_or(word.len()));
        let id = FindingId::from(word.to_lowercase());
        let is_like = |first: &FindingId| {
            first.as_str().len() == word.len()
                && word.chars().all(|digit| digit.is_ascii_hexdigit())
        };
        if !id.is_well_formed() || !ids.first().is_none_or(is_like) {
            break;
        }
        ids.push(id);
        rest = after.trim_start_matches(['`', ':', ',']);
    }
    let reason = one_line(rest, REASON_WIDTH);
    (!ids.is_empty() && !reason.is_empty()).then_some((ids, reason))
}
