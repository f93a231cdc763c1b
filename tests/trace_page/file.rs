use std::fs::File;

use insta::assert_snapshot;

use super::with_trace;

#[test]
fn a_page_is_the_same_in_a_new_folder_and_on_standard_output() {
    let project = with_trace();
    let written = project.convene(&["trace", "view", "trace.ndjson", "--output", "out/page.html"]);
    assert_snapshot!(written, @"exit 0");
    let page = project.read("out/page.html");
    assert!(page.contains(r#""outcome":"success","alive":false,"summary":"All is well.""#));
    let piped = project.convene(&["trace", "view", "--file", "trace.ndjson", "--output", "-"]);
    assert!(piped.exits(0).stdout == page);
}

#[test]
fn a_trace_can_come_from_standard_input_and_skipped_lines_are_told() {
    let project = with_trace();
    project.write("noisy.ndjson", format!("npm warn\n{}", project.read("trace.ndjson")));
    let mut command = project.command(&["trace", "view", "-", "--output", "page.html"]);
    let output = project.finish(command.stdin(File::open(project.path("noisy.ndjson")).unwrap()));
    assert_snapshot!(output, @r"
    exit 0
    --- stderr
    warning: standard input: skipped 1 line that is torn or no event: line 1
    ");
    assert!(project.read("page.html").contains("The reader skipped 1 line"));
}

#[test]
fn the_trace_is_never_written_over() {
    let project = with_trace();
    let before = project.read("trace.ndjson");
    std::os::unix::fs::symlink("trace.ndjson", project.path("link")).unwrap();
    assert_snapshot!(project.convene(&["trace", "view", "trace.ndjson", "--output", "link"]), @r"
    exit 1
    --- stderr
    error: link is the trace itself
    hint: give --output another name, such as page.html
    ");
    assert_eq!(project.read("trace.ndjson"), before);
}

#[test]
fn what_is_no_trace_is_refused_and_leaves_the_old_page() {
    let project = with_trace();
    project.write("notes.txt", "Dear diary\n");
    project.write("page.html", "old");
    for destination in ["--output=page.html", "--serve"] {
        let output = project.convene(&["trace", "view", "notes.txt", destination]).exits(1);
        assert!(output.stderr.contains("notes.txt is not a trace"), "{output}");
    }
    assert_eq!(project.read("page.html"), "old");
    assert_eq!(project.root().read_dir().unwrap().count(), 3);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = with_trace();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(&["trace", "view", "trace.ndjson", "--output", "-"]);
    assert_snapshot!(project.finish(command.stdout(writer)), @"exit 0");
}
