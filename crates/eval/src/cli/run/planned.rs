//! `collaborate`, `runbook`, `plan` and `task`: the commands for runs that have a plan.

use std::path::PathBuf;

use convene_trace::{
    event::{Decider, Mode},
    printable,
};

use super::{resume::ResumeFlags, start_mode, steer::TIMEOUT};
use crate::{
    cli::{console, exit::Exit},
    config::Settings,
    env::Env,
    error::{Error, Result},
    lifecycle::{RecordedRun, steer::Target},
    modes::{PlanState, Steering},
};

#[derive(clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Have a team plan a piece of work, then carry it out as you approve
    #[command(after_help = "Examples:
  convene collaborate sessions/collaborate-docs
  convene collaborate --agent-profiles developer,code-reviewer --task-text 'Add a CSV export'")]
    Collaborate(Settings),
    /// Have a team carry out a task graph that you wrote
    #[command(after_help = "Examples:
  convene runbook sessions/runbook-changelog
  convene runbook upgrade.md --approve all --on-blocked skip")]
    Runbook(Settings),
    /// Print a run's plan as a runbook that you can edit, or as a Mermaid graph
    #[command(after_help = "Examples:
  convene plan trace.ndjson > runbook.md
  convene plan trace.ndjson --format mermaid")]
    Plan(PlanArgs),
    /// Steer one task of a run that is not live, and run on
    #[command(after_help = "Examples:
  convene task trace.ndjson 3 retry
  convene task trace.ndjson 3 reassign tester")]
    Task(TaskArgs),
}

#[derive(clap::Args)]
pub(in crate::cli) struct PlanArgs {
    /// The run's trace
    trace: PathBuf,
    /// What to print it as
    #[arg(long, value_enum, default_value = "runbook")]
    format: PlanFormat,
    /// An earlier version of the plan [default: the latest]
    #[arg(long, value_name = "N")]
    plan_version: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PlanFormat {
    Runbook,
    Mermaid,
}

#[derive(clap::Args)]
pub(in crate::cli) struct TaskArgs {
    /// The run's trace
    trace: PathBuf,
    /// The task's id, as `convene status` lists it
    id: String,
    /// What becomes of it
    action: Action,
    /// The new owner, for `reassign`
    #[arg(required_if_eq("action", "reassign"))]
    name: Option<String>,
    #[command(flatten)]
    flags: ResumeFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Count it as done, without its changes, so that its dependants run
    Complete,
    /// Give it up, and with it all that depends on it
    Skip,
    /// Have its owner try again, from the changes so far
    Retry,
    /// Have another member of the team try it
    Reassign,
}

pub(in crate::cli) fn run(command: Command, env: &Env) -> Result<Exit> {
    match command {
        Command::Collaborate(flags) => Ok(start_mode(Mode::Collaborate, flags, env)),
        Command::Runbook(flags) => Ok(start_mode(Mode::Runbook, flags, env)),
        Command::Plan(args) => print_plan(&args, env),
        Command::Task(args) => Ok(change_task(args, env)),
    }
}

fn print_plan(args: &PlanArgs, env: &Env) -> Result<Exit> {
    let run = RecordedRun::load(&args.trace, env)?;
    let plans = PlanState::of(run.state.start.clone(), run.records())?;
    let text = match args.format {
        PlanFormat::Runbook => plans.as_runbook(args.plan_version)?,
        PlanFormat::Mermaid => plans.as_mermaid(args.plan_version)?,
    };
    console::print(&printable(&text))?;
    Ok(Exit::Success)
}

fn change_task(TaskArgs { trace, id, action, name, flags }: TaskArgs, env: &Env) -> Exit {
    flags.run(env, |settings, terminal| {
        let action = match (action, name) {
            (Action::Reassign, Some(name)) => Steering::Reassign(name),
            (Action::Complete, None) => Steering::Complete,
            (Action::Skip, None) => Steering::Skip,
            (Action::Retry, None) => Steering::Retry,
            _ => return Err(Error::new("only `reassign` takes a name")),
        };
        let target = Target { trace, by: Decider::Command, timeout: TIMEOUT, env };
        target.change_task(&id, &action, settings, terminal).map(Some)
    })
}
