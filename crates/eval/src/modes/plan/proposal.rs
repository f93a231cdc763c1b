//! What the runtime adds to the tasks that planners propose.

use convene_trace::{
    event::{Member, PlannedTask},
    one_line,
};

use super::prompts;
use crate::{
    error::Result,
    work::graph::{Draft, Team, validate},
};

/// With no `drafts`, each planner gets one task. A check that gets none runs after all the rest:
/// a person put it on the team, and a model does not get to leave it out.
pub(super) fn tasks(mut drafts: Vec<Draft>, roster: &[Member]) -> Result<Vec<PlannedTask>> {
    let (planners, checks): (Vec<_>, Vec<_>) =
        roster.iter().partition(|member| member.persona().is_some());
    if drafts.is_empty() {
        drafts = planners.into_iter().zip(1..).map(|(member, id)| own_part(member, id)).collect();
    }
    let work: Vec<_> = drafts.iter().map(|draft| draft.id.clone()).collect();
    let mut free_ids = (1..=u32::MAX)
        .map(|number| format!("check-{number}"))
        .filter(|id| !work.iter().any(|taken| taken.eq_ignore_ascii_case(id)));
    for Member { name, .. } in checks {
        let mut owners = drafts.iter().filter_map(Draft::owner);
        if !owners.any(|owner| owner.eq_ignore_ascii_case(name.as_str())) {
            drafts.push(Draft {
                id: free_ids.next().unwrap_or_default(),
                title: format!("Run the check {name}"),
                detail: None,
                owner: Some(name.to_string()),
                depends_on: work.clone(),
            });
        }
    }
    validate(&drafts, &Team::of(roster)).map_err(|flaw| flaw.error)
}

fn own_part(member: &Member, id: u32) -> Draft {
    let title = match prompts::lane(member) {
        "" => "Do your part of the work".to_owned(),
        lane => format!("Do your part of the work: {}", one_line(lane, 200)),
    };
    Draft { id: id.to_string(), title, owner: Some(member.name.to_string()), ..Draft::default() }
}
