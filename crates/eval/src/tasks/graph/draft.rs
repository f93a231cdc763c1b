//! Turns tasks as a person or a model wrote them into tasks that can be carried out.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use convene_trace::{
    event::{AgentName, Member, PlannedTask, TaskId},
    one_line,
};
use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor},
};

use super::Graph;
use crate::error::{Error, Result};

const LONGEST_ID: usize = 48;

/// A task that has not been checked. An unknown key is refused: it may be a misspelt dependency.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a task, with `id` and `title`")]
pub(crate) struct Draft {
    #[serde(deserialize_with = "one_id")]
    pub(crate) id: String,
    pub(crate) title: String,
    #[serde(default, alias = "description")]
    pub(crate) detail: Option<String>,
    #[serde(default)]
    pub(crate) owner: Option<String>,
    #[serde(default, deserialize_with = "ids")]
    #[serde(alias = "depends-on", alias = "depends", alias = "after")]
    #[serde(alias = "blocked_by", alias = "blocked-by")]
    pub(crate) depends_on: Vec<String>,
    #[serde(default, deserialize_with = "ids")]
    pub(crate) reviews: Vec<String>,
}

impl Draft {
    pub(crate) fn owner(&self) -> Option<&str> {
        let owner = self.owner.as_deref()?.trim().trim_start_matches('@');
        (!owner.is_empty()).then_some(owner)
    }
}

/// Who can own a task.
pub(crate) struct Team {
    names: Vec<AgentName>,
    /// The agents that get the tasks with no owner. A check gets only a task that names it.
    workers: Vec<AgentName>,
}

impl Team {
    pub(crate) fn of(roster: &[Member]) -> Self {
        let workers = roster.iter().filter(|member| crate::engine::is_agent(member));
        Self {
            names: roster.iter().map(|member| member.name.clone()).collect(),
            workers: workers.map(|member| member.name.clone()).collect(),
        }
    }

    pub(crate) fn find(&self, written: &str) -> Result<&AgentName> {
        let written = written.trim().trim_start_matches('@');
        let exact = self.names.iter().find(|name| name.as_str() == written);
        let loose = || self.names.iter().find(|name| name.as_str().eq_ignore_ascii_case(written));
        exact.or_else(loose).ok_or_else(|| {
            let names: Vec<_> = self.names.iter().map(AgentName::as_str).collect();
            Error::new(format_args!("`{written}` is not on the team"))
                .suggest(written, names.iter().copied())
                .hint(format_args!("the team is {}", names.join(", ")))
        })
    }

    /// Fails if `owner` cannot do `task`.
    pub(crate) fn check_owner(&self, task: &PlannedTask, owner: &AgentName) -> Result<()> {
        if task.reviews.is_empty() || self.workers.contains(owner) {
            return Ok(());
        }
        Err(Error::new(format_args!("task `{}` is a review, and {owner} is a check", task.id))
            .hint("give it to a model; a check runs after the tasks that it depends on"))
    }
}

/// What is wrong with a plan, and the index of the task at fault.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub(crate) place: usize,
    pub(crate) error: Error,
}

/// An id in its normal form: `Task 3`, `task-3` and `#3` are `3`.
pub(crate) fn label(written: &str) -> String {
    let written = written.trim().to_lowercase();
    let bare = written.strip_prefix("task").filter(|rest| !rest.starts_with(char::is_alphabetic));
    let bare = bare.unwrap_or(&written).trim_start_matches([' ', '-', '_', '#']);
    if bare.is_empty() { written.clone() } else { bare.to_owned() }
}

/// Checks ids, owners and dependencies, and assigns the tasks that have no owner round-robin.
pub(crate) fn validate(drafts: &[Draft], team: &Team) -> Result<Vec<PlannedTask>, Flaw> {
    let at = |place| move |error| Flaw { place, error };
    let mut ids = HashMap::new();
    for (place, draft) in drafts.iter().enumerate() {
        let id = checked_id(&draft.id).map_err(at(place))?;
        if let Some(twin) = ids.insert(label(id.as_str()), id) {
            let error = Error::new(format_args!("there is a task `{twin}` already"));
            return Err(at(place)(error.hint("give each task an id of its own")));
        }
    }
    let mut dealer = team.workers.iter().cycle();
    let mut tasks = Vec::with_capacity(drafts.len());
    let reviews: Vec<_> = drafts.iter().filter(|draft| !draft.reviews.is_empty()).collect();
    for (place, draft) in drafts.iter().enumerate() {
        let owner = match draft.owner() {
            Some(written) => team.find(written),
            None => {
                let barred = across_reviews(draft, &reviews, &tasks, team);
                let mut next = dealer.by_ref().take(team.workers.len());
                next.find(|worker| !barred.contains(worker)).ok_or_else(|| {
                    let why =
                        if barred.is_empty() { "" } else { " without reviewing their own work" };
                    Error::new(format_args!(
                        "task `{}` has no owner, and nobody can take it{why}",
                        draft.id
                    ))
                    .hint("name its owner, or add a profile with a model to --agent-profiles")
                })
            }
        };
        tasks.push(owner.and_then(|owner| planned(draft, owner, &ids)).map_err(at(place))?);
    }
    let reviews: HashSet<_> =
        tasks.iter().filter(|task| !task.reviews.is_empty()).map(|task| &task.id).collect();
    for (place, task) in tasks.iter().enumerate() {
        team.check_owner(task, &task.owner).map_err(at(place))?;
        if let Some(id) = task.reviews.iter().find(|id| reviews.contains(id)) {
            let error =
                Error::new(format_args!("task `{}` reviews `{id}`, which is a review", task.id));
            return Err(at(place)(error.hint("name the tasks that do the work")));
        }
    }
    match Graph::new(&tasks).into_cycle().as_deref() {
        Some(cycle @ [first, ..]) => Err(at(*first)(describe_cycle(cycle, &tasks))),
        _ => Ok(tasks),
    }
}

/// The agents that review `draft`, and the owners of the `earlier` tasks that it reviews.
fn across_reviews(
    draft: &Draft,
    reviews: &[&Draft],
    earlier: &[PlannedTask],
    team: &Team,
) -> Vec<AgentName> {
    let covers =
        |review: &Draft, id: &str| review.reviews.iter().any(|named| label(named) == label(id));
    let of_draft = reviews.iter().filter(|review| covers(review, &draft.id));
    let reviewers = of_draft.filter_map(|review| team.find(review.owner()?).ok());
    let authors = earlier.iter().filter(|task| covers(draft, task.id.as_str()));
    reviewers.chain(authors.map(|task| &task.owner)).cloned().collect()
}

/// An id goes into commands that a person types, and into the names of refs and folders.
fn checked_id(written: &str) -> Result<TaskId> {
    let id = written.trim().trim_start_matches('#').replace(' ', "-");
    let is_plain = id.starts_with(char::is_alphanumeric)
        && id.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter));
    if is_plain && id.chars().count() <= LONGEST_ID {
        return Ok(id.into());
    }
    Err(Error::new(format_args!("`{}` cannot be a task's id", one_line(written, 60)))
        .hint(format_args!("use up to {LONGEST_ID} letters, digits, dots, `-` and `_`")))
}

fn planned(draft: &Draft, owner: &AgentName, ids: &HashMap<String, TaskId>) -> Result<PlannedTask> {
    let find = |written: &str| {
        ids.get(&label(&written.trim().replace(' ', "-"))).cloned().ok_or_else(|| {
            let mut known: Vec<_> = ids.values().map(TaskId::as_str).collect();
            known.sort_unstable();
            let id = &draft.id;
            Error::new(format_args!("task `{id}` depends on `{written}`, which is not a task"))
                .suggest(written, known)
        })
    };
    let title = draft.title.split_whitespace().collect::<Vec<_>>().join(" ");
    if title.is_empty() {
        return Err(Error::new(format_args!("task `{}` has no title", draft.id)));
    }
    let mut task = PlannedTask::new(checked_id(&draft.id)?, title, owner.clone());
    task.detail = draft.detail.as_deref().unwrap_or_default().trim().to_owned();
    let find_all = |written: &[String]| {
        let (mut ids, mut seen) =
            (written.iter().map(|id| find(id)).collect::<Result<Vec<_>>>()?, HashSet::new());
        ids.retain(|id| seen.insert(id.clone()));
        Ok::<_, Error>(ids)
    };
    task.depends_on = find_all(&[&draft.depends_on[..], &draft.reviews].concat())?;
    task.reviews = find_all(&draft.reviews)?;
    Ok(task)
}

fn describe_cycle(cycle: &[usize], tasks: &[PlannedTask]) -> Error {
    let ring = cycle.iter().chain(cycle.first()).map(|place| tasks[*place].id.as_str());
    let ring = one_line(&ring.collect::<Vec<_>>().join(" → "), 200);
    Error::new(format_args!("these tasks wait for each other: {ring}"))
        .hint("remove one of those dependencies")
}

/// Reads ids, which people and models write as numbers as often as not.
struct Ids;

impl<'de> Visitor<'de> for Ids {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // YAML would read 1.10 as 1.1.
        f.write_str("a task's id (in quotes, if it is a number with a dot)")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.split(',').map(str::trim).filter(|id| !id.is_empty()).map(Into::into).collect())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Item(#[serde(deserialize_with = "ids")] Vec<String>);

        let mut all = Vec::new();
        while let Some(Item(ids)) = items.next_element()? {
            all.extend(ids);
        }
        Ok(all)
    }
}

fn ids<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(Ids)
}

fn one_id<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let [id] = ids(input)?.try_into().map_err(|_| de::Error::custom("a task needs one id"))?;
    Ok(id)
}
