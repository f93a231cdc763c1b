//! Runs a check: the user's own command, which votes with its exit code.

use convene_trace::event::{Check, CheckRun, CheckStart, Event, Member};

use crate::engine::Run;
use crate::{
    error::Result,
    tools::{CheckCall, WorkDir},
};

/// Returns how the command ended and what it printed.
pub(crate) async fn run_check(
    run: &Run,
    member: &Member,
    check: &Check,
    place: &WorkDir,
    question: &str,
) -> Result<(CheckRun, String)> {
    run.record(Event::CheckStart(CheckStart::new(member.name.clone(), check.command.clone())))?;
    let config = &run.context.config_root;
    let profile_dir = config.profile_dir(member);
    let call = CheckCall {
        check: &Check::new(config.command(member, check), check.timeout_ms),
        place,
        stdin: question,
        env: &member.grants.env,
        extra_env: &[
            ("CONVENE_PROFILE_DIR", profile_dir.as_os_str()),
            ("CONVENE_CONFIG_ROOT", config.path().as_os_str()),
        ],
    };
    let (mut ended, output) = run.context.tools.run_check(call).await;
    // The command that ran may name a temporary folder; the trace names the profile's.
    ended.command.clone_from(&check.command);
    Ok((ended, output))
}
