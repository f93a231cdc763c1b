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
    tools::{CheckCall, PYTHON_TOOLS, Unusable},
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
            why.void(&mut verification);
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
        let words = first_command(&check.command);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let in_checkout = |file: &str| run.context.root.join(&member.cwd).join(file).exists();
        let probe = match words[..] {
            ["." | "source", file, ..] | [file, ..]
                if is_relative_path(file) && !place.cwd.join(file).exists() =>
            {
                let (path, git) = (member.cwd.join(file), copy.git()?);
                let is_ignored = move || {
                    Ok(git.run([Path::new("check-ignore"), Path::new("--"), &path]).is_ok())
                };
                // Any other file may be one that a task is to write.
                let is_missing = in_checkout(file) || off_thread(is_ignored).await?;
                return Ok(is_missing.then_some(Unusable::CannotStart));
            }
            ["npm" | "pnpm" | "yarn", "test" | "run", ..] | ["npx", ..]
                if in_checkout("node_modules") && !place.cwd.join("node_modules").exists() =>
            {
                return Ok(Some(Unusable::CannotStart));
            }
            [python, "-m", module, ..]
                if python.contains("python") && PYTHON_TOOLS.contains(&module) =>
            {
                format!("{} -c 'import {module}'", shell_quote(python))
            }
            [program, ..] if !is_relative_path(program) => {
                format!("command -v -- {}", shell_quote(program))
            }
            _ => return Ok(None),
        };
        let probe = &Check::new(probe, check.timeout_ms);
        let call = CheckCall { check: probe, place, stdin: "", env: &[], extra_env: &[] };
        let (ended, _, unusable) = tools.run_check_in_copy(call).await;
        Ok(unusable.or((ended.exit_code != Some(0)).then_some(Unusable::CannotStart)))
    }
}

fn is_relative_path(word: &str) -> bool {
    word.contains('/') && Path::new(word).is_relative()
}

/// The leading literal words of the step that a command cannot do without. A later step may rely on
/// what the first one makes.
fn first_command(command: &str) -> Vec<String> {
    let parts = parts(command).ok().filter(|_| !command.contains("||")).unwrap_or_default();
    // Another search path could change what is found.
    let is_step = |part: &&Part| !matches!(part, Part::Assignment(name) if !name.ends_with("PATH"));
    match parts.iter().find(is_step) {
        Some(Part::Command { words, nested: false, .. }) => {
            words.iter().map_while(|word| word.literal().map(str::to_owned)).collect()
        }
        _ => Vec::new(),
    }
}
