use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn parse(text: &str) -> Result<Profile> {
    Profile::parse(text, Location { file: "a.md".into(), folder: "/".into(), line: 1 })
}

fn with_front(front_matter: &str) -> Profile {
    parse(&format!("---\n{front_matter}\n---\nBody")).unwrap()
}

fn refusal(front_matter: &str) -> String {
    parse(&format!("---\n{front_matter}\n---\n")).unwrap_err().to_string()
}

fn tools(front_matter: &str) -> Option<String> {
    with_front(front_matter).tools.map(|tools| tools.join("|"))
}

const EXAMPLES: &str = "description: Use when: it breaks. Examples:\\n\n<example>\nContext: a bug\n\
                        user: \"Fix it\"\nassistant: \"I will\"\n</example>";

#[test]
fn a_description_that_is_not_yaml_loads_with_the_keys_around_it() {
    let profile = with_front(&format!("name: fixer\n{EXAMPLES}\ncolor: red\ntools: Read, Edit"));
    assert_eq!((profile.name.as_str(), profile.color.as_deref()), ("fixer", Some("red")));
    assert!(
        profile.description.starts_with("Use when: it")
            && profile.description.ends_with("</example>")
    );
    assert_eq!(profile.tools.unwrap(), ["Read", "Edit"]);
    assert_eq!(profile.warning, None);
}

#[test]
fn an_unknown_key_in_flawed_yaml_is_warned_of_and_joins_no_value() {
    let profile = with_front("description: a: b\ncommand: ! grep -r TODO src\nowner: platform");
    assert_eq!(profile.check.unwrap().command, "! grep -r TODO src");
    assert_eq!(profile.warning.unwrap(), "a.md:4: unknown key `owner`");
    let wrapped = with_front("description: a: b\ndisallowedTools: Bash(ls:*,\nrm:*), Write");
    assert!(wrapped.disallowed_tools.contains(&"Write".to_owned()));
}

#[test]
fn a_file_with_no_front_matter_is_all_prompt() {
    let profile = parse("# Reviewer\n\nReview.\n").unwrap();
    assert_eq!((profile.name.as_str(), profile.prompt.as_str()), ("a", "# Reviewer\n\nReview."));
    assert_eq!(profile.tools, None);
    assert_eq!(parse("\n").unwrap_err().message, "a.md:1: the profile is empty");
}

#[test]
fn tool_lists_are_read_in_every_form() {
    for front_matter in [
        "tools: Read, Bash(git diff:*, git log:*)",
        "tools: [read, Bash(git diff:*, git log:*)]",
        "tools:\n  - Read\n  - \"Bash(git diff:*, git log:*)\"",
        "tools:\n\t- Read\n\t- Bash(git diff:*, git log:*)",
        "Tools:Read Bash(git diff:*, git log:*)",
        "allowed-tools: Read AskUserQuestion Agent Bash(git diff:*, git log:*)",
        "allowed-tools: Read, WebFetch, Bash(git diff:*, git log:*), mcp__orchestration__Ask",
        "tools: {Read: true, Write: false, 'Bash(git diff:*, git log:*)': true}",
    ] {
        assert_eq!(
            tools(front_matter).unwrap(),
            "Read|Bash(git diff:*, git log:*)",
            "{front_matter}"
        );
    }
}

#[test]
fn all_tools_means_the_roles_own() {
    for front_matter in ["name: a", "tools: *", "tools: '*'", "tools: All tools"] {
        assert_eq!(tools(front_matter), None, "{front_matter}");
    }
}

#[test]
fn what_cannot_be_read_grants_nothing() {
    for front_matter in [
        "tools: []",
        "tools:",
        "tools: problems, fetch",
        "tools: anything but Bash",
        "tools: Not Bash",
        "tools: Read NOT Bash",
        "tools: Bash(git diff",
        "tools: [[Bash]]",
        "tols: Read",
        "tools: Bash\ndisalowedTools: Bash",
        "description: a\n  tools: Read",
        "description: \"never closed\ntools: Read\nmodel: opus\"",
        "description: a: b\n<example>\ntools: Write\n</example>",
    ] {
        assert_eq!(tools(front_matter).unwrap(), "", "{front_matter}");
    }
    assert_eq!(parse("--\ntools: Read\n--\nBody").unwrap().tools.unwrap(), [""; 0]);
}

#[test]
fn what_cannot_be_read_denies_all_that_it_may_mean() {
    for (list, denied) in [
        ("Bash(rm:*), WebFetch", "Bash(rm:*)"),
        ("Bash(rm:*, Write", "Bash|Write"),
        ("Wirte Edit", "Write|Edit"),
        ("*", "Read|Grep|Glob|Bash|Edit|Write|Skill|mcp__*"),
    ] {
        assert_eq!(
            with_front(&format!("disallowedTools: {list}")).disallowed_tools.join("|"),
            denied
        );
    }
}

#[test]
fn all_that_is_unknown_is_one_warning() {
    insta::assert_snapshot!(
        with_front("tools: Read, Gerp, WebSearch\nmodle: opus\npermissionMode: plan").warning.unwrap(),
        @"a.md:2: convene has no `Gerp` (did you mean `Grep`?), `WebSearch`; line 3: unknown key `modle` (did you mean `model`?); line 4: `permissionMode` is ignored"
    );
}

#[test]
fn a_command_reaches_the_shell_as_it_was_written() {
    for command in [
        "! grep -r TODO src",
        "[ -f Cargo.lock ]",
        "[ -f a ] && [ -f b ]",
        "\"$CONVENE_PROFILE_DIR\"/x.sh",
        "echo state: fine",
        "{ true; }",
        "true",
    ] {
        let profile = with_front(&format!("description: d\ncommand: {command}\ntimeout: 90"));
        assert_eq!(profile.check, Some(Check::new(command.into(), 90_000)));
        assert!(profile.required);
    }
}

#[test]
fn a_key_that_gates_or_widens_is_never_guessed() {
    let refusals = [
        "comand: cargo test",
        "requierd: true",
        "required: maybe",
        "command:",
        "command: [cargo, test]",
        "tools: Read\ntools: Write",
        "maxTurns: -1",
        &format!("{EXAMPLES}\nnetwork: true"),
    ];
    insta::assert_snapshot!(refusals.map(refusal).join("\n"), @r"
    a.md:2: unknown key `comand`
    hint: did you mean `command`?
    a.md:2: unknown key `requierd`
    hint: did you mean `required`?
    a.md:2: invalid `required`: expected `true` or `false`
    a.md:2: invalid `command`: expected a shell command
    a.md:2: invalid `command`: expected a shell command
    a.md:3: `tools` is given twice
    a.md:2: invalid `maxTurns`: expected a whole number
    a.md:8: invalid `network`: it cannot be told from the text above it, which is not valid YAML
    hint: move it above that text, or put the text in quotes
    ");
}

/// Lines as agent files have them, none of which asks for more than to read.
fn harmless_line() -> impl Strategy<Value = String> {
    let usual = prop::sample::select(vec![
        "name: a",
        "description: a: b",
        "description: \"open",
        "close\"",
        "description: |",
        "description: 'open",
        "close'",
        "<example>",
        "</example>",
        "user: \"hi\"",
        "",
        "# note",
        "- item",
        "  indented: x",
        "\ttab",
        "model: [",
        "]",
        "color: {",
        "}",
        "x: &a b",
        "y: *a",
        "? q",
        "!tag",
        "%YAML 1.2",
        "hooks:",
        "tags: >-",
        "é: 😀",
        "disallowedTools: Bash(",
    ]);
    prop_oneof![4 => usual.prop_map(String::from), 1 => "[ :#&*!|>'\"%@`\\[\\]{},a-fé]{0,12}"]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        cases: 1500,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_damage_widens_a_grant(
        above in prop::collection::vec(harmless_line(), 0..6),
        below in prop::collection::vec(harmless_line(), 0..6),
        line in prop::sample::select(vec!["tools: Read", "tools:Read", "tools: [Read]", "tools:\n- Read", "Tools : Read"]),
    ) {
        let text = format!("---\n{}\n{line}\n{}\n---\nBody", above.join("\n"), below.join("\n"));
        if let Ok(profile) = parse(&text) {
            let only_reads = profile.tools.is_some_and(|tools| tools.iter().all(|tool| tool == "Read"));
            prop_assert!(only_reads && !profile.network && profile.check.is_none(), "{text}");
        }
    }

    #[test]
    fn any_bytes_load_or_are_refused_with_a_place(
        fenced in any::<bool>(),
        bytes in prop::collection::vec(prop_oneof![1..=255_u8, prop::sample::select(b"\n\n: -[\"tools".to_vec())], 0..120),
    ) {
        let text = crate::text::normalize(&bytes).unwrap_or_default();
        let text = if fenced { format!("---\n{text}\n---\n") } else { text };
        if let Err(error) = parse(&text) {
            prop_assert!(error.message.starts_with("a.md:"), "{error}");
        }
    }
}
