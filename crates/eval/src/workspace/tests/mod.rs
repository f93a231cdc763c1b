mod reuse;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use convene_trace::event::{Changes, Report, ReportStatus, WorkSettings};

use super::*;
use crate::{env::Env, git::Git};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n";

pub(in crate::workspace) struct Scene {
    pub(in crate::workspace) root: PathBuf,
    pub(in crate::workspace) outside: PathBuf,
    pub(in crate::workspace) env: Env,
    pub(in crate::workspace) git: Git,
    _dir: tempfile::TempDir,
}

impl Scene {
    pub(in crate::workspace) fn repository() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let outside = dir.path().canonicalize().unwrap();
        let root = outside.join("repo");
        let mut env = Env::default();
        env.variables.insert("PATH".into(), std::env::var_os("PATH").unwrap());
        env.variables.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
        put(
            &root,
            &[("a.txt", LINES), ("dir/b.txt", "b\n"), ("c.txt", "c\n"), (".gitignore", "build\n")],
        );
        let git = Git::new(&root, &env);
        for command in
            [&["init", "-q", "-b", "main"][..], &["add", "-A"], &["commit", "-qm", "Start"]]
        {
            git.run(command).unwrap();
        }
        Self { root, outside, env, git, _dir: dir }
    }

    fn location(&self, run: &str, folder: Option<&str>) -> WorkspaceLocation {
        let mut settings = WorkSettings::default();
        settings.workspace_dir = folder.map(Into::into);
        WorkspaceLocation::new(&self.root, &run.into(), &settings, &self.env).unwrap()
    }

    fn worktree(&self) -> Workspace {
        self.location("run", None).open(None).unwrap()
    }
}

pub(in crate::workspace) fn put(root: &Path, files: &[(&str, &str)]) {
    for (path, contents) in files {
        store::write(&root.join(path), contents).unwrap();
    }
}

impl Workspace {
    fn work(&self, name: &str, edit: impl FnOnce(&Path)) -> Changes {
        let base = self.head().unwrap();
        self.check_out(name, &base, None, Keep::Ignored).unwrap();
        edit(&self.copy(name).dir());
        self.propose(name, &base, &report(name, &[]), name, name).unwrap()
    }

    fn writes(&self, name: &str, files: &[(&str, &str)]) -> Changes {
        self.work(name, |copy| put(copy, files))
    }

    fn approve(&self, changes: &Changes) -> Applied {
        self.apply(&changes.base, &changes.commit).unwrap()
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.location.dir.join(path)).unwrap()
    }
}

fn report(task: &str, files: &[&str]) -> Report {
    let mut report =
        Report::new("agent".into(), task.into(), ReportStatus::Completed, "Done".into());
    report.files_changed = files.iter().map(|file| (*file).to_owned()).collect();
    report
}

fn listed(changes: &Changes) -> String {
    let files = changes.files.iter().map(|file| format!("{} {}", file.kind, file.path.display()));
    files.collect::<Vec<_>>().join(", ")
}

#[test]
fn only_approval_puts_every_kind_of_change_on_the_branch() {
    let scene = Scene::repository();
    put(&scene.root, &[("a.txt", "mine\n")]);
    let workspace = scene.worktree();
    let changes = workspace.work("one", |copy| {
        put(copy, &[("-new file\n.bin", "\0\x01"), ("build/out", "x"), (".convene/x", "x")]);
        fs::rename(copy.join("a.txt"), copy.join("moved.txt")).unwrap();
        fs::remove_dir_all(copy.join("dir")).unwrap();
        fs::set_permissions(copy.join("c.txt"), fs::Permissions::from_mode(0o755)).unwrap();
    });
    assert_eq!(
        listed(&changes),
        "create -new file\n.bin, edit c.txt, delete dir/b.txt, move moved.txt"
    );
    let holders = ["for-each-ref", "--format=%(refname)", "--contains", &changes.commit];
    assert_eq!(scene.git.run(holders).unwrap(), "refs/convene/run/one");
    assert_eq!(workspace.read("a.txt"), LINES);

    workspace.approve(&changes);
    assert_eq!(workspace.read("moved.txt"), LINES);
    assert!(!workspace.location.dir.join("dir").exists());
    assert_eq!(workspace.location.worktree().run(["status", "--short"]).unwrap(), "");
    assert_eq!(scene.git.run(["log", "--format=%s", "convene/run"]).unwrap(), "one\nStart");
    assert_eq!(scene.git.run(["status", "--short", "-b"]).unwrap(), "## main\n M a.txt");
}

#[test]
fn parallel_edits_merge_and_a_conflict_is_carried_without_markers() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    let top = workspace.writes("top", &[("a.txt", &LINES.replace('1', "top")), ("x/y", "y\n")]);
    let end = workspace.writes("end", &[("a.txt", &LINES.replace('8', "end"))]);
    let clash =
        workspace.writes("clash", &[("a.txt", "other\n"), ("x", "x\n"), ("own.txt", "own\n")]);
    workspace.approve(&top);
    workspace.approve(&end);
    let merged = "top\n2\n3\n4\n5\n6\n7\nend\n";
    assert_eq!(workspace.read("a.txt"), merged);
    assert_eq!(workspace.approve(&clash), Applied::Conflict(vec!["a.txt".into(), "x".into()]));

    let again = workspace
        .check_out("clash", &workspace.head().unwrap(), Some(&clash.commit), Keep::Ignored)
        .unwrap();
    assert_eq!(again, [Path::new("a.txt"), Path::new("x")]);
    let copy = workspace.copy("clash").dir();
    assert_eq!(fs::read_to_string(copy.join("a.txt")).unwrap(), merged);
    assert_eq!(scene.git.at(copy).run(["status", "--short"]).unwrap(), "?? own.txt");
}

#[test]
fn applying_again_after_a_kill_adds_nothing() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    let proposals = [
        workspace.writes("one", &[("a.txt", "one\n")]),
        workspace.writes("two", &[("new", "two\n")]),
    ];
    for changes in &proposals {
        let before = workspace.head().unwrap();
        let first = workspace.approve(changes);
        assert_eq!(workspace.approve(changes), first);
        // As if the files had been written, and the branch not yet moved.
        scene.git.run(["update-ref", "refs/heads/convene/run", &before]).unwrap();
        workspace.approve(changes);
    }
    workspace.approve(&proposals[0]);
    assert_eq!(scene.git.run(["log", "--format=%s", "convene/run"]).unwrap(), "two\none\nStart");
    assert_eq!(workspace.location.worktree().run(["status", "--short"]).unwrap(), "");
}

#[test]
fn nothing_that_a_person_wrote_in_the_workspace_is_overwritten() {
    let scene = Scene::repository();
    let workspace = scene.location("run", Some("dir")).open(None).unwrap();
    put(
        &workspace.location.dir,
        &[("b.txt", "mine\n"), ("late", "mine\n"), ("folder/late", "mine\n")],
    );
    symlink(&scene.outside, workspace.location.dir.join("link")).unwrap();
    for (path, named) in
        [("b.txt", "b.txt"), ("late/x", "late"), ("folder", "folder/late"), ("link/x", "link")]
    {
        let changes = workspace.writes("one", &[(path, "theirs\n")]);
        let error = workspace.apply(&changes.base, &changes.commit).unwrap_err();
        assert!(error.message.ends_with(&format!("/dir: {named}")), "{error}");
    }
    workspace.approve(&workspace.writes("one", &[("folder/new", "theirs\n")]));
    assert_eq!(["b.txt", "late", "folder/late"].map(|path| workspace.read(path)), ["mine\n"; 3]);
    assert_eq!(scene.git.run(["for-each-ref", "--format=%(refname)"]).unwrap(), "refs/heads/main");
}

#[test]
fn a_folder_may_become_a_link_and_nothing_is_removed_through_it() {
    let scene = Scene::repository();
    put(&scene.outside, &[("b.txt", "outside\n")]);
    let workspace = scene.worktree();
    let changes = workspace.work("one", |copy| {
        fs::remove_dir_all(copy.join("dir")).unwrap();
        symlink(&scene.outside, copy.join("dir")).unwrap();
        fs::remove_file(copy.join("c.txt")).unwrap();
        put(copy, &[("c.txt/inner", "inner\n")]);
    });
    assert_eq!(listed(&changes), "delete c.txt, create c.txt/inner, create dir, delete dir/b.txt");
    workspace.approve(&changes);
    scene.git.run(["update-ref", "refs/heads/convene/run", &changes.base]).unwrap();
    workspace.approve(&changes);
    assert_eq!(
        [workspace.read("dir/b.txt"), workspace.read("c.txt/inner")],
        ["outside\n", "inner\n"]
    );
}

#[test]
fn what_an_agent_does_to_git_in_its_copy_hides_nothing_and_runs_nothing() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    let ran = scene.outside.join("ran");
    let changes = workspace.work("one", |copy| {
        put(
            copy,
            &[("a.txt", "edited\n"), ("inner/file", "x\n"), (".gitattributes", "* filter=x\n")],
        );
        let git = scene.git.at(copy);
        git.run(["commit", "-qam", "Hidden"]).unwrap();
        git.at(copy.join("inner")).run(["init", "-q"]).unwrap();
        for git in [git.at(copy.join("inner")), git] {
            git.run(["config", "filter.x.clean", &format!("touch {}", ran.display())]).unwrap();
        }
    });
    assert_eq!(listed(&changes), "create .gitattributes, edit a.txt, create inner/file");
    workspace.check_out("one", &changes.base, Some(&changes.commit), Keep::Ignored).unwrap();
    assert!(!ran.exists());
    assert_eq!(scene.git.run(["log", "--branches", "--format=%s"]).unwrap(), "Start");
}

#[test]
fn a_long_diff_is_cut_in_its_longest_file() {
    let scene = Scene::repository();
    let long = "généré\n".repeat(50_000);
    let changes = scene.worktree().writes("one", &[("a.lock", &long), ("z.txt", "seen\n")]);
    assert!(changes.clipped && changes.diff.len() < 201_000);
    assert!(
        changes.diff.contains("+généré\n\\ The rest of this file is left out\ndiff --git a/z.txt")
    );
    assert!(changes.diff.ends_with("+seen\n"));
}

#[test]
fn git_in_a_copy_reads_line_ends_as_the_repository_does() {
    let scene = Scene::repository();
    scene.git.run(["config", "core.autocrlf", "true"]).unwrap();
    let changes = scene.worktree().work("one", |copy| {
        put(copy, &[("c.txt", "c\r\n")]);
        assert_eq!(scene.git.at(copy).run(["diff", "--name-only"]).unwrap(), "");
    });
    assert_eq!(listed(&changes), "");
}

#[test]
fn a_branch_that_stands_in_the_way_is_found_beforehand() {
    let scene = Scene::repository();
    scene.location("run", None).check().unwrap();
    scene.git.run(["branch", "convene"]).unwrap();
    assert!(
        scene.location("run", None).check().unwrap_err().message.ends_with("is named `convene`")
    );
}

#[test]
fn one_run_at_a_time_holds_a_folder() {
    let scene = Scene::repository();
    let first = scene.location("first", Some("out")).open(None).unwrap();
    first.approve(&first.writes("one", &[("a", "a\n")]));
    let refusal = scene.location("second", Some("out")).open(None).err().unwrap();
    assert_eq!(refusal.message, "another run is executing in out");
    drop(first);
    let second = scene.location("second", Some("out")).open(None).unwrap();
    assert_eq!(listed(&second.writes("one", &[("a", "b\n")])), "edit a");
}

#[test]
fn a_deleted_worktree_and_branch_come_back_with_the_approved_work() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    workspace.approve(&workspace.writes("one", &[("new", "new\n")]));
    let known = (workspace.origin.clone(), workspace.head().unwrap());
    drop(workspace);
    let reopen = || scene.location("run", None).open(Some(known.clone()));

    fs::remove_dir_all(scene.root.join(".convene")).unwrap();
    scene.git.run(["update-ref", "-d", "refs/heads/convene/run"]).unwrap();
    assert_eq!(reopen().unwrap().read("new"), "new\n");

    for folder in [".convene/worktrees/run", ".git/worktrees"] {
        fs::remove_dir_all(scene.root.join(folder)).unwrap();
    }
    scene.git.run(["switch", "-q", "convene/run"]).unwrap();
    assert!(reopen().err().unwrap().message.starts_with("convene/run is checked out in "));

    scene.git.run(["reset", "-q", "--hard", "main"]).unwrap();
    assert_eq!(
        reopen().err().unwrap().message,
        "convene/run no longer holds the work that was approved"
    );
}

#[test]
fn a_rehearsal_shows_agents_the_same_history_and_changes_nothing() {
    let scene = Scene::repository();
    for folder in [None, Some("dir")] {
        let seen = |workspace: &Workspace, pause: &str| {
            let base = workspace.head().unwrap();
            workspace.check_out("one", &base, None, Keep::Ignored).unwrap();
            put(&workspace.copy("one").dir(), &[("new", "new\n")]);
            workspace.approve(
                &workspace.propose("one", &base, &report("one", &[]), "one", pause).unwrap(),
            );
            workspace.check_out("two", &workspace.head().unwrap(), None, Keep::Ignored).unwrap();
            scene.git.at(workspace.copy("two").dir()).run(["log", "--stat", "--decorate"]).unwrap()
        };
        let real = scene.location("run", folder).open(None).unwrap();
        let history = seen(&real, "First");
        let refs = real.store.git.run(["for-each-ref"]).unwrap();
        let rehearsal = scene
            .location("again", folder)
            .open_for_replay(&scene.outside, Some(&real.origin))
            .unwrap();
        assert_eq!(seen(&rehearsal, "Again"), history);
        assert_eq!(real.store.git.run(["for-each-ref"]).unwrap(), refs);
        real.discard_all().unwrap();
    }
}
