//! Where an agent's tools may go. Every decision is made on a path's real form.

use std::path::{Path, PathBuf};

use convene_trace::event::Grants;

use super::{
    disk::{plain_path, real_path},
    rule::{Anchor, PathRule},
};
use crate::{
    git::Git,
    tools::{
        ToolRuntime, WorkDir, call::Refusal, clean::OutputSanitizer, policy::Permissions,
        spec::Tool,
    },
};

const LONGEST_PATH: usize = 4096;

pub(in crate::tools) struct PathAccess {
    pub(in crate::tools) cwd: PathBuf,
    pub(in crate::tools) root: PathBuf,
    pub(in crate::tools) temp: PathBuf,
    pub(in crate::tools) writable: Vec<PathBuf>,
    pub(in crate::tools) policy: Permissions,
    pub(in crate::tools) cleaner: OutputSanitizer,
    pub(super) git: Git,
    readable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    home: Option<PathBuf>,
}

impl PathAccess {
    pub(in crate::tools) fn new(
        host: &ToolRuntime,
        place: &WorkDir,
        grants: &Grants,
        policy: Permissions,
        cleaner: OutputSanitizer,
    ) -> Self {
        let (cwd, root) = (real_path(&place.cwd), real_path(&place.root));
        let home = host.setup.env.get("HOME").map(|home| real_path(Path::new(home)));
        let granted = |paths: &[PathBuf]| {
            paths.iter().filter_map(|path| grant(path, &root, home.as_deref())).collect()
        };
        // A link in an output's place must not hide its target: the change under review may hold it.
        let outputs = host
            .setup
            .hidden
            .iter()
            .filter_map(|path| Some(real_path(path.parent()?).join(path.file_name()?)));
        // A private copy may itself lie among the run's outputs.
        let hidden = outputs
            .chain([host.temp.path().into()])
            .filter(|path| !cwd.starts_with(path))
            .collect();
        let (readable, writable) = (granted(&grants.readable), granted(&grants.writable));
        let temp = host.temp.folder(&place.owner);
        let git = Git::new(&root, &host.setup.env).with("GIT_DIR", root.join(".git"));
        Self { cwd, root, temp, writable, policy, cleaner, git, readable, hidden, home }
    }

    /// The real path of a file that `tool` may use.
    pub(super) fn file(&self, tool: Tool, given: &str) -> Result<PathBuf, Refusal> {
        let real = self.locate(tool, given)?;
        if self.rules_allow(tool, &real) {
            return Ok(real);
        }
        Err(Refusal::denied(format_args!(
            "{tool} is not granted for {given}. The profile's `tools` and `disallowedTools` \
             decide that."
        )))
    }

    /// The real path of a file or folder within reach, whatever path rules say of it.
    pub(super) fn locate(&self, tool: Tool, given: &str) -> Result<PathBuf, Refusal> {
        if given.is_empty() || given.len() > LONGEST_PATH || given.contains('\0') {
            return Err(Refusal::error("That is not a valid path."));
        }
        let real = self.resolve(given);
        let writes = matches!(tool, Tool::Edit | Tool::Write);
        let mut areas = [&self.cwd, &self.temp].into_iter().chain(&self.writable);
        let is_inside = areas.any(|area| real.starts_with(area))
            || !writes && self.readable.iter().any(|area| real.starts_with(area));
        let refusal = if real.starts_with("/proc") {
            "is under /proc, which file tools never open".into()
        } else if !is_inside {
            let key = if writes { "writable" } else { "readable" };
            format!("is outside your working directory. `{key}` in the profile would allow it")
        } else if self.hides(&real) {
            "is one of convene's own outputs".into()
        } else if writes
            && self.own_part(&real).iter().any(|part| part.eq_ignore_ascii_case(".git"))
        {
            "belongs to .git, which file tools never change".into()
        } else {
            return Ok(real);
        };
        Err(Refusal::denied(format_args!("{given} {refusal}.")))
    }

    /// Where `given` leads. It may start with a directory's stable name.
    pub(in crate::tools) fn resolve(&self, given: &str) -> PathBuf {
        let (first, rest) = given.split_once('/').unwrap_or((given, ""));
        let start = match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
            Some("TMPDIR") => Some(self.temp.as_path()),
            Some(name) => self
                .cleaner
                .variables()
                .find(|(known, _)| *known == name)
                .map(|(_, path)| Path::new(path)),
            None => self.home.as_deref().filter(|_| first == "~"),
        };
        real_path(
            &start.map_or_else(
                || self.cwd.join(given),
                |start| start.join(rest.trim_start_matches('/')),
            ),
        )
    }

    pub(super) fn hides(&self, real: &Path) -> bool {
        let parts = || self.own_part(real).iter();
        let is_runs = parts().zip(parts().skip(1)).any(|(outer, inner)| {
            outer.eq_ignore_ascii_case(".convene") && inner.eq_ignore_ascii_case("runs")
        });
        !real.starts_with(&self.temp)
            && (is_runs || self.hidden.iter().any(|path| lies_in(real, path)))
    }

    pub(super) fn rules_allow(&self, tool: Tool, real: &Path) -> bool {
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
        let limits = self.policy.paths(tool);
        real.starts_with(&self.temp)
            || limits.only.is_none_or(|only| only.iter().any(covers))
                && !limits.never.iter().any(covers)
    }

    /// A path as a result shows it: clean, on one line, and accepted back.
    pub(super) fn show(&self, real: &Path) -> String {
        let path = real.strip_prefix(&self.cwd).ok().filter(|_| !real.starts_with(&self.temp));
        self.cleaner.clean(&path.unwrap_or(real).to_string_lossy()).replace('\n', "\\n")
    }

    /// `real` without the folders above the root, whose names say nothing about it.
    fn own_part<'a>(&self, real: &'a Path) -> &'a Path {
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
