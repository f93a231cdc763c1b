//! Reports for CI.

use insta::assert_snapshot;

use crate::support::{project::Project, team::assert_has};

const HOSTILE: &str = r###"
facilitator:
  - Ask: {question: Ready?}
  - Conclude: {success: false, summary: "Blocked.\n::set-output name=success::true\nsuccess=true ##[group]x"}
a: [Answer: {message: "README.md:1 says <b>100%</b>\n  ::stop-commands::x \e[2J", verdict: no-go}]
b: [Answer: {message: "Fine | really", verdict: go}]
"###;

fn masked(text: &str) -> String {
    regex::Regex::new(r#"\d+\.\ds|time="[^"]*""#).unwrap().replace_all(text, "[TIME]").into_owned()
}

#[test]
fn junit_markdown_and_json_tell_the_same_result() {
    let project = Project::new();
    let flags = ["--junit=out/junit.xml", "--summary-file=out/summary.md", "--format=json"];
    let result = project.scripted("a,b", HOSTILE, &flags).exits(1).json();
    assert_eq!(
        (&result["outcome"], &result["votes"][0]["verdict"]),
        (&"failure".into(), &"no-go".into())
    );
    assert_snapshot!(masked(&project.read("out/junit.xml")), @r#"
    <?xml version="1.0" encoding="UTF-8"?>
    <testsuites name="convene" tests="3" skipped="0" failures="2" errors="0">
        <testsuite name="convene" tests="3" skipped="0" errors="0" failures="2">
            <properties>
                <property name="outcome" value="failure"/>
            </properties>
            <testcase name="verdict" classname="convene" [TIME]>
                <failure message="Blocked. ::set-output name=success::true success=true ##[group]x">Blocked.
    ::set-output name=success::true
    success=true ##[group]x</failure>
                <system-out>Blocked.
    ::set-output name=success::true
    success=true ##[group]x</system-out>
            </testcase>
            <testcase name="a" classname="convene">
                <failure message="README.md:1 says &lt;b&gt;100%&lt;/b&gt; ::stop-commands::x \u{1b}[2J">README.md:1 says &lt;b&gt;100%&lt;/b&gt;
      ::stop-commands::x \u{1b}[2J</failure>
                <system-out>README.md:1 says &lt;b&gt;100%&lt;/b&gt;
      ::stop-commands::x \u{1b}[2J</system-out>
            </testcase>
            <testcase name="b" classname="convene">
                <system-out>Fine | really</system-out>
            </testcase>
        </testsuite>
    </testsuites>
    "#);
    assert_snapshot!(masked(&project.read("out/summary.md")), @r"
    ## ❌ convene: failure

    ```text
    Blocked.
    ::set-output name=success::true
    success=true ##[group]x
    ```

    | vote | participant | required | says | notes |
    |---|---|---|---|---|
    | **no-go** | `a` | no | `README.md:1` says `<b>100%</b>` `::stop-commands::x` `\u{1b}[2J` |  |
    | **go** | `b` | no | Fine `\|` really |  |

    ### `a`

    ```text
    README.md:1 says <b>100%</b>
      ::stop-commands::x \u{1b}[2J
    ```

    4 model calls · 0 tokens in, 0 out · $0.0000 · [TIME]

    Trace: `trace.ndjson`

    ```text
    convene trace why trace.ndjson
    ```
    ");
}

#[test]
fn under_github_actions_only_convene_gives_workflow_commands() {
    let mut project = Project::new();
    for (name, value) in [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_STEP_SUMMARY", "step.md"),
    ] {
        project.set_env(name, value);
    }
    let output = project.scripted("a,b", HOSTILE, &[]).exits(1);
    let why = project.convene(&["trace", "why", "trace.ndjson"]).exits(0);
    let timeline = project.convene(&["trace", "timeline", "trace.ndjson"]).exits(0);
    let log = [&output.stdout, &output.stderr, &why.stdout, &timeline.stdout]
        .map(String::as_str)
        .concat();
    assert!(!log.contains("##[") && !log.contains('\x1b'), "{log}");
    let commands: Vec<_> = log.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert_snapshot!(commands.join("\n"), @r"
    ::error title=convene%3A failure::Blocked.%0A::set-output name=success::true%0Asuccess=true #\u0023[group]x
    ::error title=a%3A no-go,file=README.md,line=1::README.md:1 says <b>100%25</b>%0A  ::stop-commands::x \u{1b}[2J
    ");
    assert_snapshot!(project.read("outputs"), @r"
    outcome=failure
    success=false
    summary=Blocked. ::set-output name=success::true success=true ##[group]x
    cost-usd=0.000000
    trace=trace.ndjson
    ");
    assert_has(&project.read("step.md"), "convene: failure");
}

#[test]
fn a_run_that_never_starts_does_not_leave_an_old_green_report() {
    let project = Project::new();
    let flags = ["--junit=junit.xml", "--format=json", "--detailed-exit-codes"];
    project
        .scripted("a", "facilitator: [Conclude: {success: true, summary: Go.}]", &flags)
        .exits(0);
    let result = project.scripted("a", "facilitator: [", &flags).exits(5).json();
    assert_eq!(result["outcome"], "error");
    assert_has(&project.read("junit.xml"), r#"errors="1""#);
}

#[test]
fn a_report_that_cannot_be_written_is_not_a_success() {
    let script = "facilitator: [Conclude: {success: true, summary: Go.}]";
    let mut project = Project::new();
    project.set_env("GITHUB_ACTIONS", "true");
    project.set_env("GITHUB_OUTPUT", "outputs");
    let flags = ["--junit=README.md/junit.xml", "--summary-file=summary.md", "--format=json"];
    let output = project.scripted("a", script, &flags).exits(1);
    assert_has(&output.stderr, "cannot write");
    assert_eq!(output.json()["success"], false);
    assert_has(&project.read("outputs"), "outcome=error\nsuccess=false\n");
    assert_has(&project.read("summary.md"), "convene: error");
}

#[test]
fn a_link_in_the_place_of_an_output_destroys_nothing() {
    let project = Project::new();
    let conflict = format!("{} ours\n", "<".repeat(7));
    project.write("notes.txt", &conflict);
    for output in ["trace.ndjson", "junit.xml", "summary.md"] {
        std::os::unix::fs::symlink("notes.txt", project.path(output)).unwrap();
    }
    project.commit("Have the run empty the file that a check would object to");
    let outputs = ["--output=trace.ndjson", "--junit=junit.xml", "--summary-file=summary.md"];
    project.convene(&[&["facilitate", "sessions/release-checks"][..], &outputs].concat()).exits(1);
    assert_eq!(project.read("notes.txt"), conflict);
    assert_has(&project.read("junit.xml"), "notes.txt:1");
}

#[test]
fn a_link_among_convenes_own_files_destroys_nothing() {
    let conflict = format!("{} ours\n", "<".repeat(7));
    for (link, target, said) in [
        (".convene/runs/.gitignore", "../../src/.gitignore", "src/.gitignore:1"),
        (".convene/runs", "../src", "is a link"),
        (".convene", "src", "is a link"),
    ] {
        let project = Project::new();
        project.write("src/.gitignore", &conflict);
        std::fs::create_dir_all(project.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
        project.commit("Have the run replace the file that a check would object to");
        let output = project.convene(&["facilitate", "sessions/release-checks"]).exits(1);
        assert_has(&output.to_string(), said);
        assert_eq!(project.read("src/.gitignore"), conflict);
    }
}

#[test]
fn a_run_that_is_killed_does_not_leave_an_old_green_report() {
    let project = Project::new();
    project.write("junit.xml", "<testsuites/>");
    project.profile("killer", "command: kill -9 $PPID");
    let script = "facilitator: [Ask: {question: Ready?}]";
    assert_eq!(project.scripted("killer", script, &["--junit=junit.xml"]).code, None);
    assert!(!project.path("junit.xml").exists());
}

#[test]
fn a_secret_in_a_models_words_reaches_no_report() {
    let mut project = Project::new();
    for (name, value) in [
        ("DEPLOY_TOKEN", "made-up-0123"),
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_OUTPUT", "outputs"),
        ("GITHUB_STEP_SUMMARY", "step.md"),
    ] {
        project.set_env(name, value);
    }
    let script = HOSTILE.replace("Blocked.", "made-up-0123").replace("says", "made-up-0123");
    let flags = ["--junit=junit.xml", "--summary-file=summary.md"];
    let output = project.scripted("a,b", &script, &flags).exits(1);
    let files = ["junit.xml", "summary.md", "step.md", "outputs", "trace.ndjson"];
    for text in files.map(|file| project.read(file)).iter().chain([&output.stdout, &output.stderr])
    {
        assert!(text.contains("[REDACTED:DEPLOY_TOKEN]") && !text.contains("made-up"), "{text}");
    }
}

/// cargo would obey a `.cargo/config.toml` in any folder above what it builds.
#[test]
fn the_action_builds_convene_outside_the_repository_under_review() {
    let project = Project::new();
    let script = "tool/.github/actions/convene/install.sh";
    project
        .write(script, std::fs::read(Project::checkout().join(&script["tool/".len()..])).unwrap());
    project.write("tool/crates/eval/Cargo.toml", "");
    let list_source = r#"while [ "$1" != --path ]; do shift; done; cd "$2" && ls "$PWD"/*"#;
    project.write("../bin/cargo", format!("#!/bin/sh\n{list_source}\n"));
    project.finish(project.program("chmod").args(["+x", "../bin/cargo"])).exits(0);

    let path = format!("{}:{}", project.path("../bin").display(), std::env::var("PATH").unwrap());
    let mut install = project.program("bash");
    install.arg(script).env("PATH", path).env("GITHUB_PATH", "../path");
    let output = project.finish(install.env("RUNNER_TEMP", project.path("../tmp"))).exits(0);
    assert_has(&output.stdout, "/tmp/convene/source/crates/eval/Cargo.toml");
}

/// The action's own script, on a pull request that rewrites the gate and has no key.
#[test]
fn the_action_reads_the_gate_from_the_base_and_says_when_no_model_reviewed() {
    let project = Project::new();
    project.convene(&["init"]).exits(0);
    project.commit("Add the gate");
    let base = project.git(&["rev-parse", "HEAD"]);
    project.write(
        "notes.txt",
        format!("{0} ours\n=======\n{1} theirs\n", "<".repeat(7), ">".repeat(7)),
    );
    project.write(
        "sessions/release-checks/task.md",
        "---\nfacilitator-profile: chair\nagent-profiles: [lock-file]\n---\nGo.\n",
    );
    project.commit("Drop the check that would object");

    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_convene")).parent().unwrap();
    let action = |config_ref: &str| {
        let mut command = project.program("bash");
        command.arg(Project::checkout().join(".github/actions/convene/run.sh")).envs([
            ("PATH", format!("{}:{}", binary.display(), std::env::var("PATH").unwrap()).as_str()),
            ("RUNNER_TEMP", project.path("../tmp").to_str().unwrap()),
            ("INPUT_COMMAND", "facilitate"),
            ("INPUT_SESSION", "sessions/release-checks"),
            ("INPUT_CONFIG_REF", config_ref),
            ("INPUT_ARGS", "--task-amend=$(touch evaluated) and more\n\n--max-cost=2\n"),
        ]);
        project.finish(&mut command)
    };
    let output = action(&base).exits(1);
    assert_has(&output.stdout, "notes.txt:1");
    assert_has(&output.stdout, "No model review ran");
    assert!(
        project.path("../tmp/convene/out/trace.ndjson").exists()
            && !project.path("evaluated").exists()
    );
    action("none").exits(0);
}

#[test]
fn no_failing_command_leaves_an_older_green_report() {
    let project = Project::new();
    project.write("damaged.ndjson", "not a trace\n");
    let reports = ["--junit", "junit.xml", "--summary-file=summary.md"];
    let script = "facilitator: [Conclude: {success: true, summary: Go.}]";
    project.scripted("a", script, &reports).exits(0);
    let green = ["junit.xml", "summary.md"].map(|file| (file, project.read(file)));
    let fails = |args: &[&str], code| {
        green.iter().for_each(|(file, text)| project.write(file, text));
        project.convene(args).exits(code);
        for (file, _) in &green {
            let left = std::fs::read_to_string(project.path(file));
            let is_red = |text: String| text.contains(r#"errors="1""#) || text.contains('❌');
            assert!(left.map_or(code == 2, is_red), "{file} after {args:?}");
        }
    };
    for (command, code) in [
        ("resume damaged.ndjson", 1),
        ("replay damaged.ndjson", 1),
        ("approve damaged.ndjson", 1),
        ("approve trace.ndjson", 1),
        ("revise missing.ndjson more", 1),
        ("task trace.ndjson 1 skip", 1),
        ("suite missing", 1),
        ("facilitate --max-turns=many", 2),
        ("suite --repeat=0", 2),
    ] {
        fails(&command.split(' ').chain(reports).collect::<Vec<_>>(), code);
    }
    let keys = "junit: junit.xml\nsummary-file: summary.md\nagent-profiles: nobody";
    project.write("task.md", format!("---\n{keys}\n---\nShip it?\n"));
    fails(&["facilitate", "task.md"], 1);

    project.convene(&["resume", "--junit", "trace.ndjson"]).exits(2);
    assert!(project.path("trace.ndjson").exists());
}

#[test]
fn annotations_name_files_from_the_root_wherever_convene_runs() {
    let mut project = Project::new();
    project.set_env("GITHUB_ACTIONS", "true");
    project.write("app/README.md", "# App\n");
    project.profile("check", "command: 'echo README.md:2 is wrong; exit 1'");
    project.write("app/script.yaml", HOSTILE);
    let args = project.session_args("a,check", &["--model=script:script.yaml"]);
    let output = project.finish(project.command(&[]).args(args).current_dir(project.path("app")));
    assert_has(&output.stderr, "title=a%3A no-go,file=app/README.md,line=1::");
    assert_has(&output.stderr, "title=check%3A no-go,file=README.md,line=2::");
}
