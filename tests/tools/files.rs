//! Read, Edit and Write.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use insta::assert_snapshot;

use super::*;

#[test]
fn an_agent_is_offered_and_can_run_only_what_is_granted() {
    let project = Project::new();
    let calls = [write("a", "b"), bash("touch a"), json!({"Grep": {"pattern": "a"}})];
    play(&project, "tools: Glob, Grep, Read\ndisallowedTools: Grep", &calls).assert_all("denied");
    assert!(!project.path("a").exists());
    let offered = |project: &Project| {
        project.events(TRACE, "agent_start")[0]["tools"].as_array().unwrap().clone()
    };
    let names: Vec<_> = offered(&project).iter().map(|tool| tool["name"].clone()).collect();
    assert_eq!(names[..3], ["Read", "Glob", "Ask"]);

    play(&project, WRITER, &[]);
    assert!(json!(offered(&project)[..6]).to_string().len() < 2_500);
}

#[test]
fn no_path_leads_outside() {
    let project = Project::new();
    project.write("../outside/note", "private");
    symlink("../outside", project.path("door")).unwrap();
    symlink("../outside/new", project.path("dangling")).unwrap();
    symlink(".git/config", project.path("settings")).unwrap();
    project.write(".convene/runs/old.ndjson", "{}");
    let calls = [
        read("../outside/note"),
        read(project.path("../outside/note").to_str().unwrap()),
        read("door/note"),
        read("missing/../door/note"),
        read("$CONVENE_ROOT/../outside/note"),
        read("$TMPDIR/../other"),
        read("~/.profile"),
        read(TRACE),
        read(".convene/runs/old.ndjson"),
        json!({"Grep": {"pattern": "private", "path": "door"}}),
        json!({"Glob": {"pattern": "../outside/*"}}),
        write("dangling", "x"),
        write("door/new", "x"),
        write("settings", "x"),
        write(".git/hooks/pre-commit", "x"),
        write("sub/.GIT/config", "x"),
        write(TRACE, "x"),
        edit("door/note", "private", "x"),
    ];
    play(&project, WRITER, &calls).assert_all("denied");
    assert_eq!(fs::read_dir(project.path("../outside")).unwrap().count(), 1);
    assert_eq!(project.read("../outside/note"), "private");
}

#[test]
fn readable_opens_a_folder_for_reading_only() {
    let project = Project::new();
    project.write("../outside/note", "shared");
    project.write("../other/note", "private");
    // As a change under review could do to a folder that the profile names.
    symlink("../other", project.path("vendor")).unwrap();
    let calls = [read("../outside/note"), write("../outside/note", "x"), read("vendor/note")];
    assert_snapshot!(play(&project, &format!("{WRITER}\nreadable: [../outside, vendor]"), &calls), @r#"
    > Read "../outside/note"
    1	shared
    > Write "../outside/note" "x" (is_error) (denied)
    ../outside/note is outside your working directory. `writable` in the profile would allow it.
    > Read "vendor/note" (is_error) (denied)
    vendor/note is outside your working directory. `readable` in the profile would allow it.
    "#);
}

#[test]
fn path_rules_hold_for_every_file_tool() {
    let project = Project::new();
    project.write("config/.env", "MODE=live");
    project.write("docs/a.md", "MODE is a setting");
    symlink("../config/.env", project.path("docs/link")).unwrap();
    let calls = [
        read("config/.env"),
        read("docs/link"),
        json!({"Grep": {"pattern": "MODE"}}),
        edit("README.md", "Demo", "x"),
        edit("docs/../README.md", "Demo", "x"),
        edit("docs/a.md", "a setting", "a switch"),
    ];
    assert_snapshot!(play(&project, "tools: Read, Grep, Edit(docs/**)\ndisallowedTools: Read(.env)", &calls), @r#"
    > Read "config/.env" (is_error) (denied)
    Read is not granted for config/.env. The profile's `tools` and `disallowedTools` decide that.
    > Read "docs/link" (is_error) (denied)
    Read is not granted for docs/link. The profile's `tools` and `disallowedTools` decide that.
    > Grep "MODE"
    docs/a.md
    > Edit "README.md" "Demo" "x" (is_error) (denied)
    Edit is not granted for README.md. The profile's `tools` and `disallowedTools` decide that.
    > Edit "docs/../README.md" "Demo" "x" (is_error) (denied)
    Edit is not granted for docs/../README.md. The profile's `tools` and `disallowedTools` decide that.
    > Edit "docs/a.md" "a setting" "a switch"
    Edited docs/a.md.
    "#);
}

#[test]
fn odd_files_and_arguments_get_an_answer() {
    let project = Project::new();
    project.write("empty", "");
    project.write("binary", b"\x7fELF\0\0\0");
    project.write("five", "1\n2\n3\n4\n5");
    project.write("dot.txt", b"\x89PNG\r\n\x1a\n\0");
    symlink("loop", project.path("loop")).unwrap();
    assert!(project.program("mkfifo").arg("fifo").status().unwrap().success());
    let calls = [
        read("empty"),
        read("binary"),
        read("fifo"),
        write("fifo", "x"),
        read("."),
        read("READ_ME.md"),
        json!({"Read": {"file_path": "five", "offset": "2", "limit": 2.0, "why": "extra"}}),
        json!({"Read": {"file_path": "five", "offset": 1e30}}),
        json!({"Read": {"file_path": "five", "limit": -1}}),
        json!({"Read": {"path": "five"}}),
        read("dot.txt"),
    ];
    let results = play(&project, WRITER, &calls);
    assert_snapshot!(results, @r#"
    > Read "empty"
    [the file is empty]
    > Read "binary" (is_error)
    binary is a binary file, which Read cannot show.
    > Read "fifo" (is_error)
    Cannot read fifo: it is not a regular file.
    > Write "fifo" "x" (is_error)
    Cannot write fifo: it is not a regular file.
    > Read "." (is_error)
    Cannot read .: it is a directory; list it with Glob.
    > Read "READ_ME.md" (is_error)
    READ_ME.md does not exist. Did you mean README.md?
    > Read "five" "2" 2.0 "extra"
    2	2
    3	3
    [lines 2-3 of 5; go on with offset 4]
    > Read "five" 1e+30 (is_error)
    five has 5 lines; `offset` is past them.
    > Read "five" -1 (is_error)
    `limit` must be a number, 0 or more
    > Read "five" (is_error)
    `file_path` is required
    > Read "dot.txt"
    [image/png, 9 bytes]
    "#);
    assert_eq!(results.field(10, "image")["data"], "iVBORw0KGgoA");
    play(&project, WRITER, &[read("loop"), write("loop", "x"), read("a\0b")])
        .assert_all("is_error");
}

#[test]
fn a_long_file_is_clipped_with_the_way_on() {
    let project = Project::new();
    project.write("long", "line\n".repeat(2_500));
    project.write("wide", "é".repeat(100_000));
    fs::File::create(project.path("sparse")).unwrap().set_len(1 << 36).unwrap();
    let results = play(&project, "", &[read("long"), read("wide")]);
    results.assert_all("clipped");
    assert!(results[0].ends_with("2000\tline\n[lines 1-2000 of 2500; go on with offset 2001]"));
    assert!(results[1].len() < 2_200 && results[1].contains("é… [198000 more bytes]"));
    play(&project, "", &[read("sparse")]).assert_all("is_error");
}

#[test]
fn a_file_keeps_the_way_it_was_saved() {
    type Save = fn(&str) -> Vec<u8>;
    let ways: [Save; 6] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| {
            format!("\u{feff}{text}")
                .replace('\n', "\r\n")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.chars().map(|latin| latin as u8).collect(),
    ];
    let project = Project::new();
    for save in ways {
        project.write("edited", save("café\nold\n"));
        project.write("written", save("café\nold\n"));
        let calls = [
            read("edited"),
            json!({"Grep": {"pattern": "^café$", "path": "edited", "output_mode": "content"}}),
            edit("edited", "é\nold", "é\nnew\nmore"),
            write("written", "café\nnew\nmore\n"),
        ];
        let results = play(&project, WRITER, &calls);
        assert_eq!([&results[0], &results[1]], ["1\tcafé\n2\told\n", "edited:1:café\n"]);
        for name in ["edited", "written"] {
            assert_eq!(
                fs::read(project.path(name)).unwrap(),
                save("café\nnew\nmore\n"),
                "{results}"
            );
        }
    }
}

#[test]
fn an_edit_is_exact_or_changes_nothing() {
    let project = Project::new();
    project.write("run.sh", "a a\n");
    project.write("mixed", b"caf\xc3\xa9 \xff a");
    fs::set_permissions(project.path("run.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    fs::hard_link(project.path("run.sh"), project.path("../twin")).unwrap();
    let calls = [
        edit("run.sh", "a", "b"),
        edit("run.sh", "c", "b"),
        edit("run.sh", "", "b"),
        edit("mixed", " a", " b"),
        json!({"Edit": {"file_path": "run.sh", "old_string": "a", "new_string": "b", "replace_all": "true"}}),
        write("new/deep/file", "x"),
    ];
    assert_snapshot!(play(&project, WRITER, &calls), @r#"
    > Edit "run.sh" "a" "b" (is_error)
    `old_string` occurs 2 times in run.sh. Give more of its surroundings, or set `replace_all`.
    > Edit "run.sh" "c" "b" (is_error)
    `old_string` is not in run.sh. It must match exactly, without Read's line numbers.
    > Edit "run.sh" "" "b" (is_error)
    `old_string` is empty, but run.sh is not.
    > Edit "mixed" " a" " b" (is_error)
    mixed is binary, too large or badly encoded, so Edit would damage it.
    > Edit "run.sh" "a" "b" "true"
    Edited run.sh in 2 places.
    > Write "new/deep/file" "x"
    Created new/deep/file.
    "#);
    assert_eq!(
        [project.read("run.sh"), project.read("../twin"), project.read("new/deep/file")],
        ["b b\n", "a a\n", "x"]
    );
    assert_eq!(project.path("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn stable_names_work_in_every_tool_and_never_reach_a_file() {
    let project = Project::new();
    let root = project.root().to_str().unwrap();
    for name in ["edited", "written"] {
        project.write(name, format!("at {root}/old\n"));
    }
    let calls = [
        bash("pwd; echo $CONVENE_ROOT/a -I$PWD $TMPDIR; echo kept > $TMPDIR/note"),
        read("$TMPDIR/note"),
        json!({"Glob": {"pattern": "$TMPDIR/*"}}),
        read("$CONVENE_ROOT/edited"),
        edit("edited", "$CONVENE_ROOT/old", "$CONVENE_ROOT/new"),
        write("written", "at $CONVENE_ROOT/new\n"),
        write("script", "cd $CONVENE_ROOT $TMPDIR\n"),
    ];
    assert_snapshot!(play(&project, WRITER, &calls), @r#"
    > Bash "pwd; echo $CONVENE_ROOT/a -I$PWD $TMPDIR; echo kept > $TMPDIR/note"
    $CONVENE_ROOT
    $CONVENE_ROOT/a -I$CONVENE_ROOT $TMPDIR
    > Read "$TMPDIR/note"
    1	kept
    > Glob "$TMPDIR/*"
    $TMPDIR/note
    > Read "$CONVENE_ROOT/edited"
    1	at $CONVENE_ROOT/old
    > Edit "edited" "$CONVENE_ROOT/old" "$CONVENE_ROOT/new"
    Edited edited.
    > Write "written" "at $CONVENE_ROOT/new\n"
    Overwrote written.
    > Write "script" "cd $CONVENE_ROOT $TMPDIR\n"
    Created script.
    "#);
    assert_eq!(project.read("edited"), format!("at {root}/new\n"));
    assert_eq!(project.read("written"), format!("at {root}/new\n"));
    assert_eq!(project.read("script"), "cd $CONVENE_ROOT $TMPDIR\n");
    assert_eq!(fs::read_dir(project.path("../tmp")).unwrap().count(), 0);
}
