//! Which pull request is meant: one that the caller names, or the one that the CI job runs for.

use std::fmt;

use reqwest::Url;

use crate::{
    env::Env,
    error::{Error, Result},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Service {
    GitHub,
    GitLab,
}

#[derive(Debug)]
pub(crate) struct Target {
    pub(super) service: Service,
    /// The root of the REST API.
    pub(super) api: Url,
    /// `owner/name`, or a GitLab project's full path.
    pub(super) repository: String,
    pub(super) number: u32,
}

impl Target {
    /// `given` is the address of a pull request, or its number in the CI job's repository.
    pub(crate) fn find(given: Option<&str>, env: &Env) -> Result<Self> {
        let Some(given) = given.map(str::trim).filter(|given| !given.is_empty()) else {
            return Self::in_ci(None, env);
        };
        match given.trim_start_matches(['#', '!']).parse() {
            Ok(number) => Self::in_ci(Some(number), env),
            Err(_) => Self::at_address(given).ok_or_else(|| {
                Error::new("--pull-request is neither a number nor the address of a pull request")
                    .hint("it should look like https://HOST/OWNER/NAME/pull/7")
                    .hint("or like https://HOST/GROUP/NAME/-/merge_requests/7")
            }),
        }
    }

    fn at_address(address: &str) -> Option<Self> {
        let mut api = web_address(address)?;
        let path = api.path().to_owned();
        let (service, repository, number) = match path.split_once("/-/merge_requests/") {
            Some((project, rest)) => {
                (Service::GitLab, project.strip_prefix('/')?.to_owned(), rest.split('/').next()?)
            }
            None => match path.split('/').collect::<Vec<_>>()[..] {
                ["", owner, name, "pull", number, ..] => {
                    (Service::GitHub, format!("{owner}/{name}"), number)
                }
                _ => return None,
            },
        };
        let host = api.host_str()?.trim_start_matches("www.").to_owned();
        match service {
            Service::GitLab => api.set_path("/api/v4"),
            Service::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                api = web_address(&format!("https://api.{host}"))?;
            }
            Service::GitHub => api.set_path("/api/v3"),
        }
        Some(Self { service, api, repository, number: number.parse().ok()? })
    }

    fn in_ci(number: Option<u32>, env: &Env) -> Result<Self> {
        let project = env.get("CI_MERGE_REQUEST_PROJECT_PATH").or(env.get("CI_PROJECT_PATH"));
        let (service, repository, variable, own) = match (env.get("GITHUB_REPOSITORY"), project) {
            (Some(repository), _) => {
                let own = env.get("GITHUB_REF").and_then(number_in_ref);
                (Service::GitHub, repository, "GITHUB_API_URL", own)
            }
            (None, Some(project)) => {
                let own = env.get("CI_MERGE_REQUEST_IID").and_then(|iid| iid.parse().ok());
                (Service::GitLab, project, "CI_API_V4_URL", own)
            }
            (None, None) => {
                return Err(Error::new("outside a CI job, convene cannot tell the pull request")
                    .hint("give its address with --pull-request"));
            }
        };
        let api = env.get(variable).and_then(web_address).ok_or_else(|| {
            Error::new(format_args!("{variable} is not an http or https address"))
                .hint("set it, or give the pull request's address with --pull-request")
        })?;
        let number = number.or(own).ok_or_else(|| {
            Error::new("this job does not run for a pull request")
                .hint("give a number with --pull-request")
        })?;
        Ok(Self { service, api, repository: repository.to_owned(), number })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.service == Service::GitHub { '#' } else { '!' };
        write!(f, "{}{sign}{}", self.repository, self.number)
    }
}

/// The ref of a pull request, or of its entry in a merge queue.
fn number_in_ref(name: &str) -> Option<u32> {
    let number = match name.strip_prefix("refs/heads/gh-readonly-queue/") {
        Some(entry) => entry.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next(),
        None => name.strip_prefix("refs/pull/")?.split('/').next(),
    };
    number?.parse().ok()
}

/// The page of this CI run.
pub(crate) fn run_address(env: &Env) -> Option<Url> {
    let github = || {
        let (server, repository) = (env.get("GITHUB_SERVER_URL")?, env.get("GITHUB_REPOSITORY")?);
        Some(format!("{server}/{repository}/actions/runs/{}", env.get("GITHUB_RUN_ID")?))
    };
    web_address(&github().or(env.get("CI_PIPELINE_URL").map(String::from))?)
}

/// Without a password, a query or a fragment.
fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Url::parse(&format!("{}{}", url.origin().ascii_serialization(), url.path())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_to_its_own_hosts_api() {
        let found = [
            "https://github.com/o/r/pull/7/files#diff-1",
            "https://acme.ghe.com/o/r/pull/7",
            "https://me:secret@git.example:8443/o/pull/pull/7?w=1",
            "https://gitlab.com/a/b/c/-/merge_requests/7/diffs",
            "https://gitlab.com/-/merge_requests/7",
            "https://github.com/o/r/issues/7",
            "file:///o/r/pull/7",
        ]
        .map(|address| {
            Target::at_address(address).map_or("none".into(), |to| format!("{} {to}", to.api))
        });
        insta::assert_snapshot!(found.join("\n"), @r"
        https://api.github.com/ o/r#7
        https://api.acme.ghe.com/ o/r#7
        https://git.example:8443/api/v3 o/pull#7
        https://gitlab.com/api/v4 a/b/c!7
        none
        none
        none
        ");
    }

    #[test]
    fn only_the_ref_of_a_pull_request_or_a_queue_has_a_number() {
        assert_eq!(number_in_ref("refs/pull/7/merge"), Some(7));
        assert_eq!(number_in_ref("refs/heads/gh-readonly-queue/release/pr-1/pr-7-0a1b"), Some(7));
        assert_eq!(number_in_ref("refs/heads/pr-7-0a1b"), None);
    }
}
