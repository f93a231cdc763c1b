use proptest::prelude::*;

use super::*;

fn plan(text: &str) -> Result<Plan> {
    let team = Team::with_models(&["architect", "security", "tester"]);
    Runbook::parse(text, Path::new("plan.md"))?.plan(&team)
}

fn outline(text: &str) -> String {
    let plan = plan(text).unwrap();
    let tasks = plan.tasks.iter().map(|task| {
        let PlannedTask { id, title, owner, detail, depends_on, .. } = task;
        let after: Vec<_> = depends_on.iter().map(|id| id.as_str()).collect();
        format!("{id} @{owner} {title:?} after {after:?} {detail:?}\n")
    });
    format!("{}prose {:?}", tasks.collect::<String>(), plan.text)
}

#[test]
fn the_three_forms_mix() {
    let text = "\
- Task 1: @architect - Draft the schema
2. @security: Audit the inputs
   - depends: 1
### Task 3: Add tests (@tester)
after: task-1, task 2
";
    insta::assert_snapshot!(outline(text), @r#"
    1 @architect "Draft the schema" after [] ""
    2 @security "Audit the inputs" after ["1"] ""
    3 @tester "Add tests" after ["1", "2"] ""
    prose ""
    "#);
}

#[test]
fn owners_are_read_from_assigned_to_lines_and_from_bullets() {
    let assigned = "### Task 1: Test\n- Assigned to: @tester\n\n### Task 2: Audit\n**Assigned to:** security\n";
    for text in [assigned, "- @tester: Test\n- @security: Audit\n"] {
        assert_eq!(
            outline(text),
            "1 @tester \"Test\" after [] \"\"\n2 @security \"Audit\" after [] \"\"\nprose \"\""
        );
    }
}

#[test]
fn spec_kit_s_tasks_run_phase_by_phase_and_its_advice_is_prose() {
    let text = "\
## Phase 1: Setup

- [x] T001 Make the folders
- [ ] T002 [P] Add the table (depends on T001)
- [ ] T003 [P] Add the @Entity class
  Keep it small.

## Phase 2: Story

- [ ] T004 [P] [US1] Add the page
- [ ] T005 [US1] Look it over (@security) (reviews T002-T004)

## Strategy

1. Finish the first phase
";
    insta::assert_snapshot!(outline(text), @r###"
    T002 @architect "Add the table (depends on T001)" after [] "It is part of: Phase 1: Setup"
    T003 @tester "Add the @Entity class" after [] "Keep it small.\n\nIt is part of: Phase 1: Setup"
    T004 @architect "[US1] Add the page" after ["T002", "T003"] "It is part of: Phase 2: Story"
    T005 @security "[US1] Look it over (reviews T002-T004)" after ["T004", "T002", "T003"] "It is part of: Phase 2: Story"
    prose "## Phase 1: Setup\n\n## Phase 2: Story\n\n## Strategy\n\n1. Finish the first phase"
    "###);
}

#[test]
fn numbers_are_labels_and_details_stay_with_their_task() {
    let text = "\
# Release

## Task list: spring

30. Upgrade @types/node (blocked by #7)
    Keep the lock file.

    1. Install
    2. Commit
- [ ] **Task 7:** Clean up after 3 retries - @security
  After that, rest.

Ship on Friday.

<!--
- Task 8: @tester - Not this time
-->

## **Task 9: Write it up**
**Owner:** @tester
**Depends on:** Tasks 30 and 7.

```sh
# Task 10: only a comment
after: 11
```
#### Notes
- @security knows more

## Done
";
    insta::assert_snapshot!(outline(text), @r##"
    30 @architect "Upgrade @types/node" after ["7"] "Keep the lock file.\n\n1. Install\n2. Commit"
    7 @security "Clean up after 3 retries" after [] "After that, rest."
    9 @tester "Write it up" after ["30", "7"] "```sh\n# Task 10: only a comment\nafter: 11\n```\n#### Notes\n- @security knows more"
    prose "# Release\n\n## Task list: spring\n\nShip on Friday.\n\n<!--\n- Task 8: @tester - Not this time\n-->\n\n## Done"
    "##);
}

#[test]
fn what_is_ambiguous_is_an_error_with_its_line() {
    let errors = [
        "1. @tester: a\n1. @tester: b\n",
        "1. a\n2. b\n   depends on 3\n",
        "1. a\n   after 2\n2. b\n   blocked by 1\n",
        "1. a\n   depends on the schema being ready\n",
        "1. a\n2. b\n   depends on:\n   - 1\n",
        "after: 1\n\n1. a\n",
        "1. a\n\nSome prose.\n\nafter: 1\n",
        "1. @tester: a (@security)\n",
        "1. @tester @security a\n",
        "1. Ask @tester about it\n",
        "1. a\n2. Test it, depends on 1\n",
        "1. a\n- @tester: b\n",
        "### Task 1 Add tests\n",
        "### Task 1: a\n2. First do this\n",
        "1. a\n   2. @tester: b\n",
        "---\njobs: 2\n---\n\n1. @testr: a\n",
        "# Nothing\n",
        "- Task 1: a\n- Write the docs\n",
        "1. a\n\nStep two: @tester - b\n",
        "1. a\n\u{1b}[1m2. b\n",
    ]
    .map(|text| plan(text).unwrap_err().message);
    insta::assert_snapshot!(errors.join("\n"), @"
    plan.md:2: there is a task `1` already
    plan.md:2: task `2` depends on `3`, which is not a task
    plan.md:1: these tasks wait for each other: 1 → 2 → 1
    plan.md:2: cannot tell which tasks this line names
    plan.md:3: cannot tell which tasks this line names
    plan.md:1: this names a dependency, but it is under no task
    plan.md:5: this names a dependency, but it is under no task
    plan.md:1: task 1 has two owners, tester and security
    plan.md:1: cannot tell who owns task 1
    plan.md:1: cannot tell who owns task 1
    plan.md:2: this line seems to name a dependency
    plan.md:2: this looks like a task, but its label is missing or unclear
    plan.md:1: this looks like a task, but its label is missing or unclear
    plan.md:2: cannot tell whether this is a task, or a step of task 1
    plan.md:2: cannot tell whether this is a task, or a step of task 1
    plan.md:5: `testr` is not on the team
    plan.md has no tasks
    plan.md:2: cannot tell whether this is a task, or a step of task 1
    plan.md:3: this looks like a task, but its label is missing or unclear
    plan.md:2: this line holds a control character
    ");
}

#[test]
fn no_task_or_dependency_is_taken_for_a_detail() {
    for line in [
        "Task 3 @tester - c",
        "3.@tester: c",
        "3 @tester: c",
        "@tester: c",
        "### Add tests @tester",
        "   depends on: 1,\n   2",
        "   (depends on 1)",
        "   (after 1)",
        "   Do it well. Depends on: 1",
        "   > depends on: 1",
        "   - Dependency: 1",
        "   - requires: 1",
        "   - after 1 is done",
        "   Requires task 1.",
        "   Prerequisites: 1",
        "   Run after 1.",
    ] {
        let error = plan(&format!("1. @tester: a\n2. @tester: b\n{line}\n")).expect_err(line);
        assert!(error.message.starts_with("plan.md:3: "), "{line}: {error}");
    }
    assert!(outline("1. a\n2. b [after 1]\n").contains(r#""b" after ["1"]"#));
    assert!(plan("1. Never touch prod\n\n## Tasks\n\n- Task A: @tester - a\n").is_err());
    assert!(plan("- Task A: @tester - a\n\n## Rollback\n\n1. Drop the tables\n").is_err());
}

#[test]
fn a_number_in_a_sentence_is_no_dependency() {
    for words in [
        "The crash began after #482 was merged.",
        "It depends on 1 external API; mock it.",
        "Requires: 1.11 or newer.",
        "Retry after: 30 seconds.",
        "Mend what broke after #482",
    ] {
        plan(&format!("1. a\n2. {words}\n   {words}\n")).expect(words);
    }
}

#[test]
fn front_matter_holds_tasks_beside_settings() {
    let text = "\
---
jobs: 2
tasks:
  - {id: 1, title: Draft, owner: architect}
  - id: tests
    title: Test
    depends-on: task 1
    detail: |
      All of it.
---
1. Be careful.
";
    insta::assert_snapshot!(outline(text), @r#"
    1 @architect "Draft" after [] ""
    tests @architect "Test" after ["1"] "All of it."
    prose "1. Be careful."
    "#);
    let file = SourceFile { path: "a.md".into(), text: text.into() };
    assert_eq!(Runbook::owners_in(&file).unwrap()[0].0, "architect");
}

#[test]
fn a_word_is_a_label_before_an_owner() {
    let tasks = plan("- Task setup: @tester - a\n- Task 2: b (after: setup)\n").unwrap().tasks;
    assert_eq!(tasks[1].depends_on, ["setup".into()]);
}

#[test]
fn a_runbook_may_be_yaml_alone() {
    for opening in ["", "---\n"] {
        let text = format!("{opening}jobs: 2\ntasks:\n- {{id: 1, title: Draft}}\n");
        assert_eq!(plan(&text).unwrap().tasks[0].title, "Draft");
    }
}

#[test]
fn tasks_in_a_code_block_or_a_comment_do_not_make_a_file_yaml() {
    for (open, close) in [("```yaml", "```"), ("~~~", "~~~"), ("<!--", "-->")] {
        let text =
            format!("1. @tester: Mend the playbook\n\n{open}\ntasks:\n- name: ping\n{close}\n");
        assert_eq!(plan(&text).unwrap().tasks[0].title, "Mend the playbook");
    }
}

#[test]
fn errors_in_front_matter_have_the_line_of_the_file() {
    let errors = [
        "  - id: 2\n    title: b\n    depends_on: [3]\n---\n",
        "  - id: 2\n    title: b\n    depend_on: [1]\n---\n",
        "  - id: 1.10\n    title: b\n---\n",
        "  - Just words\n---\n",
        "---\n- Task 2: b\n",
    ]
    .map(|rest| plan(&format!("\n---\njobs: 2\ntasks:\n  - {{id: 1, title: a}}\n{rest}")))
    .map(|read| read.unwrap_err().message);
    insta::assert_snapshot!(errors.join("\n"), @r#"
    plan.md:6: task `2` depends on `3`, which is not a task
    plan.md:8: tasks[1]: unknown field `depend_on`, expected one of `id`, `title`, `description`, `detail`, `owner`, `after`, `blocked-by`, `blocked_by`, `depends`, `depends-on`, `depends_on`, `reviews`
    plan.md:6: tasks[1].id: invalid type: floating point `1.1`, expected a task's id (in quotes, if it is a number with a dot)
    plan.md:6: tasks[1]: invalid type: string "Just words", expected a task, with `id` and `title`
    plan.md:7: there is a task here, and there are tasks in the front matter
    "#);
}

#[test]
fn prose_that_reads_as_tasks_is_exported_as_a_quotation() {
    let tasks = plan("1. a\n").unwrap().tasks;
    let again = plan(&export("Task 1: a\nThen rest.", &tasks).unwrap()).unwrap();
    assert_eq!((again.text.as_str(), again.tasks), ("> Task 1: a\n> Then rest.", tasks));
}

const PIECES: &str = "(---|\\.\\.\\.|\n|\n| |  |- |### |1\\. |Task 1: |@tester|\\(|\\)|after: |```|<!--|\\*\\*|é|: |#|\"|a){0,14}";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_export_reads_back_as_the_same_tasks(title in PIECES, detail in PIECES, prose in PIECES) {
        let first = Draft { id: "1.10".into(), title: format!("x{title}"), detail: Some(detail), ..Draft::default() };
        let second = Draft { id: "007".into(), title: "no".into(), depends_on: vec!["1.10".into()], ..Draft::default() };
        let tasks = validate(&[first, second], &Team::with_models(&["tester"])).unwrap();
        prop_assert_eq!(plan(&export(&prose, &tasks).unwrap()).unwrap().tasks, tasks);
    }

    #[test]
    fn any_text_is_a_plan_or_an_error_that_names_the_file(text in PIECES) {
        match plan(&text) {
            Ok(plan) => prop_assert!(!plan.tasks.is_empty()),
            Err(error) => prop_assert!(error.message.starts_with("plan.md")),
        }
    }
}
