//! A hash of what a scenario's result depends on, so that results of different things never mix.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::{Settings, results::MANIFEST, scenario::Scenario};
use crate::{
    env::Env,
    git::{Git, find_root, paths},
};

/// The hash is the same in any checkout of the same files. The folder `output` is left out.
pub(super) fn of(scenario: &Scenario, settings: &Settings, output: &Path, env: &Env) -> String {
    let mut hash = Sha256::new();
    let mut add = |bytes: &[u8]| hash.update(Sha256::digest(bytes));
    let mut commands = scenario.setup.iter().chain(&scenario.expect.grade);
    let has_folder = scenario.file.ends_with("task.md")
        || commands.any(|command| command.contains("CONVENE_SESSION_DIR"));
    let own = if has_folder { scenario.folder() } else { &scenario.file };
    let script = settings.script();
    let inputs = [Some(own), scenario.fixture.as_deref(), script, settings.prices(scenario)];
    let profile_dirs = settings.profile_dirs(scenario, env);
    for input in inputs.into_iter().flatten().chain(profile_dirs.iter().map(PathBuf::as_path)) {
        for file in files(input).filter(|file| !file.starts_with(output)) {
            add(file.strip_prefix(input).unwrap_or(&file).as_os_str().as_encoded_bytes());
            add(&fs::read(file).unwrap_or_default());
        }
    }
    if scenario.fixture.is_none() {
        let git = Git::new(&env.cwd, env);
        for arguments in [["rev-parse", "HEAD"], ["diff", "HEAD"]] {
            add(&git.bytes(arguments, None).unwrap_or_default());
        }
        let root = find_root(&env.cwd, env);
        for file in untracked(&git.at(&root), output) {
            add(file.strip_prefix(&root).unwrap_or(&file).as_os_str().as_encoded_bytes());
            add(&digest(&file).unwrap_or_default());
        }
    }
    let model = if script.is_none() { settings.model.as_deref() } else { None };
    for word in [Some(env!("CARGO_PKG_VERSION")), model, env.get("CONVENE_MODEL")] {
        add(word.unwrap_or_default().as_bytes());
    }
    settings.flags.iter().for_each(|flag| add(flag.as_bytes()));
    format!("{:x}", hash.finalize())
}

/// The untracked files that a trial's copy gets, less the results of suites.
fn untracked(git: &Git, output: &Path) -> Vec<PathBuf> {
    let list = ["ls-files", "-z", "--others", "--exclude-standard", "--exclude=.convene"];
    let listed = git.bytes(list, None).unwrap_or_default();
    let output = output.canonicalize().unwrap_or_else(|_| output.into());
    let is_result = |file: &PathBuf| {
        let mut folders = file.ancestors().take_while(|folder| *folder != git.dir());
        file.starts_with(&output)
            || folders
                .any(|folder| folder.join(MANIFEST).is_file() && folder.join("traces").is_dir())
    };
    // git lists a nested repository as one folder.
    let expand =
        |path: PathBuf| if path.is_symlink() { vec![path] } else { files(&path).collect() };
    let found = paths(&listed).map(|path| git.dir().join(path)).flat_map(expand);
    found.filter(|file| !is_result(file)).collect()
}

/// A link's target, or the hash of a file, which may be too large to hold in memory.
fn digest(file: &Path) -> io::Result<Vec<u8>> {
    if let Ok(target) = fs::read_link(file) {
        return Ok(target.into_os_string().into_encoded_bytes());
    }
    let mut hash = Sha256::new();
    io::copy(&mut File::open(file)?, &mut hash)?;
    Ok(hash.finalize().to_vec())
}

/// The files at or under `path` that git would not ignore, in a fixed order.
pub(super) fn files(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = ignore::WalkBuilder::new(path)
        .hidden(false)
        .git_global(false)
        .follow_links(true)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".convene")
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}
