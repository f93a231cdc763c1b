//! Times the trace verbs beside jq, on a large trace made by repeating a small one.
//!
//! ```text
//! cargo bench --bench trace -- [--megabytes N] [--runs N] [--sample TRACE]
//! ```
#![allow(clippy::print_stdout, missing_docs)]

use std::{
    error::Error,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use clap::Parser;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const JQ_FILTER: &str = r#"select(.event.type=="result")"#;
const RARE_CALLS: u64 = 20;
const VERBS: &[(&str, &[&str])] = &[
    ("overview", &[]),
    ("stats", &[]),
    ("cost", &[]),
    ("timeline", &[]),
    ("search", &["segfault|deadlock"]),
    ("tool", &["WebFetch"]),
    ("errors", &[]),
    ("tool-calls", &[]),
    ("head", &[]),
    ("tail", &[]),
];

#[derive(Parser)]
struct Options {
    /// The size of the trace
    #[arg(long, default_value_t = 100)]
    megabytes: u64,
    /// How often each command runs; the median is reported
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The trace to repeat, with envelopes
    #[arg(long, default_value = "tests/fixtures/review/pull-request.ndjson")]
    sample: PathBuf,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("large.ndjson");
    let sample = fs::read_to_string(checkout.join(&options.sample))?;
    let events = repeat(&sample, options.megabytes * 1_000_000, &path)?;
    let trace = path.to_str().ok_or("the temporary directory's name is not Unicode")?;

    let convene = |verb, rest: &[&'static str]| {
        [&[env!("CARGO_BIN_EXE_convene"), "trace", verb, trace], rest].concat()
    };
    // A fast wrong answer is worth nothing.
    expect(&convene("count", &[]), |printed| printed.trim() == events.to_string())?;
    for (verb, operand) in [("search", "segfault|deadlock"), ("tool", "WebFetch")] {
        let command = convene(verb, &[operand, "--format", "json"]);
        expect(&command, |printed| printed.lines().count() as u64 == RARE_CALLS)?;
    }

    let mut commands = vec![("jq", vec!["jq", "-c", JQ_FILTER, trace])];
    commands.push(("wc -l", vec!["wc", "-l", trace]));
    commands.extend(VERBS.iter().map(|&(verb, rest)| (verb, convene(verb, rest))));
    // Taking turns spreads a busy moment over all of them.
    let mut times = vec![Vec::new(); commands.len()];
    for _ in 0..options.runs {
        for ((_, command), times) in commands.iter().zip(&mut times) {
            times.push(time(command)?);
        }
    }

    let cores = std::thread::available_parallelism()?;
    println!(
        "{} MB, {events} events, {cores} cores, median of {}\n",
        options.megabytes, options.runs
    );
    println!("| command | ms | times faster than jq | peak MiB |\n|---|--:|--:|--:|");
    let medians: Vec<_> = times.into_iter().map(median).collect();
    for ((name, command), taken) in commands.iter().zip(&medians) {
        let peak = peak_mebibytes(command).map_or("?".into(), |peak| format!("{peak:.1}"));
        let ratio = medians[0].div_duration_f64(*taken);
        println!("| {name} | {:.1} | {ratio:.1} | {peak} |", taken.as_secs_f64() * 1e3);
    }
    Ok(())
}

/// Writes one long session: the sample's middle over and over, with fresh ids and a few rare
/// calls. Returns how many events it has.
fn repeat(sample: &str, bytes: u64, path: &Path) -> Result<u64> {
    let records =
        sample.lines().map(serde_json::from_str).collect::<serde_json::Result<Vec<Value>>>()?;
    let [first, middle @ .., last] = &records[..] else {
        return Err("the sample is too short".into());
    };
    let mut out = BufWriter::new(File::create(path)?);
    let mut seq = 0;
    let mut write = |mut record: Value| {
        record["seq"] = seq.into();
        seq += 1;
        writeln!(out, "{record}")
    };
    let copies = (bytes / sample.len() as u64).max(RARE_CALLS);
    write(first.clone())?;
    for copy in 0..copies {
        for record in middle {
            let mut record = record.clone();
            renew_ids(&mut record, copy);
            write(record)?;
        }
        if copy * RARE_CALLS % copies < RARE_CALLS {
            rare_call(copy).into_iter().try_for_each(&mut write)?;
        }
    }
    write(last.clone())?;
    out.into_inner()?.sync_all()?;
    Ok(seq)
}

/// Each id keeps its length, with the copy's number for its first characters.
fn renew_ids(value: &mut Value, copy: u64) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| renew_ids(item, copy)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field.as_str()) {
                    ("id" | "tool_use_id" | "call" | "session_id" | "uuid", Some(id)) => {
                        *field = format!("{copy:05x}{}", id.get(5..).unwrap_or(id)).into();
                    }
                    _ => renew_ids(field, copy),
                }
            }
        }
        _ => {}
    }
}

fn rare_call(copy: u64) -> [Value; 2] {
    let id = format!("rare-{copy}");
    let call = json!({"type": "tool_use", "id": id, "name": "WebFetch", "input": {"url": "log"}});
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": "a Deadlock at exit"});
    [("assistant", call), ("user", result)].map(|(kind, block)| {
        let event = json!({"type": kind, "message": {"content": [block]}});
        json!({"source": "facilitator", "seq": 0, "event": event})
    })
}

fn expect(command: &[&str], is_right: impl Fn(&str) -> bool) -> Result<()> {
    let printed = String::from_utf8(Command::new(command[0]).args(&command[1..]).output()?.stdout)?;
    if is_right(&printed) { Ok(()) } else { Err(format!("{command:?} printed {printed}").into()) }
}

fn time(command: &[&str]) -> Result<Duration> {
    let start = Instant::now();
    let run = Command::new(command[0]).args(&command[1..]).stdout(Stdio::null()).output();
    match run
        .map(|run| run.status)
        .map_err(|error| format!("cannot run {}: {error}", command[0]))?
    {
        status if status.success() => Ok(start.elapsed()),
        status => Err(format!("{command:?} ended with {status}").into()),
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// As GNU time reports it, where that is installed.
fn peak_mebibytes(command: &[&str]) -> Option<f64> {
    let run = Command::new("time").args(["-f", "%M"]).args(command).stdout(Stdio::null()).output();
    let kibibytes: f64 = String::from_utf8(run.ok()?.stderr).ok()?.lines().last()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}
