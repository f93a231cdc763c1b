//! Runs the command with which a reviewer shows a finding.

use convene_trace::event::{ConversationId, Member, ReproRun};

use super::PrivateCopy;
use crate::{
    engine::Run,
    error::Result,
    tools::{CopyOf, has_bash},
};

/// Runs `command` with its author's grants. `copy` is awaited only if the command may run.
pub(crate) async fn run_repro(
    run: &Run,
    author: &Member,
    conversation: &ConversationId,
    command: &str,
    holds: CopyOf,
    copy: impl Future<Output = Result<PrivateCopy>>,
) -> ReproRun {
    let tools = &run.context.tools;
    if !has_bash(author) {
        return ReproRun::new(None, format!("Not run: {} has no Bash.", author.name));
    }
    if convene_trace::has_marker(command) {
        return ReproRun::new(None, "Not run: a secret was taken out of it.".into());
    }
    let copy = match copy.await {
        Ok(copy) => copy.dir(),
        Err(error) => {
            return ReproRun::new(None, tools.clean(&format!("Not run: {}", error.message)));
        }
    };
    let place = run.place_in_copy(&copy, author, conversation);
    // Tests write caches, and what they write is thrown away.
    let mut grants = author.grants.clone();
    grants.writable.push(copy);
    let result = tools.run_command_in_copy(place, holds, &grants, command).await;
    ReproRun::new(result.exit_code, result.output)
}
