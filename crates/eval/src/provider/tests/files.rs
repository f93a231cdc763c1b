use convene_trace::event::Usage;

use super::*;
use crate::{
    error::Result,
    provider::{Models, Prices, price_list},
};

fn with_file<T>(text: &str, open: impl Fn(&std::path::Path) -> Result<T>) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), text).unwrap();
    let prefix = format!("{}/", folder.path().display());
    open(folder.path()).map_err(|error| error.message.replace(&prefix, ""))
}

fn script(text: &str) -> Result<Models, String> {
    with_file(text, |root| {
        Models::connect(["script:file"], &env(&[]), &files_in(root), Prices::built_in())
    })
}

fn prices(text: &str) -> Result<Prices, String> {
    with_file(text, |root| Prices::with_overrides(&root.join("file")))
}

fn play(models: &Models, agent_turns: u32, conversation_turns: u32) -> String {
    let request = Request { model: "script:file", agent_turns, conversation_turns, ..request(&[]) };
    match block_on(models.complete(request, &|_| std::ops::ControlFlow::Continue(()))) {
        Ok(reply) => serde_json::to_string(&reply.message.content).unwrap(),
        Err(failure) => failure.message,
    }
}

#[test]
fn a_script_plays_each_shape_of_reply_and_then_runs_out() {
    let models = script(
        "reviewer:\n- Hello\n- Answer: {message: Fine, verdict: go}\n- [text: Both, RollCall: , Read: {n: 1}]\n- ''",
    );
    let turns: Vec<_> = (0..5).map(|turn| play(models.as_ref().unwrap(), turn, turn)).collect();
    insta::assert_snapshot!(turns.join("\n"), @r#"
    [{"type":"text","text":"Hello"}]
    [{"type":"tool_use","id":"call_1_0","name":"Answer","input":{"message":"Fine","verdict":"go"}}]
    [{"type":"text","text":"Both"},{"type":"tool_use","id":"call_2_0","name":"RollCall","input":{}},{"type":"tool_use","id":"call_2_1","name":"Read","input":{"n":1}}]
    []
    script:file has run out: reviewer needs reply 5, and it lists 4
    "#);
}

#[test]
fn a_conversation_s_own_replies_come_before_its_agent_s() {
    let by_agent = script(r#"{"reviewer": ["a", "b", "\ud83d\ude00"]}"#).unwrap();
    assert!(play(&by_agent, 2, 0).contains('😀'));
    let by_conversation = script("reviewer: [a, b, c]\nreviewer/lint: [own]").unwrap();
    assert!(play(&by_conversation, 2, 0).contains("own"));
    assert_eq!(
        play(&script("writer: []").unwrap(), 0, 0),
        "script:file has no replies for reviewer; it has them for writer"
    );
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let scripts = [
        "a:\n- fine\n- 42",
        "a:\n- fine\n- Answer: Fine",
        "a:\n- fine\n- My verdict: go",
        "a: [x]\nb: [x]\na: [y]",
        "a: hello",
        "- hello",
        "a:\n- [unclosed",
        "{\"a\": [\n\"fine\",\nnull]}",
    ];
    let lists = [
        "a: {input: 1, output: 1}\nb: {input: -1, output: 1}",
        "a:\n  input: 1\n  output: .nan",
        "a:\n  input: 1\n  outptu: 1",
        "a: {input: 1}",
    ];
    let scripts = scripts.map(|text| script(text).err().unwrap());
    let lists = lists.map(|text| prices(text).unwrap_err());
    insta::assert_snapshot!([&scripts[..], &lists].concat().join("\n"), @r#"
    file:3: a[1]: invalid type: integer `42`, expected a reply: text, `Tool: {arguments}`, or a list of those
    file:3: a[1].Answer: invalid type: string "Fine", expected a map
    file:3: a[1]: `My verdict` is not a tool's name; put text that holds a colon in quotes
    file:3: `a` is listed twice
    file:1: a: invalid type: string "hello", expected a sequence
    file:1: invalid type: sequence, expected a map with names as its keys
    file:3: did not find expected ',' or ']'
    file:3: invalid type: null, expected a reply: text, `Tool: {arguments}`, or a list of those
    file:2: b.input: invalid value: floating point `-1.0`, expected a number from 0 to a billion
    file:3: a.output: invalid value: floating point `NaN`, expected a number from 0 to a billion
    file:3: a: unknown field `outptu`, expected one of `input`, `output`, `cache_read`, `cache_write`, `long_prompt`
    file:1: a: missing field `output`
    "#);
}

fn cost(prices: &Prices, model: &str, [input, written, read, output]: [u64; 4]) -> Option<f64> {
    let mut usage = Usage::default();
    (usage.input_tokens, usage.cache_creation_input_tokens) = (input, written);
    (usage.cache_read_input_tokens, usage.output_tokens) = (read, output);
    prices.of(model).map(|price| (price.cost(&usage) * 1e6).round())
}

#[test]
fn each_kind_of_token_has_its_rate() {
    let micros = |model, tokens| cost(&Prices::built_in(), model, tokens);
    assert_eq!(
        micros("anthropic:claude-sonnet-4-6", [1, 20, 300, 4000]),
        Some(3. + 75. + 90. + 60_000.)
    );
    assert_eq!(micros("anthropic:claude-haiku-5-5", [100_000, 0, 0, 0]), Some(10_000.));
    assert_eq!(micros("anthropic:claude-haiku-5-5", [100_000, 0, 100, 0]), Some(50_005.));
    assert_eq!(micros("ollama:qwen3:8b", [9; 4]), Some(0.));
    assert_eq!(micros("anthropic:claude-sonnet-9", [9; 4]), None);
    assert_eq!(micros("openai:gpt-6.1-terra", [300_000, 0, 0, 1_000]), Some(607_500.));
}

#[test]
fn a_model_has_its_price_under_every_spelling() {
    let input_rate =
        |model| cost(&Prices::built_in(), model, [1_000, 0, 0, 0]).map(|micros| micros / 1e3);
    for (model, rate) in [
        ("bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0", Some(1.0)),
        ("bedrock:arn:aws:bedrock:us-east-1:1:application-inference-profile/abc", None),
        ("vertex:claude-opus-4-5@20251101", Some(5.0)),
        ("anthropic:claude-opus-4-20250514", Some(15.0)),
        ("anthropic:claude-3-5-haiku-latest", Some(0.8)),
        ("openai:anthropic/claude-sonnet-5.6", Some(2.0)),
        ("azure:gpt-6.1-terra-2026-10-26", Some(1.0)),
        ("openai:gpt-4o-2024-05-13", Some(5.0)),
        ("openai:gpt-4o-2024-08-06", Some(2.5)),
        ("openai:google/gemini-4-neon", Some(3.0)),
        ("openai:gpt-6.1-terra-mine", None),
        ("openai:gpt-oss-120b", None),
    ] {
        assert_eq!(input_rate(model), rate, "{model}");
    }
}

#[test]
fn every_built_in_price_can_be_read_and_holds_from_its_day() {
    let lines = include_str!("../price_list.txt").lines().filter(|line| !line.starts_with('#'));
    for line in lines {
        let [id, day, listed] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let day = if day == "-" { "2000-01-01" } else { day };
        let price = price_list::find(id, format!("{day}T00:00Z").parse().unwrap()).expect(line);
        let mut usage = Usage::default();
        usage.output_tokens = 1_000_000;
        let listed: Value = serde_json::from_str(listed).unwrap();
        assert!((price.cost(&usage) - listed["output"].as_f64().unwrap()).abs() < 1e-9, "{line}");
    }
}

#[test]
fn a_price_list_comes_before_the_built_in_prices() {
    let list = "openai:big: {input: 2, output: 8}\nclaude-sonnet-5-6: {input: 1, output: 1, cache_read: 0}";
    let micros = |model| cost(&prices(list).unwrap(), model, [1, 0, 10, 100]);
    assert_eq!(micros("openai-responses:big"), Some(822.));
    assert_eq!(micros("anthropic:claude-sonnet-5-6"), Some(101.));
    assert_eq!(micros("anthropic:claude-opus-5-6"), Some(2006.));
    assert_eq!(micros("anthropic:big"), None);
}

#[test]
fn an_alias_prices_its_model_unless_the_id_is_listed_too() {
    let list = "sonnet: {input: 7, output: 0}\nanthropic:opus: {input: 8, output: 0}\n\
                haiku: {input: 9, output: 0}\nclaude-haiku-5-5: {input: 6, output: 0}";
    let micros = ["sonnet-5-6", "opus-5-6", "haiku-5-5", "sonnet-4-6"]
        .map(|id| cost(&prices(list).unwrap(), &format!("anthropic:claude-{id}"), [1, 0, 0, 0]));
    assert_eq!(micros, [7., 8., 6., 3.].map(Some));
}
