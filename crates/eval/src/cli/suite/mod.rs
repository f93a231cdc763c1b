//! `convene suite`.

mod children;

use std::{
    ffi::OsString,
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
};

use super::{console, exit::Exit, files};
use crate::{
    env::Env,
    error::{Context, Error, Result},
    git::find_root,
    report,
    suite::{self, Results, Score, Settings, Shard},
    text::given,
    workspace::make_own_folder,
};
use children::Children;

/// Flags that the suite gives each run itself, or that would make runs depend on one another.
const NOT_FOR_RUNS: &[&str] =
    &["--output", "--reuse", "--max-cost", "--model", "--prices", "--profiles-dir", "--dashboard"];

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run sessions repeatedly, and report how often each meets its expectations
    #[command(after_help = "Examples:
  convene suite suites/release-gate --repeat 5 --jobs 4 --max-cost 20
  convene suite suites/ --model opus --repeat 10 --baseline results/sonnet
  convene suite suites/ --shard 1/3 --output-dir results/1
  convene suite --merge results/1 results/2 results/3")]
    Suite(Args),
}

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    runs: RunFlags,
    /// Run nothing, and report on the output folders of all shards together
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with = "RunFlags")]
    merge: Vec<PathBuf>,
    /// The pass rate that each scenario must show, from 0 to 1 [default: 1]
    #[arg(long, value_name = "RATE", value_parser = rate, help_heading = "Result")]
    min_pass_rate: Option<f64>,
    /// The k of pass@k and pass^k [default: 3, or --repeat if that is less]
    #[arg(short, value_name = "N", help_heading = "Result")]
    k: Option<NonZeroU32>,
    /// Compare with the output folder of an earlier suite
    #[arg(long, value_name = "DIR", help_heading = "Result")]
    baseline: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t, help_heading = "Result")]
    format: Format,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Result")]
    junit: Option<PathBuf>,
    /// Also write the report as Markdown
    #[arg(long, value_name = "FILE", help_heading = "Result")]
    summary_file: Option<PathBuf>,
}

#[derive(clap::Args)]
struct RunFlags {
    /// Sessions, or folders to look for them in
    #[arg(value_name = "PATH", required_unless_present = "merge")]
    paths: Vec<PathBuf>,
    /// Runs of each session [default: 1]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU16>,
    /// Runs at once [default: 1]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// US dollars, for the whole suite
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Keep results and traces here, and go on from what is there [default: a new folder in
    /// .convene/suites/]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Run only this part of the suite
    #[arg(long, value_name = "I/N", requires = "output_dir")]
    shard: Option<Shard>,
    /// Everyone's model, as [provider:]name
    #[arg(long)]
    model: Option<String>,
    /// Look for profiles here, in place of .claude/agents/ and agents/
    #[arg(long, value_name = "DIR")]
    profiles_dir: Option<PathBuf>,
    /// Count cost with this price table
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// More flags for every run, such as `-- --max-turns 10`
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub(super) fn run(Command::Suite(args): Command, env: &Env) -> Result<Exit> {
    let write = |file: &Option<PathBuf>, contents: &str| {
        file.iter().try_for_each(|file| files::write(file, contents))
    };
    let publish = |score: Score| {
        console::print(&match args.format {
            Format::Text => report::suite::text(&score),
            Format::Json => report::json_line(&score)?,
            Format::Markdown => report::suite::markdown(&score),
        })?;
        write(&args.junit, &report::suite::junit(&score)?)?;
        write(&args.summary_file, &report::suite::markdown(&score))?;
        Ok(if score.success { Exit::Success } else { Exit::Failure })
    };
    score(&args, env).and_then(publish).or_else(|error| {
        console::error(&error);
        // The error may quote a file, and only the console redacts secrets.
        let cause = "The suite could not run. The log says why.";
        let junit = write(&args.junit, &report::suite::junit_of_error(cause)?);
        write(&args.summary_file, &format!("## ❌ convene suite\n\n{cause}\n")).and(junit)?;
        Ok(Exit::Failure)
    })
}

fn score(args: &Args, env: &Env) -> Result<Score> {
    // Read the baseline first, so that a bad one fails before any run is paid for.
    let baseline = args.baseline.clone().map(|folder| Results::merge(&[folder])).transpose()?;
    let mut results = match args.merge.is_empty() {
        true => run_trials(args, env)?,
        false => Results::merge(&args.merge)?,
    };
    results.judge_by(args.min_pass_rate, args.k.map(u32::from));
    let mut score = Score::of(&results, baseline.as_ref());
    if baseline.is_some() && score.baseline.is_none() {
        console::warning(
            "there is nothing to compare: no scenario was judged both now and in the baseline",
        );
    }
    let trials = score.scenarios.iter_mut().flat_map(|scenario| &mut scenario.trials);
    for trace in trials.filter_map(|trial| trial.trace.as_mut()) {
        *trace = env.nearby(trace).to_owned();
    }
    Ok(score)
}

fn run_trials(args: &Args, env: &Env) -> Result<Results> {
    let settings = settings(args, env)?;
    let scenarios = suite::discover(&args.runs.paths, env)?;
    let output = match &args.runs.output_dir {
        Some(folder) => env.cwd.join(folder),
        None => {
            let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
            let name = format!("{time}-{:06x}", fastrand::u32(..1 << 24));
            make_own_folder(&find_root(&env.cwd, env), "suites")?.join(name)
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let (results, was_stopped) = runtime.context("cannot start the runtime")?.block_on(async {
        let (children, env) = (Children::new(env)?, children::for_trials(env));
        let results = suite::run(&scenarios, &settings, &output, &children, &env).await?;
        Ok::<_, Error>((results, children.is_stopped()))
    })?;
    let folder = env.nearby(&output).display();
    console::note(&format!("Results are in {folder}"));
    if !results.is_complete() {
        let cause = if was_stopped { "was stopped" } else { "spent its --max-cost" };
        console::note(&format!(
            "The suite {cause}. To go on, run it again with --output-dir {folder}"
        ));
    }
    Ok(results)
}

fn settings(args: &Args, env: &Env) -> Result<Settings> {
    let runs = &args.runs;
    let mut names = runs.flags.iter().filter_map(|flag| flag.split('=').next());
    if let Some(flag) = names.find(|name| NOT_FOR_RUNS.contains(name)) {
        return Err(Error::new(format_args!("{flag} cannot come after `--`"))
            .hint("the suite sets it for each run; see `convene suite --help`"));
    }
    let model = runs.model.as_deref().map(|name| {
        let script = name.strip_prefix("script:");
        script.map_or(name.into(), |file| format!("script:{}", env.cwd.join(file).display()))
    });
    Ok(Settings {
        repeat: runs.repeat.map_or(1, |count| count.get().into()),
        jobs: runs.jobs.map_or(1, |count| count.get().into()),
        shard: runs.shard.unwrap_or(Shard::WHOLE),
        min_pass_rate: args.min_pass_rate.unwrap_or(1.0),
        k: args.k.map(u32::from),
        max_cost: runs.max_cost,
        model,
        profiles_dir: runs.profiles_dir.as_ref().map(|dir| env.cwd.join(dir)),
        prices: runs.prices.as_ref().map(|file| env.cwd.join(file)),
        flags: runs.flags.clone(),
    })
}

/// Drops each flag whose value is not [`given`], before clap can count it as present.
pub(super) fn without_empty_flags(arguments: Vec<OsString>) -> Vec<OsString> {
    let mut kept = Vec::new();
    let mut rest = arguments.into_iter().peekable();
    while let Some(word) = rest.next_if(|word| word != "--") {
        let text = word.to_string_lossy();
        let is_empty_flag = text.starts_with('-')
            && match text.split_once('=') {
                Some((_, value)) => given(value).is_none(),
                None => rest.next_if(|value| given(&value.to_string_lossy()).is_none()).is_some(),
            };
        if !is_empty_flag {
            kept.push(word);
        }
    }
    kept.into_iter().chain(rest).collect()
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (0.0..=1.0).contains(rate));
    rate.ok_or("expected a number from 0 to 1, such as 0.8")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let usd =
        text.trim_start_matches('$').parse().ok().filter(|usd: &f64| usd.is_finite() && *usd > 0.0);
    usd.ok_or("expected US dollars above 0, such as 2.50")
}
