//! Whether a locked version meets a requirement, in the notation of each package manager.

use semver::VersionReq;

use crate::{
    checks::{
        packages::Ecosystem,
        pattern::{captures, pattern},
    },
    version::{Stage, Version},
};

/// `None` where the answer is not sure: for a prerelease, a branch, a URL or an unknown notation.
pub(super) fn is_met(ecosystem: Ecosystem, requirement: &str, locked: &str) -> Option<bool> {
    let locked =
        Version::parse(locked).filter(|it| it.stage == Stage::Stable && it.number(3) == 0)?;
    let locked = semver::Version::new(locked.number(0), locked.number(1), locked.number(2));
    if ecosystem == Ecosystem::Cargo {
        return Some(VersionReq::parse(requirement).ok()?.matches(&locked));
    }
    let alternatives = requirement.split('|').filter(|alternative| !alternative.trim().is_empty());
    let alternatives =
        alternatives.map(|it| VersionReq::parse(&in_cargo_notation(ecosystem, it)?).ok());
    let alternatives: Vec<VersionReq> = alternatives.collect::<Option<_>>()?;
    (!alternatives.is_empty()).then(|| alternatives.iter().any(|it| it.matches(&locked)))
}

fn in_cargo_notation(ecosystem: Ecosystem, requirement: &str) -> Option<String> {
    let comparator = pattern!(r"([<>=!~^]*) *v?([0-9*][0-9.*xX]*)");
    if !comparator.replace_all(requirement, "").chars().all(|rest| " ,".contains(rest)) {
        return None;
    }
    let translate = |([operator, version], _): ([&str; 2], _)| {
        let is_pessimistic =
            matches!(operator, "~=" | "~>") || operator == "~" && ecosystem == Ecosystem::Php;
        let (numbers, major) = (version.split('.').count(), version.split('.').next());
        match operator {
            "!=" => ">=0".to_owned(),
            _ if version == "*" => ">=0".to_owned(),
            // `~> 1.2` allows any 1.x from 1.2, and `~> 1.2.3` any 1.2.x from 1.2.3.
            _ if is_pessimistic && numbers <= 2 => {
                format!(">={version}, <={}", major.unwrap_or_default())
            }
            _ if is_pessimistic => format!("~{version}"),
            "" | "==" | "===" => format!("={version}"),
            // In npm and Cargo `>1.2` excludes every 1.2.x. Elsewhere it excludes only 1.2.0.
            ">" if ecosystem != Ecosystem::Npm => format!(">={version}"),
            _ => format!("{operator}{version}"),
        }
    };
    Some(captures(comparator, requirement).map(translate).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::{Ecosystem::*, *};

    #[test]
    fn each_notation_means_what_its_package_manager_says() {
        for (ecosystem, requirement, locked, expected) in [
            (Cargo, "1.2", "1.9.0", Some(true)),
            (Cargo, "0.2", "0.3.0", Some(false)),
            (Npm, "1.2.0", "1.9.0", Some(false)),
            (Npm, "^1 || >=3.1 <4", "3.2.0", Some(true)),
            (Npm, "~1.2", "1.3.0", Some(false)),
            (Npm, "1.x", "1.3.0", Some(true)),
            (Npm, "1.0.0 - 2.0.0", "1.3.0", None),
            (Npm, "github:a/b#1", "1.3.0", None),
            (Php, "~1.2", "v1.3.0", Some(true)),
            (Php, "^1.0|^2.0", "3.0.0", Some(false)),
            (Python, ">1.2, !=1.4", "1.2.5", Some(true)),
            (Python, "~=0.2", "0.9", Some(true)),
            (Python, "==2.*", "3.0", Some(false)),
            (Python, ">=2", "2.0rc1", None),
            (Ruby, "~> 1.2.3", "1.3.0", Some(false)),
            (Ruby, "", "1.3.0", None),
        ] {
            assert_eq!(is_met(ecosystem, requirement, locked), expected, "{requirement} {locked}");
        }
    }
}
