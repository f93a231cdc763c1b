//! What a run is said to cost is what it is billed.

use serde_json::json;

use super::{conclude, notes, run, served, set_all, two_turns};
use crate::support::{
    server::{MODELS, Reply, key},
    team::TRACE,
};

#[test]
fn a_price_list_prices_any_model() {
    let (project, _server) = served(|_| conclude().usage(1_000_000, 500_000));
    project.write("prices.yaml", "\u{feff}openai:chat:\r\n  input: 1\r\n  output: 4\r\n");
    project.session("reviewer", &["--model=openai:chat", "--prices=prices.yaml"]).exits(0);
    assert_eq!(project.events(TRACE, "assistant")[0]["cost_usd"], 3.0);
}

#[test]
fn a_broken_stream_counts_in_every_total() {
    let (project, _server) = served(|request| match request.attempt {
        0 => Reply::text("x".repeat(3_000)).usage(5_000, 0).cut(),
        1 => Reply::status(529),
        _ => conclude().usage(5_000, 100),
    });
    run(&project, MODELS[0]).exits(0);
    let [lost] = &notes(&project, "lost_reply")[..] else { panic!() };
    assert_eq!((&lost["usage"]["output_tokens"], &lost["cost_usd"]), (&json!(1_000), &json!(0.02)));
    let totals = &project.summary()["totals"];
    assert_eq!((&totals["turns"], &totals["input_tokens"]), (&json!(1), &json!(10_000)));
    assert_eq!(project.events(TRACE, "result")[0]["usage"]["input_tokens"], 10_000);
    let read_back = project.convene(&["trace", "cost", TRACE]).exits(0);
    assert!(read_back.stdout.contains("0.0310"), "{read_back}");
}

#[test]
fn broken_streams_cannot_outspend_a_budget() {
    for model in MODELS {
        let (project, server) = served(|_| Reply::text("x".repeat(30_000)).stream_error());
        project.session("reviewer", &["--model", model, "--max-tokens=100"]).exits(1);
        assert_eq!((&project.summary()["outcome"], server.requests().len()), (&json!("budget"), 1));
    }
}

#[test]
fn a_gateway_s_own_figure_is_used_unless_it_is_an_empty_one() {
    for (model, stated, expected) in [
        ("openai:vendor/unknown", json!({"cost": 0.25}), 0.25),
        ("openai:vendor/unknown", json!({"cost": 0}), 0.0),
        ("openai:openai/gpt-6.1-terra", json!({"cost": 0}), 0.001),
        ("openai:openai/gpt-6.1-terra", json!({"cost": -1}), 0.001),
        (
            "openai:openai/gpt-6.1-terra",
            json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 5}}),
            5.25,
        ),
    ] {
        let mut usage = stated;
        (usage["prompt_tokens"], usage["completion_tokens"]) = (995.into(), 1.into());
        let chunk = json!({"choices": [{"delta": {"content": "Done"}, "finish_reason": "stop"}], "usage": usage});
        let (project, _server) = served(move |_| Reply::raw(format!("data: {chunk}\n\n")));
        super::run_alone(&project, &["--model", model]).exits(0);
        assert_eq!(project.summary()["totals"]["cost_usd"], expected, "{model}");
    }
}

#[test]
fn claude_is_cached_behind_a_chat_gateway_and_other_models_are_sent_no_marks() {
    for (model, marks) in [("openai:anthropic/claude-sonnet-5.6", [2, 3]), (MODELS[1], [0, 0])] {
        let (project, server) = served(two_turns);
        run(&project, model).exits(0);
        let requests = server.requests();
        let sent = requests
            .iter()
            .map(|request| request.body.to_string().matches("cache_control").count());
        assert_eq!(sent.collect::<Vec<_>>(), marks);
    }
}

#[test]
fn an_endpoint_in_one_region_costs_a_tenth_more() {
    for (model, region, micros) in [
        ("bedrock:sonnet", ("AWS_REGION", "us-west-2"), 2_200.0),
        ("bedrock:global.anthropic.claude-sonnet-5-6", ("AWS_REGION", "us-west-2"), 2_000.0),
        ("vertex:sonnet", ("CLOUD_ML_REGION", "eu"), 2_200.0),
        ("vertex:sonnet", ("CLOUD_ML_REGION", "global"), 2_000.0),
    ] {
        let (mut project, _server) = served(|_| conclude().usage(995, 1));
        let key = key();
        let keys = [("AWS_BEARER_TOKEN_BEDROCK", &*key), ("GOOGLE_OAUTH_ACCESS_TOKEN", &*key)];
        set_all(&mut project, &[region, keys[0], keys[1], ("ANTHROPIC_VERTEX_PROJECT_ID", "demo")]);
        project.session("reviewer", &["--model", model, "--max-cost=1"]).exits(0);
        let cost = project.summary()["totals"]["cost_usd"].as_f64().unwrap();
        assert_eq!((cost * 1e6).round(), micros, "{model}");
    }
}
