//! `approve`, `revise`, `cancel` and `tell`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use convene_trace::event::{Decider, TellKind};

use super::resume::ResumeFlags;
use crate::{
    cli::{console, exit::Exit},
    config::front_matter,
    engine::approval,
    env::Env,
    error::{ErrorKind, Result},
    lifecycle::steer::{self, Decided},
    report::{self, next},
    text,
};

/// A live run reads its inbox many times a second, so only a stuck one takes this long.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub(in crate::cli) struct Target {
    /// The run's trace
    trace: PathBuf,
    #[arg(long, hide = true)]
    from_dashboard: bool,
}

#[derive(clap::Args)]
pub(in crate::cli) struct ApproveArgs {
    #[command(flatten)]
    target: Target,
    /// Decide only the request whose hash starts so. Default: the oldest that waits
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    hash: Option<String>,
    #[command(flatten)]
    flags: ResumeFlags,
}

#[derive(clap::Args)]
pub(in crate::cli) struct ReviseArgs {
    #[command(flatten)]
    pub(super) gate: ApproveArgs,
    /// What should change, or the answer to the Manager's question
    pub(super) feedback: String,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("word").required(true))]
#[command(override_usage = "convene tell <TRACE> <THOUGHT|--task <TEXT>|--directive <FILE>>")]
pub(in crate::cli) struct TellArgs {
    #[command(flatten)]
    target: Target,
    /// Something to bear in mind
    #[arg(group = "word")]
    thought: Option<String>,
    /// Something to get done
    #[arg(long, group = "word", value_name = "TEXT")]
    task: Option<String>,
    /// Replace a loop's directive with this file's text
    #[arg(long, group = "word", value_name = "FILE")]
    directive: Option<PathBuf>,
}

impl Target {
    fn open<'a>(&self, env: &'a Env) -> steer::Target<'a> {
        let by = if self.from_dashboard { Decider::Dashboard } else { Decider::Command };
        steer::Target { trace: self.trace.clone(), by, timeout: TIMEOUT, env }
    }
}

/// `approve`, or with `feedback`, `revise`.
pub(super) fn decide(args: ApproveArgs, feedback: Option<&str>, env: &Env) -> Exit {
    let ApproveArgs { target, hash, flags } = args;
    flags.run(env, |settings, terminal| {
        match target.open(env).decide(hash.as_deref(), feedback, settings, terminal) {
            Ok(Decided::Resumed(run)) => Ok(Some(*run)),
            Ok(Decided::Delivered(gate)) => {
                let gate = approval::describe(&gate);
                console::print(&format!("The live run has your decision on {gate}.\n"))?;
                Ok(None)
            }
            Err(error) if error.kind == ErrorKind::NoSuchGate => {
                let trace = report::shown_path(&env.cwd.join(&target.trace), env);
                Err(error.hint(format_args!("see `convene status {trace}`")))
            }
            Err(error) => Err(error),
        }
    })
}

/// Returns what to print.
pub(in crate::cli) fn cancel(target: &Target, env: &Env) -> Result<String> {
    target.open(env).cancel()?;
    Ok("Cancelled.\n".to_owned())
}

/// Returns what to print.
pub(in crate::cli) fn tell(args: TellArgs, env: &Env) -> Result<String> {
    let (kind, text) = match (args.task, &args.directive) {
        (Some(task), _) => (TellKind::Task, task),
        (_, Some(file)) => (TellKind::Directive, read_directive(file)?),
        _ => (TellKind::Thought, args.thought.unwrap_or_default()),
    };
    let told = args.target.open(env).tell(kind, &text)?;
    let mut reply = format!("{} will read it at its next decision.\n", told.listener);
    if !told.is_live {
        let trace = report::shown_path(&env.cwd.join(&args.target.trace), env);
        reply += &next::show(&[format!("convene resume {trace}")]);
    }
    Ok(reply)
}

fn read_directive(file: &Path) -> Result<String> {
    let whole = text::read_named(file, steer::MAX_TEXT_BYTES as u64)?;
    Ok(front_matter::split(&whole, file)?.body.to_owned())
}
