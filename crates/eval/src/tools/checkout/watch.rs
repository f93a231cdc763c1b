//! Has Python and Node report the files that they load, and judges where those came from.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use tempfile::TempDir;

use super::{CopyOf, Unusable, python::Sources};
use crate::{
    process::shell::REVISION_VARIABLES,
    text,
    tools::{CheckCall, ToolRuntime, environment::Variables, real_path, temp::create_private},
};

const MOST_LOG_BYTES: u64 = 1 << 30;

pub(super) struct Loaded {
    pub(super) file: PathBuf,
    /// The name by which Python imported it.
    module: Option<String>,
}

impl Loaded {
    /// Its path from the folder on Python's search path.
    pub(super) fn module_path(&self) -> Option<PathBuf> {
        let path = PathBuf::from(self.module.as_ref()?.replace('.', "/"));
        [path.with_extension("py"), path.join("__init__.py")]
            .into_iter()
            .find(|it| self.file.ends_with(it))
    }
}

pub(super) fn loaded(watch: &TempDir) -> Vec<Loaded> {
    let log = text::read_bytes(&watch.path().join("loaded"), MOST_LOG_BYTES).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let entries = log.lines().collect::<BTreeSet<_>>().into_iter().map(|line| {
        let mut fields = line.split('\0');
        let file = real_path(Path::new(fields.next().unwrap_or_default()));
        Loaded { file, module: fields.next().map(str::to_owned) }
    });
    entries.collect()
}

impl ToolRuntime {
    /// Has Python and Node append the files that they load to `loaded` in a new folder in `parent`.
    pub(super) fn watch_loads(
        &self,
        parent: PathBuf,
        variables: &mut Variables,
    ) -> io::Result<TempDir> {
        let folder = TempDir::new_in(create_private(parent)?)?;
        let preload = folder.path().join("watch.cjs");
        fs::write(folder.path().join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
        fs::write(&preload, include_str!("watch.cjs"))?;

        let mut prepend = |name: &'static str, mut value: OsString, separator: &str| {
            let moved = variables.iter().find(|(known, _)| *known == name).map(|(_, moved)| moved);
            let rest = moved.or(self.setup.env.variables.get(OsStr::new(name)));
            if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
                value.extend([OsStr::new(separator), rest]);
            }
            variables.push((name, value));
        };
        prepend("PYTHONPATH", folder.path().into(), ":");
        prepend("NODE_OPTIONS", format!("--require {:?}", preload.to_string_lossy()).into(), " ");
        variables.push(("CONVENE_WATCH", folder.path().into()));
        Ok(folder)
    }

    /// The first loaded file that stands in for the copy's own code.
    pub(super) fn foreign_code(
        &self,
        loaded: &[Loaded],
        call: &CheckCall<'_>,
        sources: &Sources<'_>,
    ) -> Option<Unusable> {
        let (copy, scripts) = (&call.place.root, self.script_folders(call));
        let is_script = |it: &&Loaded| scripts.iter().any(|folder| it.file.starts_with(folder));
        let files = loaded.iter().filter(|it| !is_script(it));
        let used = files.clone().find_map(|it| self.in_checkout(&it.file, copy));
        used.map(Unusable::UsesCheckout).or_else(|| sources.first_differing(files, loaded))
    }

    /// Like [`Self::foreign_code`], but it allows the checkout's dependencies, which the copy lacks.
    pub(super) fn foreign_source(
        &self,
        loaded: &[Loaded],
        copy: &Path,
        holds: CopyOf,
    ) -> Option<Unusable> {
        let in_checkout =
            |it: &Loaded| self.in_checkout(&it.file, copy).filter(|path| copy.join(path).is_file());
        let used = match holds {
            CopyOf::Checkout => None,
            CopyOf::OtherFiles => loaded.iter().find_map(in_checkout),
        };
        used.map(Unusable::UsesCheckout)
            .or_else(|| Sources::of(copy).first_differing(loaded.iter(), loaded))
    }

    /// Each script that a command names through [`REVISION_VARIABLES`], with the files beside it
    /// unless those are the checkout's top.
    fn script_folders(&self, call: &CheckCall<'_>) -> Vec<PathBuf> {
        let text = call.check.command.replace(['"', '\'', '{', '}'], "");
        let folders = call.extra_env.iter().filter(|(name, _)| REVISION_VARIABLES.contains(name));
        let scripts = folders.flat_map(|(name, folder)| {
            let rests = text.split(format!("${name}/").as_str()).skip(1).collect::<Vec<_>>();
            let names = rests.into_iter().filter_map(|rest| rest.split([' ', '\n', ';']).next());
            names.map(|name| real_path(&Path::new(folder).join(name)))
        });
        let with_neighbours = |script: PathBuf| match script.parent() {
            Some(folder) if folder != self.setup.root => folder.to_owned(),
            _ => script,
        };
        scripts.map(with_neighbours).collect()
    }
}

/// A command that sets `PYTHONPATH` itself would drop the folder that watches what Python loads.
pub(super) fn keeping_watch(command: &str) -> String {
    static ASSIGNMENT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"(?m)((?:^|[;&|(])\s*(?:(?:export|env|\w+=\S*)\s+)*PYTHONPATH=)")
    });
    let rewrite =
        |pattern: &Regex| pattern.replace_all(command, "${1}$${CONVENE_WATCH}:").into_owned();
    ASSIGNMENT.as_ref().map_or_else(|_| command.to_owned(), rewrite)
}
