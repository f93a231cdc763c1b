//! The values of the conditions on findings and coverage.

use std::{
    fmt,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::Deserialize;

use super::ConditionError;
use crate::event::CodeFinding;

/// Where a finding may be: `any`, or alternatives such as `src/ | a.py | b.py:3 | c.py:3-9`.
#[derive(Clone, Debug)]
pub struct Places {
    written: String,
    /// Empty for `any`.
    alternatives: Vec<Place>,
}

#[derive(Clone, Debug)]
struct Place {
    /// A file or a folder, from the root.
    path: PathBuf,
    lines: Option<RangeInclusive<u32>>,
}

impl Places {
    /// Whether the finding is at one of the places. `if_no_line` is the answer for a finding that
    /// has no line, in a file of which a place names some lines.
    pub(super) fn contain(&self, finding: &CodeFinding, if_no_line: bool) -> bool {
        let overlaps = |lines: &RangeInclusive<u32>| {
            finding.line.map_or(if_no_line, |first| {
                first <= *lines.end() && finding.end_line.unwrap_or(first) >= *lines.start()
            })
        };
        let contains = |place: &Place| {
            finding.file.starts_with(&place.path) && place.lines.as_ref().is_none_or(overlaps)
        };
        self.alternatives.is_empty() || self.alternatives.iter().any(contains)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.alternatives.iter().map(|place| place.path.as_path())
    }
}

impl FromStr for Places {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        let written = text.trim().to_owned();
        if written == "any" {
            return Ok(Self { written, alternatives: Vec::new() });
        }
        let alternatives = written.split('|').map(|place| Place::read(place.trim()));
        match alternatives.collect() {
            Some(alternatives) => Ok(Self { written, alternatives }),
            None => Err(ConditionError(format!(
                "`{written}` is no place: write `any`, FILE, FILE:LINE or FILE:FIRST-LAST, with \
                 the path from the repository's root"
            ))),
        }
    }
}

impl Place {
    fn read(text: &str) -> Option<Self> {
        let (path, lines) = match text.rsplit_once(':') {
            Some((path, lines)) => {
                let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
                let (first, last) = (first.parse().ok()?, last.parse().ok()?);
                (path, Some((1..=last).contains(&first).then_some(first..=last)?))
            }
            None => (text, None),
        };
        let path = Path::new(path.trim_start_matches("./"));
        let is_below_root = path.components().next().is_some()
            && path.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        is_below_root.then(|| Self { path: path.to_owned(), lines })
    }
}

impl fmt::Display for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// A number from 0 to 100.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Percent(pub(super) f64);

impl TryFrom<f64> for Percent {
    type Error = ConditionError;

    fn try_from(number: f64) -> Result<Self, ConditionError> {
        match (0.0..=100.0).contains(&number) {
            true => Ok(Self(number)),
            false => Err(ConditionError(format!("{number} is no percentage from 0 to 100"))),
        }
    }
}

impl FromStr for Percent {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        let number = text.trim_end_matches('%').parse::<f64>();
        number.map_err(|error| ConditionError(error.to_string()))?.try_into()
    }
}
