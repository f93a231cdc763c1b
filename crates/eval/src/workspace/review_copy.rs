//! The copies that a review runs commands in. They last as long as the process.

use std::path::Path;

use super::{
    Keep, PrivateCopy, off_thread, scratch_copy,
    store::{self, Store},
};
use crate::{
    engine::Run, env::Env, error::Result, git::Git, review::short_hash, tools::credentials_in,
};

#[derive(Clone)]
pub(crate) enum Revision {
    /// The files as they are, ignored ones aside.
    WorkingTree,
    Commit(String),
}

/// The copy of `revision` that goes by `name`, made and prepared if it is not there. With `reset`,
/// it has lost all that was done in it since, or else it is as its last user left it.
pub(crate) async fn review_copy(
    run: &Run,
    name: &str,
    revision: Revision,
    reset: bool,
) -> Result<PrivateCopy> {
    let version = match &revision {
        Revision::WorkingTree => {
            run.state().tree.as_ref().map(|tree| tree.id.clone()).unwrap_or_default()
        }
        Revision::Commit(commit) => commit.clone(),
    };
    let home = run.temporary_folder()?.join(short_hash([name, &version]));
    let (root, env) = (run.context.root.clone(), run.context.env.clone());
    let is_prepared = run.start.prepare.is_some();
    let copy = off_thread(move || {
        let git = Git::new(&root, &env);
        let open = || {
            Store::init(&git, home.join("git")).map(|store| PrivateCopy::new(store, home.clone()))
        };
        let copy = open()?;
        if !copy.exists() {
            copy.discard()?;
            let copy = open()?;
            fill(&copy.dir(), &root, &revision, &env)?;
            // Only what `--prepare` made is worth the cost of an index.
            if is_prepared {
                copy.track_all()?;
            }
        } else if reset {
            copy.reset(&copy.staged_tree()?, Keep::Prepared, false)?;
        }
        Ok(copy)
    });
    let copy = copy.await?;
    copy.prepare_or_stop(run).await?;
    Ok(copy)
}

fn fill(copy: &Path, root: &Path, revision: &Revision, env: &Env) -> Result<()> {
    scratch_copy(root, copy, env)?;
    if let Revision::Commit(commit) = revision {
        let git = Git::new(copy, env);
        git.run(["reset", "--quiet", "--hard", commit])?;
        git.run(["clean", "--quiet", "-dffx"])?;
        // A store that the commit holds has come back with it.
        for path in credentials_in(root, env) {
            if store::occupant(copy, &path).as_ref() == Some(&path) {
                store::remove(&copy.join(path))?;
            }
        }
    }
    Ok(())
}
