//! Reads and writes a run's refs. git is started only if a ref is not in a file of its own.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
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

    /// Fails if `from` is given and the ref is no longer there.
    pub(super) fn update_ref(&self, name: &str, to: &str, from: Option<&str>) -> Result<()> {
        self.update_loose(name, to, from)
            .or_else(|_| self.git.run(["update-ref", name, to].into_iter().chain(from)).map(drop))
    }

    fn loose_tip(&self, branch_ref: &str) -> Option<String> {
        let line = fs::read_to_string(self.dir.join(branch_ref)).ok()?;
        is_object_id(line.trim_end()).then(|| line.trim_end().to_owned())
    }

    /// Takes the lock that git takes. It fails, and changes nothing, until git has made the ref's
    /// folder, which git does only in a repository that keeps refs in files.
    fn update_loose(&self, name: &str, to: &str, from: Option<&str>) -> io::Result<()> {
        // The name may come from a trace, and git refuses one that would be a broken ref.
        if !name.chars().all(|letter| letter.is_alphanumeric() || "/-_+".contains(letter)) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let file = self.dir.join(name);
        let (folder, stem) = file.parent().zip(file.file_name()).ok_or(io::ErrorKind::NotFound)?;
        let mut lock = tempfile::Builder::new()
            .prefix(stem)
            .rand_bytes(0)
            .suffix(".lock")
            .tempfile_in(folder)?;
        if from.is_some() && self.loose_tip(name).as_deref() != from {
            return Err(io::ErrorKind::NotFound.into());
        }
        // In a shared repository others must be able to read it.
        lock.as_file()
            .set_permissions(Permissions::from_mode(folder.metadata()?.mode() & 0o666))?;
        lock.write_all(format!("{to}\n").as_bytes())?;
        if let Some(from) = from
            && let Ok(mut log) = File::options().append(true).open(self.dir.join("logs").join(name))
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
            assert!(store.update_ref(BRANCH, &second, Some(&second)).is_err());
            store.update_ref(BRANCH, &second, Some(&first)).unwrap();
            assert_eq!(scene.git.run(["rev-parse", BRANCH]).unwrap(), second);
            store.update_ref(BRANCH, &first, Some(&second)).unwrap();
            scene.git.run(["pack-refs", "--all"]).unwrap();
        }
        let log = scene.git.run(["log", "-g", "--format=%s", BRANCH]).unwrap();
        assert_eq!(log, "Start\nTwo\nStart\nTwo\nStart");

        store.update_ref(BRANCH, &second, Some(&first)).unwrap();
        assert!(store.update_ref("refs/heads/convene/a b", &first, None).is_err());
        let lock = store.dir.join(format!("{BRANCH}.lock"));
        fs::write(&lock, "").unwrap();
        assert!(store.update_ref(BRANCH, &first, Some(&second)).is_err());
        assert!(lock.exists() && store.tip(BRANCH).unwrap() == second);
    }
}
