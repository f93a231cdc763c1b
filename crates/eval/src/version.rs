//! Version numbers, compared across the spellings of SemVer, PEP 440, Maven and RubyGems.

use std::{cmp::Ordering, fmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// A snapshot or a nightly, which is not meant to be released.
    Development,
    Prerelease,
    Stable,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Number(u64),
    Word(String),
}

/// `1.2`, `v1.2.0` and `1.2.0.Final` are equal, and so are `1.2.0-rc.1` and `1.2rc1`.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    text: String,
    /// Without zeros at the end.
    numbers: Vec<u64>,
    pub(crate) stage: Stage,
    suffix: Vec<Label>,
}

pub(crate) const DEVELOPMENT_WORDS: &[&str] =
    &["dev", "devel", "development", "snapshot", "nightly", "canary", "wip", "unreleased"];
const AFTER_RELEASE_WORDS: &[&str] = &["post", "p", "patch", "sp", "hotfix"];

impl Version {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || ".-_+~".contains(letter);
        if !text.chars().all(is_allowed) {
            return None;
        }
        // What follows `+` describes a build, and is no part of the version.
        let public = text.split('+').next()?;
        let end = public.find(|letter: char| !letter.is_ascii_digit() && letter != '.');
        let (numbers, suffix) = public.split_at(end.unwrap_or(public.len()));
        let numbers = numbers.strip_suffix('.').unwrap_or(numbers).split('.');
        let mut numbers: Vec<u64> = numbers.map(|part| part.parse().ok()).collect::<Option<_>>()?;
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        let suffix = labels(suffix)?;
        let is_among = |label: &Label, words: &[&str]| matches!(label, Label::Word(word) if words.contains(&word.as_str()));
        let stage = match suffix.first() {
            // `2.3.x` names a branch.
            Some(first) if is_among(first, &["x"]) => return None,
            _ if suffix.iter().any(|label| is_among(label, DEVELOPMENT_WORDS)) => {
                Stage::Development
            }
            Some(first) if !is_among(first, AFTER_RELEASE_WORDS) => Stage::Prerelease,
            _ => Stage::Stable,
        };
        Some(Self { text: text.into(), numbers, stage, suffix })
    }

    /// The major number is at 0, the minor at 1, and the patch at 2.
    pub(crate) fn number(&self, position: usize) -> u64 {
        self.numbers.get(position).copied().unwrap_or_default()
    }

    /// Whether this is written as `1.2`, and the other is some `1.2.x`.
    pub(crate) fn names_series_of(&self, other: &Self) -> bool {
        self.text == format!("{}.{}", other.number(0), other.number(1))
    }

    /// Whether the two differ at most in a suffix such as `-rc.1`.
    pub(crate) fn has_numbers_of(&self, other: &Self) -> bool {
        self.numbers == other.numbers
    }

    /// `0.0.0` stands for a version that is set at release time.
    pub(crate) fn is_placeholder(&self) -> bool {
        self.numbers.is_empty()
    }

    fn key(&self) -> (&[u64], Stage, &[Label]) {
        (&self.numbers, self.stage, &self.suffix)
    }
}

fn labels(suffix: &str) -> Option<Vec<Label>> {
    let suffix = suffix.to_ascii_lowercase();
    let runs = suffix.as_bytes().chunk_by(|a, b| {
        a.is_ascii_digit() == b.is_ascii_digit() && a.is_ascii_lowercase() == b.is_ascii_lowercase()
    });
    let mut labels = Vec::new();
    for run in runs.filter(|run| run.iter().all(u8::is_ascii_alphanumeric)) {
        labels.push(match str::from_utf8(run).ok()? {
            "final" | "release" | "ga" | "stable" => continue,
            "a" => Label::Word("alpha".into()),
            "b" => Label::Word("beta".into()),
            "c" | "cr" => Label::Word("rc".into()),
            run => run.parse().map_or_else(|_| Label::Word(run.into()), Label::Number),
        });
    }
    // `dev` and `dev0` are one version.
    if let [.., Label::Word(_), Label::Number(0)] = labels.as_slice() {
        labels.pop();
    }
    Some(labels)
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Version {}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        Version::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_version_are_equal_and_others_are_ordered() {
        let rising = [
            &["1.2.0-SNAPSHOT"][..],
            &["1.2.0-alpha.1", "1.2a1"],
            &["1.2.0-rc.2", "1.2rc2", "1.2.0.RC2"],
            &["1.2.0-rc.10"],
            &["1.2", "v1.2.0", "1.2.0.Final", "1.2.0+build.5"],
            &["1.2.0.post1"],
            &["1.10"],
        ];
        for (rank, spellings) in rising.iter().enumerate() {
            for (other_rank, others) in rising.iter().enumerate() {
                for (a, b) in spellings.iter().flat_map(|a| others.iter().map(move |b| (a, b))) {
                    assert_eq!(version(a).cmp(&version(b)), rank.cmp(&other_rank), "{a} and {b}");
                }
            }
        }
    }

    #[test]
    fn what_is_no_version_is_refused() {
        for text in ["", "v", "2.3.x", "${revision}", "1..2", "1.2 beta", "é", &"9".repeat(30)] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }
}
