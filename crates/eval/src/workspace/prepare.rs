//! `--prepare`: when it runs in a copy, and how what it makes is kept out of every proposal.

use std::{
    fs,
    path::{Path, PathBuf},
};

use convene_trace::{
    event::{Check, CheckRun, CheckStart, Event, Preparation, PrepareSettings, Role},
    one_line,
};

use super::{
    Keep, PrivateCopy,
    copy::beside,
    off_thread, store,
    untracked::{pattern, patterns},
};
use crate::{
    config::Globs,
    engine::Run,
    error::{Error, Result},
    git::paths,
    tools::{CheckCall, WorkDir},
};

/// The files that say what a project depends on.
const INPUTS: &[&str] = &[
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*[-.]lock.{json,yaml,toml,hcl}",
    "{package,npm-shrinkwrap,composer,deno,vcpkg}.json",
    "pnpm-workspace.yaml",
    "{pyproject,pixi,Cargo,libs.versions}.toml",
    "setup.{py,cfg}",
    "*{requirements,constraints}*.{txt,in}",
    "**/requirements/*.{txt,in}",
    "environment.{yml,yaml}",
    "{Pipfile,Gemfile,Podfile}",
    "*.gemspec",
    "go.{mod,sum,work}",
    "pom.xml",
    "*.{gradle,gradle.kts,csproj,fsproj}",
    "Directory.Packages.props",
    "mix.exs",
    "pubspec.yaml",
    "Package.{swift,resolved}",
    ".{gitmodules,npmrc,nvmrc,python-version,tool-versions}",
];

const LISTED_FILES: usize = 50;
const QUOTED_LINES: usize = 20;

impl PrivateCopy {
    /// Runs `--prepare`, unless it has passed here and none of its inputs has changed since.
    /// Returns how that went, if it ran.
    pub(crate) async fn prepare(&self, run: &Run) -> Result<Option<Preparation>> {
        let Some(settings) = &run.start.prepare else { return Ok(None) };
        let (copy, own) = (self.clone(), settings.clone());
        let begin = move || {
            let changed = copy.changed_inputs(&own)?;
            if changed.as_ref().is_some_and(Vec::is_empty) {
                return Ok(None);
            }
            copy.begin_preparing().map(|()| Some(changed.unwrap_or_default()))
        };
        let Some(changed_inputs) = off_thread(begin).await? else { return Ok(None) };

        let mut preparation = run_prepare(run, settings, &self.dir()).await?;
        let (copy, passed) = (self.clone(), preparation.passed.then(|| settings.command.clone()));
        let end = move || {
            let restored = copy.end_preparing()?;
            passed.map_or(Ok(()), |command| copy.note_prepared(&command)).map(|()| restored)
        };
        preparation.restored = for_trace(off_thread(end).await?);
        preparation.changed_inputs = for_trace(changed_inputs);
        run.record(Event::Prepare(preparation.clone()))?;
        Ok(Some(preparation))
    }

    /// The same, where nothing can go on without it.
    pub(crate) async fn prepare_or_stop(&self, run: &Run) -> Result<()> {
        self.prepare(run).await?.as_ref().map_or(Ok(()), require_passed)
    }

    /// Has the command run again before the copy is next used.
    pub(crate) fn forget_preparation(&self) -> Result<()> {
        self.forget(beside::PREPARED)
    }

    /// `None` if the command has not passed in this copy.
    fn changed_inputs(&self, settings: &PrepareSettings) -> Result<Option<Vec<PathBuf>>> {
        let Some(before) = self.prepared_tree(&settings.command) else { return Ok(None) };
        let now = self.staged_tree()?;
        if before == now {
            return Ok(Some(Vec::new()));
        }
        // git may have pruned the earlier tree during a long pause.
        let Ok(entries) = self.store.entries_between(&before, &now) else { return Ok(None) };
        let usual = INPUTS.iter().map(|glob| (*glob).to_owned());
        let globs = Globs::new(&usual.chain(settings.inputs.clone()).collect::<Vec<_>>())?;
        let is_input = |path: &PathBuf| globs.matches(path) || names(&settings.command, path);
        let mut changed: Vec<_> =
            entries.into_iter().map(|entry| entry.path).filter(is_input).collect();
        changed.sort();
        if changed.is_empty() {
            // The next comparison is then that of the next proposal, which git has made already.
            self.note_prepared(&settings.command)?;
        }
        Ok(Some(changed))
    }

    /// A tree with the inputs on which `command` last passed here.
    fn prepared_tree(&self, command: &str) -> Option<String> {
        let note = self.read(beside::PREPARED)?;
        let (tree, earlier) = note.split_once('\n')?;
        (earlier == command).then(|| tree.to_owned())
    }

    fn begin_preparing(&self) -> Result<()> {
        // An agent's unfinished edits must not be taken for the command's.
        self.stage(&[])?;
        self.forget_preparation()?;
        let untracked = self.untracked(&self.exclusions(Keep::Nothing))?;
        self.write(
            beside::PREPARING,
            untracked.iter().flat_map(|path| pattern(path)).collect::<Vec<_>>(),
        )
    }

    /// Keeps what the command made out of every proposal, and returns the tracked files that it
    /// changed, which are put back. It does nothing unless the command has begun.
    pub(super) fn end_preparing(&self) -> Result<Vec<PathBuf>> {
        let Ok(before) = fs::read(self.home.join(beside::PREPARING)) else { return Ok(Vec::new()) };
        let git = self.git()?;
        let changed: Vec<_> = paths(&git.bytes(["ls-files", "-z", "--modified"], None)?).collect();
        store::feed(&git, &["checkout-index", "--force", "--index"], &changed)?;

        let before = patterns(&before);
        let mut made = fs::read(self.home.join(beside::MADE)).unwrap_or_default();
        let all =
            self.untracked(&self.exclusions(Keep::Nothing))?.into_iter().map(|path| pattern(&path));
        made.extend(all.filter(|line| !before.contains(line)).flatten());
        self.write(beside::MADE, &made)?;
        // These lie in a folder that held only ignored files before.
        let rest = self.untracked(&self.exclusions(Keep::Ignored))?;
        made.extend(rest.iter().flat_map(|path| pattern(path)));
        self.write(beside::MADE, &made)?;
        self.hide_made_from_agent()?;
        self.forget(beside::PREPARING).map(|()| changed)
    }

    fn note_prepared(&self, command: &str) -> Result<()> {
        self.write(beside::PREPARED, format!("{}\n{command}", self.staged_tree()?))
    }

    /// So that the agent's own `git status` shows only its changes.
    pub(super) fn hide_made_from_agent(&self) -> Result<()> {
        let (Ok(made), own) = (fs::read(self.home.join(beside::MADE)), Path::new(".git/info"))
        else {
            return Ok(());
        };
        // A command has run in the copy, and may have put a link anywhere in it.
        let exclude = own.join("exclude");
        let is_safe = store::occupant(&self.dir(), &exclude).is_none_or(|found| found == exclude);
        let exclude = self.dir().join(exclude);
        if !is_safe || exclude.is_symlink() {
            return Ok(());
        }
        let earlier =
            if exclude.is_file() { fs::read(&exclude).unwrap_or_default() } else { Vec::new() };
        store::remove(&exclude)?;
        store::write(&exclude, [&earlier[..], b"\n", &made].concat())
    }
}

/// Whether a command has a word that ends in the file's name, as in `sh scripts/setup.sh`.
fn names(command: &str, file: &Path) -> bool {
    let mut words =
        command.split(|letter: char| letter.is_whitespace() || ";&|()<>=\"'/".contains(letter));
    file.file_name().is_some_and(|name| words.any(|word| name == word))
}

/// A trace is JSON, which has no place for a name that is not Unicode.
fn for_trace(files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.iter().take(LISTED_FILES).map(|file| file.to_string_lossy().into_owned().into()).collect()
}

/// Runs the command in `copy`, in the folder that the agents work in if they share one.
pub(super) async fn run_prepare(
    run: &Run,
    settings: &PrepareSettings,
    copy: &Path,
) -> Result<Preparation> {
    run.record(Event::CheckStart(CheckStart::new("prepare".into(), settings.command.clone())))?;
    let workers = run.start.roster.iter().filter(|member| member.role != Role::Facilitator);
    let mut places = workers.map(|member| run.place_in_copy(copy, member, &"prepare".into()).cwd);
    let shared = places.next().filter(|first| places.all(|other| other == *first));
    let cwd = shared.unwrap_or_else(|| copy.to_owned());
    let place = &WorkDir { cwd, root: copy.to_owned(), owner: "prepare".into() };

    let (config, tools) = (&run.context.config_root, &run.context.tools);
    let check = Check::new(settings.command.clone(), settings.timeout_ms);
    let command = config.command(&check.command, &place.root, &place.cwd);
    // With the checkout's virtualenv on the path, `pip install` would change the person's own.
    let moved = tools.search_paths_in_copy(copy, |_| true);
    let mut extra_env: Vec<_> =
        moved.iter().map(|(name, value)| (*name, value.as_os_str())).collect();
    extra_env.push(("CONVENE_CONFIG_ROOT", config.path().as_os_str()));
    let check = &Check::new(command.text.clone(), settings.timeout_ms);
    let call = CheckCall { check, place, stdin: "", env: &[], extra_env: &extra_env };
    let (mut ended, output) = tools.run_check(call).await;
    ended.command.clone_from(&settings.command);
    Ok(Preparation::new(ended.exit_code == Some(0), output, ended))
}

/// Whether `--prepare`, as it is now, passed when the run last ran it in any copy.
pub(crate) fn has_been_prepared(run: &Run) -> bool {
    let state = run.state();
    state.preparation.as_ref().zip(run.start.prepare.as_ref()).is_some_and(|(last, settings)| {
        last.passed && last.check.command == run.context.redactor.redact(&settings.command)
    })
}

pub(crate) fn require_passed(preparation: &Preparation) -> Result<()> {
    let Preparation { passed: false, check, output, .. } = preparation else { return Ok(()) };
    Err(command_error("--prepare", check, "failed in the private copy", output)
        .hint("resume to try it again, with another --prepare if need be"))
}

/// An error about one of the user's commands, with the end of what it printed.
pub(crate) fn command_error(name: &str, ended: &CheckRun, problem: &str, output: &str) -> Error {
    let lines: Vec<_> = output.trim_end().lines().collect();
    let last = lines.iter().skip(lines.len().saturating_sub(QUOTED_LINES));
    let quoted: String = last.map(|line| format!("\n  | {}", one_line(line, 300))).collect();
    Error::new(format_args!("{name} `{}` {problem}{quoted}", one_line(&ended.command, 200)))
}
