//! Finds shell commands whose lines YAML has joined. A second command then becomes arguments of
//! the first, and can no longer fail.

use serde_yaml::Value as Yaml;

use super::Entry;

impl Entry {
    /// A warning, if two lines of `commands`, which is this entry's value or a part of it, have
    /// become one.
    pub(in crate::config) fn folded_lines(&self, commands: &Yaml) -> Option<String> {
        let commands: Vec<&str> = match commands {
            Yaml::Sequence(items) => items.iter().filter_map(Yaml::as_str).collect(),
            other => other.as_str().into_iter().collect(),
        };
        // A search for each pair of lines takes quadratic time, and folding shows early.
        let lines: Vec<&str> = self.raw.lines().map(str::trim).take(200).collect();
        let joined = lines.iter().zip(lines.iter().skip(1)).find_map(|(above, below)| {
            let goes_on = above.ends_with(['&', '|', ';']) || below.starts_with(['&', '|', '-']);
            let above = above.split_whitespace().next_back()?.trim_start_matches(['"', '\'']);
            let joint = format!("{above} {}", below.trim_end_matches(['"', '\'']));
            let is_joined = |command: &&str| {
                command.contains(&joint) && !command.lines().any(|line| line.trim() == *below)
            };
            (!goes_on && !below.is_empty() && commands.iter().any(is_joined)).then_some(*below)
        })?;
        Some(format!(
            "YAML joins `{}` to the line above it, so both run as one command; start the value of \
             `{}` with `|` to keep its lines apart",
            convene_trace::one_line(joined, 60),
            self.key
        ))
    }
}
