//! The keyless gate on a large repository, in turns with `git grep`.
//!
//! `cargo bench --bench gate [-- FILES]`. Needs GNU time.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

#[path = "../../tests/support/project.rs"]
#[allow(dead_code, unreachable_pub, reason = "the tests use the rest")]
mod project;

use std::process::Command;

use project::Project;

const RUNS: usize = 7;
const LINES_A_FILE: usize = 100;
/// What someone would search for by hand.
const PATTERN: &str = "AKIA[A-Z0-9]{16}|gh[pousr]_[A-Za-z0-9]{30}|-----BEGIN [A-Z ]*PRIVATE KEY";

/// Seconds, of a process and all its children.
#[derive(Clone, Copy)]
struct Time {
    wall: f64,
    cpu: f64,
}

/// A label, a command and the exit code that it must have.
struct Row(String, Command, i32);

fn main() {
    let files = std::env::args().skip(1).find_map(|word| word.parse().ok()).unwrap_or(50_000);
    let changes = [files / 10, files / 100, 10];
    let project = repository(files, &changes);
    let git = |args: &[&str]| timed(&project, "git", args);
    let gate = |more: &[&str]| {
        let args = [&["facilitate", "sessions/release-checks"], more].concat();
        timed(&project, env!("CARGO_BIN_EXE_convene"), &args)
    };
    let mut rows = vec![
        Row("baseline: git grep, one fixed string".into(), git(&["grep", "-F", "AKIAQ"]), 1),
        Row("baseline: git grep, three shapes".into(), git(&["grep", "-E", PATTERN]), 1),
        Row("the gate, whole tree".into(), gate(&[]), 0),
    ];
    for changed in changes {
        let base = format!("--base=before-{changed}");
        rows.push(Row(format!("the gate, {changed} files changed"), gate(&[&base]), 0));
    }

    let mut times = vec![Vec::new(); rows.len()];
    for _ in 0..RUNS {
        rows.iter_mut().zip(&mut times).for_each(|(row, times)| times.push(run(row)));
    }
    let medians: Vec<_> = times.iter().map(|times| median(times)).collect();
    println!("{files} files of {LINES_A_FILE} lines; medians of {RUNS}, and times the first row");
    for (Row(label, ..), Time { wall, cpu }) in rows.iter().zip(&medians) {
        let (by_wall, by_cpu) = (wall / medians[0].wall, cpu / medians[0].cpu);
        println!("  {label:38} {wall:6.2} s {by_wall:5.1}x   CPU {cpu:6.2} s {by_cpu:5.1}x");
    }

    // A gate that searched nothing would be quick too.
    project.write(&path(files - 1), ["AKIA", "Q7M2X4RT9PLW3ZKD"].concat());
    for Row(label, command, _) in rows.drain(2..) {
        run(&mut Row(label, command, 1));
    }
}

fn path(number: usize) -> String {
    format!("src/part{}/file{number}.js", number / 100)
}

/// Code in which the words that start a credential's shape are common.
fn source(number: usize, edition: usize) -> String {
    let line = |at: usize| match at % 10 {
        0 => format!("export function task{number}_{at}(request, options) {{\n"),
        3 => format!("  const token = await session.read(options, {edition});\n"),
        6 => format!("  // See https://example.com/manual/{number}#part-{at}\n"),
        9 => "}\n".to_owned(),
        _ => format!("  total += weigh(request.items[{at}], {number});\n"),
    };
    (0..LINES_A_FILE).map(line).collect()
}

/// For each of the falling `changes`, that many files differ from the branch `before-N`.
fn repository(files: usize, changes: &[usize]) -> Project {
    let project = Project::new();
    // Packing in the background would disturb the times.
    project.git(&["config", "gc.auto", "0"]);
    project.git(&["config", "maintenance.auto", "false"]);
    project.write("package.json", r#"{"name": "large", "version": "1.0.0"}"#);
    project.write("CHANGELOG.md", "## 1.0.0\n\n- The first release.\n");
    (0..files).for_each(|number| project.write(&path(number), source(number, 0)));
    project.commit("Add the files");
    for &changed in changes {
        project.git(&["branch", &format!("before-{changed}")]);
        (0..changed).for_each(|number| project.write(&path(number), source(number, changed)));
        project.commit("Change some");
    }
    project.git(&["repack", "-adq"]);
    project.git(&["update-index", "--refresh"]);
    project
}

fn timed(project: &Project, program: &str, args: &[&str]) -> Command {
    let mut command = project.program("time");
    command.args(["-f", "\n%e %U %S", program]).args(args);
    command
}

fn run(Row(label, command, code): &mut Row) -> Time {
    let output = command.output().expect("the benchmark needs GNU time");
    let (printed, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.status.code(), Some(*code), "{label}:\n{printed}{errors}");
    let last = errors.lines().next_back().unwrap();
    let seconds: Vec<f64> = last.split(' ').map(|figure| figure.parse().unwrap()).collect();
    Time { wall: seconds[0], cpu: seconds[1] + seconds[2] }
}

fn median(times: &[Time]) -> Time {
    let of = |figure: fn(&Time) -> f64| {
        let mut figures: Vec<_> = times.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };
    Time { wall: of(|time| time.wall), cpu: of(|time| time.cpu) }
}
