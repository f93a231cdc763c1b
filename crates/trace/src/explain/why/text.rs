//! An explanation for people: the cause first, then what led to it.

use super::{
    Explanation, Quote,
    activity::{AgentActivity, State, StepResult},
    headline,
    layout::{BAD, CAUTION, DIM, GOOD, PLAIN, TextLayout, Verbosity},
    messages::{AgentVotes, Standing, Statement},
    work_text,
};
use crate::{
    event::{Outcome, Verdict},
    explain::{counted, listed},
};

pub(super) fn write(run: &Explanation, mut layout: TextLayout) -> String {
    ending(run, &mut layout);
    layout.section(if run.success { "Overruled" } else { "Blocked by" });
    let objectors = || run.messages.with(Standing::NoGo);
    objectors().for_each(|agent| participant(run, agent, Verbosity::Full, &mut layout));
    if !run.is_narrowed {
        // A blocker of an earlier run can be by an agent that is no longer in the roster.
        run.review.write_blockers(|by| objectors().all(|agent| agent.name != *by), &mut layout);
    }
    layout.section("No answer from");
    for agent in run.messages.with(Standing::NoAnswer) {
        participant(run, agent, Verbosity::Full, &mut layout);
    }
    if let Some(work) = &run.work {
        work_text::write(work, run.is_narrowed, &mut layout);
    }
    vote_changes(run, &mut layout);
    unfinished(run, &mut layout);
    others(run, &mut layout);
    run.review.write_rest(&mut layout);
    troubles(run, &mut layout);
    layout.finish()
}

fn ending(run: &Explanation, layout: &mut TextLayout) {
    let style = match run.outcome.outcome() {
        Some(Outcome::Success) => GOOD,
        Some(Outcome::Paused) | None => CAUTION,
        Some(_) => BAD,
    };
    layout.title(style, &run.headline());
    if let Some(end) = &run.conclusion {
        let verdict = if end.event.success { Outcome::Success } else { Outcome::Failure };
        layout.row(end.seq, PLAIN, &format!("{} concluded {verdict}", end.event.agent));
        layout.quote(&end.event.summary, Verbosity::Full);
        layout.evidence(&end.evidence, Verbosity::Brief);
    }
    let is_new = |summary: &&str| {
        summary.trim() != run.cause
            && run.conclusion.as_ref().is_none_or(|end| end.event.summary != *summary)
    };
    if let Some(summary) = run.summary.as_deref().filter(is_new) {
        layout.row(run.seq, PLAIN, "the run ended");
        layout.quote(summary, Verbosity::Full);
    }
    for flag in &run.flags {
        layout.row(None, CAUTION, &format!("note: {flag}"));
    }
    if !run.unread.is_empty() && run.review.coverage.is_none() {
        let files = listed(run.unread.iter().map(|path| path.display()), 8);
        layout.row(None, CAUTION, &format!("changed, and read by no model: {files}"));
    }
}

fn participant(
    run: &Explanation,
    agent: &AgentVotes,
    verbosity: Verbosity,
    layout: &mut TextLayout,
) {
    let name = format!("{}{}", agent.name, if agent.required { " (required)" } else { "" });
    let mut statements: Vec<_> = agent.answers.iter().chain(&agent.vote).collect();
    statements.sort_by_key(|statement| std::cmp::Reverse(statement.seq));
    if agent.standing == Standing::Skipped {
        let said = agent.vote.as_ref();
        layout.row(said.map(|said| said.seq), DIM, &format!("{name} was skipped"));
        return layout.quote(said.map_or("", |said| &said.text), Verbosity::Brief);
    }
    run.review.write_blockers(|author| *author == agent.name, layout);
    if agent.standing == Standing::NoGo {
        for objection in agent.part_objections.iter() {
            layout.row(objection.seq, BAD, &format!("{} said no-go to a part", agent.name));
            layout.quote(&objection.text, Verbosity::Brief);
        }
    }
    if statements.is_empty() {
        let did = match (agent.standing, agent.messages) {
            (Standing::NeverAsked, _) => "was never asked".into(),
            (Standing::NoGo, 0) => "had not answered the lead".into(),
            (_, 0) => "was asked, and said nothing".into(),
            (_, sent) => format!("sent {}, and no answer", counted(sent, "message")),
        };
        layout.row(None, CAUTION, &format!("{name} {did}"));
    }
    for (age, said) in statements.iter().enumerate() {
        let is_standing = agent.vote.as_ref().map_or(age == 0, |vote| vote.seq == said.seq);
        let has_read_before =
            statements[age + 1..].iter().any(|earlier| !earlier.evidence.is_empty());
        let who = if age == 0 { name.clone() } else { format!("earlier, {}", agent.name) };
        let counts_as = match (said.verdict, agent.standing) {
            _ if !is_standing => "",
            (Some(Verdict::Go) | None, Standing::NoGo) => ", which counts as no-go",
            (Some(Verdict::NoGo), Standing::Go) => ", which counts as go",
            _ => "",
        };
        let verbosity = if is_standing { verbosity } else { Verbosity::Brief };
        statement(&who, said, counts_as, verbosity, layout);
        if said.evidence.is_empty() && said.check.is_none() && said.stand_in.is_none() {
            let nothing = if has_read_before { "nothing more" } else { "nothing" };
            let covered = &run.messages.votes.covered;
            let mut parts = covered.change().into_iter().flat_map(|change| &change.parts);
            let did = match parts.any(|part| part.agent == agent.name && covered.is_answered(part))
            {
                true => "was sent the diff, and read and ran nothing more".to_owned(),
                false => format!("read and ran {nothing}"),
            };
            layout.detail(None, DIM, &did);
        }
        if is_standing {
            for doubt in agent.unverified.iter().take(10) {
                layout.detail(None, CAUTION, &format!("not verified: {doubt}"));
            }
            for note in &agent.notes {
                layout.detail(None, CAUTION, &format!("note: {note}"));
            }
        }
    }
    if agent.standing == Standing::NoAnswer {
        for activity in run.activity.iter().filter(|activity| activity.agent == agent.name) {
            last_activity(activity, verbosity, layout);
        }
    }
}

fn statement(
    who: &str,
    statement: &Statement,
    counts_as: &str,
    verbosity: Verbosity,
    layout: &mut TextLayout,
) {
    let (style, did) = match (statement.verdict, statement.stand_in) {
        (Some(Verdict::Go), _) => (GOOD, "said go"),
        (Some(Verdict::NoGo), _) => (BAD, "said no-go"),
        (None, Some(_)) => (CAUTION, "gave no answer"),
        (None, None) => (PLAIN, "answered"),
    };
    let style = if counts_as.is_empty() { style } else { CAUTION };
    layout.row(statement.seq, style, &format!("{who} {did}{counts_as}"));
    layout.quote(&statement.text, verbosity);
    if let Some(Quote { seq, agent, text }) = &statement.question
        && statement.check.is_none()
    {
        layout.detail(*seq, DIM, &format!("asked by {agent}: {}", crate::one_line(text, 100)));
    }
    if let Some(check) = &statement.check {
        layout.check(check);
    }
    layout.evidence(&statement.evidence, verbosity);
}

fn vote_changes(run: &Explanation, layout: &mut TextLayout) {
    layout.section("Changed votes");
    layout.earlier(run.messages.vote_changes.earlier());
    for change in run.messages.vote_changes.iter() {
        let (agent, from, to) = (&change.agent, change.from, change.to);
        let text = format!("{agent} went from {from} (#{}) to {to}", change.from_seq);
        layout.row(change.seq, PLAIN, &text);
        for heard in &change.after {
            let text = format!("after {} announced: {}", heard.agent, heard.text);
            layout.detail(heard.seq, PLAIN, &text);
        }
        if change.after.is_empty() {
            layout.detail(None, DIM, "with no announcement in between");
        }
    }
}

fn unfinished(run: &Explanation, layout: &mut TextLayout) {
    layout.section("Limits");
    layout.earlier(run.limits.earlier());
    for limit in run.limits.iter() {
        layout.row(limit.seq, CAUTION, &headline::describe_limit(&limit.event));
    }
    layout.section("Waiting");
    for wait in &run.messages.waiting {
        let Quote { seq, agent, text } = &wait.question;
        layout.row(*seq, CAUTION, &format!("{agent} was waiting for {}", wait.on));
        layout.quote(text, Verbosity::Brief);
    }
    layout.section("At the end");
    let is_shown_above = |activity: &&AgentActivity| {
        run.messages.with(Standing::NoAnswer).any(|silent| silent.name == activity.agent)
    };
    for activity in run.activity.iter().filter(|activity| !is_shown_above(activity)) {
        let is_running = activity.steps.iter().any(|step| step.result == StepResult::Unfinished);
        let (style, state) = match activity.state {
            State::Working if is_running => (CAUTION, "was waiting for a tool"),
            State::Working => (CAUTION, "was waiting for its model"),
            State::Interrupted => (CAUTION, "was cut short"),
            State::OutOfTurns => (BAD, "had no turn left"),
            State::Failed => (BAD, "had lost its model"),
            State::Idle
                if activity.steps.is_empty()
                    && (run.has_verdict() || activity.last_words.is_none()) =>
            {
                continue;
            }
            State::Idle => (PLAIN, "had stopped"),
        };
        let task = activity.task.as_ref().map(|id| format!(", on task {id},")).unwrap_or_default();
        layout.row(activity.seq, style, &format!("{}{task} {state}", activity.agent));
        last_activity(activity, Verbosity::Full, layout);
    }
}

fn last_activity(activity: &AgentActivity, verbosity: Verbosity, layout: &mut TextLayout) {
    layout.evidence(&activity.steps, verbosity);
    if let Some(words) = &activity.last_words {
        layout.detail(words.seq, DIM, &format!("last words: {}", words.text));
    }
}

fn others(run: &Explanation, layout: &mut TextLayout) {
    let is_shown_above =
        |agent: &AgentVotes| matches!(agent.standing, Standing::NoGo | Standing::NoAnswer);
    let any_shown_above = run.messages.agents.iter().any(is_shown_above);
    layout.section(if any_shown_above { "The others" } else { "Participants" });
    let verbosity = if run.is_narrowed { Verbosity::Full } else { Verbosity::Brief };
    for standing in
        [Standing::Silent, Standing::NeverAsked, Standing::NoVote, Standing::Go, Standing::Skipped]
    {
        run.messages.with(standing).for_each(|agent| participant(run, agent, verbosity, layout));
    }
}

fn troubles(run: &Explanation, layout: &mut TextLayout) {
    layout.section("Along the way");
    layout.earlier(run.troubles.0.earlier());
    for trouble in run.troubles.0.iter() {
        let who = trouble.agent.as_ref().map_or("warning", |agent| agent.as_str());
        let times =
            if trouble.count > 1 { format!(" ({} times)", trouble.count) } else { String::new() };
        layout.row(trouble.seq, PLAIN, &format!("{who}{times}: {}", trouble.text));
    }
}
