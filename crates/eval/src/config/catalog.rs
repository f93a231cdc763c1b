//! Finds a profile by path, by file stem or by `name`.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use super::{
    flag::Sourced,
    front_matter::{Location, scan_name},
    paths::Paths,
    profile::{MAX_BYTES, Profile},
    shipped,
};
use crate::{
    error::{Error, Result},
    text,
};

const PROFILE_FOLDERS: [&str; 3] = [".claude/agents", "agents", ".github/agents"];

/// The folders to look in, nearest first. The built-in profiles come after them all.
pub(super) struct Catalog<'a> {
    paths: &'a Paths<'a>,
    profile_dirs: Vec<ProfileDir>,
}

/// One folder with its subfolders, which is read only as far as a search needs.
struct ProfileDir {
    dir: PathBuf,
    files: OnceCell<Vec<PathBuf>>,
    names: OnceCell<Vec<Option<String>>>,
}

impl<'a> Catalog<'a> {
    /// The profiles of `profiles_dir`, or else those from `start` up to its repository's root.
    pub(super) fn new(
        paths: &'a Paths<'a>,
        profiles_dir: Option<&Sourced<PathBuf>>,
        start: &Path,
    ) -> Result<Self> {
        let dirs = if let Some(given) = profiles_dir {
            let dir = paths.input(&given.value, given.folder());
            if !paths.on_disk(&dir).is_dir() {
                return Err(given.at_location(paths.missing("directory", &dir)));
            }
            vec![dir]
        } else {
            let inside = start.starts_with(paths.root());
            let top =
                if inside { paths.root().into() } else { crate::git::find_root(start, paths.env) };
            let above = start.ancestors().take_while(|dir| *dir == start || dir.starts_with(&top));
            above.flat_map(|dir| PROFILE_FOLDERS.map(|folder| dir.join(folder))).collect()
        };
        let profile_dir = |dir| ProfileDir { dir, files: OnceCell::new(), names: OnceCell::new() };
        Ok(Self { paths, profile_dirs: dirs.into_iter().map(profile_dir).collect() })
    }

    /// Finds the profile `name`. `location` is where a file names it, and absent for a flag.
    pub(super) fn find(&self, name: &str, location: Option<&Location>) -> Result<Profile> {
        let locate =
            |error| location.iter().fold(error, |error, location| location.at_location(error));
        let folder = location.map(|location| location.folder.as_path());
        let bare = name.strip_suffix(".md").unwrap_or(name);
        let is_anchored = name.starts_with(['/', '.']);
        let file = if is_anchored { name.to_owned() } else { format!("{bare}.md") };
        let path = is_path(name).then(|| self.paths.input(Path::new(&file), folder));
        if let Some(path) = path.as_ref().filter(|path| self.paths.on_disk(path).is_file()) {
            return load(path, self.paths);
        }
        let searched = if is_anchored { &[] } else { self.profile_dirs.as_slice() };
        for profile_dir in searched {
            if let Some(path) = profile_dir.find(bare, self.paths).map_err(locate)? {
                return load(&path, self.paths);
            }
        }
        built_in(bare, self.paths).unwrap_or_else(|| {
            Err(locate(match path {
                Some(path) => self.paths.missing("profile", &path),
                None => self.unknown(name),
            }))
        })
    }

    fn unknown(&self, name: &str) -> Error {
        let (paths, dirs) = (self.paths, self.profile_dirs.iter());
        let files = dirs.clone().flat_map(|dir| dir.files(paths));
        let stems = files.filter_map(|file| file.file_stem()?.to_str());
        let names = dirs.clone().flat_map(|dir| dir.names(paths)).flatten().map(String::as_str);
        let shipped: Vec<_> = shipped::profiles().collect();
        let valid = stems.chain(names).chain(shipped.iter().map(|file| file.name()));
        let dirs: Vec<_> = dirs.map(|dir| paths.shown(&dir.dir).display().to_string()).collect();
        let dirs = dirs.join(", ");
        let revision = if paths.config.commit().is_some() { " as of --config-ref" } else { "" };
        Error::new(format_args!("there is no profile `{name}`"))
            .suggest(name, valid)
            .hint(format_args!("convene looked in {dirs}{revision}, and at its built-in profiles"))
    }
}

impl ProfileDir {
    fn find(&self, name: &str, paths: &Paths) -> Result<Option<PathBuf>> {
        let file = format!("{name}.md");
        if paths.on_disk(&self.dir.join(&file)).is_file() {
            return Ok(Some(paths.join(&self.dir, Path::new(&file))));
        }
        let files = self.files(paths);
        let mut found: Vec<&PathBuf> = files.iter().filter(|path| path.ends_with(&file)).collect();
        if found.is_empty() {
            let of_copilot = format!("{name}.agent.md");
            found.extend(files.iter().filter(|path| path.ends_with(&of_copilot)));
        }
        if found.is_empty() {
            let named = files.iter().zip(self.names(paths));
            found.extend(
                named.filter(|(_, own)| own.as_deref() == Some(name)).map(|(path, _)| path),
            );
        }
        match found.as_slice() {
            [] => Ok(None),
            [path] => Ok(Some((*path).clone())),
            [first, second, ..] => Err(Error::new(format_args!(
                "`{name}` names both {} and {}",
                paths.shown(first).display(),
                paths.shown(second).display()
            ))
            .hint("give the path of the one that you mean")),
        }
    }

    fn files(&self, paths: &Paths) -> &[PathBuf] {
        self.files.get_or_init(|| {
            let on_disk = paths.on_disk(&self.dir);
            let files = markdown_files(&on_disk);
            files
                .filter_map(|file| Some(self.dir.join(file.strip_prefix(&on_disk).ok()?)))
                .collect()
        })
    }

    /// Each file's `name`. A broken file is found too, so that its error is seen.
    fn names(&self, paths: &Paths) -> &[Option<String>] {
        let name =
            |path: &PathBuf| scan_name(&text::read(&paths.on_disk(path), MAX_BYTES).ok()?, path);
        self.names.get_or_init(|| self.files(paths).iter().map(name).collect())
    }
}

/// The Markdown files in `dir` and its subfolders, in the order of their names.
pub(super) fn markdown_files(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = ignore::WalkBuilder::new(dir)
        .standard_filters(false)
        .follow_links(true)
        .filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            name == ".claude"
                || !(name.starts_with('.') || name == "node_modules" || name == "target")
        })
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
}

pub(super) fn is_path(name: &str) -> bool {
    name.contains('/') || name.ends_with(".md")
}

pub(super) fn load(path: &Path, paths: &Paths) -> Result<Profile> {
    // A profile in the repository may have been found by its name alone.
    let read = if path.starts_with(paths.root()) { text::read } else { text::read_named };
    let text = read(&paths.on_disk(path), MAX_BYTES)?;
    let folder = path.parent().unwrap_or(path).into();
    let profile = Profile::parse(&text, Location { file: paths.shown(path), folder, line: 1 })?;
    Ok(Profile { path: Some(path.into()), ..profile })
}

pub(super) fn built_in(name: &str, paths: &Paths) -> Option<Result<Profile>> {
    let file = shipped::profile(name)?;
    let location = Location { file: file.path.clone(), folder: paths.root().into(), line: 1 };
    Some(Profile::parse(&file.text(), location))
}
