//! A check is the user's own code, and only its own exit 0 is a go.

use insta::assert_snapshot;

use super::*;

#[test]
fn a_check_is_unconfined_but_for_the_providers_keys() {
    let mut project = Project::new();
    for name in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "NPM_TOKEN"] {
        project.set_env(name, &format!("made-up-{}", name.to_lowercase()));
    }
    let command = r#"command: cat > question; echo "$ANTHROPIC_API_KEY,$OPENAI_API_KEY,$NPM_TOKEN" | tee ../seen"#;
    play(&project, &format!("{command}\nenv: [OPENAI_API_KEY]"), &[]);
    assert_eq!(project.read("../seen"), ",made-up-openai_api_key,made-up-npm_token\n");
    assert!(!project.read("question").is_empty());
    assert!(!project.read(TRACE).contains("made-up"));
}

#[test]
fn a_check_that_gives_no_exit_code_says_why() {
    let project = Project::new();
    let mut answers = String::new();
    for profile in [
        "command: echo no; exit 3",
        "command: no-such-program 2>/dev/null",
        "command: ./README.md 2>/dev/null",
        "command: kill -9 $$",
        "command: sleep 600\ntimeout: 50ms",
    ] {
        cast(&project, profile, &[]);
        project.convene(SESSION).exits(1);
        let events = project.records(TRACE).into_iter().map(|mut record| record["event"].take());
        let answer =
            events.into_iter().find(|event| event["check"]["duration_ms"].is_u64()).unwrap();
        answers += &format!("{} {}\n", answer["check"]["exit_code"], answer["text"]);
    }
    assert_snapshot!(answers, @r#"
    3 "no"
    null "[no answer: the check could not start: a command was not found]"
    null "[no answer: the check could not start: a command is not executable]"
    null "[no answer: the check was killed by signal 9]"
    null "[no answer: the check timed out after 50ms; `timeout` in its profile gives it longer]"
    "#);
}

#[test]
fn a_providers_key_is_kept_from_a_check_under_any_name() {
    let mut project = Project::new();
    for (name, value) in [
        ("ANTHROPIC_API_KEY", "made-up-0123456789"),
        ("HEADERS", "x-api-key: made-up-0123456789"),
        ("ANTHROPIC_ADMIN_KEY", "made-up-1"),
        ("azure_openai_api_key", "made-up-2"),
        ("OPENAI_BASE_URL", &["http://user:", "made-up-3@127.0.0.1:1"].concat()),
        ("LLM", &["sk-", "ant-made-up-0000000000000000"].concat()),
        ("OPENAI_MODEL", "made-up-model"),
    ] {
        project.set_env(name, value);
    }
    play(&project, "command: env | grep made-up > ../seen", &[]);
    assert_eq!(project.read("../seen"), "OPENAI_MODEL=made-up-model\n");
}

#[test]
fn a_link_cannot_lead_a_check_out_of_the_root() {
    let project = Project::new();
    std::os::unix::fs::symlink("../home", project.path("app")).unwrap();
    cast(&project, "command: exit 0\ncwd: app", &[]);
    let output = project.convene(SESSION).exits(1);
    assert!(output.stdout.contains("leads out of the root"), "{output}");
}
