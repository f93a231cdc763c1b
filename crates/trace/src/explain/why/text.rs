//! An explanation for people: the cause first, then what led to it.

use super::{
    Explanation, Quote,
    activity::{Desk, State, StepResult},
    headline,
    sheet::{BAD, CAUTION, DIM, GOOD, PLAIN, Room, Sheet},
    talk::{Standing, Statement, Voice},
    work_text,
};
use crate::{
    event::{Outcome, Verdict},
    explain::{counted, listed},
};

pub(super) fn write(run: &Explanation, mut sheet: Sheet) -> String {
    ending(run, &mut sheet);
    let sections = [
        ("Blocked by", Standing::NoGo, Room::Full),
        ("No answer from", Standing::NoAnswer, Room::Full),
    ];
    for (heading, standing, room) in sections {
        let is_overruled = run.success && standing == Standing::NoGo;
        sheet.section(if is_overruled { "Overruled" } else { heading });
        run.talk.with(standing).for_each(|it| voice(run, it, room, &mut sheet));
    }
    if let Some(work) = &run.work {
        work_text::write(work, run.is_narrowed, &mut sheet);
    }
    vote_changes(run, &mut sheet);
    loose_ends(run, &mut sheet);
    others(run, &mut sheet);
    troubles(run, &mut sheet);
    sheet.finish()
}

fn ending(run: &Explanation, sheet: &mut Sheet) {
    let style = match run.outcome.outcome() {
        Some(Outcome::Success) => GOOD,
        Some(Outcome::Paused) | None => CAUTION,
        Some(_) => BAD,
    };
    sheet.title(style, &run.headline());
    if let Some(end) = &run.conclusion {
        let verdict = if end.it.success { Outcome::Success } else { Outcome::Failure };
        sheet.row(end.seq, PLAIN, &format!("{} concluded {verdict}", end.it.agent));
        sheet.quote(&end.it.summary, Room::Full);
        sheet.evidence(&end.evidence, Room::Glance);
    }
    let is_news = |summary: &&str| {
        summary.trim() != run.cause
            && run.conclusion.as_ref().is_none_or(|end| end.it.summary != *summary)
    };
    if let Some(summary) = run.summary.as_deref().filter(is_news) {
        sheet.row(run.seq, PLAIN, "the run ended");
        sheet.quote(summary, Room::Full);
    }
    for flag in &run.flags {
        sheet.row(None, CAUTION, &format!("note: {flag}"));
    }
    if !run.unread.is_empty() {
        let files = listed(run.unread.iter().map(|path| path.display()), 8);
        sheet.row(None, CAUTION, &format!("changed, and read by no model: {files}"));
    }
}

fn voice(run: &Explanation, voice: &Voice, room: Room, sheet: &mut Sheet) {
    let name = format!("{}{}", voice.name, if voice.required { " (required)" } else { "" });
    let mut statements: Vec<_> = voice.answers.iter().chain(&voice.vote).collect();
    statements.sort_by_key(|statement| std::cmp::Reverse(statement.seq));
    if statements.is_empty() {
        let did = match (voice.standing, voice.messages) {
            (Standing::NeverAsked, _) => "was never asked".into(),
            (_, 0) => "was asked, and said nothing".into(),
            (_, sent) => format!("sent {}, and no answer", counted(sent, "message")),
        };
        sheet.row(None, CAUTION, &format!("{name} {did}"));
    }
    for (age, it) in statements.iter().enumerate() {
        let is_standing = voice.vote.as_ref().map_or(age == 0, |vote| vote.seq == it.seq);
        let has_read_before = statements[age + 1..].iter().any(|it| !it.evidence.is_empty());
        let who = if age == 0 { name.clone() } else { format!("earlier, {}", voice.name) };
        statement(&who, it, if is_standing { room } else { Room::Glance }, sheet);
        if it.evidence.is_empty() && it.check.is_none() && it.stand_in.is_none() {
            let nothing = if has_read_before { "nothing more" } else { "nothing" };
            sheet.detail(None, DIM, &format!("read and ran {nothing}"));
        }
        for note in voice.notes.iter().filter(|_| is_standing) {
            sheet.detail(None, CAUTION, &format!("note: {note}"));
        }
    }
    if voice.standing == Standing::NoAnswer {
        for desk in run.activity.iter().filter(|desk| desk.agent == voice.name) {
            last_doings(desk, room, sheet);
        }
    }
}

fn statement(who: &str, statement: &Statement, room: Room, sheet: &mut Sheet) {
    let (style, did) = match (statement.verdict, statement.stand_in) {
        (Some(Verdict::Go), _) => (GOOD, "said go"),
        (Some(Verdict::NoGo), _) => (BAD, "said no-go"),
        (None, Some(_)) => (CAUTION, "gave no answer"),
        (None, None) => (PLAIN, "answered"),
    };
    sheet.row(statement.seq, style, &format!("{who} {did}"));
    sheet.quote(&statement.text, room);
    if let Some(Quote { seq, agent, text }) = &statement.question
        && statement.check.is_none()
    {
        sheet.detail(*seq, DIM, &format!("asked by {agent}: {}", crate::one_line(text, 100)));
    }
    if let Some(check) = &statement.check {
        sheet.check(check);
    }
    sheet.evidence(&statement.evidence, room);
}

fn vote_changes(run: &Explanation, sheet: &mut Sheet) {
    sheet.section("Changed votes");
    sheet.earlier(run.talk.vote_changes.earlier());
    for change in run.talk.vote_changes.iter() {
        let (agent, from, to) = (&change.agent, change.from, change.to);
        let text = format!("{agent} went from {from} (#{}) to {to}", change.from_seq);
        sheet.row(change.seq, PLAIN, &text);
        for heard in &change.after {
            let text = format!("after {} announced: {}", heard.agent, heard.text);
            sheet.detail(heard.seq, PLAIN, &text);
        }
        if change.after.is_empty() {
            sheet.detail(None, DIM, "with no announcement in between");
        }
    }
}

fn loose_ends(run: &Explanation, sheet: &mut Sheet) {
    sheet.section("Limits");
    sheet.earlier(run.limits.earlier());
    for limit in run.limits.iter() {
        sheet.row(limit.seq, CAUTION, &headline::spent(&limit.it));
    }
    sheet.section("Waiting");
    for wait in &run.talk.waiting {
        let Quote { seq, agent, text } = &wait.question;
        sheet.row(*seq, CAUTION, &format!("{agent} was waiting for {}", wait.on));
        sheet.quote(text, Room::Glance);
    }
    sheet.section("At the end");
    let is_told = |desk: &&Desk| run.talk.with(Standing::NoAnswer).any(|it| it.name == desk.agent);
    for desk in run.activity.iter().filter(|desk| !is_told(desk)) {
        let is_running = desk.steps.iter().any(|step| step.result == StepResult::Unfinished);
        let (style, state) = match desk.state {
            State::Working if is_running => (CAUTION, "was waiting for a tool"),
            State::Working => (CAUTION, "was waiting for its model"),
            State::Interrupted => (CAUTION, "was cut short"),
            State::OutOfTurns => (BAD, "had no turn left"),
            State::Failed => (BAD, "had lost its model"),
            State::Idle
                if desk.steps.is_empty() && (run.has_verdict() || desk.last_words.is_none()) =>
            {
                continue;
            }
            State::Idle => (PLAIN, "had stopped"),
        };
        let task = desk.task.as_ref().map(|id| format!(", on task {id},")).unwrap_or_default();
        sheet.row(desk.seq, style, &format!("{}{task} {state}", desk.agent));
        last_doings(desk, Room::Full, sheet);
    }
}

fn last_doings(desk: &Desk, room: Room, sheet: &mut Sheet) {
    sheet.evidence(&desk.steps, room);
    if let Some(words) = &desk.last_words {
        sheet.detail(words.seq, DIM, &format!("last words: {}", words.text));
    }
}

fn others(run: &Explanation, sheet: &mut Sheet) {
    let is_told = |voice: &Voice| matches!(voice.standing, Standing::NoGo | Standing::NoAnswer);
    let any_told = run.talk.agents.iter().any(is_told);
    sheet.section(if any_told { "The others" } else { "Participants" });
    let room = if run.is_narrowed { Room::Full } else { Room::Glance };
    for standing in [Standing::Silent, Standing::NeverAsked, Standing::NoVote, Standing::Go] {
        run.talk.with(standing).for_each(|it| voice(run, it, room, sheet));
    }
}

fn troubles(run: &Explanation, sheet: &mut Sheet) {
    sheet.section("Along the way");
    sheet.earlier(run.troubles.0.earlier());
    for trouble in run.troubles.0.iter() {
        let who = trouble.agent.as_ref().map_or("warning", |agent| agent.as_str());
        let times =
            if trouble.count > 1 { format!(" ({} times)", trouble.count) } else { String::new() };
        sheet.row(trouble.seq, PLAIN, &format!("{who}{times}: {}", trouble.text));
    }
}
