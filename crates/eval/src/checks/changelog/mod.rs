//! The `changelog` check: each version under review has a finished entry in its own changelog.

mod entries;
mod files;
mod subject;

use self::{
    entries::{Entry, State},
    files::Search,
    subject::Subject,
};
use super::{
    finding::{Finding, Level, Report, listed},
    packages::Packages,
    release::is_name,
    repo::Repo,
    tree::Tree,
};
use crate::{
    error::Result,
    git::Tag,
    version::{Stage, Version},
};

pub(super) fn check(repo: &Repo) -> Result<Report> {
    let packages = Packages::find(repo)?;
    let subjects = subject::under_review(repo, &packages)?;
    let (mut findings, mut judged) = (Vec::new(), Vec::new());
    for subject in &subjects {
        let judge = Judge { repo, packages: &packages, subject };
        if let Some(Verdict { file, finding }) = judge.verdict()? {
            judged.push(format!("{} in {file}", subject.version));
            findings.extend(finding);
        }
    }
    judged.sort();
    judged.dedup();
    Ok(match (subjects.is_empty(), judged.is_empty()) {
        (true, _) => Report::not_applicable("No version is being released."),
        (_, true) => Report::not_applicable(
            "No changelog is kept, or no version has changed since the base.",
        ),
        _ => Report::new(format_args!("Looked for {}.", listed(judged)), findings),
    })
}

struct Verdict {
    /// The changelog that has the entry, or should have it.
    file: String,
    finding: Option<Finding>,
}

struct Judge<'a> {
    repo: &'a Repo,
    packages: &'a Packages,
    subject: &'a Subject<'a>,
}

impl Judge<'_> {
    /// `None` if no changelog is kept for the subject, or the change leaves it as it was.
    fn verdict(&self) -> Result<Option<Verdict>> {
        let (repo, subject) = (self.repo, self.subject);
        let mut files = files::find(repo, subject.folder)?;
        let is_shared = files.is_empty() && subject.may_share && !subject.folder.is_empty();
        if is_shared {
            files = files::find(repo, "")?;
        }
        let now = self.search(repo.working_tree(), &files, &subject.version)?;
        let state = |search: &Search| search.entry.as_ref().map(|entry| entry.state);
        if let (true, Some(base)) = (subject.is_unchanged, &repo.base)
            && state(&self.search(repo.tree_at(base), &files, &subject.version)?) == state(&now)
        {
            return Ok(None);
        }
        let place = now.entry.as_ref().or(now.latest.as_ref()).map(|entry| &entry.file);
        let Some(file) = place.or(now.unreleased.as_ref().map(|(file, _)| file)) else {
            // A changelog that was emptied is still kept.
            let last = subject.earlier.first().map(|tag| self.entry_at(tag, &files));
            return Ok(last.transpose()?.flatten().map(|Entry { file, .. }| Verdict {
                finding: Some(self.missing(&file, &now, true)),
                file,
            }));
        };
        let finding = match &now.entry {
            Some(entry) if entry.state == State::Written => self.misplaced(entry, &files)?,
            Some(entry) => Some(self.unfinished(entry, &files)?),
            None => match self.is_kept(&files, &now)? {
                false if is_shared => return Ok(None),
                is_kept => Some(self.missing(file, &now, is_kept)),
            },
        };
        Ok(Some(Verdict { file: file.clone(), finding }))
    }

    fn search(&self, tree: Tree, files: &[String], version: &Version) -> Result<Search> {
        let names = |entry: &Entry, is_subject: bool| {
            let packages = self.packages.all.iter();
            let packages = packages.filter(|it| (it.folder() == self.subject.folder) == is_subject);
            let mut names = packages.filter_map(|package| package.name.as_deref());
            names.any(|name| entry.words_before.iter().any(|word| is_name(word, name)))
        };
        let is_ours = |entry: &Entry| {
            let Subject { package, .. } = self.subject;
            package.is_none()
                || entry.words_before.is_empty()
                || names(entry, true)
                || !names(entry, false)
        };
        files::search(tree, files, version, &is_ours)
    }

    /// The entry that an earlier release had when it was tagged.
    fn entry_at(&self, tag: &Tag, files: &[String]) -> Result<Option<Entry>> {
        Ok(self.search(self.repo.tree_at(&tag.commit), files, &tag.version)?.entry)
    }

    /// The releases that show what this project does: the last one, and for a patch also the last
    /// patch, since some projects write no entry for those.
    fn precedents(&self) -> impl Iterator<Item = &Tag> {
        let is_patch = |version: &Version| version.number(2) > 0;
        let mut earlier = self.subject.earlier.iter().copied();
        let patch =
            earlier.clone().find(|tag| is_patch(&self.subject.version) && is_patch(&tag.version));
        earlier.next().into_iter().chain(patch)
    }

    /// Whether this project writes an entry before each release.
    fn is_kept(&self, files: &[String], now: &Search) -> Result<bool> {
        for tag in self.precedents() {
            let mut had_files = false;
            for file in files {
                had_files = had_files || self.repo.tree_at(&tag.commit).has_committed(file)?;
            }
            if had_files && self.entry_at(tag, files)?.is_none() {
                return Ok(false);
            }
        }
        // A shallow clone has no earlier tags, so a changelog that stopped long ago shows by its gap.
        let has_gap =
            now.latest.as_ref().is_some_and(|it| !is_next(&it.version, &self.subject.version));
        Ok(!(self.subject.earlier.is_empty() && has_gap && self.repo.is_shallow()?))
    }

    fn missing(&self, file: &str, now: &Search, is_kept: bool) -> Finding {
        let Subject { version, package, is_tagged, is_certain, .. } = self.subject;
        // Some projects raise the version as soon as the last one is out.
        let is_in_progress = !is_tagged && now.unreleased.is_some();
        let is_sure = is_kept && *is_certain && !is_in_progress && version.stage == Stage::Stable;
        let (at, line) = package.map_or((file, 1), |package| match &package.version {
            Some(declared) => (&declared.file, declared.line),
            None => (&package.manifest, 1),
        });
        let habit = if is_kept { "" } else { ", as it had none for an earlier release" };
        let message = format!("{file} has no entry for version {version}{habit}");
        let fix = match &now.unreleased {
            Some((file, line)) => {
                format!("Give the unreleased notes at {file}:{line} this version.")
            }
            None => format!("Say in {file} what this version changes."),
        };
        Finding::new(Level::error_if(is_sure), "changelog-missing", at, message)
            .line(line)
            .identity(version)
            .fix(fix)
    }

    fn unfinished(&self, entry: &Entry, files: &[String]) -> Result<Finding> {
        let Subject { version, is_tagged, is_certain, .. } = self.subject;
        let mut is_sure = *is_certain && version.stage == Stage::Stable;
        is_sure &= match entry.state {
            State::Unreleased => *is_tagged,
            state => state == State::Empty,
        };
        if let (true, Some(tag)) = (is_sure, self.subject.earlier.first()) {
            is_sure = self.entry_at(tag, files)?.is_none_or(|then| then.state != entry.state);
        }
        let (rule, trouble, fix) = match entry.state {
            State::Empty | State::Generated => {
                ("changelog-empty", "is empty", "Say what this version changes.")
            }
            _ => (
                "changelog-unreleased",
                "is marked as unreleased",
                "Replace the mark with the date.",
            ),
        };
        let message = format!("the entry for version {version} {trouble}");
        Ok(Finding::new(Level::error_if(is_sure), rule, &entry.file, message)
            .line(entry.line)
            .fix(fix))
    }

    /// An entry in an archive, while the changelog of the last release is still there.
    fn misplaced(&self, entry: &Entry, files: &[String]) -> Result<Option<Finding>> {
        if files.first() == Some(&entry.file) {
            return Ok(None);
        }
        let Some(tag) = self.subject.earlier.first() else { return Ok(None) };
        let usual = self.entry_at(tag, files)?.map(|then| then.file);
        let Some(usual) = usual.filter(|it| *it != entry.file && !files::is_numbered(it)) else {
            return Ok(None);
        };
        let is_old_file = self.repo.tree_at(&tag.commit).has_committed(&entry.file)?;
        let message =
            format!("the entry for version {} is here, and not in {usual}", entry.version);
        let level = Level::error_if(is_old_file && files::is_numbered(&entry.file));
        let finding = Finding::new(level, "changelog-misplaced", &entry.file, message);
        Ok(is_old_file.then(|| finding.line(entry.line).fix(format_args!("Move it to {usual}."))))
    }
}

/// Whether no release need lie between two versions.
fn is_next(earlier: &Version, later: &Version) -> bool {
    let differing = (0..4).find(|&at| earlier.number(at) != later.number(at));
    differing.is_none_or(|at| {
        later.number(at).checked_sub(earlier.number(at)) == Some(1)
            && (at + 1..4).all(|rest| later.number(rest) == 0)
    })
}
