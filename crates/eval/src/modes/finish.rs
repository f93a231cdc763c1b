//! Takes a run from its first step to its summary, whatever stops it.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use convene_trace::{
    event::{AgentSpend, BaseName, Event, Member, Outcome, Summary},
    one_line, shortened,
};
use futures_util::future::join_all;

use super::{Ending, ModeDriver};
use crate::{
    acp,
    engine::{Halt, Recording, Run, State, control::ControlInbox, describe_limit, is_agent},
    error::Error,
    participant,
    workspace::SupervisedCopy,
};

/// How often the control inbox is read.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const LISTED_FILES: usize = 50;

/// Returns the summary that reached the trace, or one that says why none could.
pub(crate) async fn run_to_end(
    run: &Run,
    driver: &dyn ModeDriver,
    inbox: Option<&ControlInbox>,
    signal: impl Future<Output = Halt>,
) -> Summary {
    let drive = async {
        SupervisedCopy::prepare(run).await?;
        driver.drive(run).await
    };
    // The other futures are dropped, which stops their retries, streams and commands.
    let ending = tokio::select! {
        biased;
        halt = signal => Err(halt),
        halt = watch(run, inbox) => Err(halt),
        ending = drive => ending,
    };
    let outside_agents = run.outside_agents.take().into_values().map(acp::Session::stop);
    tokio::join!(join_all(outside_agents), run.context.tools.stop_servers());
    let deadline = &run.context.env.deadline;
    deadline.clear();
    // A step whose git was stopped may have taken the failure for an answer.
    let ending = if deadline.has_stopped_children() { run.time_left().and(ending) } else { ending };
    let ending = ending.and_then(|ending| match run.replaying() {
        // A replay spends nothing, so it would get past the budget that stopped its recording.
        Some(recording) if ending.success && !recording.has_succeeded => {
            Err(Error::new("The replay differs: the recorded run did not end in success.").into())
        }
        Some(recording) if ending.success => {
            same_files_under_review(run, recording).map(|()| ending)
        }
        _ => Ok(ending),
    });
    let write = |ending| {
        participant::interrupt_all(run)?;
        let summary = summarize(&run.state(), driver, ending, run.running_time());
        run.record(Event::Summary(Box::new(summary)))
    };
    let cause = match write(ending) {
        Ok(record) => match record.event {
            Event::Summary(summary) => return *summary,
            _ => Error::new("the summary did not reach the trace"),
        },
        Err(cause) => cause,
    };
    summarize(&run.state(), driver, Err(Halt::Error(cause)), run.running_time())
}

/// A prompt lists only some of the changed files, so a new one need not change any request.
fn same_files_under_review(run: &Run, recording: &Recording) -> Result<(), Halt> {
    let today: BTreeSet<_> = run.start.base.iter().flat_map(|base| &base.changed).collect();
    let differing: Vec<_> =
        today.symmetric_difference(&recording.changed.iter().collect()).copied().collect();
    if differing.is_empty() || run.state().spend.turns == 0 {
        return Ok(());
    }
    let files = list_files(differing);
    Err(Error::new(format_args!("The replay differs: other files are under review: {files}."))
        .into())
}

/// Paths for a sentence.
pub(super) fn list_files<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let names = files.into_iter().map(|file| one_line(&file.to_string_lossy(), 300));
    let (names, more) = shortened(names, LISTED_FILES);
    names.into_iter().chain(more).collect::<Vec<_>>().join(", ")
}

/// Returns when the time is up or a person cancels, and applies other control messages meanwhile.
async fn watch(run: &Run, inbox: Option<&ControlInbox>) -> Halt {
    loop {
        match inbox.map_or(Ok(()), |inbox| inbox.take_in(run)).and_then(|()| run.time_left()) {
            Ok(left) => {
                run.context.env.deadline.set_time_left(left);
                tokio::time::sleep(left.min(POLL_INTERVAL)).await;
            }
            Err(halt) => return halt,
        }
    }
}

pub(crate) fn summarize(
    state: &State,
    driver: &dyn ModeDriver,
    ending: Result<Ending, Halt>,
    running_time: Duration,
) -> Summary {
    let mut summary = match ending {
        Ok(Ending { success, summary }) => {
            let verdict = if success { Outcome::Success } else { Outcome::Failure };
            let mut summary = Summary::new(verdict, success, summary);
            summary.verdict = Some(verdict);
            summary.flags.extend(state.overshoot().map(|limit| {
                format!("The last calls went over budget. {}", describe_limit(&limit))
            }));
            summary
        }
        Err(halt) => Summary::new(halt.outcome(), false, halt.cause()),
    };
    let agents = state.start.roster.iter().filter(|member| is_agent(member));
    summary.agents = agents
        .map(|member| AgentSpend::new(member.name.clone(), state.spend_of(member.name.as_str())))
        .collect();
    summary.turns = state.spend.turns;
    summary.totals = state.spend;
    summary.duration_ms = running_time.as_millis().try_into().unwrap_or(u64::MAX);
    summary.base = state.start.base.clone().map(|base| BaseName::new(base.name, base.commit));
    let accounted_for = driver.files_accounted_for();
    let mut unseen =
        state.unseen_edits.iter().filter(|file| !accounted_for.contains(*file)).peekable();
    if unseen.peek().is_some() {
        let files = list_files(unseen);
        summary
            .flags
            .push(format!("Some replies were recorded before these files changed: {files}."));
    }
    if summary.agents.is_empty() {
        summary.flags.push("No model review ran: this result rests on checks alone.".to_owned());
    } else if let Some(base) = &state.start.base {
        let is_unread =
            |path: &&PathBuf| !state.seen_files.contains(*path) && !accounted_for.contains(*path);
        summary.unread = base.changed.iter().filter(is_unread).cloned().collect();
    }
    if let Some(base) = state.start.base.as_ref().filter(|base| base.changed.is_empty())
        && let Some(name) = &base.name
    {
        summary
            .flags
            .push(format!("Nothing has changed since {name}, so there was no diff to review."));
    }
    for Member { name, .. } in state.start.roster.iter().filter(|member| member.acp().is_some()) {
        summary.flags.push(format!(
            "{name} is an outside agent: --max-turns does not bind it, each step that it reported \
             counts as a model call, and its tokens and cost are as it reported them."
        ));
    }
    for model in &state.fallback_models {
        summary.flags.push(format!("The fallback {model} took over from another model."));
    }
    if summary.success && state.has_new_verify {
        summary.flags.push("A person changed --verify during the run.".to_owned());
    }
    if summary.success && state.preparation.as_ref().is_some_and(|last| !last.passed) {
        summary.flags.push("--prepare failed the last time that it ran.".to_owned());
    }
    driver.annotate(state, &mut summary);
    summary
}
