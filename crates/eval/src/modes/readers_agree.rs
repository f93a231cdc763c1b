//! At every prefix of a trace, `why`, `assert`, the page and the export say what the engine knows.
#![allow(clippy::unwrap_used)]

use std::{io::Cursor, rc::Rc, time::Duration};

use convene_bus::{Bus, Post, Seat};
use convene_trace::{
    event::{Event, Outcome, Record, Summary, Verdict},
    explain::{Assessment, Conditions, Why},
    export::Database,
    page::Feed,
    read::Reader,
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{ModeDriver, driver};
use crate::engine::State;

const NAMES: [&str; 4] = ["lead", "ann", "bob", "check"];

/// A kind of event, and two numbers that choose its details.
type Step = (u8, usize, usize);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    vec((0..8u8, 0..4usize, 0..4usize), 10..30)
}

fn start(mode: &str, has_chair: bool) -> Value {
    let member = |name| {
        let mind = match name {
            "lead" if has_chair => json!({"kind": "rules"}),
            "check" => json!({"kind": "check", "command": "true", "timeout_ms": 1}),
            _ => json!({"kind": "model", "model": "script:s", "prompt": ""}),
        };
        json!({"name": name, "role": "participant", "profile": name, "cwd": ".", "mind": mind,
            "required": name == "ann"})
    };
    json!({"type": "session_start", "format": 1, "version": "0", "run": "r", "mode": mode,
        "task": "", "root": "/", "roster": NAMES.map(member), "budgets": {}})
}

/// Any traffic that the bus accepts.
fn session(has_chair: bool, steps: &[Step]) -> Vec<Value> {
    let (mut bus, mut events) = (Bus::new(NAMES.len()), vec![start("facilitate", has_chair)]);
    for &(kind, seat, choice) in steps {
        let (body, verdict) = (events.len(), [Some("go"), Some("no-go"), None, None][choice]);
        let owed = bus.open_asks().nth(seat % bus.open_asks().count().max(1)).cloned();
        let (from, post, mut message) = match (kind, owed) {
            (0 | 1, _) => {
                let ask = |ask: &convene_bus::OpenAsk<usize>| {
                    json!({"askId": ask.id.0, "from": NAMES[ask.from.0], "to": NAMES[ask.to.0],
                        "message": ask.body})
                };
                let asks: Vec<_> = bus.undelivered_asks().iter().map(ask).collect();
                events.push(json!({"type": "delivery", "round": 1, "asks": asks}));
                bus.deliver();
                continue;
            }
            (2, _) => (seat, Post::Announce(body), json!({"kind": "announce", "verdict": verdict})),
            (3, _) => {
                let post = Post::Ask { to: vec![Seat(choice)], body };
                (seat, post, json!({"kind": "ask", "to": [NAMES[choice]]}))
            }
            (4, _) | (_, None) => {
                let post = Post::Ask { to: vec![Seat(1), Seat(3)], body };
                (0, post, json!({"kind": "ask", "to": ["ann", "check"]}))
            }
            (_, Some(ask)) => {
                let answer = json!({"kind": "answer", "to": [NAMES[ask.from.0]], "askId": ask.id.0,
                    "verdict": verdict, "stand_in": (choice == 3).then_some("error")});
                (ask.to.0, Post::Answer { ask: ask.id, body }, answer)
            }
        };
        if bus.post(Seat(from), post).is_ok() {
            (message["type"], message["from"]) = (json!("message"), json!(NAMES[from]));
            message["text"] = json!(format!("text {body}"));
            events.push(message);
        }
    }
    events
}

/// Tasks, gates and wake-ups in any order.
fn execution(steps: &[Step]) -> Vec<Value> {
    let tasks = ["0", "1"].map(|id| json!({"id": id, "title": "title", "owner": "ann"}));
    let plan = json!({"type": "plan", "version": 1, "text": "", "tasks": tasks});
    let phases =
        ["review", "approved", "executing"].map(|to| json!({"type": "phase", "phase": to}));
    let mut gates = 0;
    let event = |&(kind, a, b): &Step| {
        let task = (a % 2).to_string();
        match kind {
            0..3 => {
                let state = ["running", "proposed", "completed", "blocked", "pending"][a / 2 + b];
                json!({"type": "task", "task": task, "state": state, "owner": NAMES[b], "attempt": 1})
            }
            3 | 4 => {
                gates += 1;
                json!({"type": "gate", "id": gates, "kind": "changes", "task": task, "shown": "",
                    "hash": gates.to_string()})
            }
            5 => json!({"type": "decision", "gate": gates, "hash": "", "choice": "approve",
                "by": "flag"}),
            6 => json!({"type": "system", "subtype": "init", "session_id": "ann", "cue": "task",
                "cwd": ".", "model": "m", "tools": []}),
            _ => json!({"type": "resumed", "version": "0", "budgets": {}}),
        }
    };
    [start("runbook", false), plan]
        .into_iter()
        .chain(phases)
        .chain(steps.iter().map(event))
        .collect()
}

/// One prefix of a trace, as the engine and as each reader sees it.
struct Views<'a> {
    last: &'a Event,
    state: &'a State,
    driver: &'a dyn ModeDriver,
    trace: &'a str,
    why: Value,
    page: Value,
}

fn reader(trace: &str) -> Reader {
    Reader::new("trace", Cursor::new(trace.to_owned())).unwrap()
}

/// Returns the whole trace, and what `check` returned for it.
fn at_every_prefix<T>(events: Vec<Value>, check: impl Fn(&Views) -> T) -> (String, T) {
    let record = |(event, seq)| {
        let ts = jiff::Timestamp::from_second(seq).unwrap();
        let line = json!({"source": "orchestrator", "seq": seq, "ts": ts, "event": event});
        serde_json::from_value::<Record>(line).unwrap()
    };
    let records: Vec<_> = events.into_iter().zip(0..).map(record).collect();
    let Event::SessionStart(start) = &records[0].event else { unreachable!() };
    let start = Rc::new((**start).clone());
    let (mut state, driver) = (State::new(start.clone()), driver(&start).unwrap());
    let (mut trace, file) = (String::new(), tempfile::NamedTempFile::new().unwrap());
    let mut checked = None;
    for record in &records {
        state.apply(record);
        driver.apply(record, &state);
        trace += &format!("{}\n", json!(record));
        std::fs::write(&file, &trace).unwrap();
        let update = Feed::new(file.path(), "").poll().unwrap().unwrap();
        checked = Some(check(&Views {
            last: &record.event,
            state: &state,
            driver: &*driver,
            trace: &trace,
            why: json!(Why::read(&mut reader(&trace)).unwrap()),
            page: serde_json::from_str::<Value>(&update.data).unwrap()["state"].take(),
        }));
    }
    (trace, checked.unwrap())
}

/// The named fields of each object in `list`.
fn fields(list: &Value, names: &[&str]) -> Vec<Vec<Value>> {
    let pick = |item: &Value| names.iter().map(|name| item[name].clone()).collect();
    list.as_array().unwrap().iter().map(pick).collect()
}

fn vote_holds(trace: &str, agent: &str, verdict: Verdict) -> bool {
    let conditions = json!({"outcome": "incomplete", "vote": {agent: verdict}});
    let conditions: Conditions = serde_json::from_value(conditions).unwrap();
    let (mut assessment, mut reader) = (Assessment::new(&conditions), reader(trace));
    reader.by_ref().for_each(|line| assessment.add(&line.unwrap()));
    assessment.finish(reader.skipped()).iter().all(|finding| finding.holds())
}

fn check_votes_and_asks(views: &Views) {
    let Views { why, page, trace, .. } = views;
    let mut summary = Summary::new(Outcome::Stalled, false, String::new());
    views.driver.annotate(views.state, &mut summary);
    let names = ["agent", "required", "verdict", "message", "seq"];
    assert_eq!(fields(&page["votes"], &names), fields(&json!(summary.votes), &names));
    for (vote, seat) in summary.votes.iter().zip(1..) {
        let explained = &why["agents"][seat];
        assert_eq!(explained["required"], vote.required);
        assert_eq!(explained["vote"]["seq"], json!(vote.verdict.and(vote.seq)));
        for verdict in [Verdict::Go, Verdict::NoGo] {
            let is_cast = vote.verdict == Some(verdict);
            assert_eq!(explained["standing"] == json!(verdict), is_cast);
            assert_eq!(vote_holds(trace, vote.agent.as_str(), verdict), is_cast);
        }
    }
    // The bus opens and settles Asks only when a round ends.
    if let Event::Delivery(_) = views.last {
        let standing = views.driver.standing(views.state);
        let owed = standing[1..].iter().map(|line| {
            let words: Vec<_> = line.split(' ').collect();
            vec![json!(words[0]), json!(words[2])]
        });
        assert_eq!(fields(&why["waiting"], &["for", "agent"]), owed.collect::<Vec<_>>());
    }
}

/// Returns the state, id and owner of each task.
fn check_tasks_gates_and_time(views: &Views) -> Vec<Vec<Value>> {
    let Views { why, page, state, .. } = views;
    let standing = views.driver.standing(state);
    let rows = standing.iter().filter(|line| line.starts_with(' '));
    let tasks: Vec<Vec<_>> =
        rows.map(|row| row.split_whitespace().take(3).map(Value::from).collect()).collect();
    assert_eq!(fields(&page["work"]["tasks"], &["state", "id", "owner"]), tasks);

    let gates = fields(&json!(state.open_gates.values().collect::<Vec<_>>()), &["hash"]);
    let shown =
        page["work"]["gates"].as_array().unwrap().iter().filter(|gate| gate["open"] == true);
    assert_eq!(fields(&shown.cloned().collect(), &["hash"]), gates);
    assert_eq!(page["gauges"][0]["used"], state.running_time(Duration::ZERO).as_millis() as f64);
    if !tasks.is_empty() {
        assert_eq!(fields(&why["work"]["tasks"], &["state", "id", "owner"]), tasks);
        assert_eq!(fields(&why["work"]["open_gates"], &["hash"]), gates);
    }
    tasks
}

fn exported_tasks(trace: &str) -> Vec<Vec<Value>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    Database::open(file.path()).unwrap().import(&mut reader(trace)).unwrap();
    let database = rusqlite::Connection::open(&file).unwrap();
    let query = "SELECT coalesce(state, 'pending'), task, owner FROM tasks ORDER BY task";
    let row =
        |row: &rusqlite::Row| (0..3).map(|at| row.get::<_, String>(at).map(Value::from)).collect();
    database.prepare(query).unwrap().query_map([], row).unwrap().map(Result::unwrap).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 32, ..ProptestConfig::default()
    })]

    #[test]
    fn on_votes_and_open_asks(has_chair: bool, steps in steps()) {
        at_every_prefix(session(has_chair, &steps), check_votes_and_asks);
    }

    #[test]
    fn on_tasks_gates_and_running_time(steps in steps()) {
        let (trace, tasks) = at_every_prefix(execution(&steps), check_tasks_gates_and_time);
        prop_assert_eq!(exported_tasks(&trace), tasks);
    }
}
