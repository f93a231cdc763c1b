//! Tries the user's commands in a copy before any model is paid to work towards them.
//!
//! A check is not run for this, since it may do something that belongs after its dependencies.

use std::path::Path;

use convene_trace::event::{Check, CheckRun, Event, Member, Mind, Verification};

use super::{PlanContext, task::slot_name};
use crate::{
    error::Result,
    process::shell::{Part, parts},
    text::shell_quote,
    tools::{CheckCall, Unusable},
    workspace::{Keep, PrivateCopy, Workspace, command_error, off_thread},
};

impl PlanContext<'_> {
    /// Before planning, when the workspace has not been approved and so may not be made.
    pub(super) async fn try_commands_ahead(&self) -> Result<()> {
        if self.has_commands_to_try() {
            self.try_commands(&Workspace::on_trial(self.run).await?).await?;
        }
        Ok(())
    }

    pub(super) async fn try_commands(&self, workspace: &Workspace) -> Result<()> {
        if !self.has_commands_to_try() {
            return Ok(());
        }
        let check_out = |workspace: &Workspace| {
            workspace.check_out(&slot_name(1), &workspace.head()?, None, Keep::Ignored)
        };
        workspace.with(check_out).await?;
        let copy = workspace.copy(&slot_name(1));
        copy.prepare_or_stop(self.run).await?;
        for (member, check) in self.checks() {
            let Some(why) = self.why_unusable(member, check, &copy).await? else { continue };
            let ended = CheckRun::new(check.command.clone(), None, 0);
            let error =
                command_error(&format!("the check {}:", member.name), &ended, &why.problem(), "");
            let mut verification = Verification::new(false, error.message.clone(), ended);
            verification.is_void = true;
            self.run.record(Event::Verification(verification))?;
            return Err(error.hint(why.remedy()));
        }
        Ok(())
    }

    fn has_commands_to_try(&self) -> bool {
        self.run.replaying().is_none()
            && (self.run.start.prepare.is_some() || self.checks().next().is_some())
    }

    /// The checks that own a task, or will once there is a plan.
    fn checks(&self) -> impl Iterator<Item = (&Member, &Check)> {
        let has_task = |member: &&Member| {
            self.read(|state| {
                state
                    .plans
                    .last()
                    .is_none_or(|plan| plan.tasks.iter().any(|task| task.owner == member.name))
            })
        };
        self.run.start.roster.iter().filter(has_task).filter_map(|member| match &member.mind {
            Mind::Check(check) => Some((member, check)),
            _ => None,
        })
    }

    async fn why_unusable(
        &self,
        member: &Member,
        check: &Check,
        copy: &PrivateCopy,
    ) -> Result<Option<Unusable>> {
        let (run, tools) = (self.run, &self.run.context.tools);
        let place = &run.place_in_copy(&copy.dir(), member, &member.name.as_str().into());
        if let Some(named) = tools.checkout_named_in(&check.command, place) {
            return Ok(Some(named));
        }
        let Some(program) = first_program(&check.command) else { return Ok(None) };
        if Path::new(&program).is_relative() && program.contains('/') {
            let (path, git) = (member.cwd.join(&program), copy.git()?);
            if place.cwd.join(&program).exists() {
                return Ok(None);
            }
            // Any other file may be one that a task is to write.
            let is_in_checkout = run.context.root.join(&path).exists();
            let is_ignored =
                move || Ok(git.run([Path::new("check-ignore"), Path::new("--"), &path]).is_ok());
            return Ok(
                (is_in_checkout || off_thread(is_ignored).await?).then_some(Unusable::CannotStart)
            );
        }
        let look_up =
            &Check::new(format!("command -v -- {}", shell_quote(&program)), check.timeout_ms);
        let call = CheckCall { check: look_up, place, stdin: "", env: &[], extra_env: &[] };
        let (ended, ..) = tools.run_check_in_copy(call).await;
        Ok((ended.exit_code != Some(0)).then_some(Unusable::CannotStart))
    }
}

/// The program or the sourced file that a command cannot do without. A later one may be made by
/// the first.
fn first_program(command: &str) -> Option<String> {
    let parts = parts(command).ok().filter(|_| !command.contains("||"))?;
    let mut steps =
        parts.iter().filter(|part| !matches!(part, Part::Assignment(name) if name != "PATH"));
    let Part::Command { words, nested: false, .. } = steps.next()? else { return None };
    match words.first()?.literal()? {
        "." | "source" => {
            words.get(1)?.literal().filter(|file| file.contains('/')).map(str::to_owned)
        }
        program => Some(program.to_owned()),
    }
}
