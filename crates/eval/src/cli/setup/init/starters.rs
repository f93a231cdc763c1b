//! The files that `init` writes: those that a person would edit. The rest stays built in.

use std::path::{Path, PathBuf};

use crate::config::shipped;

const SHIPPED: &[&str] = &[
    "agents/correctness-reviewer.md",
    "agents/release-engineer.md",
    "agents/release-facilitator.md",
    "agents/security-engineer.md",
    "agents/technical-writer.md",
    "sessions/pull-request/task.md",
    "sessions/release-checks/task.md",
    "sessions/release-review/task.md",
];

/// How a session names the check that runs the tests.
pub(super) const TESTS: &str = "checks/tests";

pub(super) struct Starter {
    /// From the root.
    pub(super) path: PathBuf,
    pub(super) text: String,
}

pub(super) fn list(test_commands: &[String]) -> Vec<Starter> {
    let has_tests = !test_commands.is_empty();
    let shipped = shipped::files()
        .into_iter()
        .filter(|file| SHIPPED.iter().any(|path| file.path == Path::new(path)));
    let shipped = shipped.map(|file| {
        let text = if has_tests && file.path.starts_with("sessions") {
            with_tests(&file.text())
        } else {
            file.text()
        };
        Starter { path: file.path, text }
    });
    let tests = has_tests.then(|| tests_profile(test_commands));
    tests.into_iter().chain(shipped).collect()
}

/// Edits the text, so that the session keeps its layout.
fn with_tests(session: &str) -> String {
    session.replacen("\nagent-profiles: [", &format!("\nagent-profiles: [{TESTS}, "), 1).replacen(
        "\nagent-profiles:\n",
        &format!("\nagent-profiles:\n  - {TESTS}\n"),
        1,
    )
}

fn tests_profile(commands: &[String]) -> Starter {
    let text = format!(
        "---\nname: tests\ndescription: Runs the project's tests.\ntimeout: 30m\ncommand: |\n  {}\n---\n",
        commands.join("\n  ")
    );
    Starter { path: format!("agents/{TESTS}.md").into(), text }
}
