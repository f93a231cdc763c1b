//! Text in a trace stays text.

use std::{fs, io::Read, process::Stdio};

use super::{rows, trace, with_fixtures};

#[test]
fn no_control_character_reaches_the_terminal() {
    let project = with_fixtures();
    let mut hostile = project.read("blocked");
    for word in ["auditor", "keys", "guessed", "model-a", "Bash", "cwd"] {
        hostile = hostile.replace(word, &format!("{word}\\u001b[2J\\r\u{9b}\u{202e}"));
    }
    project.write("t", hostile);
    for words in [
        "overview t",
        "stats t",
        "stats t --by-tool",
        "cost t",
        "tools t",
        "paths t",
        "compare t t",
        "timeline t",
        "tool-calls t --full",
        "search t keys",
        "batch t 0 99 --full",
        "split t",
    ] {
        for format in ["text", "json"] {
            let printed = trace(&project, &format!("{words} --format {format}")).exits(0).stdout;
            let is_control =
                |it: char| (it.is_control() && !"\n\t".contains(it)) || it == '\u{202e}';
            assert!(printed.contains("2J") && !printed.contains(is_control), "{words}: {printed}");
        }
    }
}

#[test]
fn a_name_is_no_markup_and_no_workflow_command() {
    let mut project = with_fixtures();
    let hostile = project.read("blocked").replace("auditor", "<b>|[x](y)");
    project.write("t", hostile.replace("Keys can", "::error::Keys can"));
    assert!(trace(&project, "cost t --markdown").stdout.contains(r"| `<b>\|[x](y)` |"));
    project.set_env("GITHUB_ACTIONS", "true");
    for words in ["overview t", "timeline t --full"] {
        let printed = trace(&project, words).stdout;
        assert!(printed.contains("error::Keys"));
        assert!(printed.lines().all(|line| !line.trim_start().starts_with("::")), "{printed}");
    }
}

#[test]
fn split_loses_no_line_and_stays_in_its_directory() {
    let project = with_fixtures();
    let whole =
        project.read("blocked").replace("auditor", "../../x").replace("editor", "..\\\\../x");
    project.write("t", &whole);
    project.write("precious", "mine");
    fs::create_dir(project.path("lanes")).unwrap();
    let lead = project.path("lanes/trace--one--facilitator.facilitator.ndjson");
    std::os::unix::fs::symlink("../precious", &lead).unwrap();

    let lanes = rows(&project, "split t --mode facilitate --case one --output-dir lanes");
    assert_eq!((lanes.len(), fs::read_dir(project.path("lanes")).unwrap().count()), (4, 4));
    let written: String =
        lanes.iter().map(|it| project.read(it["path"].as_str().unwrap())).collect();
    let [written, whole] =
        [&written, &whole].map(|text| text.lines().collect::<std::collections::BTreeSet<_>>());
    assert_eq!(written, whole);
    assert_eq!(project.read("precious"), "mine");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = with_fixtures();
    project.write("long", project.read("blocked").repeat(200));
    let mut command = project.command(&["trace", "timeline", "long", "long"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
