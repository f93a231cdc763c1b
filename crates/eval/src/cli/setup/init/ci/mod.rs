//! The CI jobs that `init` writes. They name convene's repository themselves, since a fork's job gets
//! none of the project's variables.

use std::{fs, path::Path};

use super::starters::Starter;

const WORKFLOW: &str = ".github/workflows/convene.yml";
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
const GITLAB_JOBS: &str = ".gitlab/convene.yml";

#[derive(clap::Args)]
#[group(id = "ci")]
pub(super) struct Args {
    /// Also write GitHub workflows that review pull requests and tags. They get convene from this
    /// repository
    #[arg(long, value_name = "OWNER/NAME", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "", value_parser = repository)]
    workflow: Option<String>,
    /// Also write GitLab jobs that review merge requests and tags. They get convene from this
    /// repository
    #[arg(long, value_name = "URL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "", value_parser = git_url)]
    gitlab: Option<String>,
}

impl Args {
    pub(super) fn starters(&self) -> Vec<Starter> {
        let mut files = Vec::new();
        if let Some(repository) = &self.workflow {
            let workflow = filled(include_str!("github.yml"), "OWNER/NAME", repository);
            let waive = include_str!("github-waive.yml").to_owned();
            files.extend([(WORKFLOW, workflow), (".github/workflows/convene-waive.yml", waive)]);
        }
        if let Some(url) = &self.gitlab {
            let jobs = filled(include_str!("gitlab.yml"), "https://HOST/OWNER/NAME", url);
            let pipeline = format!("include:\n  - local: {GITLAB_JOBS}\n");
            files.extend([(GITLAB_JOBS, jobs), (GITLAB_PIPELINE, pipeline)]);
        }
        files.into_iter().map(|(path, text)| Starter { path: path.into(), text }).collect()
    }

    pub(super) fn next_steps(&self, root: &Path, has_tests: bool) -> String {
        let mut next = String::new();
        if let Some(repository) = &self.workflow {
            next += "For the workflow, set the secret ANTHROPIC_API_KEY, and make its job `gate` a \
                     required check.\n";
            if repository.is_empty() {
                next += &format!(
                    "In {WORKFLOW}, give CONVENE_REPOSITORY the OWNER/NAME that you got convene from.\n"
                );
            }
        }
        if let Some(url) = &self.gitlab {
            next +=
                &format!("For GitLab, set the variables that {GITLAB_JOBS} lists at its top.\n");
            if url.is_empty() {
                next +=
                    "In that file, give CONVENE_GIT_URL the address that you got convene from.\n";
            }
            let pipeline = fs::read(root.join(GITLAB_PIPELINE)).unwrap_or_default();
            if !String::from_utf8_lossy(&pipeline).contains(GITLAB_JOBS) {
                next += &format!(
                    "Add `- local: {GITLAB_JOBS}` under `include:` in {GITLAB_PIPELINE}.\n"
                );
            }
        }
        if has_tests && !next.is_empty() {
            next += "Have the job install what the tests need.\n";
        }
        next
    }
}

/// CI is pinned to the version that writes its files.
fn filled(template: &str, placeholder: &str, source: &str) -> String {
    let pinned = template.replace("vVERSION", concat!("v", env!("CARGO_PKG_VERSION")));
    pinned.replace(&format!("'{placeholder}'"), &format!("'{source}'"))
}

fn repository(text: &str) -> Result<String, &'static str> {
    let is_valid = text.split('/').count() == 2 && is_plain_path(text) && !text.contains(':');
    (is_valid || text.is_empty()).then(|| text.to_owned()).ok_or("expected OWNER/NAME")
}

fn git_url(text: &str) -> Result<String, &'static str> {
    let is_valid = text.strip_prefix("https://").is_some_and(is_plain_path);
    (is_valid || text.is_empty())
        .then(|| text.to_owned())
        .ok_or("expected https://HOST/PATH, with no user or password, since the file is committed")
}

/// Whether it needs no escape in YAML or in a workflow's expression.
fn is_plain_path(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-:".contains(&byte);
    text.split('/').all(|name| !name.is_empty() && name.bytes().all(is_plain))
}
