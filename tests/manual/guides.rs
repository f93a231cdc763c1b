//! Follows the README and each guide in a throwaway repository, through the real binary.

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use serde_json::json;

use super::{
    pages_in,
    steps::{Step, is_excerpt, steps},
};
use crate::support::{
    project::{Output, Project},
    review::{answer, lead},
    server::{self, Reply, Request, Server},
};

/// Stands in for cargo, which has already built the binary and is running these tests.
const CARGO: &str = r#"#!/bin/sh
case "$*" in
  "run --release "*) while [ "$1" != -- ]; do shift; done; shift; convene "$@" ;;
  "install --locked --path "*) grep -qx 'name = "convene"' "$CHECKOUT/$4/Cargo.toml" ;;
  "test --workspace") ;;
  *) echo "the test does not know: cargo $*" >&2; exit 99 ;;
esac
"#;

/// A reader's terminal. It starts in a repository that has this checkout's examples and suites.
struct Terminal {
    project: Project,
    directory: PathBuf,
}

impl Terminal {
    fn open(server: &Server) -> Self {
        let mut project = Project::new();
        ["examples", "suites"].iter().for_each(|folder| project.copy_shipped(folder));
        project.write(".gitignore", "/target\n");
        project.commit("Add what the manual uses");

        project.write("../bin/cargo", CARGO);
        project.finish(project.program("chmod").args(["+x", "../bin/cargo"])).exits(0);
        symlink(env!("CARGO_BIN_EXE_convene"), project.path("../bin/convene")).unwrap();
        let bin = project.root().with_file_name("bin");
        project.set_env("PATH", &format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
        project.set_env("CHECKOUT", Project::checkout().to_str().unwrap());
        project.set_env("ANTHROPIC_BASE_URL", &server.url());
        Self { directory: project.root().to_owned(), project }
    }

    /// Only a command that the page gives a key has one. A `cd` holds for later commands.
    fn run(&mut self, script: &str) -> Output {
        let script = script.replace("_KEY=…", &format!("_KEY={}", server::key()));
        let last_directory = self.project.path("../last-directory");
        let mut shell = self.project.program("bash");
        shell.current_dir(&self.directory).env("LAST_DIRECTORY", &last_directory);
        shell.args(["-ec", &format!("trap 'pwd > \"$LAST_DIRECTORY\"' EXIT\n{script}")]);
        let output = self.project.finish(&mut shell);
        self.directory = fs::read_to_string(last_directory).unwrap().trim_end().into();
        output
    }
}

/// The model behind the commands that have a key. It objects only to the guides' planted `eval`.
fn respond(request: &Request) -> Reply {
    if request.offers("Conclude") {
        lead(request)
    } else if request.offers("Propose") && request.system.contains("You review") {
        Reply::call("Vote", json!({ "version": 1, "agree": true }))
    } else if request.offers("Propose") {
        let task = json!({ "id": "1", "title": "Do it", "owner": "developer" });
        Reply::call("Propose", json!({ "plan": "One task.", "tasks": [task] }))
    } else if request.prompt.contains("return eval(") {
        let finding = json!({
            "file": "prices.py",
            "quote": "return eval(",
            "severity": "critical",
            "description": "A request is run as code.",
        });
        Reply::call(
            "Answer",
            json!({ "message": "No.", "verdict": "no-go", "findings": [finding] }),
        )
    } else if request.offers("Answer") {
        answer("Fine.", "go")
    } else {
        Reply::text("Fine.")
    }
}

fn follow(page: &str) {
    let server = Server::start(respond);
    let mut terminal = Terminal::open(&server);
    let steps = steps(&fs::read_to_string(Project::checkout().join(page)).unwrap());
    assert!(!steps.is_empty(), "{page} has no commands");
    for step in steps {
        match step {
            Step::Save { path, text } => {
                terminal.project.write(terminal.directory.join(path).to_str().unwrap(), text);
            }
            Step::Run { script, code, shown } => {
                let output = terminal.run(&script);
                assert_eq!(output.code, Some(code), "{page}: {script}\n{output}");
                if let Some(shown) = shown {
                    let is_current = is_excerpt(&shown, &output.stdout);
                    assert!(is_current, "{page}: {script}\n--- the page shows\n{shown}\n{output}");
                }
            }
        }
    }
}

#[test]
fn the_readme() {
    follow("README.md");
}

/// A test for each guide, so that they run side by side.
macro_rules! guides {
    ($($name:ident),+ $(,)?) => {
        const GUIDES: &[&str] = &[$(stringify!($name)),+];
        $(
            #[test]
            fn $name() {
                follow(&path_of(stringify!($name)));
            }
        )+
    };
}

guides!(
    add_a_reviewer_or_a_check,
    gate_a_release,
    let_a_team_do_work,
    measure_a_gate,
    review_pull_requests,
    the_build_is_red,
);

fn path_of(guide: &str) -> String {
    format!("docs/guides/{}.md", guide.replace('_', "-"))
}

#[test]
fn no_guide_is_left_out() {
    let mut pages = pages_in("docs/guides");
    pages.sort();
    let tested = GUIDES.iter().map(|guide| Project::checkout().join(path_of(guide)));
    assert_eq!(pages, tested.collect::<Vec<_>>());
}
