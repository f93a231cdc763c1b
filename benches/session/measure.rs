//! Wall time and peak memory of a whole process.

use std::{
    process::Command,
    time::{Duration, Instant},
};

pub(crate) struct Measurement {
    wall: Duration,
    peak_kib: u64,
}

/// The median time of `runs` runs, and the peak memory of one more.
pub(crate) fn measure(runs: usize, command: impl Fn() -> Command) -> Measurement {
    let mut times: Vec<_> = (0..runs).map(|_| run(&mut command()).0).collect();
    times.sort();
    Measurement { wall: times[runs / 2], peak_kib: once(command()).peak_kib }
}

/// One run under GNU time, which reports the largest of the process and its children.
pub(crate) fn once(command: Command) -> Measurement {
    let mut timed = Command::new("time");
    timed.args(["-f", "\n%M"]).arg(command.get_program()).args(command.get_args());
    timed.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let (wall, errors) = run(timed.current_dir(command.get_current_dir().unwrap()));
    Measurement { wall, peak_kib: errors.lines().next_back().unwrap().parse().unwrap() }
}

fn run(command: &mut Command) -> (Duration, String) {
    let began = Instant::now();
    let output = command.output().expect("the benchmark needs curl and GNU time");
    let (wall, errors) = (began.elapsed(), String::from_utf8_lossy(&output.stderr).into_owned());
    assert!(output.status.success(), "{}{errors}", String::from_utf8_lossy(&output.stdout));
    (wall, errors)
}

pub(crate) fn row(label: &str, Measurement { wall, peak_kib }: &Measurement) {
    println!(
        "  {label:42} {:9.1} ms {:7.1} MiB",
        wall.as_secs_f64() * 1e3,
        *peak_kib as f64 / 1024.0
    );
}
