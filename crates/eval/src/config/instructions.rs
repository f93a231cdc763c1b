//! Finds a project's instruction files: AGENTS.md, CLAUDE.md with its imports, and path rules.

use std::path::{Path, PathBuf};

use convene_trace::event::{Instruction, Member};
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use super::{
    ConfigRoot, Settings,
    catalog::markdown_files,
    flag::{Value, choose},
    front_matter::FrontMatter,
    globs::GlobList,
    paths::Paths,
};
use crate::error::Result;

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const AT_ROOT: [&str; 3] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
const RULES: &str = ".claude/rules";

const FILE_BYTES: u64 = 256 * 1024;
/// The trace's first line holds them all.
const TOTAL_BYTES: usize = 2 * 1024 * 1024;
/// As in Claude Code.
const IMPORT_DEPTH: usize = 4;

/// The value of `--instructions`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Instructions {
    Auto,
    None,
}

impl Value for Instructions {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(if choose(text, &["auto", "none"])? == "auto" { Self::Auto } else { Self::None })
    }
}

/// The files, the most general first. One that cannot be read gets a warning.
pub(super) fn load(
    settings: &Settings,
    roster: &[Member],
    paths: &Paths,
    warnings: &mut Vec<String>,
) -> Vec<Instruction> {
    let has_reader = roster.iter().any(|member| member.persona().is_some());
    if settings.extensions.instructions.copied() != Some(Instructions::Auto) || !has_reader {
        return Vec::new();
    }
    let top = paths.config.path();
    let mut loader = Loader { paths, warnings, loaded: Vec::new(), bytes: 0 };
    for name in AT_ROOT.iter().filter(|name| top.join(name).exists()) {
        loader.add(file(paths.config, Path::new(name), Path::new("")));
    }
    for rule in markdown_files(&top.join(RULES)) {
        loader.add(path_rule(paths.config, rule.strip_prefix(top).unwrap_or(&rule)));
    }
    for path in nested_files(top) {
        loader.add(file(paths.config, &path, path.parent().unwrap_or(&path)));
    }
    loader.loaded
}

fn nested_files(top: &Path) -> Vec<PathBuf> {
    let skipped = [".git", ".claude", ".convene", "node_modules"];
    let walk = ignore::WalkBuilder::new(top)
        .standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .filter_entry(move |entry| !skipped.iter().any(|name| entry.file_name() == *name))
        .build();
    let found = walk
        .flatten()
        .filter(|entry| entry.depth() > 1 && NAMES.iter().any(|name| entry.file_name() == *name));
    let mut files: Vec<PathBuf> =
        found.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.into())).collect();
    files.retain(|path| path.to_str().is_some());
    files.sort_by_key(|path| (path.iter().count(), path.clone()));
    files
}

fn file(config: &ConfigRoot, path: &Path, folder: &Path) -> Result<Instruction> {
    let text = config.read_inside(path, FILE_BYTES)?;
    let mut instruction = Instruction::new(path.into(), text.trim().into());
    instruction.folder = folder.into();
    Ok(instruction)
}

fn path_rule(config: &ConfigRoot, path: &Path) -> Result<Instruction> {
    let text = config.read_inside(path, FILE_BYTES)?;
    let (front_matter, body) = FrontMatter::with_body(&text, path, &["paths"])?;
    let mut instruction = Instruction::new(path.into(), body.into());
    if let Some(entry) = front_matter.get("paths") {
        GlobList(instruction.paths) = entry.parse()?.unwrap_or_default();
    }
    Ok(instruction)
}

struct Loader<'a> {
    paths: &'a Paths<'a>,
    warnings: &'a mut Vec<String>,
    loaded: Vec<Instruction>,
    bytes: usize,
}

impl Loader<'_> {
    fn add(&mut self, instruction: Result<Instruction>) {
        self.add_at(0, instruction);
    }

    fn add_at(&mut self, depth: usize, instruction: Result<Instruction>) {
        let new = match instruction {
            Ok(new) => new,
            Err(error) => {
                return self.warnings.push(format!("{}, so no agent gets it", error.message));
            }
        };
        // CLAUDE.md is often a link to AGENTS.md, a copy of it, or imports it.
        let is_known = |old: &Instruction| {
            (&old.text, &old.folder, &old.paths) == (&new.text, &new.folder, &new.paths)
        };
        if new.text.is_empty() || self.loaded.iter().any(is_known) {
            return;
        }
        if self.bytes + new.text.len() > TOTAL_BYTES {
            let limit = TOTAL_BYTES >> 20;
            return self.warnings.push(format!("instruction files past {limit} MiB are left out"));
        }
        self.bytes += new.text.len();
        self.loaded.push(new.clone());
        if depth == IMPORT_DEPTH {
            return;
        }
        let Paths { config, .. } = *self.paths;
        let beside = self.paths.root().join(new.path.parent().unwrap_or(&new.path));
        for written in imports(&new.text) {
            let path = self.paths.recorded(&self.paths.join(&beside, Path::new(&written)));
            // Most words with an `@` name a person or a package.
            if config.path().join(&path).is_file() {
                let imported = file(config, &path, &new.folder).map(|mut imported| {
                    imported.paths.clone_from(&new.paths);
                    imported
                });
                self.add_at(depth + 1, imported);
            }
        }
    }
}

/// Each `@path` that is not in code.
fn imports(markdown: &str) -> Vec<String> {
    let (mut paths, mut is_in_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(markdown)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(text) if !is_in_code => {
                let named = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                let punctuation = ['.', ',', ';', ':', ')'];
                paths.extend(named.map(|path| path.trim_end_matches(punctuation).to_owned()));
            }
            _ => {}
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_counts_in_prose_and_not_in_code() {
        let text =
            "See @docs/my_style.md, not `@a.md` or me@example.com.\n\n```\n@b.md\n```\n- @../c.md.";
        assert_eq!(imports(text), ["docs/my_style.md", "../c.md"]);
    }
}
