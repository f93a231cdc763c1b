//! Compares the declared versions with a tag. A place that had the earlier tags' versions must have
//! this one's; a place that did not is not how this project sets its version.

use super::claim::Claim;
use crate::{
    checks::{
        finding::{Finding, Level},
        packages::{Ecosystem, Package, Packages},
        release::Release,
        repo::Repo,
    },
    error::Result,
    git::Tag,
    version::{Stage, Version},
};

/// Packages that shared this many releases' versions are released together.
const LOCKSTEP_RELEASES: usize = 3;
/// Among packages with versions of their own, one can follow a few releases by chance.
const LONE_LOCKSTEP_RELEASES: usize = 10;
/// One slip does not change what is usual.
const RECENT_RELEASES: usize = 2;

/// `None` if nothing declares the version that the tag names.
pub(super) fn judge(
    repo: &Repo,
    packages: &Packages,
    release: &Release,
) -> Result<Option<Vec<Finding>>> {
    let (tag, subjects) = (release.tag, release.subjects(repo, packages));
    let claims = Claim::with_constants(repo, &subjects)?;
    let mut nested = Vec::new();
    if release.named.iter().all(|package| package.folder() == repo.folder) {
        let below = packages.all.iter().filter(|package| package.folder() != repo.folder);
        nested.extend(below.filter_map(Claim::of).filter(Claim::is_expected));
    }
    let agrees = |claim: &Claim| claim.declared.agrees_with(&tag.version);
    let is_found = claims.iter().chain(&nested).any(agrees);
    // A tag such as `chart-1.0.0` may release something that has no manifest.
    let is_ours = tag.series.is_empty() || !release.named.is_empty();
    let source = format!("the tag {}", tag.name);
    let mismatch = |claim: &Claim, is_sure: bool| {
        // A release candidate often carries the version that it is to become.
        let is_candidate = tag.version.stage == Stage::Prerelease
            && claim.declared.version.stage == Stage::Stable
            && claim.declared.version.has_numbers_of(&tag.version);
        let is_sure = is_sure && !is_candidate && tag.version.stage != Stage::Development;
        claim.mismatch(Level::error_if(is_sure), &tag.version, &source)
    };
    let candidate = earlier_candidate(repo, tag)?;
    let agreed_before = |claim: &Claim| match candidate {
        Some(candidate) => claim.agreed_with(repo, candidate),
        None => usually_agreed(repo, claim, &release.earlier),
    };

    let mut findings = Vec::new();
    for claim in claims.iter().filter(|claim| !agrees(claim)) {
        findings.push(match agreed_before(claim)? {
            Some(true) => mismatch(claim, true),
            None if is_ours && claim.is_expected() => {
                mismatch(claim, claim.is_constant || !nested.iter().any(agrees))
            }
            _ if is_ours && !is_found && !claim.is_constant => mismatch(claim, false),
            _ => continue,
        });
    }
    let mut behind: Vec<&Claim> = nested.iter().filter(|claim| !agrees(claim)).collect();
    if is_found {
        behind = in_lockstep(repo, release, &nested, behind)?;
    }
    let is_only_version = is_ours
        && !is_found
        && !claims.iter().any(Claim::is_expected)
        && behind.windows(2).all(|two| two[0].declared.version == two[1].declared.version);
    for claim in behind {
        if agreed_before(claim)?.unwrap_or(is_only_version) {
            findings.push(mismatch(claim, true));
        }
    }

    if let (Stage::Development, Some(claim)) =
        (tag.version.stage, claims.iter().find(|it| agrees(it)))
    {
        let message = format!("{source} names a development version");
        let level = Level::error_if(candidate.is_none());
        let finding = Finding::new(level, "development-tag", &claim.declared.file, message);
        findings.push(finding.line(claim.declared.line));
    }
    findings.extend(subjects.iter().flat_map(|package| snapshot_dependencies(package)));
    let modules = subjects.iter().filter(|package| is_go_tag(package, tag));
    let mut has_module = false;
    for module in modules {
        has_module = true;
        findings.extend(go_major(repo, packages, module, release)?);
    }
    let has_claim = is_found || !findings.is_empty();
    Ok((has_claim || has_module).then_some(findings))
}

/// For a tag that is not stable, the last one of its kind: projects often treat those differently.
fn earlier_candidate<'a>(repo: &'a Repo, tag: &Tag) -> Result<Option<&'a Tag>> {
    Ok(repo.tags()?.all().iter().find(|other| {
        tag.version.stage != Stage::Stable
            && (other.version.stage, &other.series) == (tag.version.stage, &tag.series)
            && other.version < tag.version
    }))
}

/// Whether a place had the version of any recent release. `None` if it is new.
fn usually_agreed(repo: &Repo, claim: &Claim, earlier: &[&Tag]) -> Result<Option<bool>> {
    let mut answer = None;
    for tag in earlier.iter().take(RECENT_RELEASES) {
        match claim.agreed_with(repo, tag)? {
            Some(true) => return Ok(Some(true)),
            Some(false) => answer = Some(false),
            None => break,
        }
    }
    Ok(answer)
}

/// Those of the packages `behind` that are released with every tag. `nested` are all below the top.
fn in_lockstep<'a>(
    repo: &Repo,
    release: &Release,
    nested: &[Claim],
    behind: Vec<&'a Claim<'a>>,
) -> Result<Vec<&'a Claim<'a>>> {
    // Lerna gives one version to the packages that have changed, and leaves the others.
    if behind.is_empty() || repo.is_tracked(&format!("{}lerna.json", repo.folder)) {
        return Ok(Vec::new());
    }
    let has_followed = |claim: &Claim, releases: usize, if_absent: bool| -> Result<bool> {
        for earlier in release.earlier.iter().take(releases) {
            if !claim.agreed_with(repo, earlier)?.unwrap_or(if_absent) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let mut have_all_followed = true;
    for claim in nested {
        have_all_followed = have_all_followed && has_followed(claim, LOCKSTEP_RELEASES, true)?;
    }
    let mut following = Vec::new();
    for claim in behind {
        if have_all_followed
            || release.earlier.len() >= LONE_LOCKSTEP_RELEASES
                && has_followed(claim, LONE_LOCKSTEP_RELEASES, false)?
        {
            following.push(claim);
        }
    }
    Ok(following)
}

fn snapshot_dependencies(package: &Package) -> impl Iterator<Item = Finding> {
    let snapshots = package.dependencies.iter().filter(|it| it.requirement.ends_with("-SNAPSHOT"));
    snapshots.map(|dependency| {
        let message = format!("the release depends on a snapshot of {}", dependency.name);
        Finding::new(Level::Warning, "snapshot-dependency", &package.manifest, message)
            .line(dependency.line)
    })
}

/// Whether Go takes the tag for a version of this module.
fn is_go_tag(package: &Package, tag: &Tag) -> bool {
    package.ecosystem == Ecosystem::Go
        && package.name.is_some()
        && tag.name == format!("{}v{}", package.folder(), tag.version)
}

/// From v2 on, a module's path ends in its major version.
fn has_major(module: &Package, version: &Version) -> bool {
    let path = module.label();
    let suffix = path.rsplit_once(if path.starts_with("gopkg.in/") { ".v" } else { "/v" });
    match suffix.and_then(|(_, major)| major.parse::<u64>().ok()) {
        Some(major) => major == version.number(0),
        None => version.number(0) < 2,
    }
}

fn go_major(
    repo: &Repo,
    packages: &Packages,
    module: &Package,
    release: &Release,
) -> Result<Option<Finding>> {
    let (version, major) = (&release.tag.version, release.tag.version.number(0));
    let in_folder = format!("{}v{major}/go.mod", module.folder());
    let module = packages.all.iter().find(|it| it.manifest == in_folder).unwrap_or(module);
    if has_major(module, version) {
        return Ok(None);
    }
    // A program that nobody imports may never have had the suffix.
    let mut was_right = true;
    if let Some(earlier) = release.earlier.first() {
        let then = Package::read(repo.tree_at(&earlier.commit), &module.manifest)?;
        was_right = then.is_none_or(|then| has_major(&then, &earlier.version));
    }
    let message =
        format!("Go cannot fetch {} from the module {}", release.tag.name, module.label());
    let fix = match major {
        0 | 1 => "Drop the major version from the module's path, or correct the tag.".into(),
        _ => format!("End the module's path, and its imports, in /v{major}."),
    };
    let finding = Finding::new(Level::error_if(was_right), "go-major", &module.manifest, message);
    Ok(Some(
        finding.line(1).identity(format_args!("module {} (v{major})", module.label())).fix(fix),
    ))
}
