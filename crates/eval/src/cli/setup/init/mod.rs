//! `convene init`: writes a release gate into a repository, and runs it once.

mod ci;
mod starters;
mod test_commands;

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

use convene_trace::printable;

use self::starters::{Starter, TESTS};
use crate::{
    cli::{
        console::{self, BOLD, DIM},
        exit::Exit,
        run,
    },
    env::Env,
    error::{Context, Result},
    git::{find_root, is_repository},
    report::{self, Report},
    text::shell_quote,
};

const GATE: &str = "sessions/release-checks";

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    ci: ci::Args,
    /// Write no check for the project's tests
    #[arg(long)]
    no_tests: bool,
    /// Only write the files, and do not run the gate
    #[arg(long)]
    no_run: bool,
}

/// The exit code says whether the files were written, whatever the gate finds.
pub(super) fn run(args: &Args, env: &Env) -> Result<Exit> {
    let root = find_root(&env.cwd, env);
    let mut test_commands = if args.no_tests { Vec::new() } else { test_commands::find(&root) };
    let is_offered = !test_commands.is_empty() && !root.join(format!("agents/{TESTS}.md")).exists();
    if is_offered && !accepts_tests(&test_commands, env) {
        test_commands.clear();
    }
    let mut kept_sessions = Vec::new();
    for starter in starters::list(&test_commands).into_iter().chain(args.ci.starters()) {
        if !write(&starter, &root, env)? && starter.path.starts_with("sessions") {
            kept_sessions.push(starter.path);
        }
    }

    let mut notes = String::new();
    if is_offered && !test_commands.is_empty() {
        notes += &format!("{TESTS} runs `{}`.\n", test_commands.join("` and `"));
        for session in &kept_sessions {
            notes +=
                &format!("To use it, add {TESTS} to agent-profiles in {}.\n", session.display());
        }
    } else if !is_offered && test_commands.is_empty() && !args.no_tests {
        notes += "Found no tests. A profile with a `command` can run them as a check.\n";
    }
    console::print(&notes)?;
    // A session that was there already may call models, or run anything.
    let is_ours = !kept_sessions.iter().any(|session| session.starts_with(GATE));
    if is_ours && is_repository(&root) && !args.no_run {
        run_gate(&root, env)?;
    }
    console::print(&next_steps(args, &root, !test_commands.is_empty())).map(|()| Exit::Success)
}

/// With nobody to ask, the answer is yes.
fn accepts_tests(commands: &[String], env: &Env) -> bool {
    if !console::has_person(env) {
        return true;
    }
    console::prompt(&format!("Add a check that runs `{}`? [Y/n] ", commands.join("` and `")));
    let answer = io::stdin().lines().next().and_then(io::Result::ok);
    answer.is_some_and(|answer| !answer.trim_start().starts_with(['n', 'N']))
}

/// Says whether the file was written, and not kept.
fn write(starter: &Starter, root: &Path, env: &Env) -> Result<bool> {
    let path = root.join(&starter.path);
    let shown = env.nearby(&path).to_string_lossy();
    let shown = printable(&shown);
    let created = create(&path, &starter.text).context(format_args!("cannot write {shown}"))?;
    console::print(&if created {
        format!("wrote {shown}\n")
    } else {
        format!("{DIM}kept  {shown}, which was there already{DIM:#}\n")
    })?;
    let shadowing = Path::new(".claude").join(&starter.path);
    if starter.path.starts_with("agents") && root.join(&shadowing).exists() {
        console::warning(&format!(
            "{} is found first, and so is used instead",
            shadowing.display()
        ));
    }
    Ok(created)
}

/// Writes a file unless something has its name, and says whether it did.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        // Remove a half-written file, or the next `init` would keep it.
        file => file?
            .write_all(text.as_bytes())
            .map(|()| true)
            .inspect_err(|_| drop(fs::remove_file(path))),
    }
}

fn run_gate(root: &Path, env: &Env) -> Result<()> {
    console::print(&format!("\nRunning {GATE} once:\n"))?;
    let finished = match run::facilitate(GATE, &Env { cwd: root.to_owned(), ..env.clone() }) {
        Ok(finished) => finished,
        Err(error) => {
            console::error(&error);
            return Ok(());
        }
    };
    let has_blockers = finished.summary.findings.iter().any(report::waiving::would_help);
    let trace = if has_blockers { finished.trace.clone() } else { None };
    console::print(&report::text::render(&Report::of_run(finished, env)))?;
    let Some(trace) = trace else { return Ok(()) };
    console::print(&format!(
        "\nTo accept the findings that are there today, so that only new ones block:\n  \
         {BOLD}convene waive {} --all --reason 'Was there before the gate'{BOLD:#}\n\
         Then commit .convene-allow. Under --config-ref, a waiver counts once it is merged.\n",
        printable(&shell_quote(&env.nearby(&trace).to_string_lossy()))
    ))
}

fn next_steps(args: &Args, root: &Path, has_tests: bool) -> String {
    let git_init = if is_repository(root) { "" } else { "git init && " };
    format!(
        "\nNext, with no key:\n  {BOLD}{git_init}convene facilitate {GATE}{BOLD:#}\n\
         Then, with ANTHROPIC_API_KEY set:\n  convene facilitate sessions/release-review\n{}",
        args.ci.next_steps(root, has_tests)
    )
}
