//! `resume` and `replay`.

use std::{path::PathBuf, time::Duration};

use convene_trace::event::Budgets;

use super::{frontend::Terminal, publish::publish};
use crate::{
    cli::exit::Exit,
    config::{BudgetFlags, ReportFlags},
    env::Env,
    error::Result,
    lifecycle::{self, Commands, Finished, Resume},
    text::given,
};

#[derive(clap::Args)]
pub(in crate::cli) struct ResumeArgs {
    /// The run's trace
    trace: PathBuf,
    #[command(flatten)]
    flags: ResumeFlags,
}

/// The flags of every command that continues a run.
#[derive(clap::Args)]
pub(in crate::cli) struct ResumeFlags {
    /// Run the trace's commands and grants even where the local profiles differ
    #[arg(long)]
    trust: bool,
    /// Verify a loop with this command from now on
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Set up each private copy with this command from now on
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    /// Take recorded replies from these traces where the whole request is the same
    #[arg(long, value_name = "TRACE|DIR")]
    reuse: Vec<PathBuf>,
    #[command(flatten)]
    budgets: BudgetFlags,
    #[command(flatten)]
    report: ReportFlags,
}

#[derive(clap::Args)]
pub(in crate::cli) struct ReplayArgs {
    /// The recorded run's trace, which is not changed
    trace: PathBuf,
    /// Write the replay's own trace here
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Run the trace's commands and grants even where the local profiles differ
    #[arg(long)]
    trust: bool,
    /// Give a loop's --verify again, if a secret was taken out of it in the trace
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Give --prepare again, if a secret was taken out of it in the trace
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
}

impl ResumeFlags {
    /// Runs `command` with these settings and publishes its result or its error. `None` means that
    /// another process continues the run, and will report on it.
    pub(super) fn run(
        self,
        env: &Env,
        command: impl FnOnce(Resume<'_>, &Terminal<'_>) -> Result<Option<Finished>>,
    ) -> Exit {
        let mut options = self.report.options(env);
        options.reuse = self.reuse.iter().map(|path| env.cwd.join(path)).collect();
        let terminal = Terminal::new(&options, env);
        let budgets = &|recorded| self.budgets.over(recorded);
        // Until the trace is read, only a timeout on the command line is known.
        env.deadline.allow(budgets(Budgets::default()).timeout_ms, Duration::ZERO);
        let commands = commands(self.verify.as_deref(), self.prepare.as_deref());
        match command(Resume { is_trusted: self.trust, commands, budgets, options }, &terminal)
            .transpose()
        {
            Some(result) => publish(result, &terminal, env),
            None => Exit::Success,
        }
    }
}

/// An empty value counts as not given. It would be a command that always passes.
fn commands<'a>(verify: Option<&'a str>, prepare: Option<&'a str>) -> Commands<'a> {
    let [verify, prepare] = [verify, prepare].map(|command| command.and_then(given).map(str::trim));
    Commands { verify, prepare }
}

pub(super) fn resume(ResumeArgs { trace, flags }: ResumeArgs, env: &Env) -> Exit {
    flags
        .run(env, |settings, terminal| lifecycle::resume(&trace, settings, terminal, env).map(Some))
}

pub(super) fn replay(args: ReplayArgs, env: &Env) -> Exit {
    let mut options = args.report.options(env);
    options.output = args.output.map(|path| env.cwd.join(path));
    // Exit code 5 invites a retry, and a replay that differs would differ again.
    options.detailed_exit_codes = false;
    let terminal = Terminal::new(&options, env);
    let commands = commands(args.verify.as_deref(), args.prepare.as_deref());
    let result = lifecycle::replay(&args.trace, args.trust, commands, options, &terminal, env);
    publish(result, &terminal, env)
}
