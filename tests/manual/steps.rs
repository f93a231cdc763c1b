//! Reads a page as the steps that its reader would take.
//!
//! | in the page | step |
//! |---|---|
//! | a `console` block | Each `$ command` prints what follows it. It exits 0, or as `# exits N` says. |
//! | an `sh` block | It exits 0. |
//! | a block with `file=PATH` after its language | It is saved there. |
//! | `<!-- test: COMMANDS -->` | Set-up that the page gives in words. |

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

pub enum Step {
    Run { script: String, code: i32, shown: Option<String> },
    Save { path: String, text: String },
}

impl Step {
    fn unchecked_output(script: &str) -> Self {
        Self::Run { script: script.to_owned(), code: 0, shown: None }
    }
}

pub fn steps(page: &str) -> Vec<Step> {
    let (mut events, mut steps) = (Parser::new(page), Vec::new());
    while let Some(event) = events.next() {
        match event {
            Event::Html(html) => {
                let script = html.trim().strip_prefix("<!-- test:");
                steps.extend(script.map(|it| Step::unchecked_output(it.trim_end_matches("-->"))));
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let pieces = events.by_ref().map_while(|event| match event {
                    Event::Text(text) => Some(text.into_string()),
                    _ => None,
                });
                steps.extend(block(&info, pieces.collect()));
            }
            _ => {}
        }
    }
    steps
}

fn block(info: &str, text: String) -> Vec<Step> {
    match (info, info.split_once(" file=")) {
        ("sh", _) => vec![Step::unchecked_output(&text)],
        ("console", _) => {
            assert!(text.starts_with("$ "), "this block starts with no command:\n{text}");
            format!("\n{text}").split("\n$ ").skip(1).map(command_with_output).collect()
        }
        (_, Some((_, path))) => vec![Step::Save { path: path.to_owned(), text }],
        _ => panic!("this block would not be tested:\n{text}"),
    }
}

fn command_with_output(text: &str) -> Step {
    let length = 1 + text.lines().take_while(|line| line.ends_with('\\')).count();
    let lines: Vec<_> = text.lines().collect();
    let (script, shown) = (lines[..length].join("\n"), lines[length..].join("\n"));
    let code = script.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
    Step::Run { script, code, shown: Some(shown) }
}

/// Whether a page's excerpt is true to an output. `…` stands for any lines, or for the rest of one.
pub fn is_excerpt(shown: &str, printed: &str) -> bool {
    let line_pattern = |line: &str| match line.strip_suffix('…') {
        Some("") => "(?:.*\n)*".to_owned(),
        Some(start) => regex::escape(start) + ".*\n",
        None => regex::escape(line) + "\n",
    };
    let pattern: String = masked(shown).lines().map(line_pattern).collect();
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&masked(printed))
}

/// Masks what differs between runs. A finding's id does not, so it stays.
fn masked(text: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let (run_id, approval_hash) = (r"\d{8}-\d{6}-[0-9a-f]{6}", r"\([0-9a-f]{12}\)");
        let (seconds, event_number) = (r"\b\d+\.\ds\b *", r"^ *#\d+");
        Regex::new(&[run_id, approval_hash, seconds, event_number].join("|")).unwrap()
    });
    text.lines().map(|line| VARYING.replace_all(line.trim_end(), "*").into_owned() + "\n").collect()
}

#[test]
fn an_excerpt_differs_from_its_output_only_where_it_says_so() {
    let printed = "failure: no.\n\n1 blocker\n  a.py:3 · 5715a2a95e61\n  #9  took 0.3s\n";
    for shown in ["failure: …\n…", "…\n1 blocker\n…\n #12  took 10.1s", printed] {
        assert!(is_excerpt(shown, printed), "{shown}");
    }
    for stale in [
        "",
        "success: …\n…",
        "failure: no.\n1 blocker\n…",
        "1 blocker\n…",
        "…\n1 blocker",
        "…\n1 blocker\n…\nfailure: no.\n…",
        "…\n  a.py:3 · 000000000000\n…",
    ] {
        assert!(!is_excerpt(stale, printed), "{stale}");
    }
}
