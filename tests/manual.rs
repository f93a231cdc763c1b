//! The manual keeps up with the binary.

use std::{fs, path::PathBuf};

use pulldown_cmark::{Event, Parser, Tag};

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

#[test]
fn every_link_between_pages_leads_somewhere() {
    let docs =
        fs::read_dir(Project::checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = docs.chain([Project::checkout().join("README.md")]).collect();
    let mut broken = Vec::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|end| end == "md")) {
        for event in Parser::new(&fs::read_to_string(page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| anchor_of(line) == anchor)
            };
            if !file.contains("://") && !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn anchor_of(line: &str) -> String {
    let heading = line.strip_prefix('#').unwrap_or_default().trim_start_matches('#').trim();
    heading
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}
