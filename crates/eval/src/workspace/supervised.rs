//! The copy of the working tree that a supervised agent works in.

use std::{
    fs,
    path::{Path, PathBuf},
};

use convene_trace::event::{Event, SessionStart};
use tempfile::TempDir;

use super::prepare::{has_been_prepared, require_passed, run_prepare};
use crate::{
    config,
    engine::Run,
    env::Env,
    error::{Context, Result},
    workspace::{make_own_folder, scratch_copy},
};

pub(crate) struct SupervisedCopy {
    pub(crate) path: PathBuf,
    /// A replay's copy is temporary, so the recorded run's copy is left as it is.
    _temporary: Option<TempDir>,
}

impl SupervisedCopy {
    /// Makes the copy if the run needs one, unless an earlier process did.
    pub(crate) fn open(
        start: &SessionStart,
        root: &Path,
        is_replay: bool,
        env: &Env,
    ) -> Result<Option<Self>> {
        let cwd = config::scratch_cwd(&start.run);
        if start.roster.iter().all(|member| member.cwd != cwd) {
            return Ok(None);
        }
        let temporary =
            is_replay.then(TempDir::new).transpose().context("cannot make a temporary folder")?;
        let path =
            temporary.as_ref().map_or_else(|| root.join(cwd), |folder| folder.path().join("copy"));
        if !path.exists() {
            if !is_replay {
                make_own_folder(root, "scratch")?;
            }
            // Copy under another name first, so that a kill cannot leave half a copy in use.
            let partial = path.with_extension("partial");
            let _ = fs::remove_dir_all(&partial);
            scratch_copy(root, &partial, env)?;
            fs::rename(&partial, &path).context(format_args!("cannot make {}", path.display()))?;
        }
        let path = path.canonicalize().context(format_args!("cannot find {}", path.display()))?;
        Ok(Some(Self { path, _temporary: temporary }))
    }

    /// Runs `--prepare` in the run's copy, unless it has passed there.
    pub(crate) async fn prepare(run: &Run) -> Result<()> {
        let (Some(copy), Some(settings)) = (&run.context.scratch, &run.start.prepare) else {
            return Ok(());
        };
        if has_been_prepared(run) {
            return Ok(());
        }
        let preparation = run_prepare(run, settings, copy).await?;
        run.record(Event::Prepare(preparation.clone()))?;
        require_passed(&preparation)
    }
}
