//! A go covers the change, and a no-go points at the code.

mod checks;
mod copies;
mod coverage;
mod findings;
mod pushes;
mod tree;

use serde_json::{Value, json};

use crate::support::{
    project::Project,
    server::{Reply, Request, Server},
    team::{TRACE, assert_has},
};

const FLAW: &str = "os.system(request.args['host'])";
const PREVIOUS: &str = "--previous=../previous.ndjson";

type FixedReply = fn() -> Reply;
type Model = fn(&Request) -> Reply;

/// A repository at `v1` with the chair, the reviewer `a` and a verifier, and their model.
struct Gate {
    project: Project,
    server: Server,
}

/// The result of one run, and the requests that it made.
struct Run {
    code: i32,
    result: Value,
    requests: Vec<std::sync::Arc<Request>>,
}

impl Gate {
    fn new(
        profiles: &[(&str, &str)],
        respond: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let (mut project, server) = (Project::new(), Server::start(respond));
        server.serve(&mut project);
        let usual = [("lead", "model: rules"), ("a", "reviews: ['**']"), ("verifier", "")];
        usual
            .iter()
            .chain(profiles)
            .for_each(|(name, front_matter)| project.profile(name, front_matter));
        project.write(".gitignore", "*.ndjson\n");
        project.write("old.py", "guard(request)\nserve(request)\n");
        project.commit("Start");
        project.git(&["tag", "v1"]);
        Self { project, server }
    }

    fn add_files(&self, count: usize) {
        (0..count).for_each(|file| self.project.write(&format!("src/m{file:02}.py"), source(file)));
        self.project.commit("Add files");
    }

    fn plant_flaw(&self) {
        self.project.write("src/m03.py", format!("import os\n{FLAW}\n{}", source(3)));
    }

    /// Keeps the trace of the run before for `--previous`.
    fn run(&self, team: &str, flags: &[&str]) -> Run {
        let _ = std::fs::copy(self.project.path(TRACE), self.project.path("../previous.ndjson"));
        let before = self.server.requests().len();
        let usual = ["--base=v1", "--coverage=full", "--format=json"];
        let is_replaced = |usual: &&str| {
            flags.iter().any(|flag| flag.split('=').next() == usual.split('=').next())
        };
        let usual: Vec<_> = usual.into_iter().filter(|flag| !is_replaced(flag)).collect();
        let output = self.project.session(team, &[&usual, flags].concat());
        Run {
            code: output.code.unwrap(),
            result: output.json(),
            requests: self.server.requests().split_off(before),
        }
    }
}

impl Run {
    /// Each finding as `file:line severity status`.
    fn findings(&self) -> Vec<String> {
        let show = |found: &Value| {
            format!("{}:{} {} {}", found["file"], found["line"], found["severity"], found["status"])
                .replace('"', "")
        };
        self.result["findings"].as_array().unwrap().iter().map(show).collect()
    }

    fn id(&self) -> &str {
        self.result["findings"][0]["id"].as_str().unwrap()
    }

    fn vote(&self, agent: &str) -> &Value {
        self.result["votes"].as_array().unwrap().iter().find(|vote| vote["agent"] == agent).unwrap()
    }
}

fn source(file: usize) -> String {
    (0..20).map(|line| format!("value_{file}_{line} = compute({line}, 'an argument')\n")).collect()
}

fn flaw(quote: &str) -> Value {
    json!({ "file": "src/m03.py", "quote": quote, "severity": "high", "description": "Input reaches a shell." })
}

fn go() -> Reply {
    Reply::call("Answer", json!({ "message": "Fine.", "verdict": "go" }))
}

fn object(findings: &[Value]) -> Reply {
    Reply::call(
        "Answer",
        json!({ "message": "See the findings.", "verdict": "no-go", "findings": findings }),
    )
}

/// A reviewer that opens no file, and objects only to a flaw that its diff adds.
fn lazy(request: &Request) -> Reply {
    if request.prompt.contains(&format!("+{FLAW}")) { object(&[flaw(FLAW)]) } else { go() }
}

fn dismiss(quote: &str) -> Reply {
    Reply::call(
        "Judge",
        json!({ "result": "dismissed", "reason": "It is guarded.", "file": "old.py", "quote": quote }),
    )
}
