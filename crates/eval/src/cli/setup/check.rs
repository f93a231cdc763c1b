//! `convene check`: validates profiles, sessions and runbooks, and says how their models are reached.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use clap::Parser;
use convene_trace::{
    event::{Instruction, Member, Mode, Persona, SandboxMode},
    one_line,
};

use crate::{
    cli::{
        console::{self, BAD, DIM, GOOD},
        exit::Exit,
        run,
    },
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
    instructions: Vec<Instruction>,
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
            Ok(Validated { kind, roster, instructions, models, in_copies, sandbox, warnings }) => {
                all_models.extend(models);
                let agents = super::roster::table(
                    &roster,
                    &instructions,
                    if in_copies { "a copy of the root" } else { "the root" },
                    sandbox,
                );
                let agents = crate::config::redactor(&roster, env).redact(&agents).into_owned();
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
            let (member, instructions, warnings) = discovery::seat(file, settings, env)?;
            return Ok(Validated {
                kind: "profile".into(),
                models: member
                    .persona()
                    .into_iter()
                    .flat_map(Persona::models)
                    .map(str::to_owned)
                    .collect(),
                roster: vec![member],
                instructions,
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
        instructions: start.instructions,
        in_copies: start.work.is_some(),
        sandbox: start.sandbox,
        warnings,
    })
}
