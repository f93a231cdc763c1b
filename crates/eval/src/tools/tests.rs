//! What a single session cannot show: private copies, and several runtimes in one process.

use std::{fs, path::Path};

use convene_trace::event::{ToolResult, ToolSpec, ToolUse};
use serde_json::{Value, json};

use super::*;

fn runtime(root: &Path) -> ToolRuntime {
    let variables = [("PATH".into(), std::env::var_os("PATH").unwrap())].into();
    ToolRuntime::new(ToolSetup {
        env: Env { cwd: root.into(), variables, ..Env::default() },
        root: root.into(),
        redactor: Arc::default(),
        sandbox: SandboxMode::Auto,
        has_bash: true,
        models: Vec::new(),
        base: Some("abc123".into()),
        hidden: vec![root.join(".convene/runs")],
    })
    .unwrap()
}

fn work_dir(root: &Path, owner: &str) -> WorkDir {
    WorkDir { cwd: root.into(), root: root.into(), owner: owner.into() }
}

async fn call(runtime: &ToolRuntime, work_dir: WorkDir, tool: &str, input: Value) -> ToolResult {
    let mut grants = Grants::default();
    grants.tools = vec![tool.into()];
    runtime
        .toolbox(work_dir, &grants)
        .run(&ToolUse::new("1".into(), tool.into(), input))
        .await
        .result
}

async fn bash(runtime: &ToolRuntime, work_dir: WorkDir, command: &str) -> String {
    call(runtime, work_dir, "Bash", json!({"command": command})).await.content
}

struct Echo;

#[async_trait::async_trait(?Send)]
impl toolbox::ToolSource for Echo {
    fn specs(&self) -> Vec<ToolSpec> {
        vec![ToolSpec::new("Echo".into(), String::new(), json!({}))]
    }

    async fn run(
        &self,
        call: &ToolUse,
        _: &OutputSanitizer,
    ) -> Result<call::Outcome, call::Refusal> {
        Ok(call.input.to_string().into())
    }
}

#[tokio::test]
async fn an_added_source_is_offered_and_run_and_has_side_effects() {
    let root = Path::new("/ci/app");
    let runtime = runtime(root);
    let mut toolbox = runtime.toolbox(work_dir(root, "a"), &Grants::default());
    toolbox.sources.push(Box::new(Echo));
    assert_eq!(toolbox.specs()[0].name, "Echo");
    assert!(toolbox.has_side_effects("Echo") && !toolbox.has_side_effects("Read"));
    let echoed = toolbox.run(&ToolUse::new("1".into(), "Echo".into(), json!(7))).await;
    assert_eq!((echoed.result.content.as_str(), echoed.denial), ("7", None));
}

#[tokio::test]
async fn a_denial_of_several_lines_keeps_its_whole_reason() {
    let root = tempfile::tempdir().unwrap();
    let (runtime, mut grants) = (runtime(root.path()), Grants::default());
    grants.tools = vec!["Bash(ls:*)".into()];
    let call = ToolUse::new("1".into(), "Bash".into(), json!({"command": "echo 'a\nb'"}));
    let denial = runtime.toolbox(work_dir(root.path(), "a"), &grants).run(&call).await.denial;
    assert!(denial.unwrap().starts_with("`echo 'a\nb'` is not granted"));
}

#[tokio::test]
async fn a_command_has_an_exit_code_only_if_it_ran_to_its_end() {
    let root = tempfile::tempdir().unwrap();
    let (runtime, mut grants) = (runtime(root.path()), Grants::default());
    let without_bash = runtime.toolbox(work_dir(root.path(), "a"), &grants);
    assert_eq!(without_bash.run_command("true").await.exit_code, None);
    (grants.tools, grants.disallowed_tools) = (vec!["Bash".into()], vec!["Bash(rm:*)".into()]);
    let toolbox = runtime.toolbox(work_dir(root.path(), "a"), &grants);
    for command in ["rm x", "no-such-program", "kill -9 0"] {
        assert_eq!(toolbox.run_command(command).await.exit_code, None, "{command}");
    }
    let failed = toolbox.run_command("seq 9999; exit 3").await;
    assert_eq!(failed.exit_code, Some(3));
    assert!(failed.output.len() <= 2_000 && failed.output.ends_with("9999\n[exit code 3]"));
}

#[test]
fn only_a_path_rule_keeps_an_agent_from_being_shown_a_file() {
    let root = Path::new("/ci/app");
    let runtime = runtime(root);
    for (tools, disallowed, expected) in [
        ("Bash", "Read", [true, true]),
        ("Bash", "Read(secret/**)", [true, false]),
        ("Read(src/**)", "Edit(*)", [true, false]),
        ("Read", "Read(*)", [false, false]),
    ] {
        let mut grants = Grants::default();
        (grants.tools, grants.disallowed_tools) = (vec![tools.into()], vec![disallowed.into()]);
        let toolbox = runtime.toolbox(work_dir(root, "a"), &grants);
        let shown = ["src/a", "secret/a"].map(|path| toolbox.may_read(Path::new(path)));
        assert_eq!(shown, expected, "{tools} less {disallowed}");
    }
}

#[test]
fn only_a_whole_path_gets_a_stable_name() {
    let text = "/ci/app /ci/app/a file:///ci/app. a/ci/app/b /ci/app2 /ci/app.old /x/my/ci/app";
    assert_eq!(
        runtime(Path::new("/ci/app")).clean(text),
        "$CONVENE_ROOT $CONVENE_ROOT/a file://$CONVENE_ROOT. a$CONVENE_ROOT/b /ci/app2 /ci/app.old /x/my/ci/app"
    );
    assert_eq!(runtime(Path::new("/app")).clean("route('/app/login')"), "route('/app/login')");
}

#[tokio::test]
async fn a_private_copy_among_the_outputs_stands_in_for_the_root() {
    let root = tempfile::tempdir().unwrap();
    let (runtime, copy) = (runtime(root.path()), root.path().join(".convene/runs/7/task"));
    fs::create_dir_all(&copy).unwrap();
    let written =
        call(&runtime, work_dir(&copy, "a"), "Write", json!({"file_path": "new", "content": "x"}));
    assert_eq!(written.await.content, "Created new.");
    let read =
        call(&runtime, work_dir(&copy, "a"), "Read", json!({"file_path": "$CONVENE_ROOT/new"}));
    assert_eq!(read.await.looked_at, [Path::new("new")]);
    let shown =
        bash(&runtime, work_dir(&copy, "a"), "echo $PWD $CONVENE_CHECKOUT/b $CONVENE_BASE").await;
    assert_eq!(shown, "$CONVENE_ROOT $CONVENE_CHECKOUT/b abc123\n");
}

#[tokio::test]
async fn a_working_directory_cannot_be_swapped_for_a_link() {
    let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let work_dir = WorkDir { cwd: root.path().join("docs"), ..work_dir(root.path(), "a") };
    std::os::unix::fs::symlink(&outside, &work_dir.cwd).unwrap();
    let input = json!({"file_path": "new", "content": "x"});
    assert!(call(&runtime(root.path()), work_dir, "Write", input).await.denied);
}

#[tokio::test]
async fn each_conversation_has_a_temporary_folder_of_its_own() {
    let root = tempfile::tempdir().unwrap();
    let runtime = runtime(root.path());
    bash(&runtime, work_dir(root.path(), "a"), "touch $TMPDIR/mine").await;
    assert_eq!(bash(&runtime, work_dir(root.path(), "a"), "ls $TMPDIR").await, "mine\n");
    assert_eq!(bash(&runtime, work_dir(root.path(), "b"), "ls $TMPDIR").await, "[no output]");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_runtime_ends_its_own_daemons_and_no_others() {
    let root = tempfile::tempdir().unwrap();
    let daemon = "setsid -f sh -c 'echo $$; exec sleep 600' | head -n 1";
    let (first, second) = (runtime(root.path()), runtime(root.path()));
    let ended = bash(&first, work_dir(root.path(), "a"), daemon).await;
    let spared = bash(&second, work_dir(root.path(), "a"), daemon).await;
    let is_alive = |pid: &str| {
        fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    assert!(is_alive(&ended));
    drop(first);
    let dies = (0..3_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        !is_alive(&ended)
    });
    assert!(dies && is_alive(&spared));
}
