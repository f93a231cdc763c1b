//! Version 0.1.0 shipped its checks as scripts, and the runs that it stored name those.

use convene_trace::event::{Mind, SessionStart};

use crate::{
    config::{self, ConfigRoot},
    env::Env,
};

/// Gives each built-in check that ran a script the command that it has today. A project's own copy
/// of a profile has its scripts beside it, and is left alone.
pub(super) fn upgrade_checks(start: &mut SessionStart, config_root: &ConfigRoot, env: &Env) {
    for member in start.roster.iter_mut().filter(|member| member.profile_path.is_none()) {
        let Mind::Check(recorded) = &member.mind else { continue };
        if recorded.command != format!(r#"sh "$CONVENE_PROFILE_DIR/{}.sh""#, member.profile) {
            continue;
        }
        let built_in = config::local_member(member, false, config_root, env);
        if let Some(Mind::Check(mut check)) = built_in.map(|built_in| built_in.mind) {
            check.timeout_ms = recorded.timeout_ms;
            member.mind = Mind::Check(check);
        }
    }
}
