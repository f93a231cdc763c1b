//! A command's environment: the variables that convene adds, and the secrets that it withholds.

use std::{path::Path, process::Command};

use super::{OutputSanitizer, ToolRuntime};
use crate::process::shell_command;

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

    /// Takes from `shell` the variables that `is_secret` picks by name and value, and those that
    /// hold a copy of one, unless `granted` names them. Returns their names.
    pub(super) fn withhold(
        &self,
        shell: &mut Command,
        is_secret: fn(&str, &str) -> bool,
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
