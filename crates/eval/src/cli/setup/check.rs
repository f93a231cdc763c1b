//! `convene check`: validates profiles, sessions and runbooks, and says how their models are reached.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fmt::Write,
    path::{Path, PathBuf},
};

use clap::Parser;
use convene_trace::{
    event::{Confinement, Member, Mind, Mode, Persona, SandboxMode},
    one_line,
};

use crate::{
    cli::{
        console::{self, BAD, BOLD, DIM, GOOD},
        exit::Exit,
        run,
    },
    columns,
    config::{
        RunOptions, Settings, Setup,
        discovery::{self, Kind},
    },
    env::Env,
    error::{Error, Result},
    git,
    lifecycle::preflight,
    provider::Models,
    suite::Scenario,
    tasks::{graph::Team, runbook::Runbook},
};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Profiles, sessions, runbooks, or folders of them [default: this repository's .claude/agents,
    /// agents, sessions and runbooks]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Make one call of a few tokens to each model, to prove its address and credential
    #[arg(long)]
    online: bool,
    /// The flags that they will be run with
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
}

#[derive(Parser)]
#[command(name = "convene check --", no_binary_name = true)]
struct RunFlags {
    #[command(flatten)]
    settings: Settings,
}

/// A file that passed validation.
struct Validated {
    kind: String,
    roster: Vec<Member>,
    models: Vec<String>,
    /// Its agents work in copies of the root, never in the checkout.
    in_copies: bool,
    sandbox: SandboxMode,
    warnings: Vec<String>,
}

pub(super) fn run(args: &Args, env: &Env) -> Result<Exit> {
    let settings = RunFlags::parse_from(&args.flags).settings.without_base();
    let files = files(&args.paths, env)?;
    let mut warned = BTreeSet::new();
    let mut invalid = 0;
    let mut all_models = BTreeSet::new();
    for file in &files {
        let shown = one_line(&env.nearby(file).to_string_lossy(), 200);
        match check(file, &settings, env) {
            Ok(Validated { kind, roster, models, in_copies, sandbox, warnings }) => {
                all_models.extend(models);
                let agents = table(
                    &roster,
                    if in_copies { "a copy of the root" } else { "the root" },
                    sandbox,
                );
                console::print(&format!(
                    "{GOOD}ok{GOOD:#}  {shown} {DIM}({kind}){DIM:#}\n{agents}"
                ))?;
                let fresh = warnings.into_iter().filter(|warning| warned.insert(warning.clone()));
                fresh.for_each(|warning| console::warning(&warning));
            }
            Err(error) => {
                invalid += 1;
                console::print(&format!("{BAD}bad{BAD:#} {shown}\n"))?;
                console::error(&error);
            }
        }
    }
    let failed = super::models::report(&all_models, args.online, env)?;
    let of_calls =
        if args.online { format!("; models that failed: {failed}") } else { String::new() };
    console::print(&format!("\n{} checked, {invalid} invalid{of_calls}\n", files.len()))?;
    Ok(if invalid + failed == 0 { Exit::Success } else { Exit::Failure })
}

fn files(paths: &[PathBuf], env: &Env) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        let root = git::find_root(&env.cwd, env);
        let folders = discovery::USUAL_FOLDERS.iter().map(|folder| root.join(folder));
        let files: Vec<_> =
            folders.filter(|dir| dir.is_dir()).flat_map(|dir| discovery::files(&dir)).collect();
        if files.is_empty() {
            return Err(Error::new("this repository has no profile, session or runbook")
                .hint("name the files to check, or write the starter set with `convene init`"));
        }
        return Ok(files);
    }
    let mut files = Vec::new();
    for path in paths {
        // A name that is not on disk may be a built-in session's.
        let on_disk = env.cwd.join(path);
        let found = discovery::files(if on_disk.exists() { &on_disk } else { path });
        if found.is_empty() {
            let shown = path.display();
            return Err(Error::new(format_args!("{shown} holds no profile, session or runbook")));
        }
        files.extend(found);
    }
    Ok(files)
}

fn check(file: &Path, settings: &Settings, env: &Env) -> Result<Validated> {
    let mode = match discovery::kind(file, Runbook::has_tasks, env)? {
        Kind::Session(mode) => mode,
        Kind::Profile => {
            let (member, warnings) = discovery::seat(file, settings, env)?;
            return Ok(Validated {
                kind: "profile".into(),
                models: member
                    .persona()
                    .into_iter()
                    .flat_map(Persona::models)
                    .map(str::to_owned)
                    .collect(),
                roster: vec![member],
                in_copies: false,
                sandbox: settings.sandbox(),
                warnings,
            });
        }
    };
    if discovery::has_key(file, &["fixture", "setup", "steps", "expect"]) {
        Scenario::load(file.to_owned(), mode, env)?;
    }
    let settings = settings.clone().with_session(file);
    let Setup { start, options, config_root, mut warnings, source, .. } =
        run::prepare(mode, settings, &mut RunOptions::default(), env)?;
    let prices = preflight::prices(&start, &start.budgets, &options, env)?;
    warnings.extend(preflight::warnings(&start));
    // A script is part of the session, so it is checked. Keys are not needed until it runs.
    Models::connect(
        preflight::models(&start).filter(|model| model.starts_with("script:")),
        env,
        &config_root,
        prices,
    )?;
    let kind = match source {
        Some(file) if mode == Mode::Runbook => {
            let plan = Runbook::parse(&file.text, &file.path)?.plan(&Team::of(&start.roster))?;
            format!("runbook, tasks: {}", plan.tasks.len())
        }
        _ => format!("{mode} session"),
    };
    Ok(Validated {
        kind,
        models: preflight::models(&start).map(str::to_owned).collect(),
        roster: start.roster,
        in_copies: start.work.is_some(),
        sandbox: start.sandbox,
        warnings,
    })
}

/// Two lines for each agent: its model or command, and what it may access.
fn table(roster: &[Member], root: &str, sandbox: SandboxMode) -> String {
    let names: Vec<String> =
        roster.iter().map(|member| one_line(member.name.as_str(), 64)).collect();
    let width = columns::widest(&names);
    let mut table = String::new();
    for (member, name) in roster.iter().zip(&names) {
        let (mind, access) = match &member.mind {
            Mind::Model(persona) => {
                let models: Vec<_> = persona.models().collect();
                (
                    format!("{}; {}", models.join(", else "), tools(member)),
                    access(member, root, sandbox),
                )
            }
            Mind::Check(check) => {
                // Joined by a space, two commands would read as one.
                let command = check.command.replace('\n', " ⏎ ");
                (format!("check: {command}"), unconfined(member, root))
            }
            _ => ("the chair: fixed rules, no model".into(), Vec::new()),
        };
        let required = if member.required { " (required)" } else { "" };
        let mind = one_line(&mind, usize::MAX);
        let _ =
            writeln!(table, "    {BOLD}{}{BOLD:#}  {mind}{required}", columns::pad(name, width));
        if !access.is_empty() {
            let access = one_line(&access.join("; "), usize::MAX);
            let _ = writeln!(table, "    {:width$}  {DIM}{access}{DIM:#}", "");
        }
    }
    table
}

fn tools(member: &Member) -> String {
    match (member.grants.tools.join(", "), member.grants.disallowed_tools.join(", ")) {
        (allowed, _) if allowed.is_empty() => "no tools".into(),
        (allowed, denied) if denied.is_empty() => allowed,
        (allowed, denied) => format!("{allowed}; never {denied}"),
    }
}

fn access(member: &Member, root: &str, sandbox: SandboxMode) -> Vec<String> {
    let grants = &member.grants;
    let own = crate::tools::can_write(grants).then_some(&member.cwd);
    let network = if grants.network { "network" } else { "no network" };
    let access = [
        Some(format!("reads {}", places(root, [&member.cwd].into_iter().chain(&grants.readable)))),
        Some(format!("writes {}", places(root, own.into_iter().chain(&grants.writable)))),
        Some(network.into()),
        variables(member),
        crate::tools::has_bash(member).then(|| match sandbox {
            SandboxMode::Off => "but its Bash is not confined".into(),
            _ if grants.confinement == Confinement::Strict => {
                "its Bash also reads the system and toolchains".into()
            }
            _ => "its Bash reads all but credential stores".into(),
        }),
    ];
    access.into_iter().flatten().collect()
}

fn unconfined(member: &Member, root: &str) -> Vec<String> {
    let place = format!("runs unconfined in {}", places(root, [&member.cwd]));
    [place].into_iter().chain(variables(member)).collect()
}

fn variables(member: &Member) -> Option<String> {
    (!member.grants.env.is_empty()).then(|| format!("sees {}", member.grants.env.join(", ")))
}

fn places<'a>(root: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let name = |path: &PathBuf| match path {
        path if path == Path::new(".") => root.into(),
        path if path.starts_with(".convene") => "a scratch copy".into(),
        path => path.display().to_string(),
    };
    let names: Vec<String> = paths.into_iter().map(name).collect();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}
