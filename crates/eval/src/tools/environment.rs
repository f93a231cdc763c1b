//! A command's environment: the variables that convene adds, and the secrets that it withholds.

use std::{ffi::OsString, path::Path, process::Command};

use convene_trace::Redactor;

use super::{OutputSanitizer, ToolRuntime};
use crate::{
    config::provider::{self, Provider},
    process::shell_command,
};

/// What convene sets for one command. A later entry overrides an earlier one.
pub(super) type Variables = Vec<(&'static str, OsString)>;

/// Words in the names of variables that are for models alone.
const PROVIDERS: &[&str] =
    &["ANTHROPIC", "BEDROCK", "CLAUDE", "GEMINI", "OLLAMA", "OPENAI", "OPENROUTER"];

/// A shorter secret, such as a test database's `postgres`, may be part of `PATH` by chance.
const SHORTEST_COPY: usize = 16;

impl ToolRuntime {
    /// A shell for `script`, with the run's whole environment and the `CONVENE_*` variables.
    pub(super) fn shell(
        &self,
        script: &str,
        cwd: &Path,
        temp: &Path,
        sanitizer: &OutputSanitizer,
    ) -> Command {
        let mut shell = shell_command(&self.setup.env, script, cwd, temp);
        shell.envs(sanitizer.variables());
        shell.env("CONVENE_BASE", self.setup.base.as_deref().unwrap_or_default());
        shell
    }

    /// Whether a variable is a key to some model. A cloud's credentials serve much else, such as a
    /// check's own tests, so they count only when a model of this run is on that cloud.
    pub(super) fn is_provider_key(&self, name: &str, value: &str) -> bool {
        let capitals = name.to_ascii_uppercase();
        let in_use =
            self.setup.models.iter().map(|model| Provider::named(provider::split(model).0));
        let mut prefixes = in_use.flatten().flat_map(|it| it.credential_prefixes(&self.setup.env));
        let is_of_provider = PROVIDERS.iter().any(|provider| capitals.contains(provider))
            || prefixes.any(|prefix| capitals.starts_with(prefix))
            || convene_trace::has_model_key_prefix(value);
        is_of_provider && Redactor::looks_secret(name, value)
    }

    /// Takes from `shell` the variables that `is_secret` picks by name and value, and those that
    /// hold a copy of one, unless `granted` names them. Returns their names.
    pub(super) fn withhold(
        &self,
        shell: &mut Command,
        is_secret: impl Fn(&str, &str) -> bool,
        granted: &[String],
    ) -> Vec<String> {
        let variables = self.setup.env.variables.iter();
        let variables: Vec<_> = variables
            .map(|(variable, value)| {
                (variable, variable.to_string_lossy(), value.to_string_lossy())
            })
            .filter(|(_, name, _)| !granted.iter().any(|granted| granted == name))
            .collect();
        let secrets: Vec<_> = variables
            .iter()
            .filter(|(_, name, value)| is_secret(name, value))
            .map(|(_, _, value)| value.trim())
            .filter(|value| {
                value.len() >= SHORTEST_COPY && self.setup.redactor.redact(value) != *value
            })
            .collect();

        let mut withheld = Vec::new();
        for (variable, name, value) in &variables {
            if is_secret(name, value) || secrets.iter().any(|secret| value.contains(secret)) {
                if name.starts_with("GIT_CONFIG_VALUE_") {
                    // git refuses to run when a setting that it was told of has no value.
                    shell.env(variable, "");
                } else {
                    shell.env_remove(variable);
                }
                withheld.push(name.to_string());
            }
        }
        withheld
    }
}
