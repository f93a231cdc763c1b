//! A Python and a Node project with local packages, from a run to a fresh clone.

use super::*;
use crate::support::team::assert_has;

pub(super) struct Stack {
    files: &'static [(&'static str, &'static str)],
    pub(super) prepare: &'static str,
    pub(super) test: &'static str,
    source: &'static str,
    /// The line of `source` that the tests refuse, and the edit that puts it there.
    flaw: &'static str,
    pub(super) spoil: &'static str,
    /// It needs a package that is not installed yet.
    mend: &'static str,
    changed: &'static str,
}

/// What `pip install -r requirements.txt -e .` does, since pip needs the network to build.
const INSTALL: &str = "\
import os, shutil, site
packages = site.getsitepackages()[0]
for name in open('requirements.txt').read().split():
    shutil.copy(f'vendor/{name}.py', packages)
open(f'{packages}/app.pth', 'w').write(os.path.abspath('src'))
";

pub(super) const PYTHON: Stack = Stack {
    files: &[
        ("install.py", INSTALL),
        ("requirements.txt", "shout\n"),
        ("vendor/shout.py", "shout = str.upper\n"),
        ("vendor/bang.py", "MARK = '!'\n"),
        ("src/app.py", "from shout import shout\nGREETING = shout('hi!')\n"),
        ("test_app.py", "import app\nassert app.GREETING == 'HI!'\n"),
    ],
    prepare: "python3 -m venv --without-pip .venv && .venv/bin/python install.py",
    test: ".venv/bin/python test_app.py",
    source: "src/app.py",
    flaw: "GREETING = shout('hi')",
    spoil: "sed -i 's/hi!/hi/' src/app.py",
    mend: "sed -i -e '1a import bang' -e 's/)$/ + bang.MARK)/' src/app.py; echo bang >> requirements.txt",
    changed: "requirements.txt src/app.py",
};

pub(super) const NODE: Stack = Stack {
    files: &[
        (".npmrc", "offline=true\nupdate-notifier=false\naudit=false\nfund=false\n"),
        (
            "package.json",
            r#"{"scripts": {"test": "node test.js"}, "dependencies": {"shout": "file:vendor/shout"}}"#,
        ),
        ("vendor/shout/package.json", r#"{"name": "shout", "version": "1.0.0"}"#),
        ("vendor/shout/index.js", "module.exports = (text) => text.toUpperCase();\n"),
        ("vendor/bang/package.json", r#"{"name": "bang", "version": "1.0.0"}"#),
        ("vendor/bang/index.js", "module.exports = '!';\n"),
        ("app.js", "module.exports = require('shout')('hi!');\n"),
        ("test.js", "require('assert').equal(require('./app'), 'HI!');\n"),
    ],
    prepare: "npm install",
    test: "npm test",
    source: "app.js",
    flaw: "module.exports = require('shout')('hi');",
    spoil: "sed -i 's/hi!/hi/' app.js",
    mend: r#"sed -i 's/);$/ + require("bang"));/' app.js; sed -i 's|"shout":|"bang": "file:vendor/bang", &|' package.json"#,
    changed: "app.js package.json",
};

impl Stack {
    /// As its developer has it, with the dependencies installed in the checkout.
    pub(super) fn project(&self) -> Project {
        let project = team();
        self.files.iter().for_each(|(path, text)| project.write(path, text));
        // Neither `.venv` nor `package-lock.json` is ignored, as in many a project.
        project.write(".gitignore", project.read(".gitignore") + "node_modules\n__pycache__\n");
        project.profile("tests", &format!("command: {}", self.test));
        project.commit("Add the app");
        project.shell(self.prepare).exits(0);
        project
    }

    fn assert_a_fresh_clone_passes(&self, project: &Project) {
        assert_eq!(project.changed(), self.changed);
        project.git(&["clone", "-q", "-b", &project.branch(), ".", "../clone"]);
        project.shell(&format!("cd ../clone && {} && {}", self.prepare, self.test)).exits(0);
        assert_eq!(project.git(&["diff", "--stat"]), "");
    }

    /// The Reviewer's replies: it runs the tests, fails the work, and later passes it.
    fn reviews(&self) -> String {
        let test = format!("Bash: {{command: {}}}", self.test);
        format!("{test}, {}, {PASS}", finds("fail", self.source, self.flaw))
    }

    fn goes_through_a_loop(&self) {
        let project = self.project();
        let replies: [&[&str]; 3] =
            [&[ASSIGN, FIX, STOP], &[&runs(self.spoil), &runs(self.mend)], &[&self.reviews()]];
        project.cycles(replies, &["--prepare", self.prepare, "--verify", self.test]).exits(0);
        assert_eq!(project.fields("verification", &["passed"]), "true, false, true, true");
        assert_eq!(project.fields("prepare", &["passed"]), "true, true, true");
        assert_has(&project.given_to("reviewer")[1], "AssertionError");
        assert_has(&project.prompt_of("worker/2"), &format!("Evidence: {}:", self.source));
        self.assert_a_fresh_clone_passes(&project);
    }

    fn goes_through_a_plan(&self) {
        let project = self.project();
        let plan = "plan/ann: [Propose: {plan: Go., tasks: [{id: 1, title: Greet, owner: ann}, \
                    {id: 2, title: Review, owner: bob, reviews: [1]}]}]\n\
                    plan/bob: [Vote: {version: 1, agree: true}]\nrecap/plan: [Fine]";
        let reviews = self.reviews();
        let (first, second) = reviews.split_at(reviews.len() - PASS.len());
        let script = format!(
            "{plan}\ntask/1: [{}]\ntask/1/2: [{}]\nreview/2/1: [{first}]\nreview/2/1/2: [{second}]",
            runs(self.spoil),
            runs(self.mend)
        );
        project.write("script.yaml", script);
        let team = ["collaborate", "--task-text=Greet", "--agent-profiles=ann,bob,tests"];
        let flags = [SCRIPTED, UNATTENDED, "--prepare", self.prepare, "--output", TRACE];
        let output = project.convene(&[&team[..], &flags].concat()).exits(0);
        assert_has(&output.stdout, "3 of 3 tasks completed.");
        assert_eq!(project.fields("review", &["task", "result"]), "1 fail, 1 pass");
        assert_has(&project.given_to("bob").concat(), "AssertionError");
        assert_eq!(project.commits(), ["Greet"]);
        self.assert_a_fresh_clone_passes(&project);
    }
}

#[test]
fn python_in_a_loop() {
    PYTHON.goes_through_a_loop();
}

#[test]
fn python_in_a_plan() {
    PYTHON.goes_through_a_plan();
}

#[test]
fn node_in_a_loop() {
    NODE.goes_through_a_loop();
}

#[test]
fn node_in_a_plan() {
    NODE.goes_through_a_plan();
}
