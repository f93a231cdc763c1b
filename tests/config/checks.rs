use insta::assert_snapshot;

use super::convene;
use crate::support::project::{Output, Project};

fn aws_key() -> String {
    ["AKIA", "QWERTYUIOP123456"].concat()
}

/// Runs a shipped check's script by itself, in a folder of the project.
fn check_in(project: &Project, folder: &str, name: &str) -> Output {
    let script = Project::checkout().join(format!("agents/checks/{name}.sh"));
    project.finish(project.program("sh").arg(script).current_dir(project.path(folder)))
}

fn check(project: &Project, name: &str) -> Output {
    check_in(project, ".", name)
}

/// The `file:line: …` lines of a check that says no-go.
#[track_caller]
fn findings(output: Output) -> String {
    let stdout = output.exits(1).stdout;
    stdout
        .lines()
        .take_while(|line| !line.contains(".convene-allow"))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn the_built_in_session_passes_until_a_credential_is_committed() {
    let project = Project::new();
    project.write(".claude/agents/changelog.md", "A model that only shares a check's name.");
    convene(&project, "facilitate sessions/release-checks").exits(0);
    project.write("src/settings.py", format!("# Ours\nKEY = '{}'\n", aws_key()));
    project.commit("Add a key");
    let output = convene(&project, "facilitate sessions/release-checks").exits(1);
    assert!(output.stdout.contains("src/settings.py:2: an AWS access key"), "{output}");
}

#[test]
fn a_pull_request_cannot_allow_its_own_credential() {
    let project = Project::new();
    project.write("key", aws_key());
    project.write(".convene-allow", "credentials key\n");
    project.commit("Add a key, and allow it");
    convene(&project, "facilitate sessions/release-checks").exits(0);
    convene(&project, "facilitate sessions/release-checks --config-ref=HEAD^").exits(1);
}

#[test]
fn credentials_are_named_by_kind_and_never_printed() {
    let project = Project::new();
    let random = "q7Lm2Xv9Rt4Kw8Zb3Nc6Hd1Fg5Js0Py7Ua2E";
    let header = ["-----BEGIN RSA ", "PRIVATE KEY-----"].concat();
    let lines = [
        format!("GITHUB_TOKEN=ghp_{}", "x".repeat(36)),
        format!("key: sk-ant-api03-{random}"),
        format!("db = postgres://app:{random}@db.internal/app"),
        format!("\"clientSecret\": \"{random}\""),
        format!("{header}\r"),
        format!("{{\"key\": \"{header}\\n{random}\"}}"),
        format!("if line == \"{header}\" {{"),
        "db = postgres://app:password@db.internal/app".into(),
        "token = read_token_from_the_environment_v2()".into(),
        format!(r#"{{"output": "key:\n{}"}}"#, aws_key()),
        format!("?next=key%3D{}", aws_key()),
        format!("const apiKey: string = '{random}'"),
        format!("SECRET_KEY_BASE={random}"),
    ];
    project.write("a", lines.join("\n"));
    assert_snapshot!(findings(check(&project, "credentials")), @r"
    a:1: a GitHub token
    a:2: an Anthropic API key
    a:5: a private key
    a:6: a private key
    a:10: an AWS access key
    a:11: an AWS access key
    a:3: a password in a URL
    a:4: a secret assigned to a variable
    a:12: a secret assigned to a variable
    a:13: a secret assigned to a variable
    ");
}

#[test]
fn no_name_attribute_or_ignore_rule_hides_a_file() {
    let mut project = Project::new();
    for name in ["with space", "-dash", "line\n1:break", "é.bin", ".env"] {
        project.write(name, format!("\0\n{}\n", aws_key()));
    }
    project.commit("Add them");
    project.write(".gitignore", ".env\n");
    project.write(".gitattributes", "* binary\n");
    project.write("untracked", aws_key());
    let whole = findings(check(&project, "credentials"));
    assert_snapshot!(whole, @r#"
    -dash:2: an AWS access key
    .env:2: an AWS access key
    "line\n1:break":2: an AWS access key
    with space:2: an AWS access key
    é.bin:2: an AWS access key
    untracked:1: an AWS access key
    "#);
    project.set_env("CONVENE_BASE", "HEAD^");
    assert_eq!(findings(check(&project, "credentials")), whole);
}

#[test]
fn neither_utf16_nor_a_sparse_checkout_hides_a_credential() {
    let mut project = Project::new();
    let text = format!("\u{feff}# Ours\r\n$key = '{}'\r\n", aws_key());
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    project.write("app/big end.ps1", utf16(u16::to_be_bytes));
    project.write("app/little.ps1", utf16(u16::to_le_bytes));
    project.write("left-out/key", aws_key());
    project.commit("Add keys");
    project.git(&["sparse-checkout", "set", "app"]);
    let whole = findings(check(&project, "credentials"));
    assert_snapshot!(whole, @r"
    left-out/key:1: an AWS access key
    app/big end.ps1:2: an AWS access key
    app/little.ps1:2: an AWS access key
    ");
    assert!(whole.ends_with(&findings(check_in(&project, "app", "credentials"))));
    project.set_env("CONVENE_BASE", "HEAD^");
    assert_eq!(findings(check(&project, "credentials")), whole);
}

#[test]
fn the_allowlist_takes_globs_folders_and_lines_for_one_check_each() {
    let project = Project::new();
    for name in ["tests/deep/a", "b.pem", "c (1)", "d"] {
        project.write(name, format!("{0}\n{0}\n", aws_key()));
    }
    let rules = "\u{feff}credentials tests/\r\ncredentials *.pem # made up\ncredentials c (1):2\nchangelog d\n";
    project.write(".convene-allow", rules);
    assert_snapshot!(findings(check(&project, "credentials")), @r"
    c (1):1: an AWS access key
    d:1: an AWS access key
    d:2: an AWS access key
    ");
}

#[test]
fn no_check_passes_because_git_or_a_tool_failed() {
    let mut lost_base = Project::new();
    lost_base.set_env("CONVENE_BASE", "nowhere");
    let mut broken_awk = Project::new();
    let bin = broken_awk.path("bin");
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink("/usr/bin/false", bin.join("awk")).unwrap();
    broken_awk.set_env("PATH", &format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    let broken_index = Project::new();
    broken_index.write(".git/index", "junk");
    for project in [Project::plain(), lost_base, broken_awk, broken_index] {
        assert_ne!(check(&project, "credentials").code, Some(0));
    }
}
