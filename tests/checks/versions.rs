use super::{NONE, findings, package_json, release, run};
use crate::support::project::Project;

/// The files of a project, with `@` for its version, and where that is written.
const PROJECTS: &[(&[(&str, &str)], &str)] = &[
    (&[("Cargo.toml", "[package]\ndescription = '''\n[a]\n'''\nversion = '@'")], "Cargo.toml:5"),
    (
        &[
            ("Cargo.toml", "[workspace]\nmembers = ['a']\npackage.version = '@'"),
            ("a/Cargo.toml", "[package]\nname = 'a'\nversion.workspace = true"),
        ],
        "Cargo.toml:3",
    ),
    (
        &[("package.json", "\u{feff}{\"scripts\": {\"version\": \"9\"},\r\n\"version\": \"@\"}")],
        "package.json:2",
    ),
    (&[("pyproject.toml", "[tool.poetry]\nversion = '@'")], "pyproject.toml:2"),
    (
        &[
            ("pyproject.toml", "project.dynamic = ['version']\ntool.hatch.version.path = 'k/a.py'"),
            ("k/a.py", "__version__: str = \"@\""),
        ],
        "k/a.py:1",
    ),
    (
        &[
            ("setup.cfg", "[metadata]\nversion = attr: k.__version__"),
            ("src/k/__init__.py", "__version__ = '@'"),
        ],
        "src/k/__init__.py:1",
    ),
    (&[("setup.py", "setup(\n    name='k',\n    version='@',\n)")], "setup.py:3"),
    (
        &[("go.mod", "module a.example/k"), ("version.go", "package k\nconst Version = \"v@\"")],
        "version.go:2",
    ),
    (
        &[(
            "pom.xml",
            "<project><version>${revision}</version>\n<properties><revision>@</revision></properties></project>",
        )],
        "pom.xml:2",
    ),
    (&[("gradle.properties", "kotlinVersion=9.0\nVERSION_NAME=@")], "gradle.properties:2"),
    (
        &[(
            "build.gradle.kts",
            "jacoco {\n  version = \"9.0\"\n}\nallprojects {\n  version = \"@\"\n}",
        )],
        "build.gradle.kts:5",
    ),
    (
        &[(
            "src/K/K.csproj",
            "<Project><PropertyGroup><Version>@</Version></PropertyGroup></Project>",
        )],
        "src/K/K.csproj:1",
    ),
    (
        &[
            ("k.gemspec", "s.version = K::VERSION"),
            ("lib/k/version.rb", "module K\n  VERSION = '@'\nend"),
        ],
        "lib/k/version.rb:2",
    ),
    (
        &[("k.gemspec", "s.version = K::VERSION"), ("lib/k/const.rb", "K_VERSION = VERSION = '@'")],
        "lib/k/const.rb:1",
    ),
    (&[("composer.json", "{\"version\": \"@\"}")], "composer.json:1"),
    (&[("VERSION", "@\n")], "VERSION:1"),
];

#[test]
fn every_kind_of_manifest_must_have_the_version_of_the_tag() {
    for (files, place) in PROJECTS {
        let project = Project::new();
        let tag = |tag: &str, version: &str| {
            files.iter().for_each(|(path, text)| project.write(path, text.replace('@', version)));
            release(&project, tag, &[]);
        };
        tag("v1.0.0", "1.0.0");
        assert_eq!(findings(&project, "versions"), NONE, "{place}");
        tag("v1.1.0", "1.1.0-SNAPSHOT");
        assert_eq!(findings(&project, "versions"), [format!("error version-mismatch {place}")]);
        tag("v1.2.0", "1.1.0-SNAPSHOT");
        assert_eq!(run(&project, "versions").code, Some(1), "one slip is no habit: {place}");
        tag("v1.3.0", "1.1.0-SNAPSHOT");
        let level = run(&project, "versions").code;
        assert_ne!(level, Some(1), "{place} is no longer how releases set their version");
    }
}

#[test]
fn a_tag_with_a_name_releases_only_that_package() {
    let project = Project::new();
    let root = r#"{"private": true, "version": "1.0.0", "workspaces": ["packages/*"]}"#;
    let (a, b) = (package_json("@k/a", "2.0.0"), package_json("@k/b", "3.0.0"));
    let files =
        [("package.json", root), ("packages/a/package.json", &a), ("packages/b/package.json", &b)];
    release(&project, "@k/a@2.0.0", &files);
    assert_eq!(findings(&project, "versions"), NONE);
    project.git(&["tag", "b-v3.1.0"]);
    assert_eq!(
        findings(&project, "versions"),
        ["error version-mismatch packages/b/package.json:2"]
    );
    release(&project, "chart-9.0.0", &[]);
    run(&project, "versions").exits(77);
}

#[test]
fn of_packages_that_are_released_together_none_stays_behind() {
    for (first, expected) in
        [("1.0.0", &["error version-mismatch b/package.json:2"][..]), ("0.3.0", &[])]
    {
        let project = Project::new();
        project.write("b/package.json", package_json("b", first));
        release(&project, "v1.0.0", &[("a/package.json", &package_json("a", "1.0.0"))]);
        release(&project, "v1.1.0", &[("a/package.json", &package_json("a", "1.1.0"))]);
        assert_eq!(findings(&project, "versions"), expected);
    }
}

#[test]
fn with_no_tag_a_constant_follows_its_manifest_and_another_things_version_does_not() {
    let project = Project::new();
    project.write("index.js", "const VERSION = '1.0.0';");
    project.write("protocol.js", "const VERSION = '2.0';");
    release(&project, "v1.0.0", &[("package.json", &package_json("k", "1.0.0"))]);
    // The edit is not committed, so the tag on HEAD is the previous release's.
    project.write("package.json", package_json("k", "1.1.0"));
    assert_eq!(findings(&project, "versions"), NONE);
    project.commit("Raise the version");
    assert_eq!(findings(&project, "versions"), ["error version-mismatch index.js:1"]);
}

#[test]
fn a_go_major_needs_its_suffix_unless_the_module_never_had_one() {
    let project = Project::new();
    release(&project, "v1.0.0", &[("go.mod", "module a.example/k\n\nrequire ()\n")]);
    release(&project, "v2.0.0", &[]);
    assert_eq!(findings(&project, "versions"), ["error go-major go.mod:1"]);
    release(&project, "v2.1.0", &[]);
    assert_eq!(findings(&project, "versions"), ["warning go-major go.mod:1"]);
    release(&project, "v3.0.0", &[("go.mod", "module a.example/k/v3\n")]);
    assert_eq!(findings(&project, "versions"), NONE);
}

#[test]
fn a_maven_module_asks_for_the_parent_that_is_here() {
    let project = Project::new();
    let parent = "<project><artifactId>p</artifactId><version>1.1</version><modules><module>a</module></modules></project>";
    let module =
        "<project><parent><artifactId>p</artifactId><version>1.0</version></parent></project>";
    release(&project, "", &[("pom.xml", parent), ("a/pom.xml", module)]);
    assert_eq!(findings(&project, "versions"), ["error parent-version a/pom.xml:1"]);
    project.git(&["tag", "v1.1"]);
    release(&project, "", &[("README.md", "A later change")]);
    assert_eq!(findings(&project, "versions"), ["warning parent-version a/pom.xml:1"]);
}

#[test]
fn a_manifest_must_parse_unless_it_is_a_fixture() {
    let project = Project::new();
    run(&project, "versions").exits(77);
    let deep = "[".repeat(100_000);
    for (path, text) in [
        ("Cargo.toml", "a = 1\n[package"),
        ("composer.json", &deep),
        ("package.json", "{\"a\": 1,\n}"),
        ("pom.xml", "<project>\n</a>"),
        ("pyproject.toml", &format!("a = {deep}")),
        ("tests/fixtures/package.json", "{"),
    ] {
        project.write(path, text);
    }
    project.commit("Break the manifests");
    let places =
        ["Cargo.toml:2", "composer.json:1", "package.json:2", "pom.xml:2", "pyproject.toml:1"];
    assert_eq!(
        findings(&project, "versions"),
        places.map(|at| format!("error manifest-syntax {at}"))
    );
}

#[test]
fn a_package_that_has_long_followed_the_tags_must_even_beside_one_that_does_not() {
    let project = Project::new();
    project.write("internal/package.json", package_json("internal", "0.3.0"));
    for minor in 0..=10 {
        let version = format!("1.{minor}.0");
        project.write("b/package.json", package_json("b", &format!("1.{}.0", minor.min(9))));
        release(
            &project,
            &format!("v{version}"),
            &[("package.json", &package_json("a", &version))],
        );
    }
    assert_eq!(findings(&project, "versions"), ["error version-mismatch b/package.json:2"]);
}

#[test]
fn a_tag_names_no_development_version_unless_the_project_has_done_so_before() {
    let project = Project::new();
    for (version, level) in [("1.0.0-dev", "error"), ("1.1.0-dev", "warning")] {
        release(&project, &format!("v{version}"), &[("package.json", &package_json("k", version))]);
        assert_eq!(
            findings(&project, "versions"),
            [format!("{level} development-tag package.json:2")]
        );
    }
}

#[test]
fn a_renamed_or_promoted_tag_goes_on_with_the_series() {
    for tags in [["v1.0.0", "k-v1.1.0", ""], ["rel/k-1.0.0", "rel/k-1.1.0", "k-1.1.0-RC1"]] {
        let project = Project::new();
        release(&project, tags[0], &[("package.json", &package_json("k", "1.0.0"))]);
        release(&project, tags[2], &[("package.json", &package_json("k", "1.1.0"))]);
        project.git(&["tag", tags[1]]);
        let args = ["facilitate", "sessions/release-checks", "--base=auto", "--format=json"];
        let result = project.finish(&mut project.command(&args)).exits(0).json();
        assert_eq!(result["base"]["name"], tags[0]);
        assert_eq!(findings(&project, "versions"), NONE);
    }
}

#[test]
fn a_constant_may_name_only_the_series() {
    let project = Project::new();
    let code = "package k\nconst Version = \"0.7\"";
    release(&project, "v0.7.0", &[("go.mod", "module a.example/k"), ("version.go", code)]);
    release(&project, "v0.7.1", &[("a.go", "package k")]);
    assert_eq!(findings(&project, "versions"), ["warning version-mismatch version.go:2"]);
    release(&project, "v0.8.0", &[("b.go", "package k")]);
    assert_eq!(findings(&project, "versions"), ["error version-mismatch version.go:2"]);
}
