//! Prints a run's result, writes its reports, and picks the exit code.

use convene_trace::event::Outcome;

use super::{frontend::Terminal, watchdog::Watchdog};
use crate::{
    cli::{console, exit::Exit, files},
    config::{Format, RunOptions},
    env::Env,
    error::{Error, Result},
    lifecycle::Finished,
    report::{self, Report, github, markdown, text},
};

/// A command that failed before its run began also reports, so that CI sees the error.
pub(super) fn publish(result: Result<Finished>, terminal: &Terminal<'_>, env: &Env) -> Exit {
    drop(terminal.watchdog.take());
    if let Ok(run) = &result
        && let Some(allowed) = run.state.budgets.timeout_ms
    {
        let left = allowed.saturating_sub(run.summary.duration_ms);
        env.deadline.set_time_left(std::time::Duration::from_millis(left));
    }
    let _watchdog = Watchdog::while_reporting(env);
    let exit = report(result, &terminal.options, env);
    // A step on another thread may still be waiting for git.
    env.deadline.stop_children();
    exit
}

pub(super) fn report(result: Result<Finished>, options: &RunOptions, env: &Env) -> Exit {
    let (mut report, has_run) = match result {
        Ok(run) => (Report::of_run(run, env), true),
        Err(mut error) => {
            let is_out_of_time = env.deadline.has_stopped_children();
            if is_out_of_time {
                error.message.insert_str(0, "the run ran out of time (--timeout): ");
            }
            console::error(&error);
            let mut report = Report::of_error(&error, env);
            if is_out_of_time {
                report.summary.outcome = Outcome::Budget;
            }
            (report, false)
        }
    };
    let mut attempt = |step: &dyn Fn(&Report) -> Result<()>| {
        if let Err(error) = step(&report) {
            fail(&mut report, &error, options);
        }
    };
    attempt(&|report| files::write_reports(report, &options.reports));
    attempt(&|report| publish_to_github(report, env));
    if has_run || options.format == Format::Json {
        attempt(&|report| print(report, options, has_run && options.streams_trace()));
    }
    let summary = &report.summary;
    Exit::for_outcome(summary.cause.unwrap_or(summary.outcome), options.detailed_exit_codes)
}

fn fail(report: &mut Report, error: &Error, options: &RunOptions) {
    console::error(error);
    report.mark_unreported();
    // The files that could be written must not stay green. The first error is the one shown.
    let _ = files::write_reports(report, &options.reports);
}

fn print(report: &Report, options: &RunOptions, is_stdout_taken: bool) -> Result<()> {
    let shown = match options.format {
        Format::Text => text::render(report),
        Format::Json => report::json_line(report)?,
    };
    if is_stdout_taken {
        console::note(shown.trim_end());
        return Ok(());
    }
    console::print(&shown)
}

fn publish_to_github(report: &Report, env: &Env) -> Result<()> {
    if env.get("GITHUB_ACTIONS") != Some("true") {
        return Ok(());
    }
    github::annotations(report).iter().for_each(|command| console::workflow_command(command));
    let append =
        |variable, text| env.get(variable).map_or(Ok(()), |path| files::append(path, text));
    let summary = append("GITHUB_STEP_SUMMARY", markdown::render(report));
    append("GITHUB_OUTPUT", github::outputs(report)).and(summary)
}
