//! A throwaway copy of a working tree.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use super::store::{self, IGNORED, OWN_FOLDER, Store};
use crate::{
    env::Env,
    error::{Context, Result},
    git::{Git, paths},
    tools::credentials_in,
};

/// Copies the files under `source` as they are into the new folder `target`, without ignored files
/// and credential stores. The sandbox knows a store only by its real place.
///
/// git works in the copy, and nothing done there reaches the source. A copy of a whole repository
/// has its history and shows its uncommitted changes; any other starts at a commit of its own.
pub(crate) fn scratch_copy(source: &Path, target: &Path, env: &Env) -> Result<()> {
    store::make_folder(target)?;
    let real =
        |path: &Path| path.canonicalize().context(format_args!("cannot find {}", path.display()));
    let (source, target) = (real(source)?, real(target)?);
    let git = Git::new(&source, env);
    let place_in_repository = git.run(["rev-parse", "--show-prefix"]).ok();
    let stores = credentials_in(&source, env);
    for file in files(&git, &target, place_in_repository.is_some())? {
        if !stores.iter().any(|store| file.starts_with(store)) {
            copy(&source.join(&file), &target.join(&file))?;
        }
    }

    let (own, index) = (target.join(".git"), target.join(".git/index"));
    let head = git.run(["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
    if place_in_repository.as_deref() == Some("")
        && let Some(head) = head
    {
        let copy = Store::context(&git)?.clone_with_alternates(own.clone())?;
        let refs = [
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ];
        store::write(&own.join("packed-refs"), git.bytes(refs, None)?)?;
        copy.start_at(&head)?;
        return copy.over(&target, &index).run(["reset", "--quiet"]).map(drop);
    }
    let copy = Store::init(&git, own)?;
    let tree = store::stage_all(&copy.over(&target, &index), &IGNORED)?;
    copy.start_at(&copy.timeless_commit(&tree, None, "The files as they were")?)
}

fn files(git: &Git, target: &Path, is_in_repository: bool) -> Result<BTreeSet<PathBuf>> {
    let (source, target) = (git.dir(), target.to_owned());
    let mut walk = WalkBuilder::new(source);
    walk.hidden(false)
        .ignore(false)
        .git_global(false)
        .parents(is_in_repository)
        .require_git(is_in_repository);
    walk.filter_entry(move |entry| {
        entry.path() != target && entry.file_name() != ".git" && entry.file_name() != OWN_FOLDER
    });
    let mut files = BTreeSet::new();
    for found in walk.build() {
        let found = found.context(format_args!("cannot list {}", source.display()))?;
        files.extend(found.path().strip_prefix(source).ok().map(Path::to_owned));
    }
    if is_in_repository {
        // A tracked file counts even where a rule would ignore it.
        let tracked = git.bytes(["ls-files", "-z"], None)?;
        files.extend(paths(&tracked).filter(|path| store::is_file_at(source, path)));
    }
    Ok(files)
}

/// A pipe or a socket is left out.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let cannot = || format!("cannot copy {}", from.display());
    let kind = from.symlink_metadata().context(cannot())?.file_type();
    to.parent().map_or(Ok(()), store::make_folder)?;
    if kind.is_dir() {
        store::make_folder(to)?;
    } else if kind.is_symlink() {
        fs::read_link(from).and_then(|link| symlink(link, to)).context(cannot())?;
    } else if kind.is_file() {
        fs::copy(from, to).context(cannot())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::tests::{Scene, put};

    #[test]
    fn a_copy_of_a_repository_has_its_history_and_its_uncommitted_changes() {
        let scene = Scene::repository();
        scene.git.run(["tag", "v1"]).unwrap();
        scene.git.run(["branch", "convene/earlier"]).unwrap();
        put(&scene.root, &[("a.txt", "edited\n"), ("new.txt", "new\n"), ("build/out", "x")]);
        let target = scene.outside.join("copy");
        scratch_copy(&scene.root, &target, &scene.env).unwrap();

        let git = scene.git.at(&target);
        assert_eq!(git.run(["status", "--short"]).unwrap(), " M a.txt\n?? new.txt");
        assert!(!target.join("build").exists());
        git.run(["commit", "-qam", "Second"]).unwrap();
        assert_eq!(git.run(["diff", "--name-only", "v1", "HEAD"]).unwrap(), "a.txt");
        assert_eq!(scene.git.run(["log", "--all", "--format=%s"]).unwrap(), "Start");
    }

    #[test]
    fn git_works_in_a_copy_of_a_plain_folder_or_of_part_of_a_repository() {
        let scene = Scene::repository();
        for source in [scene.outside.join("plain"), scene.root.join("part")] {
            put(&source, &[(".gitignore", "*.log\n"), ("a.log", "x"), ("src/b", "b\n")]);
            symlink("src", source.join("link")).unwrap();
            let target = source.join("copy");
            scratch_copy(&source, &target, &scene.env).unwrap();

            let git = scene.git.at(&target);
            assert_eq!(git.run(["ls-files"]).unwrap(), ".gitignore\nlink\nsrc/b");
            put(&target, &[("src/b", "c\n")]);
            assert_eq!(git.run(["status", "--short", "--ignored"]).unwrap(), " M src/b");
        }
    }
}
