use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

/// A repository with one commit, and a program that leaves a mark if it is run.
struct Scene {
    top: PathBuf,
    git: Git,
    env: Env,
    _dir: tempfile::TempDir,
}

impl Scene {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let mut env = Env::default();
        let mut path = OsString::from(".:");
        path.push(std::env::var_os("PATH").unwrap());
        env.variables.insert("PATH".into(), path);
        env.variables.insert("HOME".into(), top.clone().into());
        env.variables.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
        env.variables.insert("GIT_DIR".into(), "/nowhere".into());
        let program = top.join("program");
        fs::write(&program, format!("#!/bin/sh\ntouch {}/ran\nexit 1\n", top.display())).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(top.join("repo")).unwrap();
        let scene = Self { git: Git::new(top.join("repo"), &env), top, env, _dir: dir };
        scene.shell("git init -qb main; echo one > a; git add a; git commit -qm First");
        scene
    }

    /// Runs the user's own git, or an agent's. `$P` is the program.
    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.git.dir()).env_clear().envs(IDENTITY);
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.top);
        let output = shell.env("P", self.top.join("program")).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    fn run(&self, line: &str) -> Result<String> {
        self.git.run(line.split(' '))
    }

    fn has_run_program(&self) -> bool {
        self.top.join("ran").exists()
    }
}

#[test]
fn runs_no_program_that_the_repository_names() {
    let filtered = "echo '* filter=x' > .gitattributes";
    for trap in [
        "cp $P .git/hooks/pre-commit; cp $P .git/hooks/post-index-change",
        "git config core.fsmonitor $P",
        "git config diff.external $P",
        "echo '* diff=x' > .gitattributes; git config diff.x.textconv $P",
        "git config filter.x.clean $P",
        "git config filter.x.process $P",
        "git config -f .git/more filter.x.clean $P; git config include.path more",
        "git config extensions.worktreeConfig true; git config --worktree filter.x.clean $P",
        "git config filter.x.clean $P; mv .git ../moved; echo 'gitdir: ../moved' > .git",
        "git init -q inner; cd inner; echo 1 > b; echo '* filter=x' > .gitattributes; git add -A
         git commit -qm b; git config filter.x.clean $P; cd ..; git add inner; echo 2 > inner/b
         git config -f .gitmodules submodule.i.path inner
         git config -f .gitmodules submodule.i.ignore none",
        "cp $P git",
    ] {
        let scene = Scene::new();
        scene.shell(&format!("{filtered}; {trap}; echo two > a"));
        assert!(scene.run("status --short").unwrap().contains(" M a"), "{trap}");
        assert!(scene.run("diff").unwrap().contains("-one\n+two"), "{trap}");
        scene.run("update-index a").unwrap();
        scene.run("read-tree --reset -u HEAD").unwrap();
        scene.run("commit -q --allow-empty -m Second").unwrap();
        assert_eq!(scene.run("log -1 --format=%an:%s").unwrap(), "convene:Second");
        assert!(!scene.has_run_program(), "{trap}");
    }
}

#[test]
fn merges_without_the_repositorys_driver() {
    let scene = Scene::new();
    scene.shell(
        "git checkout -qb other; echo two > a; git commit -qam Two; git checkout -q main
         echo three > a; git commit -qam Three
         echo '* merge=x' > .git/info/attributes; git config merge.x.driver $P",
    );
    let merged = scene.git.output(["merge-tree", "--write-tree", "main", "other"], None).unwrap();
    assert_eq!(merged.status.code(), Some(1));
    assert!(!scene.has_run_program());
}

#[test]
fn fetches_no_missing_object() {
    let scene = Scene::new();
    scene.shell(
        "rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|'); git config remote.x.url .
         git config remote.x.promisor true; git config remote.x.uploadpack $P",
    );
    let error = scene.run("cat-file blob HEAD:a").unwrap_err();
    assert!(error.to_string().contains("partial clone"), "{error}");
    assert!(!scene.has_run_program());
}

#[test]
fn sees_its_own_tree_and_the_true_history() {
    let scene = Scene::new();
    scene.shell(
        "cp -r . ../clean; echo two > a; git commit -qam Second; git replace HEAD^ HEAD
         git rev-parse HEAD > .git/info/grafts
         echo two > ../clean/a; echo three > a; git config core.worktree ../../clean",
    );
    assert_eq!(scene.run("status --short").unwrap(), " M a");
    assert_eq!(scene.run("log --format=%s").unwrap(), "Second\nFirst");
}

#[test]
fn a_committed_git_directory_is_only_files() {
    let scene = Scene::new();
    scene.shell("git init -q --bare vendor; git add vendor");
    let listed = scene.git.at(scene.top.join("repo/vendor")).run(["ls-files", "HEAD"]);
    assert_eq!(listed.unwrap(), "HEAD");
}

#[test]
fn refuses_a_pointer_to_another_checkout_and_follows_one_to_its_own() {
    for pointer in [
        "rm -rf .git; echo 'gitdir: ../other/.git' > .git",
        "rm -rf .git; echo 'gitdir: ../other/.git/worktrees/linked' > .git",
        "rm -rf .git; ln -s ../other/.git .git",
        "echo ../../other/.git > .git/commondir",
    ] {
        let scene = Scene::new();
        scene.shell(&format!(
            "git clone -q . ../other; git -C ../other worktree add -q ../linked; {pointer}"
        ));
        let error = scene.run("log").unwrap_err();
        assert!(error.message.ends_with("belongs to another checkout"), "{pointer}: {error}");
        let linked = Git::new(scene.top.join("linked"), &scene.env);
        assert_eq!(linked.run(["status", "--short", "--branch"]).unwrap(), "## linked");
    }
}

#[test]
fn the_users_own_filter_runs_and_a_required_local_one_is_not_skipped_in_silence() {
    let scene = Scene::new();
    scene.shell(
        "echo 'b filter=x' > .gitattributes; echo secret > b
         git config filter.x.clean $P; git config filter.x.required true",
    );
    let store = || scene.git.requiring_filters().run(["update-index", "--add", "b"]);
    assert!(store().unwrap_err().to_string().contains("git config --global"));
    scene.shell("git config --global filter.x.clean 'tr a-z A-Z'");
    store().unwrap();
    assert_eq!(scene.run("cat-file blob :b").unwrap(), "SECRET");
    assert!(!scene.has_run_program());
}

#[test]
fn reads_every_format_of_repository() {
    let scene = Scene::new();
    scene.shell(
        "rm -rf .git; git init -qb main --object-format=sha256 --ref-format=reftable ||
         git init -qb main --object-format=sha256; git add a; git commit -qm First",
    );
    scene.run("update-ref refs/heads/other main").unwrap();
    assert_eq!(scene.run("rev-parse other").unwrap().len(), 64);
    scene.shell("git rev-parse --verify other");
}
