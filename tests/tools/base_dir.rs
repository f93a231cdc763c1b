//! `$CONVENE_BASE_DIR`, for models and for checks.

use insta::assert_snapshot;

use super::*;

fn changed_project() -> Project {
    let project = Project::new();
    project.write("secret/plan", "old plan\n");
    project.commit("Plan");
    project.write("README.md", "# Changed\n");
    project
}

#[test]
fn the_base_reads_like_the_root_and_is_removed() {
    let project = changed_project();
    let calls = [
        read("$CONVENE_BASE_DIR/README.md"),
        json!({"Glob": {"pattern": "${CONVENE_BASE_DIR}/**"}}),
        json!({"Grep": {"pattern": "plan|Demo", "path": "$CONVENE_BASE_DIR"}}),
        read("$CONVENE_BASE_DIR/secret/plan"),
        write("$CONVENE_BASE_DIR/new", "x"),
        bash("cd $CONVENE_BASE_DIR && pwd && cat README.md"),
    ];
    cast(&project, &format!("{WRITER}\ndisallowedTools: Read(secret/**)"), &calls);
    project.convene(&[SESSION, &["--base=HEAD"]].concat()).exits(0);
    let results = Results::of(&project, &calls);
    assert_snapshot!(results, @r#"
    > Read "$CONVENE_BASE_DIR/README.md"
    1	# Demo
    > Glob "${CONVENE_BASE_DIR}/**"
    $CONVENE_BASE_DIR/README.md
    > Grep "plan|Demo" "$CONVENE_BASE_DIR"
    $CONVENE_BASE_DIR/README.md
    > Read "$CONVENE_BASE_DIR/secret/plan" (is_error) (denied)
    Read is not granted for $CONVENE_BASE_DIR/secret/plan. The profile's `tools` and `disallowedTools` decide that.
    > Write "$CONVENE_BASE_DIR/new" "x" (is_error) (denied)
    $CONVENE_BASE_DIR/new belongs to the base, which is read-only.
    > Bash "cd $CONVENE_BASE_DIR && pwd && cat README.md"
    $CONVENE_BASE_DIR
    # Demo
    "#);
    assert!(results.field(0, "looked_at").is_null());
    assert_eq!(project.path("../tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_check_gets_the_base_or_is_told_that_there_is_none() {
    let project = changed_project();
    cast(&project, "command: grep -q Demo $CONVENE_BASE_DIR/README.md", &[]);
    project.convene(&[SESSION, &["--base=HEAD"]].concat()).exits(0);
    let without = project.convene(SESSION).exits(1);
    assert!(without.to_string().contains("this run has no base"), "{without}");
}
