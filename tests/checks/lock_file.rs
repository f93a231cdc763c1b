use super::{NONE, findings, release, run};
use crate::support::project::Project;

/// A manifest in which `@` is the major version that it needs of `dep`, and a lock file with 1.5.0.
const PROJECTS: &[[&str; 4]] = &[
    [
        "Cargo.toml",
        "package.name = 'k'\ndependencies.other = { package = 'dep', version = '@' }",
        "Cargo.lock",
        "[[package]]\nname = 'k'\ndependencies = ['dep']\n[[package]]\nname = 'dep'\nversion = '1.5.0'",
    ],
    [
        "package.json",
        "{\n\"dependencies\": {\"dep\": \"^@\"}}",
        "package-lock.json",
        r#"{"packages": {"": {"dependencies": {"dep": "^1"}}, "node_modules/dep": {"version": "1.5.0"}}}"#,
    ],
    [
        "package.json",
        "{\n\"devDependencies\": {\"dep\": \"^@\"}}",
        "pnpm-lock.yaml",
        "importers:\n  .:\n    devDependencies:\n      dep:\n        specifier: ^1\npackages:\n",
    ],
    [
        "package.json",
        "{\n\"dependencies\": {\"dep\": \"^@\"}}",
        "yarn.lock",
        "dep@^1, dep@^1.2:\n  version \"1.5.0\"\n",
    ],
    [
        "package.json",
        "{\n\"dependencies\": {\"dep\": \"^@\"}}",
        "yarn.lock",
        "\"dep@npm:^1\":\n  version: 1.5.0\n",
    ],
    [
        "package.json",
        "{\n\"dependencies\": {\"dep\": \"^@\"}}",
        "bun.lock",
        r#"{"workspaces": {"": {"dependencies": {"dep": "^1",},},},}"#,
    ],
    [
        "pyproject.toml",
        "[project]\ndependencies = ['Dep[a] >=@']",
        "uv.lock",
        "[[package]]\nname = 'dep'\nversion = '1.5.0'",
    ],
    [
        "pyproject.toml",
        "[tool.poetry.dependencies]\ndep = '^@'",
        "poetry.lock",
        "[[package]]\nname = 'dep'\nversion = '1.5.0'",
    ],
    [
        "Pipfile",
        "[packages]\ndep = '>=@'",
        "Pipfile.lock",
        r#"{"default": {"dep": {"version": "==1.5.0"}}}"#,
    ],
    [
        "go.mod",
        "module k\nrequire a.example/dep v@.5.0",
        "go.sum",
        "a.example/dep v1.5.0/go.mod h1:a=\n",
    ],
    [
        "Gemfile",
        "group :test do\n  gem 'dep', '~> @.0'\nend",
        "Gemfile.lock",
        "GEM\n  specs:\n    dep (1.5.0)\n",
    ],
    [
        "composer.json",
        "{\n\"require\": {\"php\": \"^8\", \"a/dep\": \"^@.0\"}}",
        "composer.lock",
        r#"{"packages": [{"name": "a/dep", "version": "v1.5.0"}]}"#,
    ],
];

#[test]
fn a_stale_or_deleted_lock_file_blocks_in_every_format() {
    for [manifest, text, lock, locked] in PROJECTS {
        let project = Project::new();
        release(&project, "v1.0.0", &[(manifest, &text.replace('@', "1")), (lock, locked)]);
        assert_eq!(findings(&project, "lock-file"), NONE, "{lock}");
        release(&project, "", &[(manifest, &text.replace('@', "2"))]);
        let stale = [format!("error lock-stale {manifest}:2")];
        assert_eq!(findings(&project, "lock-file"), stale, "{lock}");
        project.write(
            manifest,
            text.replace('@', "1").replace("dep\"", "new\"").replace("dep'", "new'"),
        );
        project.git(&["rm", "-q", lock]);
        assert_eq!(findings(&project, "lock-file"), [format!("error lock-deleted {manifest}")]);
    }
}

#[test]
fn a_library_with_no_lock_file_has_nothing_to_judge() {
    let project = Project::new();
    let manifest = r#"{"dependencies": {"dep": "^1"}}"#;
    release(&project, "v1.0.0", &[("package.json", manifest), (".gitignore", "package-lock.json")]);
    release(&project, "v1.0.1", &[("package-lock.json", "{}")]);
    run(&project, "lock-file").exits(77);
}

#[test]
fn a_workspace_shares_its_lock_file_and_an_old_fault_only_warns() {
    let mut project = Project::new();
    let member = |version: &str| format!("[package]\nname = 'a'\nversion = '{version}'\n");
    project.write("Cargo.toml", "[workspace]\nmembers = ['crates/*']");
    project.write("Cargo.lock", "[[package]]\nname = 'a'\nversion = '1.0.0'");
    project.write("tools/Cargo.toml", "[package]\nname = 'no-member'");
    release(&project, "v1.0.0", &[("crates/a/Cargo.toml", &member("1.0.0"))]);
    release(
        &project,
        "v1.1.0",
        &[("crates/a/Cargo.toml", &(member("1.1.0") + "[dependencies]\nb = '1'"))],
    );
    let own = "error lock-version crates/a/Cargo.toml:3";
    assert_eq!(findings(&project, "lock-file"), [own, "error lock-stale crates/a/Cargo.toml:5"]);
    assert_eq!(findings(&project, "versions"), [own]);
    project.set_env("CONVENE_BASE", "HEAD");
    assert_eq!(run(&project, "lock-file").code, Some(0));
}

#[test]
fn a_stale_lock_file_only_warns_while_another_is_in_step() {
    let project = Project::new();
    project.write("package.json", "{\n\"dependencies\": {\"dep\": \"^2\"}}");
    let locks =
        [("yarn.lock", "dep@^2:\n  version \"2.0.0\"\n"), ("package-lock.json", PROJECTS[1][3])];
    release(&project, "", &locks);
    assert_eq!(findings(&project, "lock-file"), ["warning lock-stale package.json:2"]);
}
