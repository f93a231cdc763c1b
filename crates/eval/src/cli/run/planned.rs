//! The commands of the modes with a plan.

use std::path::PathBuf;

use convene_trace::{
    event::{Event, Mode},
    printable,
};

use super::{Reopened, ResumeFlags, start_with};
use crate::cli::{console, exit::Exit};
use crate::{
    config::{self, Settings, Setup},
    env::Env,
    error::{Error, Result},
    modes::{PlanState, Steering},
    tasks::{graph::Team, runbook::Runbook},
    workspace::WorkspaceLocation,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Have a team plan a piece of work, then carry it out as you approve
    #[command(after_help = "Examples:
  convene collaborate sessions/collaborate-docs
  convene collaborate --agent-profiles worker,reviewer --task-text 'Add a CSV export'")]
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
pub(crate) struct PlanArgs {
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
pub(crate) struct TaskArgs {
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

pub(crate) fn run(command: Command, env: &Env) -> Result<Exit> {
    match command {
        Command::Collaborate(flags) => start_with(flags, env, |flags| collaborate(flags, env)),
        Command::Runbook(flags) => start_with(flags, env, |flags| runbook(flags, env)),
        Command::Plan(args) => print_plan(&args, env),
        Command::Task(args) => steer(args, env),
    }
}

fn collaborate(flags: Settings, env: &Env) -> Result<Setup> {
    let setup = config::prepare(Mode::Collaborate, flags, env)?;
    if setup.start.roster.iter().all(|member| member.persona().is_none()) {
        return Err(Error::new("every participant is a check, so nobody can plan").hint(
            "add a profile with a model, or write the tasks yourself for `convene runbook`",
        ));
    }
    with_workspace(setup, env)
}

fn runbook(flags: Settings, env: &Env) -> Result<Setup> {
    let setup = crate::tasks::runbook::prepare(flags, env)?;
    if let Some(file) = &setup.source {
        Runbook::parse(&file.text, &file.path)?.plan(&Team::of(&setup.start.roster))?;
    }
    with_workspace(setup, env)
}

/// A workspace that cannot be made should not come to light after planning has been paid for.
fn with_workspace(setup: Setup, env: &Env) -> Result<Setup> {
    WorkspaceLocation::of_run(&setup.start, &setup.start.root, env)?.check()?;
    Ok(setup)
}

fn print_plan(args: &PlanArgs, env: &Env) -> Result<Exit> {
    let run = Reopened::load(&args.trace, env)?;
    let course = PlanState::of(run.state.start.clone(), run.records())?;
    let text = match args.format {
        PlanFormat::Runbook => course.as_runbook(args.plan_version)?,
        PlanFormat::Mermaid => course.as_mermaid(args.plan_version)?,
    };
    console::print(&printable(&text))?;
    Ok(Exit::Success)
}

fn steer(args: TaskArgs, env: &Env) -> Result<Exit> {
    let steering = match (args.action, args.name) {
        (Action::Reassign, Some(name)) => Steering::Reassign(name),
        (Action::Complete, None) => Steering::Complete,
        (Action::Skip, None) => Steering::Skip,
        (Action::Retry, None) => Steering::Retry,
        _ => return Err(Error::new("only `reassign` takes a name")),
    };
    let run = Reopened::load(&args.trace, env)?;
    let change =
        PlanState::of(run.state.start.clone(), run.records())?.steer(&args.id, &steering)?;
    run.go_on(vec![Event::Task(change)], args.flags, env)
}
