//! Picks the mode of an agent's session. Claude Code and Codex both start in one that leaves
//! permissions to a model of theirs.

use super::protocol::Modes;
use crate::tools::Containment;

/// Claude Code asks the client before it acts.
const ASKING: &str = "default";
/// Codex asks before it edits, and runs commands in a sandbox that cannot start inside convene's.
const OWN_SANDBOX: &str = "read-only";
/// Codex neither asks nor confines.
const NO_OWN_SANDBOX: &str = "agent-full-access";

pub(super) struct Mode {
    pub(super) id: &'static str,
    pub(super) blocks_commands: bool,
}

pub(super) fn choose(offered: &Modes, containment: Containment) -> Option<Mode> {
    let preferred: &[_] = match containment {
        Containment::Whole => &[ASKING, NO_OWN_SANDBOX, OWN_SANDBOX],
        Containment::Partial | Containment::None => &[ASKING, OWN_SANDBOX],
    };
    let is_offered = |id: &&str| offered.available_modes.iter().any(|mode| mode.id == *id);
    let id = preferred.iter().copied().find(is_offered)?;
    Some(Mode { id, blocks_commands: id == OWN_SANDBOX && containment != Containment::None })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_agent_drops_its_own_sandbox_only_where_ours_holds_it_to_all_its_grants() {
        let modes = ["agent", "agent-full-access", "read-only"].map(|id| json!({ "id": id }));
        let offered = serde_json::from_value(json!({ "availableModes": modes })).unwrap();
        let chosen = [Containment::Whole, Containment::Partial, Containment::None]
            .map(|containment| choose(&offered, containment).unwrap())
            .map(|mode| (mode.id, mode.blocks_commands));
        assert_eq!(
            chosen,
            [("agent-full-access", false), ("read-only", true), ("read-only", false)]
        );
    }
}
