//! docs/commands.md is the help that the binary prints.

use crate::support::project::Project;

/// The help of a command and of every command under it, each with its name.
fn helps(project: &Project, command: &[&str]) -> Vec<(String, String)> {
    let help = project.convene(&[command, &["--help"]].concat()).exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let below: Vec<_> = names
        .filter(|name| *name != "help")
        .flat_map(|name| helps(project, &[command, &[name]].concat()))
        .collect();
    [vec![([&["convene"], command].concat().join(" "), help)], below].concat()
}

#[test]
fn the_command_reference_is_the_help_and_every_command_has_an_example() {
    let mut page =
        "# Commands\n\nThe `--help` of every command. A test generates this page.\n".to_owned();
    for (command, help) in helps(&Project::plain(), &[]) {
        assert!(help.contains("Example"), "`{command} --help` has no example");
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    Project::assert_published("docs/commands.md", &page);
}
