//! What a single session cannot show: private copies, and several hosts in one process.

use std::{fs, path::Path};

use convene_trace::event::{ToolResult, ToolUse};
use serde_json::{Value, json};

use super::*;

fn host(root: &Path) -> ToolRuntime {
    let variables = [("PATH".into(), std::env::var_os("PATH").unwrap())].into();
    ToolRuntime::new(ToolSetup {
        env: Env { cwd: root.into(), variables },
        root: root.into(),
        redactor: Arc::default(),
        sandbox: SandboxMode::Auto,
        has_bash: true,
        base: Some("abc123".into()),
        hidden: vec![root.join(".convene/runs")],
    })
    .unwrap()
}

fn place(root: &Path, owner: &str) -> WorkDir {
    WorkDir { cwd: root.into(), root: root.into(), owner: owner.into() }
}

async fn call(host: &ToolRuntime, place: WorkDir, tool: &str, input: Value) -> ToolResult {
    let mut grants = Grants::default();
    grants.tools = vec![tool.into()];
    host.toolbox(place, &grants).run(&ToolUse::new("1".into(), tool.into(), input)).await
}

async fn bash(host: &ToolRuntime, place: WorkDir, command: &str) -> String {
    call(host, place, "Bash", json!({"command": command})).await.content
}

#[test]
fn only_a_whole_path_gets_a_stable_name() {
    let text = "/ci/app /ci/app/a file:///ci/app. a/ci/app/b /ci/app2 /ci/app.old /x/my/ci/app";
    assert_eq!(
        host(Path::new("/ci/app")).clean(text),
        "$CONVENE_ROOT $CONVENE_ROOT/a file://$CONVENE_ROOT. a$CONVENE_ROOT/b /ci/app2 /ci/app.old /x/my/ci/app"
    );
    assert_eq!(host(Path::new("/app")).clean("route('/app/login')"), "route('/app/login')");
}

#[tokio::test]
async fn a_private_copy_among_the_outputs_stands_in_for_the_root() {
    let root = tempfile::tempdir().unwrap();
    let (host, copy) = (host(root.path()), root.path().join(".convene/runs/7/task"));
    fs::create_dir_all(&copy).unwrap();
    let written =
        call(&host, place(&copy, "a"), "Write", json!({"file_path": "new", "content": "x"}));
    assert_eq!(written.await.content, "Created new.");
    let read = call(&host, place(&copy, "a"), "Read", json!({"file_path": "$CONVENE_ROOT/new"}));
    assert_eq!(read.await.looked_at, [Path::new("new")]);
    let shown = bash(&host, place(&copy, "a"), "echo $PWD $CONVENE_CHECKOUT/b $CONVENE_BASE").await;
    assert_eq!(shown, "$CONVENE_ROOT $CONVENE_CHECKOUT/b abc123\n");
}

#[tokio::test]
async fn a_working_directory_cannot_be_swapped_for_a_link() {
    let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let place = WorkDir { cwd: root.path().join("docs"), ..place(root.path(), "a") };
    std::os::unix::fs::symlink(&outside, &place.cwd).unwrap();
    let input = json!({"file_path": "new", "content": "x"});
    assert!(call(&host(root.path()), place, "Write", input).await.denied);
}

#[tokio::test]
async fn each_conversation_has_a_temporary_folder_of_its_own() {
    let root = tempfile::tempdir().unwrap();
    let host = host(root.path());
    bash(&host, place(root.path(), "a"), "touch $TMPDIR/mine").await;
    assert_eq!(bash(&host, place(root.path(), "a"), "ls $TMPDIR").await, "mine\n");
    assert_eq!(bash(&host, place(root.path(), "b"), "ls $TMPDIR").await, "[no output]");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_host_ends_its_own_daemons_and_no_others() {
    let root = tempfile::tempdir().unwrap();
    let daemon = "setsid -f sh -c 'echo $$; exec sleep 600' | head -n 1";
    let (first, second) = (host(root.path()), host(root.path()));
    let ended = bash(&first, place(root.path(), "a"), daemon).await;
    let spared = bash(&second, place(root.path(), "a"), daemon).await;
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
