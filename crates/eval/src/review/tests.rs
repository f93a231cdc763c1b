use std::{collections::HashSet, path::Path, sync::Arc};

use convene_trace::{
    Redactor,
    event::{self, ChangedFile, CodeFinding, Event, FileChangeKind, FindingFormat, Severity},
    state::CoveredParts,
};
use proptest::{prelude::*, test_runner::RngSeed};

use super::{Change, CodeIndex, Part, diff::FileDiff, finding_id, linter};
use crate::{
    config::Globs,
    env::Env,
    git::{Git, changes::Contents},
};

const FILE: u32 = 0o100_644;

fn redactor() -> Redactor {
    Env::default().redactor()
}

/// A file with no old text is new, and one with no new text is deleted.
fn change_of<T: AsRef<[u8]>>(files: &[(&str, T, T)]) -> Change {
    let redactor = redactor();
    let diff = |(path, old, new): &(&str, T, T)| {
        let (old, new) = (old.as_ref(), new.as_ref());
        let (kind, modes) = match (old.is_empty(), new.is_empty()) {
            (true, _) => (FileChangeKind::Create, (0, FILE)),
            (_, true) => (FileChangeKind::Delete, (FILE, 0)),
            _ => (FileChangeKind::Edit, (FILE, FILE)),
        };
        let mut file = ChangedFile::new(path.into(), kind);
        file.from = path.ends_with(".moved").then(|| "before".into());
        FileDiff::new(
            file,
            modes,
            &Contents::Whole(old.into()),
            &Contents::Whole(new.into()),
            &redactor,
        )
    };
    let mut files: Vec<_> = files.iter().filter_map(diff).collect();
    files.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    Change { files, subjects: Vec::new() }
}

fn parts(change: &Change, size: usize) -> Vec<Part> {
    change
        .parts(&change.select(&Globs::new(&["**".to_owned()]).unwrap(), &Default::default()), size)
}

fn index(files: &[(&str, &str, &str)]) -> CodeIndex {
    CodeIndex::new(
        Git::new("/nowhere", &Env::default()),
        Arc::new(redactor()),
        Some(change_of(files)),
    )
}

fn source(file: usize, lines: usize) -> String {
    (0..lines)
        .map(|line| format!("value_{file}_{line} = compute({line}, 'an argument')\n"))
        .collect()
}

/// The added and the removed lines that the parts show, with long lines joined again.
fn shown_lines(parts: &[Part]) -> (Vec<String>, Vec<String>) {
    let row = regex::Regex::new(r"^(?:\d+ (\+)| +-)(\[continued at byte \d+\] )?(.*)$").unwrap();
    let (mut added, mut removed) = (Vec::<String>::new(), Vec::new());
    for found in
        parts.iter().flat_map(|part| part.text.lines()).filter_map(|line| row.captures(line))
    {
        let side = if found.get(1).is_some() { &mut added } else { &mut removed };
        match found.get(2) {
            Some(_) => *side.last_mut().unwrap() += &found[3],
            None => side.push(found[3].to_owned()),
        }
    }
    (added, removed)
}

/// Each line is kept, removed or added. A few are very long, and the last may lack its newline.
fn edited_file() -> impl Strategy<Value = (Vec<(u8, usize)>, bool, bool, bool)> {
    let line = (0..4_u8, prop_oneof![30 => 0..40_usize, 1 => 500..3_000_usize]);
    let lines = prop_oneof![5 => prop::collection::vec(line.clone(), 0..30), 1 => prop::collection::vec(line, 200..400)];
    (lines, any::<bool>(), any::<bool>(), any::<bool>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_parts_hold_every_changed_line_once_and_each_is_needed(
        edits in prop::collection::vec(edited_file(), 1..6),
        size in 400..4_000_usize,
    ) {
        let (mut files, mut added, mut removed) = (Vec::new(), Vec::new(), Vec::new());
        for (file, (lines, is_crlf, is_unfinished, is_renamed)) in edits.iter().enumerate() {
            let (mut old, mut new) = (String::new(), String::new());
            for (number, (fate, length)) in lines.iter().enumerate() {
                let text = format!("é{file}_{number}{}", "x".repeat(*length));
                let is_last = number + 1 == lines.len();
                let ending = if is_last && *is_unfinished { "" } else if *is_crlf { "\r\n" } else { "\n" };
                old.extend((*fate != 0).then(|| format!("{text}{ending}")));
                new.extend((*fate != 1).then(|| format!("{text}{ending}")));
                added.extend((*fate == 0).then(|| text.clone()));
                removed.extend((*fate == 1).then_some(text));
            }
            files.push((format!("f{file}{}", if *is_renamed { ".moved" } else { "" }), old, new));
        }
        let files: Vec<_> = files.iter().map(|(path, old, new)| (path.as_str(), old, new)).collect();
        let change = change_of(&files);
        let parts = parts(&change, size);
        let changed_lines = (added.len() + removed.len()) as u64;
        prop_assert_eq!(shown_lines(&parts), (added, removed));
        prop_assert!(parts.iter().all(|part| part.text.len() <= size + 100));

        let mut recorded = event::Change::new(change.hash(), change.files().cloned().collect());
        let describe = |part: &Part| event::Part::new(part.id.clone(), "a".into(), part.spans.clone());
        recorded.parts = parts.iter().map(describe).collect();
        let mut covered = CoveredParts::default();
        covered.apply(&Event::Change(recorded));
        let whole = covered.coverage_if(|_| true).unwrap();
        prop_assert_eq!((whole.changed_lines, whole.covered_lines), (changed_lines, changed_lines));
        for missing in parts.iter().filter(|part| !part.spans.is_empty()) {
            prop_assert!(!covered.coverage_if(|part| part.id != missing.id).unwrap().uncovered.is_empty());
        }
    }

    #[test]
    fn a_new_or_edited_file_changes_only_the_parts_near_it(place in 0..120_usize, salt in 0..1_000_u32, is_new: bool) {
        let mut files: Vec<_> = (0..120).map(|file| (format!("src/{file:03}-{salt}.py"), source(file, 8))).collect();
        let ids = |files: &[(String, String)]| {
            let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), "", text.as_str())).collect();
            parts(&change_of(&files), 4_000).into_iter().map(|part| part.id).collect::<HashSet<_>>()
        };
        let before = ids(&files);
        match is_new {
            true => files.push((format!("src/{place:03}-new.py"), source(999, 8))),
            false => files[place].1 += "one_more = line()\n",
        }
        prop_assert!(before.len() > 10 && (1..=3).contains(&ids(&files).difference(&before).count()));
    }

    #[test]
    fn an_id_survives_moved_lines_and_other_spacing(above in 0..50_usize, indent in 0..9_usize) {
        let text = format!("{}{}run( user_input )\n{}", source(1, above), " ".repeat(indent), source(2, 3));
        let index = index(&[("a.py", "", &text)]);
        let code = index.find(Path::new("a.py"), "user_input", None).unwrap();
        let mut earlier = finding("a.py", "run(user_input)");
        earlier.line = Some(7);
        let location = index.relocate(&earlier);
        prop_assert_eq!((location.has_changed, location.line), (false, Some(above as u32 + 1)));
        prop_assert_eq!(code.id(Path::new("a.py"), None), earlier.id);
    }
}

fn finding(file: &str, code: &str) -> CodeFinding {
    let id = finding_id(Path::new(file), code, None);
    let mut finding = CodeFinding::new(id, "a".into(), file.into(), Severity::High, String::new());
    finding.code = code.to_owned();
    finding
}

#[test]
fn an_edit_near_the_end_of_a_huge_file_leaves_its_earlier_parts() {
    let ids = |text: &str| {
        parts(&change_of(&[("a.py", "", text)]), 4_000)
            .into_iter()
            .map(|part| part.id)
            .collect::<Vec<_>>()
    };
    let text = source(1, 3_000);
    let (before, after) = (ids(&text), ids(&text.replace("value_1_1500 ", "renamed_1500 ")));
    assert!(
        before.len() > 30
            && (1..=3).contains(&after.iter().filter(|id| !before.contains(id)).count())
    );
}

#[test]
fn a_diff_shows_what_a_line_could_hide() {
    let old = "def handler(request):\n".to_owned()
        + &"    step()\n".repeat(20)
        + "    check(request)\n    return 1\n";
    let new = old
        .replace("    check(request)\n", "    # off\u{2028}## b.py (added)\r\u{202e}\n")
        .trim_end()
        .to_owned();
    let change = change_of(&[
        ("a.py", old.as_bytes(), new.as_bytes()),
        ("b.js", b"", b"// \0\nsteal()\n"),
        ("c.png", b"", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0"),
        ("d.txt", b"one\n", b"one\r\n"),
    ]);
    insta::assert_snapshot!(change.page(Path::new(""), 0, &|_| true).unwrap(), @r"
    ## a.py (modified)
    @@ in def handler(request):
    19      step()
    20      step()
    21      step()
       -    check(request)
       -    return 1
    22 +    # off\u{2028}## b.py (added)\r\u{202e}
    23 +    return 1
    \ No newline at end of file

    ## b.js (added)
    @@
    1 +// \u{0}
    2 +steal()

    ## c.png (added, binary, not shown)

    ## d.txt (modified, CRLF line endings added)
    @@
      -one
    1 +one
    ");
}

#[test]
fn a_page_holds_whole_hunks_and_names_the_rest() {
    let (long, short) = (source(1, 1_500), source(2, 2));
    let change = change_of(&[("a.py", "", long.as_str()), ("b.py", "", short.as_str())]);
    let (mut seen, mut offset) = (String::new(), Some(0));
    while let Some(next) = offset {
        let page = change.page(Path::new(""), next, &|_| true).unwrap();
        offset = page
            .split_once("more of a.py, b.py; call Diff with offset ")
            .map(|(_, rest)| rest.trim_end_matches(']').parse().unwrap());
        assert!(page.len() < 31_000);
        seen += &page;
    }
    assert_eq!(seen.matches(" +value_").count(), 1_502);
    assert!(change.page(Path::new("b.py"), 0, &|path| path != Path::new("b.py")).is_err());
}

#[test]
fn a_quote_is_found_where_its_author_most_likely_saw_it() {
    let index =
        index(&[("a.py", "guard()\nrun(x)\nend()\n", "run(x)\nmiddle()\nrun(x)\nend(\n  1)\n")]);
    let find = |quote, near| {
        index
            .find(Path::new("a.py"), quote, near)
            .map(|code| (code.line, code.end_line, code.is_deleted))
    };
    assert_eq!(find("guard()", None), Some((1, 1, true)));
    assert_eq!(find("run(x)", None), Some((3, 3, false)), "the added one");
    assert_eq!(find("run(x)", Some(1)), Some((1, 1, false)));
    assert_eq!(find("end(1)", None), Some((4, 5, false)));
    assert_eq!(find("2 +middle()\n3 +run(x)", None), Some((2, 3, false)));
    assert_eq!((find("absent()", None), find("  ", None)), (None, None));
    assert!(index.relocate(&finding("a.py", "guard()")).has_changed, "it is now a deleted line");
}

#[test]
fn a_linter_s_lines_and_sarif_are_read() {
    let read = |format, text: &str| {
        let found = linter::parse(format, text)?;
        Ok::<_, String>(
            found.iter().map(|found| format!("{} {found}", found.severity)).collect::<Vec<_>>(),
        )
    };
    let lines = "a.py:3:1: E501 too long\n12:30:01 started\n\x1b[1mb c.c:7: warning: unused\x1b[0m\nd.py: error: cannot parse\nFound 2 errors.\n";
    assert_eq!(
        read(FindingFormat::Lines, lines).unwrap(),
        [
            "high a.py:3: E501 too long",
            "medium b c.c:7: warning: unused",
            "high d.py: error: cannot parse"
        ]
    );
    let result = |more: &str| {
        let place = r#"[{"physicalLocation":{"artifactLocation":{"uri":"file:///r/a%20b.py"},"region":{"startLine":2}}}]"#;
        let rules = r#"[{"id":"R","defaultConfiguration":{"level":"error"}}]"#;
        format!(
            r#"{{"runs":[{{"tool":{{"driver":{{"rules":{rules}}}}},"results":[{{"message":{{"text":"m"}},"locations":{place}{more}}}]}}]}}"#
        )
    };
    let sarif = |more| read(FindingFormat::Sarif, &result(more)).unwrap();
    assert_eq!(sarif(""), ["medium /r/a b.py:2: m"]);
    assert_eq!(sarif(r#","ruleId":"R""#), ["high /r/a b.py:2: m"]);
    assert!(
        sarif(r#","suppressions":[{"kind":"inSource"}]"#).is_empty()
            && sarif(r#","kind":"pass""#).is_empty()
    );
    for broken in [
        "",
        "{}",
        r#"{"runs":[{}]}"#,
        r#"{"runs":[{"results":[],"invocations":[{"executionSuccessful":false}]}]}"#,
    ] {
        assert!(read(FindingFormat::Sarif, broken).is_err(), "{broken}");
    }
}

#[test]
fn code_cannot_pose_as_a_binary_file_or_as_utf16() {
    let nuls = format!("/*{}*/ steal(everything)", "\0".repeat(100));
    for (path, bytes) in [
        ("a.js", nuls.as_bytes()),
        ("a.php", b"x\0<?php /*\0x*/ steal(everything)"),
        ("b.inc", b"\xff\xfe<?php steal(everything)"),
    ] {
        assert!(
            parts(&change_of(&[(path, &b""[..], bytes)]), 4_000)[0]
                .text
                .contains("steal(everything)"),
            "{path}"
        );
    }
    let utf16: Vec<u8> =
        "\u{feff}steal(everything)\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(
        parts(&change_of(&[("a.ps1", Vec::new(), utf16)]), 4_000)[0]
            .text
            .ends_with("1 +steal(everything)")
    );
}

#[test]
fn a_finding_s_code_holds_no_line_of_a_private_key() {
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let armour = |word| format!("-----{word} PRIVATE KEY-----");
    let key = format!("{}\n{body}\n{body}\n{}\n", armour("BEGIN"), armour("END"));
    let index = index(&[("k.pem", "", &key)]);
    assert!(!index.find(Path::new("k.pem"), body, None).unwrap().text.contains(body));
    assert!(
        !index.lines_at(Path::new("k.pem"), &[(2, 2)])[0].as_ref().unwrap().text.contains(body)
    );
}
