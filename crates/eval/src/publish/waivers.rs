//! The waivers that people with write access have given in comments.

use std::collections::{BTreeMap, HashMap};

use convene_trace::{
    event::{FindingId, Waiver},
    one_line,
};

use super::{
    Log, Target,
    api::{Failure, FailureKind},
    forge::{Comment, Thread},
};
use crate::{env::Env, error::Result};

const REASON_WIDTH: usize = 1_000;

/// Each reason begins with who gave it. Of two waivers of one finding, the first counts.
pub(crate) fn read_waivers(target: &Target, log: Log, env: &Env) -> Result<Vec<Waiver>> {
    let forge = super::connect(target, log, env)?;
    let threads = forge.threads()?;
    let (mut waivers, mut writers) = (BTreeMap::new(), HashMap::new());
    for comment in threads.iter().flat_map(Thread::comments) {
        let ignore =
            |why: &str| (log.warn)(&format!("the waiver at {} does not count: {why}", comment.url));
        for arguments in commands(comment) {
            let Some((id, reason)) = id_and_reason(arguments) else {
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
                waivers.entry(id).or_insert(format!("{name}, in a comment: {reason}"));
            } else {
                ignore(&format!("{name} has no write access"));
            }
        }
    }
    Ok(waivers.into_iter().map(|(id, reason)| Waiver::new(id, reason)).collect())
}

/// What follows each `/convene waive` that the comment begins with. One further down may be a quote
/// or an example, or a model's words in a comment of convene's own.
fn commands(comment: &Comment) -> impl Iterator<Item = &str> {
    let lines = comment.body.lines().filter(|line| !line.trim().is_empty());
    lines.map_while(|line| line.strip_prefix("/convene waive"))
}

fn id_and_reason(arguments: &str) -> Option<(FindingId, String)> {
    let (id, reason) =
        arguments.strip_prefix([' ', '\t'])?.trim().split_once(char::is_whitespace)?;
    // An id is often pasted with the backticks or the colon around it.
    let id = FindingId::from(id.trim_matches(['`', ':', ',']).to_lowercase());
    id.is_well_formed().then(|| (id, one_line(reason, REASON_WIDTH)))
}
