use convene_trace::event::{Check, Member, Mind, Persona, Role};
use serde_json::{Value, json};

use super::*;

impl Team {
    /// Models by these names, and a check named `tests`.
    pub(crate) fn with_models(names: &[&str]) -> Self {
        let member = |name: &str, mind| {
            Member::new(name.into(), Role::Participant, name.into(), ".".into(), mind)
        };
        let model = Mind::Model(Persona::new("script:x".into(), String::new()));
        let mut roster = vec![member("tests", Mind::Check(Check::new("true".into(), 1)))];
        roster.extend(names.iter().map(|name| member(name, model.clone())));
        Self::of(&roster)
    }
}

fn validated(tasks: Value) -> Result<Vec<PlannedTask>, Flaw> {
    let drafts: Vec<Draft> = serde_json::from_value(tasks).unwrap();
    validate(&drafts, &Team::with_models(&["ann", "bob"]))
}

fn graph(edges: &[(&str, &[&str])]) -> Graph {
    let tasks = edges.iter().map(|(id, after)| json!({"id": id, "title": id, "depends_on": after}));
    Graph::new(&validated(tasks.collect()).unwrap())
}

fn next(graph: &Graph) -> Option<&str> {
    graph.next_ready().map(|task| task.id.as_str())
}

#[test]
fn owners_are_dealt_to_models_in_turn() {
    let tasks = validated(json!([
        {"id": 1, "title": "a"},
        {"id": "Task 2", "title": "b", "owner": "@Tests", "depends_on": [1, "task-1"]},
        {"id": 3, "title": "c", "owner": "", "depends_on": "#1, 2"},
        {"id": 4, "title": "d", "owner": null, "depends_on": null},
    ]))
    .unwrap();
    let owners: Vec<_> = tasks.iter().map(|task| task.owner.as_str()).collect();
    assert_eq!(owners, ["ann", "tests", "bob", "ann"]);
    assert_eq!(tasks[1].depends_on, ["1".into()]);
    assert_eq!(tasks[2].depends_on, ["1".into(), "Task-2".into()]);
}

#[test]
fn a_flaw_names_its_task() {
    let task = |id: &str, after: &[&str]| json!({"id": id, "title": "t", "depends_on": after});
    let flaws = [
        json!([task("a", &["b"]), task("b", &["c"]), task("c", &["b"])]),
        json!([task("a", &["a"])]),
        json!([task("schema", &[]), task("b", &["shema"])]),
        json!([task("1", &[]), task("task-1", &[])]),
        json!([task("../x", &[])]),
        json!([{"id": "a", "title": " "}]),
        json!([{"id": "a", "title": "t", "owner": "anne"}]),
    ]
    .map(|tasks| validated(tasks).unwrap_err())
    .map(|flaw| format!("{}: {}", flaw.place, flaw.error));
    insta::assert_snapshot!(flaws.join("\n"), @"
    1: these tasks wait for each other: b → c → b
    hint: remove one of those dependencies
    0: these tasks wait for each other: a → a
    hint: remove one of those dependencies
    1: task `b` depends on `shema`, which is not a task
    hint: did you mean `schema`?
    1: there is a task `1` already
    hint: give each task an id of its own
    0: `../x` cannot be a task's id
    hint: use up to 48 letters, digits, dots, `-` and `_`
    0: task `a` has no title
    0: `anne` is not on the team
    hint: did you mean `ann`?
    hint: the team is tests, ann, bob
    ");
}

#[test]
fn a_task_is_ready_only_while_all_its_dependencies_are_completed() {
    let mut graph = graph(&[("end", &["l", "r"]), ("l", &["top"]), ("r", &["top"]), ("top", &[])]);
    assert_eq!(next(&graph), Some("top"));
    graph.set(&"top".into(), TaskState::Proposed);
    assert_eq!(next(&graph), None);
    for id in ["top", "top", "l"] {
        graph.set(&id.into(), TaskState::Completed);
    }
    assert_eq!(next(&graph), Some("r"));
    graph.set(&"r".into(), TaskState::Completed);
    assert_eq!(next(&graph), Some("end"));
    graph.set(&"r".into(), TaskState::Skipped);
    assert_eq!(next(&graph), None);
}

#[test]
fn a_blocked_task_strands_its_whole_branch_and_nothing_else() {
    let mut graph = graph(&[("a", &[]), ("b", &["a"]), ("c", &["b", "d"]), ("d", &[])]);
    graph.set(&"a".into(), TaskState::Blocked);
    let stranded = graph.stranded();
    let ids: Vec<_> = stranded.iter().map(|(it, on)| (it.id.as_str(), on.id.as_str())).collect();
    assert_eq!(ids, [("b", "a"), ("c", "a")]);
    assert_eq!(next(&graph), Some("d"));
}

#[test]
fn random_graphs_run_each_task_once_and_after_its_dependencies() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut tasks: Vec<_> = (0..200)
            .map(|id| {
                let after: Vec<_> = (0..id.min(3)).map(|_| random.usize(..id)).collect();
                json!({"id": id, "title": "t", "depends_on": after})
            })
            .collect();
        random.shuffle(&mut tasks);
        let mut graph = Graph::new(&validated(tasks.into()).unwrap());
        let mut done = BTreeSet::new();
        while let Some(task) = graph.next_ready().cloned() {
            assert!(task.depends_on.iter().all(|id| done.contains(id)));
            graph.set(&task.id, TaskState::Completed);
            assert!(done.insert(task.id));
        }
        assert_eq!(done.len(), 200);
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let link = |id: usize, after: usize| json!({"id": id, "title": "t", "depends_on": [after]});
    let mut chain: Vec<_> = (1..20_000).map(|id| link(id, id - 1)).collect();
    chain.push(link(0, 19_999));
    let flaw = validated(chain.clone().into()).unwrap_err();
    assert!(flaw.error.message.starts_with("these tasks wait for each other: 1 → 0 → 19999"));

    chain[19_999] = json!({"id": 0, "title": "t"});
    let mut graph = Graph::new(&validated(chain.into()).unwrap());
    graph.set(&"0".into(), TaskState::Blocked);
    assert_eq!(graph.stranded().len(), 19_999);
}

#[test]
fn mermaid_keeps_titles_as_text() {
    let tasks = validated(json!([
        {"id": "end", "title": "Say \"hi\"] <b>%%{init}%%"},
        {"id": 2, "title": "Test", "depends_on": ["end"]},
    ]));
    let mut graph = Graph::new(&tasks.unwrap());
    graph.set(&"end".into(), TaskState::Completed);
    insta::assert_snapshot!(graph.mermaid(), @r#"
    flowchart TD
        t0["end: Say #34;hi#34;#93; #60;b#62;#37;#37;#123;init#125;#37;#37;<br>ann, completed"]
        t1["2: Test<br>bob"]
        t0 --> t1
    "#);
}

#[test]
fn nobody_is_dealt_both_sides_of_a_review() {
    let owners = |tasks| {
        validated(tasks).unwrap().into_iter().map(|task| task.owner.to_string()).collect::<Vec<_>>()
    };
    let work = |id| json!({"id": id, "title": "Work"});
    let review = |id, owner| json!({"id": id, "title": "Review", "owner": owner, "reviews": [1]});
    assert_eq!(owners(json!([work(1), review(2, "ann")])), ["bob", "ann"]);
    assert_eq!(owners(json!([work(1), work(2), review(3, "")])), ["ann", "bob", "bob"]);
    let flaw = validated(json!([work(1), review(2, "ann"), review(3, "bob")])).unwrap_err();
    assert_eq!(
        flaw.error.message,
        "task `1` has no owner, and nobody can take it without reviewing their own work"
    );
}
