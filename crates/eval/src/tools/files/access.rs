//! Which paths an agent's tools may use. Every decision is made after links are resolved.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use convene_trace::event::Grants;

use super::disk::{plain_path, real_path};
use crate::{
    config::{Anchor, Limits, PathRule, Permissions, Tool},
    git::Git,
    process::sandbox::ReadScope,
    tools::{OutputSanitizer, ToolRuntime, WorkDir, call::Refusal},
};

const LONGEST_PATH: usize = 4096;

pub(in crate::tools) struct PathAccess {
    pub(in crate::tools) cwd: PathBuf,
    pub(in crate::tools) root: PathBuf,
    pub(in crate::tools) temp: PathBuf,
    pub(in crate::tools) writable: Vec<PathBuf>,
    pub(in crate::tools) readable: ReadScope,
    pub(in crate::tools) permissions: Permissions,
    pub(in crate::tools) sanitizer: OutputSanitizer,
    pub(super) git: Git,
    base_dir: PathBuf,
    hidden: Vec<PathBuf>,
    home: Option<PathBuf>,
}

impl PathAccess {
    pub(in crate::tools) fn new(
        runtime: &ToolRuntime,
        work_dir: &WorkDir,
        grants: &Grants,
        permissions: Permissions,
        sanitizer: OutputSanitizer,
    ) -> Self {
        let (cwd, root) = (real_path(&work_dir.cwd), real_path(&work_dir.root));
        let home = runtime.setup.env.get("HOME").map(|home| real_path(Path::new(home)));
        let granted = |paths: &[PathBuf]| -> Vec<PathBuf> {
            paths.iter().filter_map(|path| grant(path, &root, home.as_deref())).collect()
        };
        // An output path is not resolved if it is a link: the change under review could use one to
        // hide its target.
        let outputs = runtime
            .setup
            .hidden
            .iter()
            .filter_map(|path| Some(real_path(path.parent()?).join(path.file_name()?)));
        // A private copy may itself lie among the run's outputs.
        let hidden = outputs
            .chain([runtime.temp.path().into()])
            .filter(|path| !cwd.starts_with(path))
            .collect();
        let (readable, writable) = (granted(&grants.readable), granted(&grants.writable));
        let temp = runtime.temp.folder(&work_dir.owner);
        let areas = [&[cwd.clone(), temp.clone()][..], &readable, &writable].concat();
        let readable = ReadScope { granted: areas, hidden: runtime.credentials() };
        let git = Git::new(&root, &runtime.setup.env).with("GIT_DIR", root.join(".git"));
        let base_dir = runtime.base_dir.path.clone();
        Self {
            cwd,
            root,
            temp,
            writable,
            permissions,
            sanitizer,
            git,
            base_dir,
            readable,
            hidden,
            home,
        }
    }

    /// The real path of a file that `tool` may use.
    pub(in crate::tools) fn file(&self, tool: Tool, requested: &str) -> Result<PathBuf, Refusal> {
        let real = self.locate(tool, requested)?;
        if self.rules_allow(tool, &real) {
            return Ok(real);
        }
        Err(Refusal::denied(format_args!(
            "{tool} is not granted for {requested}. The profile's `tools` and `disallowedTools` \
             decide that."
        )))
    }

    /// The real path of a file or folder in an area that the agent may use. Path rules are not
    /// checked.
    pub(super) fn locate(&self, tool: Tool, requested: &str) -> Result<PathBuf, Refusal> {
        if requested.is_empty() || requested.len() > LONGEST_PATH || requested.contains('\0') {
            return Err(Refusal::error("That is not a valid path."));
        }
        let real = self.resolve(requested);
        let writes = tool.writes();
        let judged = self.as_in_root(&real);
        let is_inside = if writes {
            [&self.cwd, &self.temp]
                .into_iter()
                .chain(&self.writable)
                .any(|area| judged.starts_with(area))
        } else {
            self.readable.granted.iter().any(|area| judged.starts_with(area))
        };
        let refusal = if real.starts_with("/proc") {
            "is under /proc, which file tools never open".into()
        } else if writes && real.starts_with(&self.base_dir) {
            "belongs to the base, which is read-only".into()
        } else if !is_inside {
            let key = if writes { "writable" } else { "readable" };
            format!("is outside your working directory. `{key}` in the profile would allow it")
        } else if self.hides(&real) {
            "is one of convene's own outputs".into()
        } else if !self.readable.allows(&judged) {
            "holds credentials. `readable` in the profile would allow it, by its own name".into()
        } else if writes
            && self.relative_part(&real).iter().any(|part| part.eq_ignore_ascii_case(".git"))
        {
            "belongs to .git, which file tools never change".into()
        } else {
            return Ok(real);
        };
        Err(Refusal::denied(format_args!("{requested} {refusal}.")))
    }

    /// Resolves a path that a model wrote, which may start with a stable name such as `$TMPDIR`.
    pub(in crate::tools) fn resolve(&self, requested: &str) -> PathBuf {
        let (first, rest) = requested.split_once('/').unwrap_or((requested, ""));
        let start = match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
            Some("TMPDIR") => Some(self.temp.as_path()),
            Some(name) => self
                .sanitizer
                .variables()
                .find(|(known, _)| *known == name)
                .map(|(_, path)| Path::new(path)),
            None if first == "~" => self.home.as_deref(),
            None => None,
        };
        real_path(&start.map_or_else(
            || self.cwd.join(requested),
            |start| start.join(rest.trim_start_matches('/')),
        ))
    }

    /// Whether a search may list this file.
    pub(super) fn lists(&self, tool: Tool, real: &Path) -> bool {
        !self.hides(real)
            && self.readable.allows(&self.as_in_root(real))
            && self.rules_allow(tool, real)
    }

    fn hides(&self, real: &Path) -> bool {
        let real = &*self.as_in_root(real);
        let parts = || self.relative_part(real).iter();
        let is_runs = parts().zip(parts().skip(1)).any(|(outer, inner)| {
            outer.eq_ignore_ascii_case(".convene") && inner.eq_ignore_ascii_case("runs")
        });
        !real.starts_with(&self.temp)
            && (is_runs || self.hidden.iter().any(|path| lies_in(real, path)))
    }

    fn rules_allow(&self, tool: Tool, real: &Path) -> bool {
        real.starts_with(&self.temp)
            || self.is_within(&self.permissions.paths(tool), &self.as_in_root(real))
    }

    /// A file of the base is judged as the same file of the root would be.
    fn as_in_root<'a>(&self, real: &'a Path) -> Cow<'a, Path> {
        real.strip_prefix(&self.base_dir).map_or(real.into(), |rest| self.root.join(rest).into())
    }

    pub(in crate::tools) fn is_within(&self, limits: &Limits<'_, PathRule>, real: &Path) -> bool {
        let covers = |rule: &&PathRule| {
            let anchor = match rule.anchor() {
                Anchor::System => Some(Path::new("/")),
                Anchor::Home => self.home.as_deref(),
                Anchor::Root => Some(self.root.as_path()),
                Anchor::Cwd => Some(self.cwd.as_path()),
            };
            anchor
                .and_then(|anchor| real.strip_prefix(anchor).ok())
                .is_some_and(|path| rule.covers(path))
        };
        limits.only.as_ref().is_none_or(|only| only.iter().any(covers))
            && !limits.never.iter().any(covers)
    }

    /// A path as a result shows it: sanitized, on one line, and valid as a tool's argument.
    pub(super) fn show(&self, real: &Path) -> String {
        let path = if real.starts_with(&self.temp) || real.starts_with(&self.base_dir) {
            real
        } else {
            real.strip_prefix(&self.cwd).unwrap_or(real)
        };
        self.sanitizer.clean(&path.to_string_lossy()).replace('\n', "\\n")
    }

    /// `real` without the folders above the root, whose names say nothing about it.
    fn relative_part<'a>(&self, real: &'a Path) -> &'a Path {
        real.strip_prefix(&self.root).or_else(|_| real.strip_prefix(&self.cwd)).unwrap_or(real)
    }
}

/// The real form of an entry of `readable` or `writable`. A link in the tree cancels the grant:
/// the change under review could have made `target` a link to anywhere.
fn grant(path: &Path, root: &Path, home: Option<&Path>) -> Option<PathBuf> {
    if let Ok(rest) = path.strip_prefix("~") {
        return Some(real_path(&home?.join(rest)));
    }
    let (plain, real) = (plain_path(&root.join(path)), real_path(&root.join(path)));
    (real == plain || !plain.starts_with(root)).then_some(real)
}

/// Letter case is ignored, as some file systems ignore it.
fn lies_in(path: &Path, area: &Path) -> bool {
    let mut parts = path.iter();
    area.iter().all(|wanted| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(wanted)))
}
