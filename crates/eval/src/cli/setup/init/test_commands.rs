//! Works out from a project's files how its tests are run.

use std::{fs, path::Path};

use crate::text;

/// No manifest is this large.
const MAX_BYTES: u64 = 1 << 20;

/// One command for each kind of project at `root`. A Makefile counts only if there is no other.
pub(super) fn find(root: &Path) -> Vec<String> {
    let project = Project { root };
    let kinds = [cargo, npm, python, go, maven, gradle, dotnet, ruby, php];
    let found: Vec<_> = kinds.iter().filter_map(|kind| kind(&project)).collect();
    if found.is_empty() { make(&project).into_iter().collect() } else { found }
}

struct Project<'a> {
    root: &'a Path,
}

impl Project<'_> {
    fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    /// Empty if the file cannot be read, which the gate then reports.
    fn read(&self, path: &str) -> String {
        text::read(&self.root.join(path), MAX_BYTES).unwrap_or_default()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// What goes with the first of these files that the project has.
    fn choose<'a>(&self, choices: &[(&str, &'a str)]) -> Option<&'a str> {
        choices.iter().find(|(file, _)| self.has(file)).map(|(_, choice)| *choice)
    }

    fn test_script(&self, manifest: &str) -> Option<serde_json::Value> {
        let mut manifest: serde_json::Value = serde_json::from_str(&self.read(manifest)).ok()?;
        manifest.pointer_mut("/scripts/test").map(serde_json::Value::take)
    }
}

fn cargo(project: &Project) -> Option<String> {
    project.has("Cargo.toml").then(|| "cargo test --workspace".into())
}

fn npm(project: &Project) -> Option<String> {
    // `npm init` writes a script that only fails.
    project
        .test_script("package.json")?
        .as_str()
        .filter(|script| !script.contains("no test specified"))?;
    let managers = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun run"),
        ("bun.lockb", "bun run"),
    ];
    // With CI set, test runners do not stay to watch for changes.
    Some(format!("CI=true {} test", project.choose(&managers).unwrap_or("npm")))
}

fn python(project: &Project) -> Option<String> {
    const SETTINGS: &[&str] =
        &["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let is_test = |name: &String| {
        name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py")
    };
    let tests = ["tests", "test", "."].into_iter().find_map(|folder| {
        let names: Vec<_> = project.names_in(folder).into_iter().filter(is_test).collect();
        (!names.is_empty()).then_some((folder, names))
    });
    let names_pytest =
        ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|file| project.has(file))
            || SETTINGS.iter().any(|file| project.read(file).contains("pytest"));
    let has_tests =
        |inner: &String| project.names_in(&format!("tests/{inner}")).iter().any(is_test);
    let needs_only_unittest = |folder: &str, name: &String| {
        name.starts_with("test") && project.read(&format!("{folder}/{name}")).contains("TestCase")
    };
    let arguments = match tests {
        _ if project.has("manage.py") && !names_pytest => "manage.py test".into(),
        Some((folder, names))
            if !names_pytest && names.iter().all(|name| needs_only_unittest(folder, name)) =>
        {
            let is_package = project.has(&format!("{folder}/__init__.py"));
            format!("-m unittest discover -s {folder}{}", if is_package { " -t ." } else { "" })
        }
        Some(_) => "-m pytest".into(),
        None if names_pytest && (project.has("tests") || project.has("testing")) => {
            "-m pytest".into()
        }
        None if project.names_in("tests").iter().any(has_tests) => "-m pytest".into(),
        None => return None,
    };
    let runners = [("uv.lock", "uv run python"), ("poetry.lock", "poetry run python")];
    Some(format!("{} {arguments}", project.choose(&runners).unwrap_or("python3")))
}

fn go(project: &Project) -> Option<String> {
    project.has("go.mod").then(|| "go test ./...".into())
}

fn maven(project: &Project) -> Option<String> {
    let program = if project.has("mvnw") { "./mvnw" } else { "mvn" };
    project.has("pom.xml").then(|| format!("{program} --batch-mode test"))
}

fn gradle(project: &Project) -> Option<String> {
    let programs =
        [("gradlew", "./gradlew"), ("build.gradle", "gradle"), ("build.gradle.kts", "gradle")];
    Some(format!("{} --no-daemon test", project.choose(&programs)?))
}

fn dotnet(project: &Project) -> Option<String> {
    let is_project = |name: &String| {
        [".sln", ".slnx", ".csproj", ".fsproj"].iter().any(|end| name.ends_with(end))
    };
    project.names_in(".").iter().any(is_project).then(|| "dotnet test".into())
}

fn ruby(project: &Project) -> Option<String> {
    let has_rake_tests = project.has("Rakefile") && project.has("test");
    let task = project.choose(&[(".rspec", "rspec"), ("spec/spec_helper.rb", "rspec")]);
    let task = task.or(has_rake_tests.then_some("rake test"))?;
    project.has("Gemfile").then(|| format!("bundle exec {task}"))
}

fn php(project: &Project) -> Option<String> {
    let has_phpunit = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]
        .iter()
        .any(|file| project.has(file));
    let script = project.test_script("composer.json").map(|_| "composer test");
    script.or(has_phpunit.then_some("vendor/bin/phpunit")).map(Into::into)
}

fn make(project: &Project) -> Option<String> {
    let makefile = project.read("Makefile");
    let has_target = |target: &&str| {
        makefile.lines().any(|line| {
            line.split_once(':')
                .is_some_and(|(name, rest)| name.trim_end() == *target && !rest.starts_with('='))
        })
    };
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(files: &[(&str, &str)]) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        find(folder.path()).join("; ")
    }

    #[test]
    fn each_kind_of_project_gets_its_own_command() {
        let script = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}");
        let makefile = ("Makefile", "all: x\ncheck: all\n\ttrue\n");
        for (files, expected) in [
            (
                &[("Cargo.toml", ""), script, makefile][..],
                "cargo test --workspace; CI=true npm test",
            ),
            (&[script, ("pnpm-lock.yaml", "")], "CI=true pnpm test"),
            (
                &[("tests/test_a.py", "def test_a(): pass"), ("uv.lock", "")],
                "uv run python -m pytest",
            ),
            (&[("test_a.py", "class A(unittest.TestCase)")], "python3 -m unittest discover -s ."),
            (&[("go.mod", "")], "go test ./..."),
            (&[("pom.xml", ""), ("mvnw", "")], "./mvnw --batch-mode test"),
            (&[("build.gradle.kts", "")], "gradle --no-daemon test"),
            (&[("App.sln", "")], "dotnet test"),
            (&[("Gemfile", ""), (".rspec", "")], "bundle exec rspec"),
            (&[("phpunit.xml.dist", "")], "vendor/bin/phpunit"),
            (&[makefile], "make check"),
        ] {
            assert_eq!(commands(files), expected);
        }
    }

    #[test]
    fn a_project_without_tests_gets_none() {
        for file in [
            (
                "package.json",
                r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
            ),
            ("package.json", "[not json"),
            ("pyproject.toml", "[tool.pytest.ini_options]"),
            ("Makefile", "test := 1\n"),
        ] {
            assert_eq!(commands(&[file]), "");
        }
    }
}
