//! The CI jobs that `init` writes, as far as they can be run without their service.

use std::path::Path;

use regex::{Captures, Regex};

use super::{INJECTION, Pull, Service, forge::TOKEN};
use crate::support::{
    project::{Output, Project},
    team::assert_has,
};

fn put_convene_on_path(project: &mut Project) {
    let folder = Path::new(env!("CARGO_BIN_EXE_convene")).parent().unwrap().display();
    project.set_env("PATH", &format!("{folder}:{}", std::env::var("PATH").unwrap()));
}

#[test]
fn the_manual_shows_the_files_that_init_writes() {
    let project = Project::plain();
    project.write(".gitlab-ci.yml", "test: {script: [make]}\n");
    let args = ["init", "--workflow=OWNER/NAME", "--gitlab=https://HOST/OWNER/NAME"];
    let output = project.convene(&args).exits(0);
    assert_has(&output.stdout, "Add `- local: .gitlab/convene.yml` under `include:`");
    let page = std::fs::read_to_string(Project::checkout().join("docs/pull-requests.md")).unwrap();
    let listing =
        Regex::new(r"(?s)(<summary><code>(\S+)</code></summary>\n\n```yaml\n).*?```").unwrap();
    assert_eq!(listing.find_iter(&page).count(), 3);
    let page = listing.replace_all(&page, |found: &Captures<'_>| {
        format!("{}{}```", &found[1], project.read(&found[2]))
    });
    Project::assert_published("docs/pull-requests.md", &page);
}

#[test]
fn the_jobs_name_convenes_repository_for_a_fork_that_gets_no_variables() {
    let written = |flags: [&str; 2]| {
        let project = Project::plain();
        project.convene(&["init", flags[0], flags[1]]).exits(0);
        project.read(".github/workflows/convene.yml") + &project.read(".gitlab/convene.yml")
    };
    let named = written(["--workflow=acme/convene", "--gitlab=https://git.example:8443/a/b.git"]);
    assert_eq!(named.matches("vars.CONVENE_REPOSITORY").count(), 1);
    assert_has(&named, "vars.CONVENE_REPOSITORY || 'acme/convene' }}");
    assert_has(&named, "CONVENE_GIT_URL: 'https://git.example:8443/a/b.git'");
    let unnamed = written(["--workflow", "--gitlab"]);
    assert_has(&unnamed, "vars.CONVENE_REPOSITORY || '' }}");
    assert_has(&unnamed, "CONVENE_GIT_URL: ''");

    let project = Project::plain();
    for flag in ["--workflow=acme", "--workflow=a/b'", "--gitlab=https://me:word@git.example/a"] {
        assert_has(&project.convene(&["init", flag]).exits(2).stderr, "expected");
    }
    assert!(!project.path("agents").exists());
}

/// A merge request whose target has the GitLab jobs, and a flaw from before the gate.
fn on_gitlab(source_project: &str) -> Pull {
    let mut pull = Pull::open(Service::GitLab);
    let project = &mut pull.project;
    project.git(&["checkout", "-q", "-b", "target", "v1"]);
    project.convene(&["init", "--gitlab", "--no-run"]).exits(0);
    let team = format!(
        "facilitator-profile: chair\nagent-profiles: security\nmodel: script:{}",
        project.path("../script.yaml").display()
    );
    project.write("sessions/pull-request/task.md", format!("---\n{team}\n---\nSafe?\n"));
    project.write("old.txt", format!("{} ours\n", "<".repeat(7)));
    project.commit("Add the jobs");
    project.git(&["checkout", "-q", "main"]);
    project.git(&["rebase", "-q", "target"]);
    project.write("../script.yaml", INJECTION);
    put_convene_on_path(project);
    project.set_env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "target");
    project.set_env("CI_MERGE_REQUEST_PROJECT_ID", "1");
    project.set_env("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", source_project);
    project.set_env("CONVENE_READ_TOKEN", TOKEN);
    pull.forge.push(project);
    pull
}

fn run_job(project: &Project, name: &str) -> Output {
    let jobs: serde_json::Value =
        serde_yaml::from_str(&project.read(".gitlab/convene.yml")).unwrap();
    let run = |key: &str| {
        let lines =
            jobs[name][key].as_array().into_iter().flatten().map(|line| line.as_str().unwrap());
        project.finish(project.program("sh").arg("-ec").arg(lines.collect::<Vec<_>>().join("\n")))
    };
    let output = run("script");
    run("after_script").exits(0);
    output
}

#[test]
fn the_gitlab_jobs_block_publish_and_take_a_waiver() {
    let Pull { project, forge } = &on_gitlab("1");
    run_job(project, "convene").exits(1);
    run_job(project, "convene-publish").exits(0);
    assert_has(&project.read(".convene/code-quality.json"), "net.py");

    let summary = forge.summary();
    let command = summary.split('`').find(|span| span.starts_with("/convene waive")).unwrap();
    forge.comment("maintainer", None, &command.replace("REASON", "Ours."));
    let output = run_job(project, "convene").exits(0);
    assert_has(&output.stdout, "1 standing");
    assert_has(&output.stdout, "maintainer, in a comment: Ours.");

    project.git(&["add", "-f", ".convene/previous"]);
    assert_has(&run_job(project, "convene").exits(1).stdout, "Remove .convene");
}

#[test]
fn a_fork_gets_the_checks_on_its_change_alone() {
    let pull = on_gitlab("2");
    assert_has(&run_job(&pull.project, "convene").exits(0).stdout, "No model review ran");
    pull.push("new.txt", &format!("{} ours\n", "<".repeat(7)));
    let output = run_job(&pull.project, "convene").exits(1);
    assert!(output.stdout.contains("new.txt:1") && !output.stdout.contains("old.txt"), "{output}");
}

#[test]
fn each_use_of_the_action_keeps_its_trace_and_gets_what_was_fetched_for_it() {
    let mut project = Project::new();
    project.write("notes.txt", format!("{} ours\n", "<".repeat(7)));
    project.commit("Leave a marker");
    put_convene_on_path(&mut project);
    project.set_env("RUNNER_TEMP", project.path("../tmp").to_str().unwrap());
    project.set_env("INPUT_COMMAND", "facilitate");
    project.set_env("INPUT_SESSION", "sessions/release-checks");
    let action = |waivers: &str| {
        let script = Project::checkout().join(".github/actions/convene/run.sh");
        project.finish(project.program("bash").arg(script).env("WAIVER_FILE", waivers))
    };
    action("").exits(1);
    let first = project.read("../tmp/convene/out/trace.ndjson");
    let summary = &project.events("../tmp/convene/out/trace.ndjson", "summary")[0];
    project.write("../tmp/convene/previous/trace.ndjson", &first);
    project.write(
        "../waivers",
        format!("finding {} Ours.", summary["findings"][0]["id"].as_str().unwrap()),
    );
    assert_has(&action("../waivers").exits(0).stdout, "Since the previous run");
    assert_eq!(project.read("../tmp/convene/out/trace.ndjson"), first);
    assert!(project.path("../tmp/convene/out-2/trace.ndjson").exists());
}
