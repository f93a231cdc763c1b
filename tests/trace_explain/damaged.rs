//! A trace is input from elsewhere: its lines may be lost, repeated, out of order or hostile.

use std::io::Cursor;

use convene_trace::{
    explain::Why,
    export::{Database, Mermaid},
    read::Reader,
};

use super::{blocked, foreign, looped, planned};
use crate::support::team::TRACE;

/// As it stands in JSON.
const HOSTILE: &str = r"\u001b[2J\r\n::error::<b>é\u202e;%%```";

#[test]
fn no_order_of_lines_breaks_a_fold_or_lets_text_act() {
    let projects = [blocked(), planned("--approve=all"), looped(), foreign("blocked")];
    let words = regex::Regex::new(
        r#""(text|summary|reason|title|source|agent|from|owner|task|name|error|command)":""#,
    );
    let (words, hostile) = (words.unwrap(), format!("${{0}}{HOSTILE}"));
    let traces = projects.each_ref().map(|project| project.read(TRACE));
    let mut database = Database::open(&projects[0].path("runs.db")).unwrap();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines: Vec<_> = random.choice(&traces).unwrap().lines().collect();
        for _ in 0..random.usize(..20) {
            let (from, to) = (random.usize(1..lines.len()), random.usize(1..lines.len()));
            lines[to] = lines[from];
        }
        let text = lines[..random.usize(2..=lines.len())].join("\n") + "\n";
        let text = if seed % 2 == 0 { text } else { words.replace_all(&text, &hostile).into() };
        let read = || Reader::new("trace", Cursor::new(text.clone())).unwrap();

        let why = Why::read(&mut read()).unwrap().to_string();
        let acts = |c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{202e}';
        assert!(!why.contains(acts), "seed {seed}:\n{why}");
        assert!(!why.contains("\n::"), "seed {seed}:\n{why}");

        let (mut reader, mut mermaid) = (read(), Mermaid::default());
        reader.by_ref().for_each(|line| mermaid.add(&line.unwrap()));
        let diagram = mermaid.finish(reader.skipped());
        assert!(!diagram.contains(|c| acts(c) || "<%`".contains(c)), "seed {seed}:\n{diagram}");

        database.import(&mut read()).unwrap();
    }
}
