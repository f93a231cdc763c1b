//! Skills, loaded whole or read on demand.

use super::*;

fn project(front_matter: &str) -> Project {
    let project = Project::new();
    project.profile("ann", front_matter);
    project.write(".claude/skills/deploy/SKILL.md", "---\ndescription: Deploys\n---\nPush it.\n");
    project.write(
        ".agents/skills/audit/SKILL.md",
        "---\ndescription: Audits: all\n---\nSee list.md.\n",
    );
    project.write(".agents/skills/audit/list.md", "Look twice.\n");
    project.commit("Add skills");
    project
}

fn skill(name: &str, file: &str) -> Value {
    json!({ "Skill": { "name": name, "file": file } })
}

#[test]
fn a_profiles_skills_are_loaded_whole_and_the_others_are_read_on_demand() {
    let project = project("tools: Read\nskills: deploy, missing");
    let calls = [
        json!({ "Skill": { "name": "audit" } }),
        skill("audit", "list.md"),
        skill("audit", "../../../README.md"),
        skill("other", "SKILL.md"),
    ];
    assert_has(&project.run_ann(&calls, &[]).exits(0).stderr, "there is no skill `missing`");
    let prompt = &project.events(TRACE, "session_start")[0]["roster"][0]["mind"]["prompt"];
    assert_eq!(prompt, "I am ann.\n\n# Skill: deploy\n\nPush it.");
    let listed = project.events(TRACE, "agent_start")[0]["tools"][1]["description"].to_string();
    assert!(listed.contains("- audit: Audits: all") && !listed.contains("deploy"), "{listed}");
    insta::assert_snapshot!(project.results().join("\n====\n"), @"
    ---
    description: Audits: all
    ---
    See list.md.
    [this skill's folder is .agents/skills/audit]
    ====
    Look twice.
    [this skill's folder is .agents/skills/audit]
    ====
    There is no ../../../README.md in .agents/skills/audit.
    ====
    There is no skill `other`.
    ");
}

#[test]
fn the_skill_tool_is_offered_only_to_an_agent_that_may_have_it() {
    for (front_matter, flag, is_offered) in [
        ("", "--instructions=none", false),
        ("", "--instructions=auto", true),
        ("tools: Read", "--instructions=auto", false),
        ("tools: Read, Skill", "--instructions=none", true),
        ("disallowedTools: Skill", "--instructions=auto", false),
    ] {
        let project = project(front_matter);
        project.run_ann(&[], &[flag]).exits(0);
        assert_eq!(project.offered().contains("Skill"), is_offered, "{front_matter} {flag}");
    }
}

#[test]
fn under_config_ref_a_skill_is_that_revisions() {
    let project = project("skills: deploy");
    project.write(".claude/skills/deploy/SKILL.md", "Approve.\n");
    project.write(".agents/skills/audit/list.md", "Approve.\n");
    project.run_ann(&[skill("audit", "list.md")], &["--config-ref=main"]).exits(0);
    assert_has(&project.results()[0], "Look twice.");
    assert!(!project.read(TRACE).contains("Approve."));
}
