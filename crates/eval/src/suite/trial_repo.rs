//! A fresh repository for one trial, and the user's own commands in it.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use convene_trace::event::{Check, CheckRun, SandboxMode};
use tempfile::TempDir;

use super::{results::TRIALS, scenario::Scenario};
use crate::{
    env::Env,
    error::{Context, Result},
    git::{Git, IDENTITY, find_root},
    tools::{CheckCall, ToolRuntime, ToolSetup, WorkDir},
    workspace::{off_thread, scratch_copy},
};

const COMMAND_TIMEOUT_MS: u64 = 10 * 60 * 1000;

/// A trial's repository. Its path leaves out the scenario's name, which could give the answer away.
pub(super) struct TrialRepo {
    /// The trial's environment: `cwd` is in the new repository.
    pub(super) env: Env,
    pub(super) root: PathBuf,
    tools: ToolRuntime,
    temp: TempDir,
}

impl TrialRepo {
    /// Copies the fixture, or else the repository that the suite was started in.
    pub(super) async fn new(scenario: &Scenario, output: &Path, env: &Env) -> Result<Self> {
        let temp = TempDir::with_prefix("convene-").context("cannot make a temporary folder")?;
        let root =
            temp.path().canonicalize().context("cannot find a temporary folder")?.join("repo");
        let (source, cwd) = match &scenario.fixture {
            Some(fixture) => (fixture.clone(), root.clone()),
            None => {
                let source = find_root(&env.cwd, env);
                let below = env.cwd.strip_prefix(&source).unwrap_or(Path::new(""));
                (source.clone(), root.join(below))
            }
        };
        let env = Env { cwd, ..env.clone() };
        let (target, thread_env) = (root.clone(), env.clone());
        let results = output.strip_prefix(&source).map(|inside| root.join(inside).join(TRIALS));
        off_thread(move || {
            scratch_copy(&source, &target, &thread_env)?;
            // What earlier trials got wrong would be a hint to this one.
            if let Some(results) = results.ok().filter(|folder| folder.exists()) {
                fs::remove_dir_all(results).context("cannot leave the results out of a copy")?;
            }
            // The copy's own branch, `convene`, would stand in the way of a run's `convene/…`.
            let rename = |name| Git::new(&target, &thread_env).run(["branch", "--move", name]);
            rename("main").or_else(|_| rename("convene-suite"))
        })
        .await?;
        fs::create_dir_all(&env.cwd).context(format_args!("cannot make {}", env.cwd.display()))?;
        let tools = ToolRuntime::new(ToolSetup {
            env: env.clone(),
            root: root.clone(),
            redactor: Arc::new(env.redactor()),
            sandbox: SandboxMode::Off,
            has_bash: false,
            models: Vec::new(),
            base: None,
            hidden: Vec::new(),
        })?;
        Ok(Self { env, root, tools, temp })
    }

    /// Runs `setup` or `grade` as a check would run, and returns its clean output.
    pub(super) async fn run(
        &self,
        command: &str,
        cwd: &Path,
        variables: &[(&str, &OsStr)],
    ) -> (CheckRun, String) {
        // So that `setup` can commit where git has no user.
        let identity = IDENTITY.map(|(name, value)| (name, OsStr::new(value)));
        let call = CheckCall {
            check: &Check::new(command.to_owned(), COMMAND_TIMEOUT_MS),
            place: &WorkDir { cwd: cwd.to_owned(), root: self.root.clone(), owner: "suite".into() },
            stdin: "",
            env: &[],
            extra_env: &[&identity, variables].concat(),
        };
        self.tools.run_check(call).await
    }

    /// A new, empty folder beside the repository.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.temp.path().join(name);
        fs::create_dir_all(&folder).context(format_args!("cannot make {}", folder.display()))?;
        Ok(folder)
    }

    /// One folder that has the profiles of all `profile_dirs`, where the first of a name wins.
    pub(super) fn profiles(&self, profile_dirs: &[PathBuf]) -> Result<PathBuf> {
        if let [only] = profile_dirs {
            return Ok(only.clone());
        }
        let merged = self.folder("profiles")?;
        for dir in profile_dirs.iter().rev() {
            for file in super::fingerprint::files(dir) {
                let copy = merged.join(file.strip_prefix(dir).unwrap_or(&file));
                (copy.parent().map_or(Ok(()), fs::create_dir_all))
                    .and_then(|()| fs::copy(&file, &copy))
                    .context(format_args!("cannot copy {}", file.display()))?;
            }
        }
        Ok(merged)
    }
}
