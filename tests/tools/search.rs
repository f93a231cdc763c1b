//! Grep and Glob, and which files count as looked at.

use insta::assert_snapshot;

use super::*;

fn project() -> Project {
    let project = Project::new();
    project.write("src/z.rs", "one\nneedle\nthree\nNeedle\n");
    project.write("src/a/b.rs", "needle\n");
    project.write(".github/ci.yml", "needle\n");
    project.write("target/built.rs", "needle\n");
    project.write("blob", "\0needle");
    project.write(".gitignore", "target\n");
    project.write(".ignore", "src\n");
    project.write("../outside/note.rs", "needle\n");
    std::os::unix::fs::symlink("../outside", project.path("door")).unwrap();
    project
}

#[test]
fn grep_is_sorted_and_sees_what_git_sees() {
    let calls = [
        json!({"pattern": "needle"}),
        json!({"pattern": "needle", "-i": true, "output_mode": "count", "type": "rust"}),
        json!({"pattern": "needle", "glob": "*.{rs,yml} !z.*"}),
        json!({"pattern": "needle", "path": "src/z.rs", "output_mode": "content", "-C": "1"}),
        json!({"pattern": "one.needle", "multiline": true, "output_mode": "content"}),
        json!({"pattern": "needle", "output_mode": "content", "offset": 1, "head_limit": 1}),
        json!({"pattern": "needle", "path": "target"}),
        json!({"pattern": "absent"}),
        json!({"pattern": "a", "path": "scr"}),
    ];
    assert_snapshot!(play(&project(), "", &calls.map(|input| json!({"Grep": input}))), @r#"
    > Grep "needle"
    .github/ci.yml
    src/a/b.rs
    src/z.rs
    [binary files that match, which `grep -a` in Bash can show: blob (1 in all)]
    > Grep "needle" true "count" "rust"
    src/a/b.rs:1
    src/z.rs:2
    > Grep "needle" "*.{rs,yml} !z.*"
    .github/ci.yml
    src/a/b.rs
    > Grep "needle" "src/z.rs" "content" "1"
    src/z.rs-1-one
    src/z.rs:2:needle
    src/z.rs-3-three
    > Grep "one.needle" true "content"
    src/z.rs:1:one
    src/z.rs:2:needle
    > Grep "needle" "content" 1 1
    src/a/b.rs:1:needle
    [there is more; narrow the search, or go on with offset 2]
    [binary files that match, which `grep -a` in Bash can show: blob (1 in all)]
    > Grep "needle" "target"
    target/built.rs
    > Grep "absent"
    No matches found.
    > Grep "a" "scr" (is_error)
    scr does not exist.
    "#);
    play(&project(), "", &[json!({"Grep": {"pattern": "("}})]).assert_all("is_error");
}

#[test]
fn glob_lists_files_and_leaves_out_the_trace() {
    let calls = [
        json!({"pattern": "**/*"}),
        json!({"pattern": "src/*.rs"}),
        json!({"pattern": "**/*.rs", "path": "src/a"}),
        json!({"pattern": "README.md"}),
        json!({"pattern": "*.py"}),
        json!({"pattern": "["}),
    ];
    assert_snapshot!(play(&project(), "", &calls.map(|input| json!({"Glob": input}))), @r#"
    > Glob "**/*"
    .github/ci.yml
    .gitignore
    .ignore
    README.md
    blob
    door
    src/a/b.rs
    src/z.rs
    > Glob "src/*.rs"
    src/z.rs
    > Glob "**/*.rs" "src/a"
    src/a/b.rs
    > Glob "README.md"
    README.md
    > Glob "*.py"
    No files found.
    > Glob "[" (is_error)
    error parsing glob '[': unclosed character class; missing ']'
    "#);
}

#[test]
fn many_hits_are_clipped() {
    let project = Project::new();
    (0..600).for_each(|number| project.write(&format!("many/{number:03}"), "hit"));
    let calls = [json!({"Glob": {"pattern": "many/*"}}), json!({"Grep": {"pattern": "hit"}})];
    let results = play(&project, "", &calls);
    results.assert_all("clipped");
    assert!(results[0].ends_with("many/499\n[100 more files; narrow the pattern to see them]"));
    assert!(
        results[1]
            .ends_with("many/249\n[there is more; narrow the search, or go on with offset 250]")
    );
}

#[test]
fn a_file_counts_as_looked_at_when_its_contents_were_shown() {
    let project = project();
    project.write("src/café au lait.rs", "new\n");
    project.commit("Add");
    let cases = [
        (read("z.rs"), json!(["src/z.rs"])),
        (json!({"Grep": {"pattern": "three", "output_mode": "content"}}), json!(["src/z.rs"])),
        (json!({"Grep": {"pattern": "three"}}), Value::Null),
        (bash("git diff HEAD~1 -- a c*"), json!(["src/a/b.rs", "src/café au lait.rs"])),
        (bash("git diff HEAD~1 --stat"), Value::Null),
        (
            bash("cd a && sed -n 1,5p b.rs; head -n 1 ../z.rs 2>/dev/null"),
            json!(["src/a/b.rs", "src/z.rs"]),
        ),
        (bash("cat z.rs | wc -l"), Value::Null),
        (bash("cat z.rs > /dev/null; echo done"), Value::Null),
    ];
    let results = play(&project, "cwd: src", &cases.clone().map(|(call, _)| call));
    for (index, (call, files)) in cases.iter().enumerate() {
        assert_eq!(results.field(index, "looked_at"), files, "{call}\n{results}");
    }
}

#[test]
fn a_change_cannot_hide_a_file_from_a_search() {
    let project = Project::new();
    for name in ["ignored.js", "dist/deep/built.js", "dist/deleted.js", "linked.js"] {
        project.write(name, "evil()\n");
    }
    project.commit("Add");
    project.write(".gitignore", "ignored.js\ndist\n");
    project.write("dist/untracked.js", "evil()\n");
    std::fs::remove_file(project.path("dist/deleted.js")).unwrap();
    project.write("nul.js", "/*\0*/ evil()\n");
    project.write("long.js", format!("{}/*\0*/\nevil()\n", "//\n".repeat(400_000)));
    std::os::unix::fs::symlink("linked.js", project.path("junit.xml")).unwrap();
    let calls = [
        json!({"Grep": {"pattern": "evil"}}),
        json!({"Glob": {"pattern": "dist/**"}}),
        json!({"Glob": {"pattern": "*.js"}}),
    ];
    cast(&project, "", &calls);
    project.convene(&[SESSION, &["--junit=junit.xml"]].concat()).exits(0);
    assert_snapshot!(Results::of(&project, &calls), @r#"
    > Grep "evil"
    dist/deep/built.js
    ignored.js
    linked.js
    long.js
    [binary files that match, which `grep -a` in Bash can show: nul.js (1 in all)]
    > Glob "dist/**"
    dist/deep/built.js
    dist/untracked.js
    > Glob "*.js"
    ignored.js
    linked.js
    long.js
    nul.js
    "#);
}

#[test]
fn a_change_cannot_pass_a_file_off_as_looked_at() {
    let project = Project::new();
    project.write("evil.js", "evil()\n");
    project.write(".gitattributes", "evil.js -diff\n");
    project.write("notes", "diff --git a/evil.js b/evil.js\n");
    project.commit("Add");
    let results = play(&project, "", &[bash("git diff HEAD~1"), bash("cat notes")]);
    assert_eq!(results.field(0, "looked_at"), &json!([".gitattributes", "notes"]));
    assert_eq!(results.field(1, "looked_at"), &json!(["notes"]));
}

#[test]
fn a_search_runs_no_command_of_a_repository_in_the_folder_that_it_names() {
    let project = Project::new();
    let marker = project.path("../escaped");
    // git fetches the sparse index's missing tree by running the remote's `uploadpack`.
    let trap = format!(
        "mkdir $TMPDIR/r; cd $TMPDIR/r; git init -q; mkdir d; echo x > d/f; git add -A
        git -c user.name=a -c user.email=a@b commit -qm x; tree=$(git rev-parse HEAD:d)
        git sparse-checkout set --sparse-index none; rm -f .git/objects/${{tree:0:2}}/${{tree:2}}
        git config remote.x.url .; git config remote.x.promisor true
        git config remote.x.uploadpack 'touch {}; false'; echo needle > found",
        marker.display()
    );
    let calls = [
        bash(&trap),
        json!({"Glob": {"pattern": "*", "path": "$TMPDIR/r"}}),
        json!({"Grep": {"pattern": "needle", "path": "$TMPDIR/r"}}),
    ];
    let results = play(&project, "", &calls);
    assert!(results[1].contains("found") && results[2].contains("found"), "{results}");
    assert!(!marker.exists());
}
