//! Runs a finding's `repro` in throwaway copies of the head and the base.

use convene_trace::event::{ConversationId, Event, Member, Repro, ReproRerun, ReproRun};
use tempfile::TempDir;

use super::Review;
use crate::{
    error::{Context, Result},
    git::Git,
    workspace::scratch_copy,
};

impl Review<'_> {
    /// The base is tried only if the command fails at the head.
    pub(super) async fn run_repro(
        &self,
        author: &Member,
        conversation: &ConversationId,
        command: String,
    ) -> Repro {
        let head = self.run_in_copy(author, conversation, &command, None).await;
        let mut repro = Repro::new(command, head);
        if repro.fails_at_head()
            && let Some(commit) = self.run.start.base.as_ref().and_then(|base| base.commit.clone())
        {
            repro.base =
                Some(self.run_in_copy(author, conversation, &repro.command, Some(commit)).await);
        }
        repro
    }

    async fn run_in_copy(
        &self,
        author: &Member,
        conversation: &ConversationId,
        command: &str,
        commit: Option<String>,
    ) -> ReproRun {
        let context = &self.run.context;
        if !crate::tools::has_bash(author) {
            return ReproRun::new(None, format!("Not run: {} has no Bash.", author.name));
        }
        if convene_trace::has_marker(command) {
            return ReproRun::new(None, "Not run: a secret was taken out of it.".into());
        }
        let (root, env) = (context.root.clone(), context.env.clone());
        let copy = move || {
            let holder = TempDir::new().context("cannot make a temporary folder")?;
            let copy = holder
                .path()
                .canonicalize()
                .context("cannot find a temporary folder")?
                .join("copy");
            scratch_copy(&root, &copy, &env)?;
            if let Some(commit) = commit {
                let git = Git::new(&copy, &env);
                git.run(["reset", "--quiet", "--hard", &commit])?;
                git.run(["clean", "--quiet", "-dffx"])?;
            }
            Ok((holder, copy))
        };
        let copied = tokio::task::spawn_blocking(copy).await.context("cannot copy the tree");
        let (_holder, copy) = match copied.and_then(|copied: Result<_>| copied) {
            Ok(copied) => copied,
            Err(error) => {
                return ReproRun::new(None, context.tools.clean(&format!("Not run: {error}")));
            }
        };
        // Tests write caches, and the copy is thrown away.
        let mut grants = author.grants.clone();
        grants.writable.push(copy.clone());
        let place = self.run.place_in_copy(&copy, author, conversation);
        let result = context.tools.toolbox(place, &grants).run_command(command).await;
        ReproRun::new(result.exit_code, result.output)
    }

    /// Runs the `repro` of each blocker that was filed on another tree, which may have been mended
    /// without touching its lines.
    pub(super) async fn rerun_repros(&self) -> Result<()> {
        let due: Vec<_> = {
            let session = self.session.borrow();
            let blockers = self.blockers_to_test(&session).into_iter();
            let stale = blockers.filter_map(|found| {
                let repro = found.repro.as_ref()?;
                (!session.review.is_current(&found.id, repro))
                    .then(|| (found.agent.clone(), (found.id.clone(), repro.command.clone())))
            });
            stale.collect()
        };
        for (author, (id, command)) in due {
            let Some(author) = self.run.start.roster.iter().find(|member| member.name == author)
            else {
                continue;
            };
            let repro = self.run_repro(author, &author.name.as_str().into(), command).await;
            self.run.record(Event::Repro(ReproRerun::new(id, repro)))?;
        }
        Ok(())
    }
}
