//! Names git's objects, and writes commits. Starting git for one costs far more than the work.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use flate2::{Compression, write::ZlibEncoder};
use jiff::Timestamp;
use ring::digest;

use crate::git::{AUTHOR_EMAIL, AUTHOR_NAME};

/// An object as git hashes and stores it.
pub(super) struct Object(Vec<u8>);

impl Object {
    pub(super) fn blob(contents: &[u8]) -> Self {
        Self::new("blob", contents)
    }

    pub(super) fn commit(tree: &str, parent: Option<&str>, time: Timestamp, message: &str) -> Self {
        let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
        let (signature, message) = (signature(time), message.replace('\0', ""));
        let text = format!(
            "tree {tree}\n{parent}author {signature}\ncommitter {signature}\n\n{}\n",
            message.trim_end()
        );
        Self::new("commit", text.as_bytes())
    }

    fn new(kind: &str, contents: &[u8]) -> Self {
        Self([format!("{kind} {}\0", contents.len()).as_bytes(), contents].concat())
    }

    /// Its id in the repository that has the id `like`, whose length tells the hash function.
    pub(super) fn id(&self, like: &str) -> String {
        let function =
            if like.len() == 64 { &digest::SHA256 } else { &digest::SHA1_FOR_LEGACY_USE_ONLY };
        digest::digest(function, &self.0)
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    /// Stores it loose in the folder `objects`, and returns its id.
    pub(super) fn write(&self, objects: &Path, like: &str) -> io::Result<String> {
        let id = self.id(like);
        let (folder, name) = (objects.join(&id[..2]), &id[2..]);
        // In a shared repository others need these permissions. Some file systems have none.
        if fs::create_dir(&folder).is_ok() {
            let _ = fs::set_permissions(&folder, objects.metadata()?.permissions());
        }
        // `git gc` removes a file with this prefix, should a kill leave one.
        let file = tempfile::NamedTempFile::with_prefix_in("tmp_obj_", &folder)?;
        let _ = file.as_file().set_permissions(Permissions::from_mode(0o444));
        let mut encoder = ZlibEncoder::new(file, Compression::fast());
        encoder.write_all(&self.0)?;
        encoder.finish()?.persist(folder.join(name))?;
        Ok(id)
    }
}

/// Who did something and when, as a commit and a reflog give it.
pub(super) fn signature(time: Timestamp) -> String {
    format!("{AUTHOR_NAME} <{AUTHOR_EMAIL}> {} +0000", time.as_second())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::tests::Scene;

    #[test]
    fn git_reads_these_objects_and_gives_them_the_same_ids() {
        let scene = Scene::repository();
        for format in ["sha1", "sha256"] {
            scene.git.run(["init", "-q", "--object-format", format, format]).unwrap();
            let git = scene.git.at(scene.root.join(format));
            let tree = git.run(["mktree"]).unwrap();
            let parent = git.run(["commit-tree", &tree, "-m", "First"]).unwrap();

            let (time, message) =
                (Timestamp::from_second(1_000_000_000).unwrap(), "Née\n\nparent x");
            let commit = Object::commit(&tree, Some(&parent), time, message);
            let id = commit.write(&git.dir().join(".git/objects"), &tree).unwrap();
            assert_eq!(git.run(["log", "--format=%s", &id]).unwrap(), "Née\nFirst");
            git.run(["fsck", "--strict"]).unwrap();

            let time = time.to_string();
            let git = git.with("GIT_AUTHOR_DATE", &time).with("GIT_COMMITTER_DATE", &time);
            assert_eq!(git.run(["commit-tree", &tree, "-p", &parent, "-m", message]).unwrap(), id);
            let blob = git.bytes(["hash-object", "--stdin"], Some(b"a\0\xff")).unwrap();
            assert_eq!(blob.trim_ascii(), Object::blob(b"a\0\xff").id(&tree).as_bytes());
        }
    }
}
