//! A copy that is used again is compared with what git finds when it looks at everything.

use std::{thread::sleep, time::Duration};

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

const PATHS: &[&str] =
    &["a.txt", "dir", "dir/b.txt", "dir/sub", "dir/sub/c", "new", "new/*", "build", "build/out"];

#[derive(Clone, Debug)]
enum Edit {
    Write(&'static str, u8),
    /// Through a hard link outside the copy.
    WriteFromOutside(&'static str, u8),
    Remove(&'static str),
    MakeFolder(&'static str),
    MakeExecutable(&'static str),
    Move(&'static str, &'static str),
    /// Moves a path out of the copy, and leaves a link to it.
    ReplaceWithLink(&'static str),
    Ignore(&'static str),
}

#[derive(Clone, Debug)]
enum Step {
    Edit(Edit),
    /// With a report that lists this many of the files that were written last.
    Propose(usize),
    /// With an index into the commits so far, and whether to keep ignored files.
    CheckOut(prop::sample::Index, bool),
}

fn step() -> impl Strategy<Value = Step> {
    let path = || select(PATHS);
    let edit = prop_oneof![
        4 => (path(), 0..3_u8).prop_map(|(path, text)| Edit::Write(path, text)),
        2 => (path(), 0..3_u8).prop_map(|(path, text)| Edit::WriteFromOutside(path, text)),
        1 => path().prop_map(Edit::Remove),
        1 => path().prop_map(Edit::MakeFolder),
        1 => path().prop_map(Edit::MakeExecutable),
        1 => (path(), path()).prop_map(|(from, to)| Edit::Move(from, to)),
        1 => path().prop_map(Edit::ReplaceWithLink),
        1 => select(&["build", "dir", "sub", "c", "*.txt"][..]).prop_map(Edit::Ignore),
    ];
    prop_oneof![
        4 => edit.prop_map(Step::Edit),
        2 => (0..3_usize).prop_map(Step::Propose),
        1 => any::<(prop::sample::Index, bool)>().prop_map(|(at, keep)| Step::CheckOut(at, keep)),
    ]
}

fn written(step: &Step) -> Option<&'static str> {
    match step {
        Step::Edit(Edit::Write(path, _) | Edit::WriteFromOutside(path, _)) => Some(path),
        _ => None,
    }
}

/// An edit that does not fit what is there fails, and leaves the copy in some other state.
fn make(edit: &Edit, copy: &Path, outside: &Path) -> std::io::Result<()> {
    match *edit {
        Edit::Write(path, text) => {
            fs::create_dir_all(copy.join(path).parent().unwrap())?;
            fs::write(copy.join(path), format!("{text}\n"))
        }
        Edit::WriteFromOutside(path, text) => {
            fs::hard_link(copy.join(path), outside)?;
            fs::write(outside, format!("{text}\n"))
        }
        Edit::Remove(path) => {
            store::remove(&copy.join(path)).map_err(|_| std::io::ErrorKind::Other.into())
        }
        Edit::MakeFolder(path) => fs::create_dir_all(copy.join(path)),
        Edit::MakeExecutable(path) => {
            fs::set_permissions(copy.join(path), fs::Permissions::from_mode(0o755))
        }
        Edit::Move(from, to) => fs::rename(copy.join(from), copy.join(to)),
        Edit::ReplaceWithLink(path) => {
            fs::rename(copy.join(path), outside)?;
            symlink(outside, copy.join(path))
        }
        Edit::Ignore(pattern) => fs::write(copy.join(".gitignore"), pattern),
    }
}

/// The tree that `git add` makes of the copy, from a new index that holds `tracked`.
fn tree_by_git(scene: &Scene, workspace: &Workspace, tracked: &str, add: &[&str]) -> String {
    let index = scene.outside.join("index");
    store::remove(&index).unwrap();
    let git = workspace.store.over(&workspace.copy("one").dir(), &index);
    git.run(["read-tree", tracked]).unwrap();
    git.run(add).unwrap();
    git.run(["write-tree"]).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_change_is_proposed_and_none_is_carried_over(steps in prop::collection::vec(step(), 10..40)) {
        let scene = Scene::repository();
        let workspace = scene.worktree();
        let (copy, mut commits) = (workspace.copy("one"), vec![workspace.head().unwrap()]);
        let mut staged = commits[0].clone();
        workspace.check_out("one", &staged, None, Keep::Ignored).unwrap();
        // Marks the copy's home, which goes when an update fails and the copy is made anew.
        copy.write("first", "").unwrap();
        for (number, step) in steps.iter().enumerate() {
            match step {
                Step::Edit(edit) => _ = make(edit, &copy.dir(), &scene.outside.join(number.to_string())),
                Step::Propose(count) => {
                    // So that the edits are older than the clock's tick, and their stamps are kept.
                    sleep(Duration::from_millis(5));
                    let expected = tree_by_git(&scene, &workspace, &staged, &["add", "-A"]);
                    let reported: Vec<_> = steps[..number].iter().rev().filter_map(written).take(*count).collect();
                    staged = workspace.propose("one", &commits[0], &report("one", &reported), "one", "One").unwrap().commit;
                    prop_assert_eq!(workspace.tree_of(&staged).unwrap(), expected);
                    commits.push(staged.clone());
                }
                Step::CheckOut(at, keeps_ignored) => {
                    staged = at.get(&commits).clone();
                    if matches!(steps[..number], [.., Step::Propose(_)]) {
                        workspace.set_aside("one");
                    }
                    let (keep, add) = if *keeps_ignored { (Keep::Ignored, "-A") } else { (Keep::Nothing, "-Af") };
                    workspace.check_out("one", &staged, None, keep).unwrap();
                    let found = tree_by_git(&scene, &workspace, &staged, &["add", add]);
                    prop_assert_eq!(found, workspace.tree_of(&staged).unwrap());
                    prop_assert!(copy.read("first").is_some());
                }
            }
        }
    }
}

#[test]
fn more_changes_than_git_is_told_by_name_are_all_found_and_all_undone() {
    let scene = Scene::repository();
    let names: Vec<_> = (0..300).map(|number| format!("many/{number}/file")).collect();
    put(&scene.root, &names.iter().map(|name| (name.as_str(), "old\n")).collect::<Vec<_>>());
    scene.git.run(["add", "-A"]).unwrap();
    scene.git.run(["commit", "-qm", "Many"]).unwrap();
    let workspace = scene.worktree();
    let edit_all = |copy: &Path| {
        for name in &names {
            put(copy, &[(name, "new\n"), (&format!("{name}.new"), "new\n")]);
        }
    };
    assert_eq!(workspace.work("one", edit_all).files.len(), 600);
    assert_eq!(listed(&workspace.writes("one", &[])), "");
    edit_all(&workspace.copy("one").dir());
    assert_eq!(listed(&workspace.writes("one", &[("a.txt", "x\n")])), "edit a.txt");
}

#[test]
fn what_a_report_lists_makes_no_difference_to_the_proposal() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    let (base, copy) = (workspace.head().unwrap(), workspace.copy("one").dir());
    let others = [
        (None, "edit dir/b.txt"),
        (Some(Edit::Write("a.txt", 1)), "edit a.txt, edit dir/b.txt"),
        (Some(Edit::Write("dir/new", 1)), "edit dir/b.txt, create dir/new"),
        (Some(Edit::Remove("c.txt")), "delete c.txt, edit dir/b.txt"),
        (Some(Edit::ReplaceWithLink("dir")), "create dir, delete dir/b.txt"),
    ];
    let lists = [&["dir/b.txt"][..], &["dir/./b.txt", "dir//b.txt"], &["c.txt", "../index", "dir"]];
    for (number, list) in lists.into_iter().enumerate() {
        for (other, expected) in &others {
            workspace.check_out("one", &base, None, Keep::Ignored).unwrap();
            // The list is used only once every file has a stamp.
            sleep(Duration::from_millis(12));
            assert!(workspace.changed_in("one", &base).unwrap().is_empty());
            put(&copy, &[("dir/b.txt", "B\n")]);
            if let Some(edit) = other {
                make(edit, &copy, &scene.outside.join(number.to_string())).unwrap();
            }
            sleep(Duration::from_millis(12));
            let changes = workspace.propose("one", &base, &report("one", list), "one", "One");
            assert_eq!(listed(&changes.unwrap()), *expected, "{list:?}");
        }
    }
}

#[test]
fn a_submodule_is_proposed_only_once_its_folder_is_gone() {
    let scene = Scene::repository();
    let entry = format!("160000,{},module", scene.git.run(["rev-parse", "HEAD"]).unwrap());
    scene.git.run(["update-index", "--add", "--cacheinfo", &entry]).unwrap();
    scene.git.run(["commit", "-qm", "A submodule"]).unwrap();
    let workspace = scene.worktree();
    assert_eq!(listed(&workspace.writes("one", &[("module/file", "x\n")])), "");
    let remove = |copy: &Path| fs::remove_dir_all(copy.join("module")).unwrap();
    assert_eq!(listed(&workspace.work("one", remove)), "delete module");
    assert_eq!(listed(&workspace.writes("one", &[])), "");
}

#[test]
fn a_folder_that_was_moved_and_linked_to_comes_back() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    workspace.writes("one", &[]);
    let copy = workspace.copy("one").dir();
    make(&Edit::ReplaceWithLink("dir"), &copy, &scene.outside.join("moved")).unwrap();
    assert_eq!(listed(&workspace.writes("one", &[])), "");
    assert!(store::is_file_at(&copy, Path::new("dir/b.txt")));
    assert!(scene.outside.join("moved/b.txt").exists());
}

#[test]
fn a_file_counts_as_touched_only_if_it_differs_from_the_last_checkout() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    let (copy, claim) = (workspace.copy("one").dir(), ["c.txt".to_owned()]);
    workspace.writes("one", &[]);
    for (text, is_touched) in [("longer\n", true), ("c\n", false), ("d\n", true)] {
        put(&copy, &[("c.txt", text)]);
        assert_eq!(workspace.has_touched("one", &claim), is_touched);
        sleep(Duration::from_millis(5));
        workspace.check_out("one", &workspace.head().unwrap(), None, Keep::Ignored).unwrap();
        assert!(!workspace.has_touched("one", &claim));
        assert_eq!(listed(&workspace.writes("one", &[])), "");
    }
}

#[test]
fn a_git_directory_beside_tracked_files_is_not_carried_over() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    let copy = workspace.copy("one").dir();
    assert_eq!(listed(&workspace.writes("one", &[("dir/.git/config", "")])), "");
    assert!(!copy.join("dir/.git").exists());
    put(&copy, &[("dir/.git", "gitdir: elsewhere")]);
    workspace.check_out("one", &workspace.head().unwrap(), None, Keep::Ignored).unwrap();
    assert!(!copy.join("dir/.git").exists() && copy.join(".git/HEAD").exists());
}

#[test]
fn no_setting_of_the_user_s_hides_an_edit_that_keeps_size_and_time() {
    let mut scene = Scene::repository();
    put(&scene.outside, &[(".gitconfig", "[core]\ntrustctime = false\ncheckStat = minimal\n")]);
    scene.env.variables.insert("HOME".into(), scene.outside.clone().into());
    let workspace = scene.worktree();
    let (base, file) = (workspace.head().unwrap(), workspace.copy("one").dir().join("c.txt"));
    workspace.check_out("one", &base, None, Keep::Ignored).unwrap();
    for text in ["1\n", "2\n"] {
        fs::write(&file, text).unwrap();
        fs::File::open(&file)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1))
            .unwrap();
        let changes = workspace.propose("one", &base, &report("one", &[]), "one", "One").unwrap();
        assert!(changes.diff.contains(&format!("+{text}")), "{}", changes.diff);
        // git may keep whole seconds only.
        sleep(Duration::from_millis(1_100));
    }
}

#[test]
fn a_name_that_git_refuses_is_not_carried_over() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    assert_eq!(listed(&workspace.writes("one", &[(".GIT/x", "x"), ("dir/.GIT", "x")])), "");
    workspace.writes("one", &[]);
    let copy = workspace.copy("one").dir();
    assert!(!copy.join(".GIT").exists() && !copy.join("dir/.GIT").exists());
}

#[test]
fn the_agent_s_git_directory_is_new_and_nothing_is_removed_through_a_link_in_it() {
    let scene = Scene::repository();
    let workspace = scene.worktree();
    for (number, linked) in [".git", ".git/refs", ".git/objects/info"].into_iter().enumerate() {
        let moved = scene.outside.join(number.to_string());
        workspace.work("one", |copy| {
            put(copy, &[(".git/info/attributes", "* -diff"), (".git/refs/heads/old/x", "")]);
            make(&Edit::ReplaceWithLink(linked), copy, &moved).unwrap();
            put(&moved, &[("mine", "mine")]);
        });
        workspace.work("one", |copy| {
            let git = scene.git.at(copy);
            assert_eq!(
                git.run(["for-each-ref", "--format=%(refname)"]).unwrap(),
                "refs/heads/convene-copy"
            );
            assert!(!copy.join(".git/info/attributes").exists() && !copy.join(linked).is_symlink());
            assert!(!copy.join(".git/refs/heads/old").exists());
        });
        assert!(moved.join("mine").exists());
    }
}
