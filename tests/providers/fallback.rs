//! Refusals, and the model that takes over after one or after an outage.

use serde_json::json;

use super::{conclude, notes, run_alone, served, two_turns, without_ports};
use crate::support::{
    server::{MODELS, Reply, Request, Stop},
    team::{TRACE, assert_has},
};

fn answer(verdict: &str) -> Reply {
    Reply::call("Answer", json!({"message": "Looked", "verdict": verdict}))
}

fn is_fallback(request: &Request) -> bool {
    request.model == "spare"
}

#[test]
fn a_refusal_is_an_error_with_its_category_and_is_not_sent_again() {
    let filtered =
        json!({"error": {"code": "content_filter", "message": "The prompt was filtered."}});
    let mut summaries = String::new();
    for (model, refusal) in [
        (MODELS[0], answer("go").stop(Stop::Refusal)),
        (MODELS[1], answer("go").stop(Stop::Refusal)),
        (MODELS[2], answer("go").stop(Stop::Refusal)),
        (MODELS[2], Reply::status_with(400, filtered)),
    ] {
        // The lead asks a second time, which must not reach the provider.
        let (project, server) =
            served(move |request| match (request.offers("Conclude"), request.turn) {
                (true, 0 | 1) => Reply::call("Ask", json!({"question": "Ready?"})),
                (true, _) => {
                    Reply::call("Conclude", json!({"success": false, "summary": "No answer"}))
                }
                (false, _) => refusal.clone(),
            });
        project.session("a", &["--model", model, "--require=all"]).exits(1);
        assert_eq!(
            server.requests().iter().filter(|request| !request.offers("Conclude")).count(),
            1
        );
        assert_eq!(project.summary()["votes"][0]["verdict"], json!(null));
        let category = project.events(TRACE, "assistant")[1]["refusal"]["category"].clone();
        let result =
            project.events(TRACE, "result").into_iter().find(|result| result["is_error"] == true);
        summaries += &format!("{category}: {}\n", result.unwrap()["result"].as_str().unwrap());
        project.convene(&["replay", TRACE, "--output=again.ndjson"]).exits(1);
        assert_eq!(project.events("again.ndjson", "assistant")[1]["refusal"]["category"], category);
    }
    insta::assert_snapshot!(without_ports(&summaries), @r#"
    "cyber": anthropic:claude-sonnet-5-6 refused the request (cyber): Declined. Reword the task, or name another model in --fallback-model
    "content_filter": openai:chat refused the request (content_filter). Reword the task, or name another model in --fallback-model
    "content_filter": openai-responses:responses refused the request (content_filter). Reword the task, or name another model in --fallback-model
    "content_filter": openai-responses:responses refused the request (content_filter): [HOST] answered 400 (content_filter): The prompt was filtered. Reword the task, or name another model in --fallback-model
    "#);
}

#[test]
fn a_refusal_that_used_no_tokens_costs_nothing_at_any_price() {
    let (project, _server) =
        served(|_| Reply::status_with(400, json!({"error": {"code": "content_filter"}})));
    run_alone(&project, &["--model", MODELS[1]]).exits(5);
    assert_eq!(project.summary()["totals"]["cost_usd"], 0.0);
}

#[test]
fn a_refusal_is_no_no_go_and_is_not_reused_but_a_person_may_resume() {
    let (project, server) =
        served(
            |request| {
                if request.number < 2 { Reply::blank().stop(Stop::Refusal) } else { answer("go") }
            },
        );
    project.profile("lead", "model: rules");
    let output = project.session("a", &["--detailed-exit-codes"]).exits(5);
    assert_has(&output.stdout, "refused the request (cyber)");
    project.session("a", &["--reuse", TRACE, "--output", "again.ndjson"]).exits(1);
    assert_eq!(server.requests().len(), 2);

    let (project, server) = served(|request| {
        if request.number == 0 { Reply::blank().stop(Stop::Refusal) } else { Reply::text("Done") }
    });
    run_alone(&project, &[]).exits(5);
    project.convene(&["resume", TRACE]).exits(0);
    assert_eq!(server.requests()[1].attempt, 1);
    project.convene(&["replay", TRACE]).exits(0);
}

#[test]
fn a_fallback_goes_on_with_the_history_and_stays_through_resume_and_replay() {
    let troubles = [(Reply::status(529), "outage"), (conclude().stop(Stop::Refusal), "refusal")];
    for (trouble, reason) in troubles {
        for fallback in ["anthropic:spare", "openai:spare"] {
            let trouble = trouble.clone();
            let (project, server) =
                served(move |request| match (is_fallback(request), request.turn) {
                    (false, 0) => two_turns(request).call_ids("first"),
                    (false, _) => trouble.clone(),
                    (true, _) if request.attempt == 0 => Reply::status(400),
                    (true, _) => conclude(),
                });
            project.session("a", &["--fallback-model", fallback]).exits(1);
            let result = project.convene(&["resume", TRACE]).exits(0).stdout;
            assert_has(&result, &format!("The fallback {fallback} took over"));
            let requests = server.requests();
            let [.., before, last] = &requests[..] else { panic!() };
            assert!(is_fallback(before) && is_fallback(last));
            assert_eq!((last.turn, last.results[0].tool.as_str()), (1, "RollCall"));
            let [note] = &notes(&project, "fallback")[..] else { panic!() };
            assert_eq!((&note["model"], &note["reason"]), (&json!(fallback), &json!(reason)));
            assert_has(&project.convene(&["trace", "why", TRACE]).stdout, "spare took over");
            project.convene(&["replay", TRACE]).exits(0);
            assert_eq!(server.requests().len(), requests.len());
        }
    }
}

#[test]
fn fallbacks_are_tried_in_order_and_the_vote_says_who_gave_it() {
    let (project, server) = served(|request| {
        if is_fallback(request) { answer("go") } else { Reply::blank().stop(Stop::Refusal) }
    });
    project.profile("lead", "model: rules");
    let output = project.session("a", &["--fallback-model=sonnet,haiku,openai:spare"]).exits(0);
    let models: Vec<_> = server.requests().iter().map(|request| request.model.clone()).collect();
    assert_eq!(models, ["claude-sonnet-5-6", "claude-haiku-5-5", "spare"]);
    assert_has(&output.stdout, "came from the fallback openai:spare");
}

#[test]
fn a_fallback_never_answers_a_no_go() {
    let (project, server) = served(|request| match (request.offers("Conclude"), request.turn) {
        (true, 0 | 1) => Reply::call("Ask", json!({"question": "Ready?"})),
        (true, _) => conclude(),
        (false, _) if is_fallback(request) => answer("go"),
        (false, 0) => answer("no-go"),
        (false, _) => Reply::status(529),
    });
    project.session("a", &["--fallback-model=openai:spare", "--require=all"]).exits(1);
    assert!(!server.requests().iter().any(|request| is_fallback(request)));
}

#[test]
fn a_fallback_does_not_hide_a_mistake_and_is_checked_before_the_first_call() {
    for status in [400, 401, 403, 404] {
        let (project, server) = served(move |_| Reply::status(status));
        run_alone(&project, &["--fallback-model=openai:spare"]).exits(5);
        assert_eq!(server.requests().len(), 1);
    }
    let (project, server) = served(|_| conclude());
    assert_has(
        &run_alone(&project, &["--fallback-model=azure:spare"]).stderr,
        "azure:spare needs a key",
    );
    assert!(server.requests().is_empty());
}
