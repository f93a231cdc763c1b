//! The fast decoder, the prefilter, the parallel scan and `tail` must match the plain reader.

use std::{
    io::{Cursor, Read},
    ops::ControlFlow,
};

use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::{Output, Overview, Query, Row, View, listing::Listing};
use crate::read::{Line, Reader, Sink, read_plain};

/// `TEXT` and `ID` are filled in at random.
const EVENTS: &[&str] = &[
    r#"{"type":"session_start"}"#,
    r#"{"type":"agent_start","agent":"b"}"#,
    r#"{"type":"system","subtype":"init","cwd":"/w","session_id":"s","tools":["Bash","TEXT"],"skills":["x"],"model":"m"}"#,
    r#"{"type":"system","subtype":"api_retry","attempt":1,"max_retries":2,"retry_delay_ms":1.5,"error":"TEXT","session_id":"s"}"#,
    r#"{"type":"assistant","message":{"id":"mID","model":"m","content":[{"type":"text","text":"TEXT"}],"stop_reason":null,"usage":{"input_tokens":10,"output_tokens":1,"x":[1e-7,-0.5,true]}},"session_id":"s"}"#,
    r#"{"type":"assistant","session_id":"s","message":{"id":"mID","content":[{"type":"thinking","thinking":"TEXT","signature":"z"},{"type":"tool_use","id":"cID","name":"Bash","input":{"command":"TEXT"}}],"stop_reason":"tool_use"},"cost_usd":0.25,"duration_ms":3}"#,
    r#"{"type":"assistant","message":{"id":"mID","content":[{"type":"tool_use","name":"mcp__orchestration__Ask","input":{"to":"b","question":"TEXT"},"id":"cID"}]},"session_id":"s"}"#,
    r#"{"type":"user","message":{"role":"user","content":[{"tool_use_id":"cID","type":"tool_result","content":[{"type":"text","text":"TEXT"}]}]},"session_id":"s","timestamp":"2026-03-02T09:15:02.250Z"}"#,
    r#"{"type":"user","session_id":"s","message":{"content":[{"type":"tool_result","tool_use_id":"cID","content":"TEXT","is_error":true,"denied":false,"looked_at":["a"]}]},"notice":"last_turn"}"#,
    r#"{"type":"result","subtype":"success","is_error":false,"num_turns":2,"result":"TEXT","session_id":"s","total_cost_usd":0.11418999999999999,"usage":{"input_tokens":20,"cache_read_input_tokens":null},"permission_denials":[]}"#,
    r#"{"type":"result","subtype":"error_max_turns","session_id":"s","permission_denials":[{"tool_name":"Bash","tool_use_id":"cID"}]}"#,
    r#"{"type":"message","from":"a","kind":"answer","text":"TEXT","to":["b"],"askId":ID,"verdict":"no-go"}"#,
    r#"{"type":"agent_start","agent":"b","conversation":"s","model":"m","briefing":"TEXT","tools":[{"name":"Bash","description":"TEXT","input_schema":{}}],"route":"TEXT"}"#,
    r#"{"type":"task","task":"t","state":"running","owner":"b","attempt":ID,"reason":"TEXT"}"#,
    r#"{"type":"limit","limit":"max-turns","allowed":2,"used":2.0,"agent":"b"}"#,
    r#"{"type":"assistant","session_id":"s","message":{"id":"mID","content":[{"type":"tool_use","id":"cID","name":"Answer","input":{"message":"TEXT"}}],"usage":{"output_tokens":ID}}}"#,
    r#"{"type":"assistant","session_id":"s","message":{"id":"e","model":"<synthetic>","content":[{"type":"text","text":"TEXT"}]}}"#,
    r#"{"type":"user","session_id":"s","message":{"content":[{"type":"text","text":"TEXT"}]}}"#,
    r#"{"type":"user","session_id":"s","sessionId":"s","isMeta":true,"message":{"content":[{"type":"text","text":"TEXT"}]}}"#,
    r#"{"type":"result","subtype":"success","is_error":true,"result":"","errors":["TEXT"],"session_id":"s"}"#,
    r#"{"type":"result","subtype":"success","is_error":false,"result":"","modelUsage":{"m":{"outputTokens":ID}},"session_id":"s"}"#,
    r#"{"type":"ruling","finding":"f","agent":"b","result":"confirmed","reason":"TEXT"}"#,
    r#"{"type":"later","words":["TEXT"]}"#,
    r#"{"type":"summary","success":true,"summary":"TEXT"}"#,
];
const ENVELOPES: &[&str] = &[
    r#"{"source":"orchestrator","seq":SEQ,"event":EVENT}"#,
    r#"{"source":"a","seq":SEQ,"event":EVENT}"#,
    r#"{"source":"a","seq":SEQ,"event":EVENT}"#,
    r#"{"source":"a","seq":SEQ,"ts":"2026-03-02T09:15:00Z","event":EVENT}"#,
    "EVENT",
];
const WORDS: &[&str] = &[
    "needle",
    "NeeDle",
    r"n\u0065edle",
    "hay ",
    "é",
    r"\u00e9",
    "a/b",
    r"a\/b",
    r#"\"q\""#,
    r"\n",
    r"\\",
    r"\ud83d",
    r"\ud83d\ude00",
    "\u{212a}ey",
    "}}",
    "12",
];
const PATTERNS: &[&str] =
    &["needle", "(?-i)NeeDle", "É|key", "a/b", r#""q"\n"#, r"\w+dle\d", "^hay", "x?", "\u{fffd}"];
const CORRUPTIONS: &[&[u8]] = &[
    b"",
    b"\"",
    b"\\",
    b",",
    b"}",
    b"]",
    b"{",
    b" ",
    b"0",
    b"-",
    b".",
    b"e999",
    b"\t",
    b"\xff",
    b"null",
    b"\n",
    b"\r\n\n",
    br#""type":"user","#,
    br#""message":{},"#,
    br#""is_error":1,"#,
];

fn whole_line() -> impl Strategy<Value = Vec<u8>> {
    let text = prop::collection::vec(select(WORDS), 0..4);
    (select(ENVELOPES), select(EVENTS), text, 1..4_u8).prop_map(|(envelope, event, text, id)| {
        let line = envelope.replace("EVENT", event).replace("SEQ", &id.to_string());
        line.replace("TEXT", &text.concat()).replace("ID", &id.to_string()).into_bytes()
    })
}

fn torn_line() -> impl Strategy<Value = Vec<u8>> {
    (whole_line(), any::<Index>()).prop_map(|(line, at)| line[..at.index(line.len())].to_vec())
}

fn garbled_line() -> impl Strategy<Value = Vec<u8>> {
    (whole_line(), any::<Index>(), 0..2_usize, select(CORRUPTIONS)).prop_map(
        |(line, at, cut, slip)| {
            let at = at.index(line.len());
            [&line[..at], slip, &line[at + cut..]].concat()
        },
    )
}

/// Totals and timelines notice damage in the events that they have no use for only at a line's ends.
fn visibly_damaged_line() -> impl Strategy<Value = Vec<u8>> {
    let is_hidden = |line: &str| {
        let kinds = ["user", "result", "message", "ruling", "system"];
        line.trim_end().ends_with("}}")
            && kinds.iter().any(|kind| line.contains(&format!(r#"Z","event":{{"type":"{kind}","#)))
    };
    prop_oneof![1 => torn_line(), 4 => garbled_line()]
        .prop_filter("hidden", move |line| !String::from_utf8_lossy(line).lines().any(is_hidden))
}

fn trace(line: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(line, 30..90).prop_map(|lines| lines.join(&b'\n'))
}

/// Gives a few lines at a time, so that a small trace has many chunks.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(700).read(buffer)
    }
}

fn reader(bytes: &[u8]) -> Reader {
    Reader::new("trace", Trickle(Cursor::new(bytes.to_vec()))).unwrap()
}

impl Output for String {
    fn row(&mut self, row: &Row<'_>) {
        row.write_text(self, false, false);
        row.write_json(self, true, None);
    }

    fn flush(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

fn plain_rows(query: &Query, lines: &[Line]) -> String {
    let mut rows = String::new();
    let mut listing = Listing::new(query, &mut rows);
    lines.iter().for_each(|line| listing.take(line));
    listing.finish();
    rows
}

fn figures(run: &Overview) -> String {
    let agents: Vec<_> =
        run.agents().iter().map(|agent| (agent.name(), agent.model(), agent.spend())).collect();
    let ending = (run.outcome(), run.last_words(), run.skipped(), run.span());
    format!("{:?}", (ending, agents, run.tools(), run.troubles(), run.events()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(48, |cases| cases.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_fast_decoder_gives_the_same_lines_and_rows(
        bytes in trace(prop_oneof![3 => whole_line(), 1 => torn_line(), 4 => garbled_line()]),
    ) {
        let (lines, skipped) = read_plain(&bytes).unwrap();
        let mut fast = reader(&bytes);
        prop_assert_eq!(&fast.by_ref().map(Result::unwrap).collect::<Vec<_>>(), &lines);
        prop_assert_eq!(fast.skipped(), &skipped);

        for query in [View::Calls, View::Lines].map(Query::new) {
            let mut rows = String::new();
            prop_assert_eq!(&query.run(reader(&bytes), &mut rows).unwrap(), &skipped);
            prop_assert_eq!(rows, plain_rows(&query, &lines));
        }
    }

    #[test]
    fn reading_less_gives_the_same_totals_and_timeline(
        bytes in trace(prop_oneof![3 => whole_line(), 5 => visibly_damaged_line()]),
    ) {
        // In convene's own traces, no call that has succeeded gets a second result.
        let success = r#"Z","event":{"type":"user","message":{"role":"user","content":[{"tool_use_id":""#;
        let pattern = regex::bytes::Regex::new(&regex::escape(success)).unwrap();
        let bytes = pattern.replace_all(&bytes, b"${0}other-");
        let (lines, skipped) = read_plain(&bytes).unwrap();
        let mut overview = Overview::default();
        lines.iter().for_each(|line| overview.add(line));
        overview.set_skipped(&skipped);
        prop_assert_eq!(figures(&Overview::read(&mut reader(&bytes)).unwrap()), figures(&overview));

        let (query, mut rows) = (Query::new(View::Timeline), String::new());
        prop_assert_eq!(&query.run(reader(&bytes), &mut rows).unwrap(), &skipped);
        prop_assert_eq!(rows, plain_rows(&query, &lines));
    }

    #[test]
    fn the_prefilter_loses_no_row(
        bytes in trace(prop_oneof![6 => whole_line(), 1 => torn_line(), 1 => garbled_line()]),
        patterns in prop::array::uniform3(select(PATTERNS)),
        tool in select(&["Ask", "Bash"][..]),
    ) {
        let (lines, _) = read_plain(&bytes).unwrap();
        let searches = patterns.map(|text| Query::new(View::Search(text.parse().unwrap(), 0)));
        let calls = Query { tool: Some(tool.into()), ..Query::new(View::Calls) };
        for query in searches.iter().chain([&calls]) {
            let mut rows = String::new();
            query.run(reader(&bytes), &mut rows).unwrap();
            prop_assert_eq!(rows, plain_rows(query, &lines));
        }
    }

    #[test]
    fn the_tail_is_the_end_of_the_whole(
        bytes in trace(prop_oneof![20 => whole_line(), 1 => torn_line()]),
        count in 0..25_usize,
    ) {
        let (lines, skipped) = read_plain(&bytes).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &bytes).unwrap();
        let (query, mut rows) = (Query::new(View::LastLines(count)), String::new());
        let seen = query.run(Reader::open(file.path()).unwrap(), &mut rows).unwrap();
        prop_assert_eq!(rows, plain_rows(&query, &lines));
        prop_assert!(skipped.count() > 10 || skipped.numbers().ends_with(seen.numbers()));
    }
}
