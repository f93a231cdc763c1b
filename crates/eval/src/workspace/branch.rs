//! Reads and moves a run's branch. git is started only if the ref is not in a file of its own.

use std::{
    fs::{self, File},
    io::{self, Write},
};

use jiff::Timestamp;

use super::{
    object::signature,
    store::{Store, is_object_id},
};
use crate::error::Result;

impl Store {
    pub(super) fn tip(&self, branch_ref: &str) -> Result<String> {
        self.loose_tip(branch_ref)
            .map_or_else(|| self.git.run(["rev-parse", "--verify", branch_ref]), Ok)
    }

    /// Fails if the branch is no longer at `from`.
    pub(super) fn move_branch(&self, branch_ref: &str, from: &str, to: &str) -> Result<()> {
        self.move_loose(branch_ref, from, to)
            .or_else(|_| self.git.run(["update-ref", branch_ref, to, from]).map(drop))
    }

    fn loose_tip(&self, branch_ref: &str) -> Option<String> {
        let line = fs::read_to_string(self.dir.join(branch_ref)).ok()?;
        is_object_id(line.trim_end()).then(|| line.trim_end().to_owned())
    }

    /// Takes the lock that git takes. A failure leaves the branch where it was.
    fn move_loose(&self, branch_ref: &str, from: &str, to: &str) -> io::Result<()> {
        let file = self.dir.join(branch_ref);
        let (folder, name) = file.parent().zip(file.file_name()).ok_or(io::ErrorKind::NotFound)?;
        let mut lock = tempfile::Builder::new()
            .prefix(name)
            .rand_bytes(0)
            .suffix(".lock")
            .tempfile_in(folder)?;
        if self.loose_tip(branch_ref).as_deref() != Some(from) {
            return Err(io::ErrorKind::NotFound.into());
        }
        lock.as_file().set_permissions(file.metadata()?.permissions())?;
        lock.write_all(format!("{to}\n").as_bytes())?;
        if let Ok(mut log) =
            File::options().append(true).open(self.dir.join("logs").join(branch_ref))
        {
            log.write_all(format!("{from} {to} {}\n", signature(Timestamp::now())).as_bytes())?;
        }
        Ok(lock.persist(&file).map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::tests::Scene;

    const BRANCH: &str = "refs/heads/convene/run";

    #[test]
    fn a_branch_moves_only_from_where_it_is_and_never_under_git_s_lock() {
        let scene = Scene::repository();
        let store = Store::context(&scene.git).unwrap();
        let first = store.tip("refs/heads/main").unwrap();
        let second = store.commit(&store.tree_of(&first).unwrap(), Some(&first), "Two").unwrap();
        scene.git.run(["branch", "convene/run"]).unwrap();
        // The second time round, the ref is packed.
        for _ in 0..2 {
            assert!(store.move_branch(BRANCH, &second, &second).is_err());
            store.move_branch(BRANCH, &first, &second).unwrap();
            assert_eq!(scene.git.run(["rev-parse", BRANCH]).unwrap(), second);
            store.move_branch(BRANCH, &second, &first).unwrap();
            scene.git.run(["pack-refs", "--all"]).unwrap();
        }
        let log = scene.git.run(["log", "-g", "--format=%s", BRANCH]).unwrap();
        assert_eq!(log, "Start\nTwo\nStart\nTwo\nStart");

        store.move_branch(BRANCH, &first, &second).unwrap();
        let lock = store.dir.join(format!("{BRANCH}.lock"));
        fs::write(&lock, "").unwrap();
        assert!(store.move_branch(BRANCH, &second, &first).is_err());
        assert!(lock.exists() && store.tip(BRANCH).unwrap() == second);
    }
}
