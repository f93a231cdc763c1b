//! What the runtime adds to the tasks that planners propose.

use std::collections::{HashMap, HashSet};

use convene_trace::{
    event::{Member, PlannedTask, TaskId},
    one_line,
};

use super::prompts;
use crate::{
    error::Result,
    tasks::graph::{Draft, Team, validate},
};

/// With no `drafts`, each planner gets one task. Each check gets a last task after all the
/// work, unless it has one: a person put it on the team, so a model may not leave it out.
pub(super) fn tasks(mut drafts: Vec<Draft>, roster: &[Member]) -> Result<Vec<PlannedTask>> {
    let (planners, checks): (Vec<_>, Vec<_>) =
        roster.iter().partition(|member| member.persona().is_some());
    if drafts.is_empty() {
        drafts = planners.into_iter().zip(1..).map(|(member, id)| own_part(member, id)).collect();
    }
    let validate =
        |drafts: &[Draft]| validate(drafts, &Team::of(roster)).map_err(|flaw| flaw.error);
    let proposed = validate(&drafts)?;
    let is_work = |task: &&PlannedTask| checks.iter().all(|check| check.name != task.owner);
    let work: Vec<_> = proposed.iter().filter(is_work).map(|task| &task.id).collect();
    let mut free_ids = (1..=u32::MAX)
        .map(|number| format!("check-{number}"))
        .filter(|id| !proposed.iter().any(|taken| taken.id.as_str().eq_ignore_ascii_case(id)));
    for Member { name, .. } in &checks {
        let sees_all = |task: &PlannedTask| {
            let before = ancestors(task, &proposed);
            work.iter().all(|id| before.contains(id))
        };
        if !proposed.iter().filter(|task| task.owner == *name).any(sees_all) {
            drafts.push(Draft {
                id: free_ids.next().unwrap_or_default(),
                title: format!("Run the check {name}"),
                detail: None,
                owner: Some(name.to_string()),
                depends_on: work.iter().map(ToString::to_string).collect(),
                reviews: Vec::new(),
            });
        }
    }
    validate(&drafts)
}

/// The tasks that must be done before `task`, directly or not.
fn ancestors<'a>(task: &'a PlannedTask, tasks: &'a [PlannedTask]) -> HashSet<&'a TaskId> {
    let needs: HashMap<_, _> = tasks.iter().map(|task| (&task.id, &task.depends_on)).collect();
    let (mut found, mut unvisited) = (HashSet::new(), Vec::from_iter(&task.depends_on));
    while let Some(id) = unvisited.pop() {
        if found.insert(id) {
            unvisited.extend(needs.get(id).copied().into_iter().flatten());
        }
    }
    found
}

fn own_part(member: &Member, id: u32) -> Draft {
    let title = match prompts::lane(member) {
        "" => "Do your part of the work".to_owned(),
        lane => format!("Do your part of the work: {}", one_line(lane, 200)),
    };
    Draft { id: id.to_string(), title, owner: Some(member.name.to_string()), ..Draft::default() }
}
