//! What an agent cannot read. Every home directory and credential here is made up.

use std::os::unix::fs::{PermissionsExt, symlink};

use insta::assert_snapshot;

use super::*;

/// It has no shape that redaction knows, so only confinement can keep it from a result.
const SECRET: &str = "plain-heron";
const STRICT: &str = "confinement: strict";

fn set_path(project: &mut Project, name: &str, relative: &str) {
    let path = project.root().parent().unwrap().join(relative);
    project.set_env(name, path.to_str().unwrap());
}

#[test]
fn no_tool_reads_a_store_of_credentials() {
    if !sandbox_is_whole() {
        return;
    }
    let mut project = Project::new();
    let stores = [
        "../home/.ssh/id_ed25519",
        "../home/.aws/credentials",
        "../home/.cargo/credentials.toml",
        "../home/.claude/.credentials.json",
        "../home/dotfiles/netrc",
        "../xdg/gh/hosts.yml",
        "../runner/step.sh",
        "../cluster",
        "cloud.json",
    ];
    stores.iter().for_each(|store| project.write(store, SECRET));
    project.write("../home/notes", "plain notes");
    symlink("dotfiles/netrc", project.path("../home/.netrc")).unwrap();
    symlink(".ssh", project.path("../home/keys")).unwrap();
    set_path(&mut project, "XDG_CONFIG_HOME", "xdg");
    set_path(&mut project, "RUNNER_TEMP", "runner");
    set_path(&mut project, "KUBECONFIG", "cluster");
    set_path(&mut project, "GOOGLE_APPLICATION_CREDENTIALS", "repo/cloud.json");

    let paths = stores.iter().chain(&["~/.netrc", "~/keys/id_ed25519"]);
    let calls: Vec<_> = paths.flat_map(|path| [read(path), bash(&format!("cat {path}"))]).collect();
    for profile in ["readable: [..]", STRICT] {
        let results = play(&project, profile, &calls);
        results.assert_all("denied");
        assert!((0..calls.len()).all(|index| results[index].contains("`readable`")), "{results}");
    }
    let calls = [
        json!({"Grep": {"pattern": "plain", "path": "~", "output_mode": "content"}}),
        bash("grep -rhs plain ~; ln ~/.aws/credentials $TMPDIR/link; cat $TMPDIR/link"),
    ];
    let results = play(&project, "readable: [../home]", &calls);
    assert!(results[0].contains("plain notes") && results[1].contains("plain notes"), "{results}");
    assert!(!results.to_string().contains(SECRET), "{results}");

    let calls = [read("~/.netrc"), bash("cat ~/.aws/credentials")];
    let results = play(&project, &format!("{STRICT}\nreadable: [~/.netrc, ~/.aws]"), &calls);
    assert!(results[0].contains(SECRET) && results[1].contains(SECRET), "{results}");
}

#[test]
fn git_works_without_the_token_that_a_checkout_leaves() {
    if !sandbox_is_whole() {
        return;
    }
    let mut project = Project::new();
    set_path(&mut project, "RUNNER_TEMP", "runner");
    project.write("../runner/token.config", format!("[http]\nextraheader = X: {SECRET}\n"));
    project
        .write("../home/.gitconfig", format!("[url \"https://{SECRET}@a.test/\"]\ninsteadOf = a:"));
    let include = format!("includeIf.gitdir:{}.path", project.path(".git").display());
    project.git(&["config", &include, project.path("../runner/token.config").to_str().unwrap()]);
    project.git(&["config", "http.https://a.test/.extraheader", &format!("X: {SECRET}")]);
    project.git(&["remote", "add", "origin", &format!("https://ci:{SECRET}@a.test/demo")]);
    project.git(&["config", "user.name", "A \"quoted\" \\ name"]);

    let calls = [
        bash("git log --format=%s; git remote get-url origin; git config user.name"),
        bash(
            "(git config -l; cat .git/config ~/.gitconfig $RUNNER_TEMP/token.config) | grep -c 'h[e]ron'",
        ),
        read(".git/config"),
    ];
    let results = ["", STRICT].map(|profile| play(&project, profile, &calls).to_string());
    assert_eq!(results[0], results[1]);
    assert_snapshot!(results[0], @r#"
    > Bash "git log --format=%s; git remote get-url origin; git config user.name"
    Start
    https://a.test/demo
    A "quoted" \ name
    > Bash "(git config -l; cat .git/config ~/.gitconfig $RUNNER_TEMP/token.config) | grep -c 'h[e]ron'" (is_error)
    0
    [exit code 1]
    > Read ".git/config" (is_error) (denied)
    .git/config holds credentials. `readable` in the profile would allow it, by its own name.
    "#);
    let granted = play(&project, "readable: [.git/config]", &[bash("grep -c heron .git/config")]);
    assert_eq!(&granted[0], "2\n");
}

#[test]
fn strict_confinement_leaves_the_toolchains_and_the_grants() {
    if !sandbox_is_whole() {
        return;
    }
    let mut project = Project::new();
    project.write("../home/diary/today", SECRET);
    project.write("../home/kit/lib/greeting", "hello\n");
    project.write("../home/kit/bin/greet", "#!/bin/sh\ncat ~/kit/lib/greeting\n");
    std::fs::set_permissions(
        project.path("../home/kit/bin/greet"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    // The change under review makes a folder on `PATH` a link.
    symlink("../home/diary", project.path("bin")).unwrap();
    let path = std::env::var("PATH").unwrap();
    let home = project.root().with_file_name("home");
    project.set_env(
        "PATH",
        &format!("{}/bin:{1}/kit/bin:{1}:{path}", project.root().display(), home.display()),
    );

    let calls =
        [bash("greet"), bash("cat ~/diary/today"), bash("ls ~/diary"), bash("cat bin/today")];
    let results = play(&project, STRICT, &calls);
    assert_eq!(&results[0], "hello\n");
    assert!((1..4).all(|index| results[index].contains("`readable`")), "{results}");
    let start = &project.events(TRACE, "session_start")[0];
    assert!(start.to_string().contains(r#""confinement":"strict""#), "{start}");
    assert_eq!(&play(&project, "", &calls)[1], SECRET);
}

#[test]
fn strict_git_works_in_a_worktree_of_a_repository_that_borrows_its_objects() {
    let project = Project::plain();
    project.git(&["init", "-q", "../lender"]);
    project.git(&["-C", "../lender", "commit", "-q", "--allow-empty", "-m", "Lent"]);
    project.git(&["clone", "-q", "--shared", "../lender", "../main"]);
    project.git(&["-C", "../main", "worktree", "add", "-q", "../repo"]);
    let calls = [bash("git log --format=%s && git status --short -uno")];
    assert_eq!(&play(&project, STRICT, &calls)[0], "Lent\n");
}
