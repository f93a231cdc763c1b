//! The tags that name versions, and which release came before which.

use std::{cmp::Reverse, collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::Git;
use crate::{
    env::Env,
    error::Result,
    version::{DEVELOPMENT_WORDS, Stage, Version},
};

/// A tag that names a version.
#[derive(Clone, Debug)]
pub(crate) struct Tag {
    pub(crate) name: String,
    /// What stands before the version, such as `ignore` in `ignore-0.4.1`. It is empty for the
    /// project's own tags, such as `v1.2.0` and `release-1.2.0`.
    pub(crate) series: String,
    pub(crate) version: Version,
    pub(crate) commit: String,
    /// When the commit was made, in seconds.
    time: i64,
    /// As in `v4`, which often follows the latest 4.x, or counts builds.
    is_one_number: bool,
}

pub(crate) struct Tags {
    git: Git,
    /// The highest version first.
    all: Vec<Tag>,
    head: String,
    head_time: i64,
    /// The tag whose push started this CI job.
    pushed: Option<String>,
}

/// A series with no release in this time before the latest one has ended.
const SERIES_LIFETIME_SECONDS: i64 = 2 * 365 * 24 * 3600;
/// Each release that turns out to share no history with `HEAD` costs a walk of all of it.
const MOST_TRIED: usize = 20;
const NAMELESS_SERIES: &[&str] = &["release", "releases", "rel", "r", "version", "ver"];

impl Tags {
    /// A repository with no commit has no tags.
    pub(crate) fn read(git: &Git, env: &Env) -> Result<Self> {
        let format = "--format=%(refname:strip=2) %(if)%(*objectname)%(then)%(*objectname) \
            %(*committerdate:unix)%(else)%(objectname) %(committerdate:unix)%(end)";
        let listed = git.run(["for-each-ref", format, "refs/tags"])?;
        let mut all: Vec<Tag> = listed.lines().filter_map(Tag::parse).collect();
        if all.iter().any(|tag| !tag.is_one_number) {
            all.retain(|tag| !tag.is_one_number);
        }
        all.sort_by(|a, b| b.version.cmp(&a.version));
        let mut head = String::new();
        if !all.is_empty() {
            let options = ["--max-count=1", "--timestamp", "--ignore-missing", "HEAD", "--"];
            head = git.run(["rev-list"].iter().chain(&options))?;
        }
        let (time, head) = head.split_once(' ').unwrap_or_default();
        let pushed = env.get("GITHUB_REF").and_then(|name| name.strip_prefix("refs/tags/"));
        Ok(Self {
            git: git.clone(),
            all,
            head: head.into(),
            head_time: time.parse().unwrap_or_default(),
            pushed: pushed.or(env.get("CI_COMMIT_TAG")).map(String::from),
        })
    }

    pub(crate) fn all(&self) -> &[Tag] {
        &self.all
    }

    /// The releases that `HEAD` is.
    pub(crate) fn on_head(&self) -> impl Iterator<Item = &Tag> {
        self.all.iter().filter(|tag| tag.commit == self.head)
    }

    /// The stable releases of a tag's series that came before it, the latest first.
    pub(crate) fn before<'a>(&'a self, tag: &'a Tag) -> impl Iterator<Item = &'a Tag> {
        let series = self.renamed_from(tag).unwrap_or(&tag.series);
        self.earlier(series).filter(|earlier| earlier.version < tag.version)
    }

    /// The one series so far, if `tag` goes on with its numbers and only adds or drops a name, as
    /// `kite-v1.1.0` does after `v1.0.0`.
    fn renamed_from(&self, tag: &Tag) -> Option<&str> {
        let mut earlier = self.all.iter().filter(|other| self.is_earlier(other));
        let latest = earlier.next()?;
        let is_renamed = latest.series.is_empty() != tag.series.is_empty()
            && latest.version < tag.version
            && earlier.all(|other| other.series == latest.series);
        is_renamed.then_some(&latest.series)
    }

    /// The release that came before `HEAD`, and the last commit that the two share. A tag on `HEAD`
    /// is the release under review, and picks the series.
    pub(crate) fn previous(&self) -> Result<Option<(&Tag, String)>> {
        let pushed = self.on_head().find(|tag| Some(&tag.name) == self.pushed.as_ref());
        if let Some(tag) = pushed.or_else(|| self.of_main_series(self.on_head())) {
            return self.first_related(self.before(tag));
        }
        let Some(main) = self.of_main_series(self.all.iter().filter(|tag| self.is_earlier(tag)))
        else {
            return Ok(None);
        };
        let highest = self.first_related(self.earlier(&main.series))?;
        let Some((_, fork)) = highest.as_ref().filter(|(tag, fork)| tag.commit != *fork) else {
            return Ok(highest);
        };
        // Either that release was made on a branch of its own, or `HEAD` maintains an older one.
        let contained = ["tag", "--merged=HEAD", "--no-merged", fork, "--no-column"];
        let contained = self.git.run(contained)?;
        let mut nearer = self.earlier(&main.series);
        let nearer = nearer.find(|tag| contained.lines().any(|name| name == tag.name));
        Ok(nearer.map(|tag| (tag, tag.commit.clone())).or(highest))
    }

    fn is_earlier(&self, tag: &Tag) -> bool {
        tag.version.stage == Stage::Stable && tag.commit != self.head && tag.time <= self.head_time
    }

    fn earlier<'a>(&'a self, series: &'a str) -> impl Iterator<Item = &'a Tag> {
        self.all.iter().filter(move |tag| tag.series == series && self.is_earlier(tag))
    }

    /// Of the series that have not ended: the project's own, or else the one with most releases.
    fn of_main_series<'a>(&self, tags: impl Iterator<Item = &'a Tag>) -> Option<&'a Tag> {
        let tags: Vec<&Tag> = tags.collect();
        let latest = tags.iter().map(|tag| tag.time).max()?;
        let mut releases = BTreeMap::<&str, usize>::new();
        for tag in &self.all {
            *releases.entry(&tag.series).or_default() += 1;
        }
        let alive = tags
            .into_iter()
            .filter(|tag| tag.time.saturating_add(SERIES_LIFETIME_SECONDS) > latest);
        alive.min_by_key(|tag| (!tag.series.is_empty(), Reverse(releases.get(tag.series.as_str()))))
    }

    fn first_related<'a>(
        &self,
        tags: impl Iterator<Item = &'a Tag>,
    ) -> Result<Option<(&'a Tag, String)>> {
        for tag in tags.take(MOST_TRIED) {
            let output = self.git.output(["merge-base", &tag.commit, &self.head], None)?;
            let fork = String::from_utf8_lossy(&output.stdout).trim().to_owned();
            // A tag that holds all of `HEAD` would leave nothing to review.
            if output.status.success() && fork != self.head {
                return Ok(Some((tag, fork)));
            }
        }
        Ok(None)
    }
}

/// The numbers in a tag's name, in falling order of certainty: `1.2`, `8_5`, a date, and `v4`.
static NUMBERS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    ["[0-9]+([.][0-9]+)+", "[0-9]+(_[0-9]+)+", "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[0-9]+$"]
        .iter()
        .filter_map(|pattern| Regex::new(pattern).ok())
        .collect()
});

impl Tag {
    /// Reads `NAME COMMIT TIME`.
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let (name, commit, time) = (fields.next()?, fields.next()?, fields.next()?.parse().ok()?);
        let found = NUMBERS.iter().find_map(|numbers| numbers.find(name))?;
        let numbers = found.as_str().replace(['_', '-'], ".");
        let version = Version::parse(&format!("{numbers}{}", &name[found.end()..]))?;
        let is_one_number = !numbers.contains('.');

        let is_separator = |letter: char| "-_/@.".contains(letter);
        let prefix = name[..found.start()].trim_end_matches(is_separator);
        let without_v = prefix.strip_suffix(['v', 'V']);
        let series = without_v
            .filter(|rest| rest.is_empty() || rest.ends_with(is_separator))
            .map_or(prefix, |rest| rest.trim_end_matches(is_separator));
        let in_folder = series.split_once('/').filter(|(top, _)| NAMELESS_SERIES.contains(top));
        let series = in_folder.map_or(series, |(_, series)| series);
        let lower = series.to_ascii_lowercase();
        // `nightly-2026.01.05` is no release, and neither is `backup-2`.
        let is_nightly = DEVELOPMENT_WORDS.contains(&lower.as_str()) || lower.contains("nightly");
        // Maven names the tags of a whole project after its parent pom.
        let is_parent = lower.rsplit('-').next() == Some("parent");
        let series =
            if is_parent || NAMELESS_SERIES.contains(&lower.as_str()) { "" } else { series };
        (!is_nightly && (series.is_empty() || !is_one_number)).then(|| Self {
            name: name.into(),
            series: series.into(),
            version,
            commit: commit.into(),
            time,
            is_one_number,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_series_and_a_version() {
        for (name, expected) in [
            ("v1.2.0", Some(("", "1.2.0"))),
            ("release/v1.2", Some(("", "1.2"))),
            ("rel/commons-cli-1.9.0", Some(("commons-cli", "1.9.0"))),
            ("v4", Some(("", "4"))),
            ("2026-01-05", Some(("", "2026.01.05"))),
            ("grep-pcre2-0.1.10", Some(("grep-pcre2", "0.1.10"))),
            ("@scope/cli@3.0.0-next.1", Some(("@scope/cli", "3.0.0-next.1"))),
            ("sdk/metric/v1.2.0", Some(("sdk/metric", "1.2.0"))),
            ("uv-0.5.1", Some(("uv", "0.5.1"))),
            ("jq-1.7rc2", Some(("jq", "1.7rc2"))),
            ("curl-8_5_0", Some(("curl", "8.5.0"))),
            ("nightly-2026.12.24", None),
            ("2.3.x", None),
            ("backup-2", None),
            ("latest", None),
        ] {
            let tag = Tag::parse(&format!("{name} abc 1"));
            let read = tag.map(|tag| (tag.series, tag.version.to_string()));
            assert_eq!(read, expected.map(|(a, b)| (a.into(), b.into())), "{name}");
        }
    }
}
