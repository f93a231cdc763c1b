use insta::assert_snapshot;

use super::{column, convene, project, refusal, start};

const ASK: &str = "facilitate --task-text=Ready?";

#[test]
fn a_profile_is_found_by_stem_name_or_path_and_the_nearest_wins() {
    let project = project();
    project.write(".claude/agents/team/reader.md", "Wins over agents/.");
    project.write("agents/deep/er/x.md", "---\nname: by-name\n---\n");
    project.write("web/agents/pass.md", "Nearer.");
    project.write("loose/one.md", "---\nname: 'Code Reviewer: [system]'\n---\n");
    let profiles = "--agent-profiles=reader,by-name,pass,loose/one.md,changelog";
    let start = start(&project, &format!("{ASK} --facilitator-cwd=web {profiles}"));
    assert_snapshot!(column(&start, "/name"), @"[facilitator,reader,by-name,pass,Code-Reviewer-system,changelog]");
    assert_snapshot!(column(&start, "/profile_path"), @"[null,.claude/agents/team/reader.md,agents/deep/er/x.md,web/agents/pass.md,loose/one.md,null]");
    assert_snapshot!(column(&start, "/cwd"), @"[web,.,.,.,.,.]");
}

#[test]
fn a_roster_that_cannot_be_seated_is_refused() {
    let project = project();
    project.write("agents/a/twin.md", "One.");
    project.write("agents/b/twin.md", "Two.");
    project.write("agents/system.md", "Three.");
    project.write("agents/lost.md", "---\nname: lost\ncwd: agnets/a\n---\n");
    project.write("agents/slip.md", "---\n\nmodel: sonet\n---\n");
    project.write("agents/huge.md", "x".repeat(300_000));
    let refusals = [
        "--agent-profiles=raeder",
        "--agent-profiles=twin",
        "--agent-profiles=reader,reader",
        "--agent-profiles=system",
        "--agent-profiles=lost",
        "--agent-profiles=slip",
        "--agent-profiles=huge",
        "--agent-profiles=chair",
        "--agent-profiles=reader --lead-profile=pass",
        "--agent-profiles=reader --require=raeder",
        "--agent-profiles=reader --model=llama3:8b",
        "--agent-profiles=reader --model=script:none.yaml",
        "--agent-profiles=",
    ];
    assert_snapshot!(refusals.map(|flags| refusal(&project, &format!("{ASK} {flags}"))).concat(), @"
    error: there is no profile `raeder`
    hint: did you mean `reader`?
    hint: convene looked in .claude/agents, agents, .github/agents, and at its built-in profiles
    error: `twin` names both agents/a/twin.md and agents/b/twin.md
    hint: give the path of the one that you mean
    error: two agents would be named `reader`
    error: `system` is reserved, so no participant can have that name
    error: agents/lost.md:3: there is no directory agnets/a
    hint: did you mean `agents`?
    error: agents/slip.md:3: unknown model `sonet`
    hint: did you mean `sonnet`?
    hint: use sonnet, opus, haiku, fable, an id that starts with `claude-`, or put `openai:` or `ollama:` in front
    error: [ROOT]/agents/huge.md is larger than the limit of 256 KiB
    error: agents/chair.md:4: `chair` has the model `rules`, which only a facilitator can have
    error: agents/pass.md:1: `pass` is a check, which cannot be the facilitator
    error: `raeder` is required, but is no participant
    hint: did you mean `reader`?
    hint: the participants are reader
    error: there is no provider `llama3`
    hint: did you mean `ollama`?
    hint: write provider:name, as in `ollama:qwen3:8b`; the providers are anthropic, bedrock, vertex, foundry, openai, openai-chat, openai-responses, azure, azure-chat, ollama, script
    error: there is no script none.yaml
    error: there are no participants
    hint: name their profiles with --agent-profiles a,b, or `agent-profiles` in the session
    ");
}

#[test]
fn models_are_chosen_in_order_and_checks_and_the_chair_stay() {
    let mut project = project();
    project.write("agents/shown.md", "---\nmodel: Claude Haiku 4.5\n---\n");
    project.write("agents/heir.md", "---\nmodel: inherit\n---\n");
    let team = format!("{ASK} --agent-profiles=shown,heir,pass");
    let models =
        |project: &_, flags| column(&start(project, &format!("{team} {flags}")), "/mind/model");
    assert_snapshot!(models(&project, "--lead-model=opus[1m] --model="), @"[anthropic:claude-opus-5-6,anthropic:claude-haiku-4-5,anthropic:claude-sonnet-5-6,null]");
    project.set_env("CONVENE_MODEL", "ollama:qwen3:8b");
    assert_snapshot!(models(&project, ""), @"[ollama:qwen3:8b,anthropic:claude-haiku-4-5,ollama:qwen3:8b,null]");
    assert_snapshot!(models(&project, "--model=openai:a --agent-model=openai:b"), @"[openai:a,openai:b,openai:b,null]");
    assert_snapshot!(models(&project, "--lead-profile=chair --model=openai:a"), @"[null,openai:a,openai:a,null]");
}

#[test]
fn tools_follow_the_role_unless_a_flag_or_the_profile_lists_them() {
    let project = project();
    project.write("agents/wide.md", "---\ntools: Read, Edit, Bash\ndisallowedTools: Bash\n---\n");
    let tools = |line| column(&start(&project, line), "/grants/tools");
    assert_snapshot!(tools("facilitate --task-text=x --agent-profiles=reader,wide,pass"), @"[[Read,Grep,Glob],[Read,Grep,Glob,Bash],[Read,Edit],[]]");
    assert_snapshot!(tools("run --task-text=x"), @"[[Read,Grep,Glob,Bash,Edit,Write]]");
    assert_snapshot!(
        tools("supervise --task-text=x --agent-profile=wide --allowed-tools=Bash,Write,TodoWrite --supervisor-allowed-tools=Read"),
        @"[[Read],[Write]]"
    );
}

#[test]
fn a_profile_may_lower_the_turns_that_were_asked_for_but_not_raise_them() {
    let project = project();
    project.write("agents/long.md", "---\nmaxTurns: 50\n---\n");
    project.write("agents/short.md", "---\nmaxTurns: 3\n---\n");
    let line = format!("{ASK} --agent-profiles=long,short");
    assert_eq!(column(&start(&project, &line), "/max_turns"), "[null,50,3]");
    assert_eq!(
        column(&start(&project, &format!("{line} --max-turns=5")), "/max_turns"),
        "[null,null,3]"
    );
}

#[test]
fn writers_in_one_directory_are_warned_of() {
    let project = project();
    for (name, cwd) in [("a", "."), ("b", "."), ("c", "agents")] {
        project.write(&format!("agents/{name}.md"), format!("---\ntools: Edit\ncwd: {cwd}\n---\n"));
    }
    let stderr = convene(&project, &format!("{ASK} --agent-profiles=a,b,c,reader")).stderr;
    assert!(stderr.contains("a, b can each write to `.`"), "{stderr}");
}

#[test]
fn path_rules_reach_the_grants_from_both_lists() {
    let project = project();
    project.write("agents/a.md", "---\ntools: read(src/**)\ndisallowedTools: Read(*.pem)\n---\n");
    let grants = &start(&project, &format!("{ASK} --agent-profiles=a"))["roster"][1]["grants"];
    assert_eq!(grants["tools"][0], "Read(src/**)");
    assert_eq!(grants["disallowed_tools"][0], "Read(*.pem)");
}

#[test]
fn a_dotted_id_is_mended_for_anthropic_and_kept_for_a_gateway() {
    let mut project = project();
    let line = "check agents/reader.md -- --model=claude-haiku-4.5";
    assert!(convene(&project, line).stdout.contains("anthropic:claude-haiku-4.5;"));
    project.set_env("ANTHROPIC_BASE_URL", "");
    assert!(convene(&project, line).stdout.contains("anthropic:claude-haiku-4-5;"));
}

#[test]
fn a_bad_model_in_the_variable_is_blamed_on_it() {
    let mut project = project();
    project.set_env("CONVENE_MODEL", "sonet");
    assert!(refusal(&project, "run --task-text=x").contains("CONVENE_MODEL"));
}
