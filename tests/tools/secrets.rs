//! Secrets reach neither a command, a model nor the trace.

use insta::assert_snapshot;

use super::*;

const SECRET: &str = "made-up/value+0123456789";

fn project() -> Project {
    let mut project = Project::new();
    project.set_env("DEPLOY_TOKEN", SECRET);
    project
}

fn key_file() -> String {
    let armour = |end: &str| format!("-----{end} {} KEY-----\n", "PRIVATE");
    armour("BEGIN") + &format!("{}\n", "Body".repeat(16)).repeat(3) + &armour("END")
}

#[test]
fn a_command_gets_a_secret_only_by_name_and_still_cannot_show_it() {
    let project = project();
    let calls = [bash("echo ${#DEPLOY_TOKEN} $DEPLOY_TOKEN; env | grep -c DEPLOY_")];
    assert_snapshot!(play(&project, "", &calls), @r#"
    > Bash "echo ${#DEPLOY_TOKEN} $DEPLOY_TOKEN; env | grep -c DEPLOY_" (is_error) (denied)
    0
    0
    [exit code 1]
    [withheld as secret: DEPLOY_TOKEN; `env: [DEPLOY_TOKEN]` in the profile would pass it on]
    "#);

    let calls = [
        bash("echo ${#DEPLOY_TOKEN} $DEPLOY_TOKEN"),
        bash("printf '%050d%s' 0 $DEPLOY_TOKEN | base64 | grep -v '^$'"),
        bash("echo $DEPLOY_TOKEN | sed 's,/,%2F,; s,+,%2b,'"),
    ];
    let results = play(&project, "env: [DEPLOY_TOKEN]", &calls);
    assert_eq!(&results[0], "24 [REDACTED:DEPLOY_TOKEN]\n");
    assert!(results[1].contains("[REDACTED:DEPLOY_TOKEN]"), "{results}");
    assert_eq!(&results[2], "[REDACTED:DEPLOY_TOKEN]\n");
    assert!(!project.read(TRACE).contains("0123456789"));
}

#[test]
fn no_cut_lays_part_of_a_secret_bare() {
    let project = project();
    project.write("key.pem", key_file());
    project.write("wide", format!("{}{SECRET}", "x".repeat(1_990)));
    let repeated = |times| format!("yes $DEPLOY_TOKEN | head -n {times} | tr -d '\\n'");
    let calls = [
        json!({"Read": {"file_path": "key.pem", "offset": 3, "limit": 1}}),
        json!({"Grep": {"pattern": "^Bod", "output_mode": "content", "head_limit": 1}}),
        bash("head -n 2 key.pem; echo; tail -n 2 key.pem"),
        read("wide"),
        bash(&repeated(2_000)),
        bash(&repeated(25_000)),
    ];
    let results = play(&project, "env: [DEPLOY_TOKEN]", &calls);
    assert!(results[0].starts_with("3\t[REDACTED:private-key]\n"), "{results}");
    assert!(results[1].starts_with("key.pem:2:[REDACTED:private-key]\n"), "{results}");
    for index in 0..calls.len() {
        assert!(
            !["Body", "made", "6789"].iter().any(|piece| results[index].contains(piece)),
            "call {index}"
        );
    }
}

#[test]
fn a_marker_never_takes_the_place_of_the_real_text() {
    let project = project();
    project.write("app.ini", format!("token={SECRET}\nmode=a\n"));
    let calls = [
        read("app.ini"),
        write("app.ini", "token=[REDACTED:DEPLOY_TOKEN]\nmode=b\n"),
        write("copy.ini", "token=[REDACTED:DEPLOY_TOKEN]\n"),
        edit("app.ini", "[REDACTED:DEPLOY_TOKEN]\nmode=a", "[REDACTED:DEPLOY_TOKEN]\nmode=b"),
        edit("app.ini", "mode=a", "mode=c"),
    ];
    assert_snapshot!(play(&project, WRITER, &calls), @r#"
    > Read "app.ini"
    1	token=[REDACTED:DEPLOY_TOKEN]
    2	mode=a
    > Write "app.ini" "token=[REDACTED:DEPLOY_TOKEN]\nmode=b\n" (is_error) (denied)
    That would write a [REDACTED] marker to app.ini. A marker only stands for a secret that you were not shown. Use Edit around the secret, or leave the marker out.
    > Write "copy.ini" "token=[REDACTED:DEPLOY_TOKEN]\n" (is_error) (denied)
    That would write a [REDACTED] marker to copy.ini. A marker only stands for a secret that you were not shown. Use Edit around the secret, or leave the marker out.
    > Edit "app.ini" "[REDACTED:DEPLOY_TOKEN]\nmode=a" "[REDACTED:DEPLOY_TOKEN]\nmode=b" (is_error)
    `old_string` is not in app.ini. A [REDACTED] marker stands for a secret and is not in the file; edit around it.
    > Edit "app.ini" "mode=a" "mode=c"
    Edited app.ini.
    "#);
    assert_eq!(project.read("app.ini"), format!("token={SECRET}\nmode=c\n"));
}

#[test]
fn the_environment_of_convene_itself_is_out_of_reach() {
    if !sandbox_is_whole() {
        return;
    }
    let calls = [
        bash("rev < /proc/$PPID/environ"),
        bash("cat /proc/$PPID/task/*/environ"),
        read("/proc/self/environ"),
    ];
    let results = play(&project(), "readable: [/]", &calls);
    results.assert_all("is_error");
    assert!(!results.to_string().contains("9876543210"));
}

#[test]
fn a_copy_of_a_secret_under_a_plain_name_is_withheld_too() {
    let mut project = project();
    project.set_env("CURL_FLAGS", &format!("--oauth2-bearer {SECRET}"));
    project.set_env("DB_PASSWORD", "postgres");
    project.set_env("DB_HOME", "/usr/lib/postgresql");
    let results = play(&project, "", &[bash("echo ${#CURL_FLAGS} ${#DB_HOME}")]);
    assert!(results[0].starts_with("0 19\n"), "{results}");
}
