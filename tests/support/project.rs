//! A throwaway directory, and the binary run inside it with a cleared environment.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

const CLOUD_ADDRESSES: [&str; 7] = [
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "AZURE_OPENAI_ENDPOINT",
    "AZURE_AUTHORITY_HOST",
    "AWS_ENDPOINT_URL_STS",
];

pub struct Project {
    /// Holds `repo`, `home` and `tmp`.
    outer: tempfile::TempDir,
    root: PathBuf,
    variables: Vec<(String, String)>,
}

impl Project {
    /// An empty directory that is no repository.
    pub fn plain() -> Self {
        let outer = tempfile::tempdir().unwrap();
        for name in ["repo", "home", "tmp"] {
            fs::create_dir(outer.path().join(name)).unwrap();
        }
        let root = outer.path().join("repo").canonicalize().unwrap();
        Self { outer, root, variables: Vec::new() }
    }

    /// A git repository with one commit, and no user name set.
    pub fn new() -> Self {
        let project = Self::plain();
        project.git(&["init", "-q", "-b", "main"]);
        project.write("README.md", "# Demo\n");
        project.commit("Start");
        project
    }

    /// This checkout's root, for the shipped profiles, sessions and docs.
    pub fn checkout() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
    }

    /// Holds a generated page to `expected`, which `INSTA_UPDATE=always` writes there.
    pub fn assert_published(path: &str, expected: &str) {
        let file = Self::checkout().join(path);
        if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
            fs::write(&file, expected).unwrap();
        }
        let is_current = fs::read_to_string(file).is_ok_and(|page| page == expected);
        assert!(is_current, "{path} is stale: run this test with INSTA_UPDATE=always");
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Copies a folder of this checkout, such as `agents`, to the same place here.
    pub fn copy_shipped(&self, relative: &str) {
        let target = self.path(relative);
        fs::create_dir_all(&target).unwrap();
        let source = Self::checkout().join(relative).join(".");
        assert!(self.program("cp").arg("-R").arg(source).arg(target).status().unwrap().success());
    }

    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let output = self.finish(self.program("git").args(identity).args(args));
        assert_eq!(output.code, Some(0), "{output}");
        output.stdout.trim_end().to_owned()
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    /// Any program, in this directory, with nothing of the caller's environment but `PATH`.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.outer.path().join("home"))
            .env("TMPDIR", self.outer.path().join("tmp"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // Should a test forget its server, no request leaves this machine.
            .env("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
            .env("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
            .env("OLLAMA_HOST", "127.0.0.1:1")
            .envs(CLOUD_ADDRESSES.map(|variable| (variable, "http://127.0.0.1:1")))
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("NO_GCE_CHECK", "true")
            .envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_convene"));
        command.args(args);
        command
    }

    pub fn convene(&self, args: &[&str]) -> Output {
        self.finish(&mut self.command(args))
    }

    /// Runs a command to its end. This directory's path reads `[ROOT]` in what it printed.
    pub fn finish(&self, command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes).replace(self.root.to_str().unwrap(), "[ROOT]")
        };
        Output {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The records of a trace, which must be whole lines numbered without gaps.
    pub fn records(&self, relative: &str) -> Vec<Value> {
        let records: Vec<Value> =
            self.read(relative).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for (seq, record) in records.iter().enumerate() {
            assert_eq!(record["seq"], seq);
        }
        records
    }

    /// A trace's events of one type.
    pub fn events(&self, relative: &str, kind: &str) -> Vec<Value> {
        let events = self.records(relative).into_iter().map(|mut record| record["event"].take());
        events.filter(|event| event["type"] == kind).collect()
    }
}

/// Exit code, standard output and standard error, shown as one snapshot.
#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            Some(code) => writeln!(f, "exit {code}")?,
            None => writeln!(f, "killed")?,
        }
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "--- {name}\n{text}")?;
            }
        }
        Ok(())
    }
}
