use super::{NONE, findings, release};
use crate::support::project::Project;

/// The findings for files that are added after a release. They are the same with a base and without.
fn added(files: &[(&str, &str)]) -> Vec<String> {
    let mut project = Project::new();
    project.git(&["tag", "v1.0.0"]);
    release(&project, "v1.1.0", files);
    let whole_tree = findings(&project, "leftovers");
    project.set_env("CONVENE_BASE", "v1.0.0");
    assert_eq!(findings(&project, "leftovers"), whole_tree);
    whole_tree
}

#[test]
fn a_debugger_statement_or_a_focused_test_blocks() {
    let found = added(&[
        ("a.py", "x = \"'''\"\nimport pdb; pdb.set_trace()\r\n"),
        ("b.rb", "def a\n  binding.pry\nend"),
        ("c.ts", "const a = `${b}`;\n  debugger;"),
        ("d.test.js", "describe('a', () => {\n  it.only('b', run)\n})"),
        ("e.py", "\nif x is None: breakpoint()"),
        ("f.js", "\nif (!x) debugger;"),
        ("g.rb", "\nbinding.pry if x.nil?"),
        ("h.test.js", "\nit.only(name, run)"),
        ("spec/e.rb", "\nfit 'runs' do\nend"),
    ]);
    let expected = [
        "debugger a.py",
        "debugger b.rb",
        "debugger c.ts",
        "focused-test d.test.js",
        "debugger e.py",
        "debugger f.js",
        "debugger g.rb",
        "focused-test h.test.js",
        "focused-test spec/e.rb",
    ];
    assert_eq!(found, expected.map(|finding| format!("error {finding}:2")));
}

#[test]
fn one_that_is_quoted_or_meant_does_not() {
    let found = added(&[
        ("a.py", "'''\nbreakpoint()\n'''\n# breakpoint()\ndef breakpoint(): pass"),
        ("b.rb", "a = <<~CODE\n  binding.pry\nCODE"),
        ("c.js", "const a = `\ndebugger;\n`; /*\ndebugger\n*/\nmodel.fit('a')"),
        ("d.js", "if (options.debug) {\n  debugger;\n}"),
        ("docs/e.py", "\nbreakpoint()"),
        ("notes.md", "breakpoint()"),
        ("vendor/f.js", "debugger;"),
    ]);
    assert_eq!(found, ["warning debugger d.js:2", "warning debugger docs/e.py:2"]);
}

#[test]
fn a_dependency_on_a_path_blocks_only_outside_the_repository() {
    let manifests = [
        ("a/Cargo.toml", "[patch.crates-io]\nb.path = '@'"),
        ("a/Gemfile", "\ngem 'b', path: '@'"),
        ("a/a.csproj", "<Project>\n<ProjectReference Include='@\\b.csproj'/></Project>"),
        ("a/b.csproj", "<Project>\n<HintPath>@\\b.dll</HintPath></Project>"),
        ("a/build.gradle", "dependencies {\n  implementation files('@')\n}"),
        ("a/composer.json", "{\n\"repositories\": [{\"type\": \"path\", \"url\": \"@\"}]}"),
        ("a/go.mod", "module a\nreplace a.example/b => @"),
        ("a/go.work", "use (\n\t@\n)"),
        ("a/package.json", "{\n\"dependencies\": {\"b\": \"file:@\"}}"),
        ("a/pyproject.toml", "[tool.uv.sources]\nb = { path = '@' }"),
        ("a/requirements.txt", "c\n-e @"),
        ("c/Gemfile", "\npath '@' do\nend"),
    ];
    let with = |path: &str| {
        let texts = manifests.map(|(file, text)| (file, text.replace('@', path)));
        added(&texts.each_ref().map(|(file, text)| (*file, text.as_str())))
    };
    assert_eq!(with("../b"), NONE);
    for outside in ["../../b", "/home/someone/b"] {
        assert_eq!(
            with(outside),
            manifests.map(|(file, _)| format!("error local-dependency {file}:2"))
        );
    }
}

#[test]
fn a_large_binary_blocks_when_it_is_new_and_no_asset() {
    let (large, text) = ("\0".repeat(6_000_000), "a\n".repeat(3_000_000));
    let found = added(&[("dump.bin", &large), ("demo.gif", &large), ("words.txt", &text)]);
    assert_eq!(found, ["error large-binary dump.bin", "warning large-binary demo.gif"]);
    let project = Project::new();
    release(&project, "v1.0.0", &[("dump.bin", &large)]);
    project.git(&["mv", "dump.bin", "moved.bin"]);
    release(&project, "v1.1.0", &[]);
    assert_eq!(findings(&project, "leftovers"), NONE);
}

#[test]
fn a_licence_may_be_renamed_but_not_deleted_or_emptied() {
    let project = Project::new();
    release(&project, "v1.0.0", &[("LICENSE", "MIT"), ("license.py", "pass")]);
    project.git(&["mv", "LICENSE", "LICENSE.md"]);
    release(&project, "v1.1.0", &[]);
    assert_eq!(findings(&project, "leftovers"), NONE);
    release(&project, "v1.2.0", &[("LICENSE.md", "\n")]);
    assert_eq!(findings(&project, "leftovers"), ["error licence-deleted LICENSE.md"]);
    project.git(&["rm", "-q", "LICENSE.md"]);
    assert_eq!(findings(&project, "leftovers"), ["error licence-deleted LICENSE.md"]);
}

#[test]
fn what_the_previous_release_had_only_warns() {
    let project = Project::new();
    let marker = "<".repeat(7);
    project.write("tests/merge.txt", &marker);
    release(&project, "v1.0.0", &[("a.test.js", "it.only('a')"), ("notes", &marker)]);
    release(&project, "v1.1.0", &[("a.test.js", "it.only(\"a\");")]);
    assert_eq!(
        findings(&project, "leftovers"),
        [
            "error conflict-marker notes:1",
            "warning focused-test a.test.js:1",
            "warning conflict-marker tests/merge.txt:1"
        ]
    );
    project.write("a.test.js", "it.only('a')\nit.only('b')");
    assert_eq!(findings(&project, "leftovers")[0], "error focused-test a.test.js:1");
}
