//! The repository as a check sees it: the tracked files, the base, and the files under review.

mod history;
mod listing;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashSet,
    ffi::OsStr,
    fs,
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use convene_trace::event::FileChangeKind;
use rustix::fs::{Mode, OFlags};

use crate::{
    env::Env,
    error::{Context, Error, Result},
    git::{
        Git, Object, Objects, Tags,
        changes::{ChangedPath, SUBMODULE, read_raw_diff},
        find_root, is_repository, paths,
    },
};

/// No more than this is read of one file. GitHub refuses a larger one.
pub(super) const MAX_FILE_BYTES: u64 = 100 << 20;

pub(super) struct Repo {
    /// git at the repository's root.
    pub(super) git: Git,
    /// The check's directory from the root: empty, or ending in `/`. It judges nothing outside.
    pub(super) folder: String,
    pub(super) base: Option<String>,
    /// The run has found the working tree to be exactly `HEAD`, so no check has to walk it again.
    pub(super) is_clean: bool,
    /// What `git ls-files --stage -v -z` printed. It is read on demand, since it can be large.
    index: OnceCell<Result<Vec<u8>>>,
    objects: RefCell<Option<Objects>>,
    env: Env,
    /// Each tracked path, and whether git expects it on the disk.
    tracked: OnceCell<Vec<(String, bool)>>,
    paths: OnceCell<Result<Vec<String>>>,
    tags: OnceCell<Result<Tags>>,
    previous: OnceCell<Result<Option<String>>>,
}

/// A file under review.
pub(super) struct File {
    /// From the root.
    pub(super) path: PathBuf,
    /// Its blob at the base, unless it is new or there is no base.
    pub(super) base_blob: Option<String>,
    pub(super) content: Content,
}

/// Where a file is read from.
#[derive(PartialEq)]
pub(super) enum Content {
    Blob(String),
    /// The working tree, or the index's blob if the file is not there.
    Disk {
        fallback: Option<String>,
    },
    Deleted,
}

/// A line of the index.
struct Entry<'a> {
    /// False for a link, and for a file that git is told not to look at, as in a sparse checkout.
    is_on_disk: bool,
    is_submodule: bool,
    blob: &'a [u8],
    path: &'a Path,
}

pub(super) const SUBMODULE_MODE: &[u8] = b"160000";

impl Repo {
    pub(super) fn open(env: &Env) -> Result<Self> {
        let root = find_root(&env.cwd, env);
        if !is_repository(&root) {
            return Err(Error::new("this check needs a git repository").hint("run `git init`"));
        }
        let folder = match env.cwd.strip_prefix(&root) {
            Ok(folder) if folder != Path::new("") => format!("{}/", folder.to_string_lossy()),
            _ => String::new(),
        };
        let git = Git::new(root, env);
        let is_head = |commit| git.run(["rev-parse", "HEAD"]).is_ok_and(|head| head == commit);
        let is_clean = env.get("CONVENE_CLEAN_COMMIT").is_some_and(is_head);
        let base = env.get("CONVENE_BASE").map(|base| {
            let commit = format!("{base}^{{commit}}");
            git.run(["rev-parse", "--verify", "--end-of-options", &commit])
                .context(format_args!("cannot compare with the base {base}"))
        });
        Ok(Self {
            base: base.transpose()?,
            git,
            folder,
            is_clean,
            index: OnceCell::new(),
            objects: RefCell::default(),
            env: env.clone(),
            tracked: OnceCell::new(),
            paths: OnceCell::new(),
            tags: OnceCell::new(),
            previous: OnceCell::new(),
        })
    }

    pub(super) fn root(&self) -> &Path {
        self.git.dir()
    }

    /// What is under review, in words that can follow "in".
    pub(super) fn scope(&self) -> String {
        match (&self.base, self.folder.as_str()) {
            (None, "") => "the whole tree".into(),
            (None, folder) => folder.into(),
            (Some(_), "") => "the changes since the base".into(),
            (Some(_), folder) => format!("the changes to {folder} since the base"),
        }
    }

    /// The pathspec of the check's directory.
    pub(super) fn pathspec(&self) -> String {
        format!(":(literal)./{}", self.folder)
    }

    /// The files in the check's directory that differ from the base, or all of them if there is no
    /// base. Untracked files count unless they are ignored. Submodules do not.
    pub(super) fn files_under_review(&self) -> Result<Vec<File>> {
        let mut files = match &self.base {
            Some(base) => self.changed_files(base)?,
            None => self.tracked_files()?,
        };
        if self.is_clean {
            return Ok(files);
        }
        let others = ["ls-files", "--others", "--exclude-standard", "--exclude=/.convene", "-z"];
        // Google's login action leaves the job's own credentials in the checkout.
        let of_login = "--exclude=/gha-creds-*.json";
        let others =
            self.git.bytes(others.iter().chain(&[of_login, "--", &self.pathspec()]), None)?;
        files.extend(paths(&others).map(|path| File {
            path,
            base_blob: None,
            content: Content::Disk { fallback: None },
        }));
        Ok(files)
    }

    fn changed_files(&self, base: &str) -> Result<Vec<File>> {
        let diff = ["diff", "--raw", "-z", "--no-abbrev", "--no-renames", base].into_iter();
        let diff = diff.chain(self.is_clean.then_some("HEAD"));
        let raw = self.git.bytes(diff.chain(["--", &self.pathspec()]), None)?;
        let changed = read_raw_diff(&raw)
            .ok_or_else(|| Error::new("git diff printed a line that convene cannot read"))?;
        let file = |ChangedPath { path, kind, old, new, .. }| {
            let content = match new.object {
                _ if kind == FileChangeKind::Delete => Content::Deleted,
                Some(blob) => Content::Blob(blob),
                None => Content::Disk { fallback: None },
            };
            File { path, base_blob: if old.mode == SUBMODULE { None } else { old.object }, content }
        };
        Ok(changed.into_iter().filter(|file| file.new.mode != SUBMODULE).map(file).collect())
    }

    /// The working tree is quicker to read than git's objects, so it is used wherever it holds the
    /// same bytes.
    fn tracked_files(&self) -> Result<Vec<File>> {
        let mut filtered = HashSet::new();
        if memchr::memmem::find(self.index()?, b".gitattributes\0").is_some() {
            let with_filter =
                ["ls-files", "-z", "--", ".", ":(exclude,attr:!filter !working-tree-encoding)"];
            filtered.extend(paths(&self.git.bytes(with_filter, None)?));
        }
        let inside = |entry: &Entry| {
            !entry.is_submodule
                && entry.path.as_os_str().as_bytes().starts_with(self.folder.as_bytes())
        };
        let file = |entry: Entry| File {
            path: entry.path.into(),
            base_blob: None,
            content: match blob_id(entry.blob) {
                Some(blob) if !entry.is_on_disk || filtered.contains(entry.path) => {
                    Content::Blob(blob)
                }
                fallback => Content::Disk { fallback },
            },
        };
        let mut files: Vec<File> = self.entries()?.filter(inside).map(file).collect();
        // An unmerged file has an entry for each side.
        files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        Ok(files)
    }

    fn index(&self) -> Result<&[u8]> {
        let list = || self.git.bytes(["ls-files", "--stage", "-v", "-z"], None);
        self.index.get_or_init(list).as_deref().map_err(Clone::clone)
    }

    fn entries(&self) -> Result<impl Iterator<Item = Entry<'_>>> {
        let (index, mut start) = (self.index()?, 0);
        Ok(memchr::memchr_iter(0, index).filter_map(move |end| {
            let line = &index[std::mem::replace(&mut start, end + 1)..end];
            let tab = memchr::memchr(b'\t', line)?;
            // The line is `TAG MODE BLOB STAGE<tab>PATH`.
            let (tag, mode) = (line.first()?, line.get(2..8)?);
            Some(Entry {
                is_on_disk: matches!(tag, b'H' | b'M') && mode.starts_with(b"100"),
                is_submodule: mode == SUBMODULE_MODE,
                blob: line.get(9..tab.checked_sub(2)?)?,
                path: Path::new(OsStr::from_bytes(&line[tab + 1..])),
            })
        }))
    }

    /// A file's bytes, or `None` if it is deleted or is no regular file.
    pub(super) fn read(&self, file: &File) -> Result<Option<Object>> {
        let blob = match &file.content {
            Content::Deleted => None,
            Content::Blob(blob) => Some(blob),
            Content::Disk { fallback } => match read_regular(&self.root().join(&file.path))
                .context(format_args!("cannot read {}", file.path.display()))?
            {
                None => fallback.as_ref(),
                found => return Ok(found),
            },
        };
        blob.map(|blob| self.blob(blob)).transpose()
    }

    /// A blob that must exist.
    pub(super) fn blob(&self, id: &str) -> Result<Object> {
        self.object(id)?.ok_or_else(|| Error::new(format_args!("git lacks the object {id}")))
    }

    /// The object that an id or `COMMIT:PATH` names, if there is one.
    pub(super) fn object(&self, name: &str) -> Result<Option<Object>> {
        let mut objects = self.objects.borrow_mut();
        match &mut *objects {
            Some(objects) => objects,
            unopened => unopened.insert(Objects::open(&self.git)?),
        }
        .read(name, MAX_FILE_BYTES)
    }
}

/// git prints zeros for a blob that it does not hold.
pub(super) fn blob_id(printed: &[u8]) -> Option<String> {
    printed.iter().any(|&digit| digit != b'0').then(|| String::from_utf8_lossy(printed).into())
}

/// Follows no link, which could lead out of the repository, and waits for no pipe.
pub(super) fn read_regular(path: &Path) -> io::Result<Option<Object>> {
    use rustix::io::Errno;
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO) => return Ok(None),
        opened => fs::File::from(opened?),
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let kept = metadata.len().min(MAX_FILE_BYTES);
    let mut bytes = Vec::with_capacity(usize::try_from(kept).unwrap_or_default());
    file.take(kept).read_to_end(&mut bytes)?;
    Ok(Some(Object { size: metadata.len(), bytes }))
}
