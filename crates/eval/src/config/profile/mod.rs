//! A profile: a Claude Code agent file, with a few keys of convene's own.

use std::path::PathBuf;

use convene_trace::event::{Check, Confinement};
use serde_yaml::Value as Yaml;

use super::{
    flag::{Deadline, List, Millis, Sourced, Value, choose},
    front_matter::{Entry, FrontMatter, Location, key_of, normalize_key, split},
    globs::GlobList,
    permissions::list,
};
use crate::error::{Result, nearest};

pub(super) const MAX_BYTES: u64 = 256 * 1024;

const CHECK_TIMEOUT: Millis = Millis::minutes(10);

const KEYS: &[&str] = &[
    "name",
    "description",
    "tools",
    "allowed-tools",
    "disallowedTools",
    "model",
    "maxTurns",
    "effort",
    "color",
    "command",
    "timeout",
    "required",
    "cwd",
    "readable",
    "writable",
    "network",
    "env",
    "confinement",
    "lane",
    "reviews",
    "when",
    "findings",
    "not-applicable",
    "skills",
    "mcpServers",
    "acp",
];

/// Keys of other programs. They are known only so that they end the field above them.
const FOREIGN_KEYS: &[&str] = &[
    "hooks",
    "background",
    "initialPrompt",
    "isolation",
    "memory",
    "permissionMode",
    "version",
    "category",
    "author",
    "tags",
    "agents",
    "argument-hint",
    "disable-model-invocation",
    "handoffs",
    "target",
    "user-invocable",
];

/// Keys that restrict tools. If one may have been meant but cannot be read, no tool is granted.
const NARROWING: &[&str] = &["tools", "allowed-tools", "disallowedTools", "confinement"];

/// Keys that widen access. They are refused wherever they could be a line of prose.
const WIDENING: &[&str] = &["command", "acp", "cwd", "readable", "writable", "network", "env"];

#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub(super) name: String,
    /// Its file; absent for a built-in one.
    pub(super) path: Option<PathBuf>,
    pub(super) location: Location,
    pub(super) prompt: String,
    pub(super) description: String,
    pub(super) lane: Option<String>,
    pub(super) color: Option<String>,
    pub(super) model: Option<Sourced<String>>,
    pub(super) effort: Option<String>,
    pub(super) max_turns: Option<u32>,
    pub(super) check: Option<Check>,
    pub(super) required: bool,
    pub(super) reviews: Vec<String>,
    pub(super) when: Vec<String>,
    pub(super) cwd: Option<Sourced<PathBuf>>,
    /// Absent when the role decides.
    pub(super) tools: Option<Vec<String>>,
    pub(super) disallowed_tools: Vec<String>,
    pub(super) readable: Vec<String>,
    pub(super) writable: Vec<String>,
    pub(super) network: bool,
    pub(super) env: Vec<String>,
    pub(super) confinement: Confinement,
    pub(super) skills: Option<Sourced<List>>,
    /// It is read only if MCP is turned on.
    pub(super) mcp_servers: Option<Entry>,
    /// The command of an outside agent.
    pub(super) acp: Option<String>,
    /// One line that lists everything that was not understood.
    pub(super) warning: Option<String>,
}

impl Profile {
    pub(super) fn parse(text: &str, location: Location) -> Result<Self> {
        // A check's profile that was emptied must not load as a model whose vote is not required.
        if text.trim().is_empty() {
            return Err(location.error("the profile is empty"));
        }
        let document = split(text, &location.file)?;
        let front_matter = match document.front_matter {
            Some(front_matter) => FrontMatter::read(
                front_matter,
                &location.at(document.front_matter_line),
                &starts_field,
            )?,
            None => keys_without_fence(text, &location),
        };
        let mut reader =
            Reader { front_matter: &front_matter, notes: Vec::new(), no_tools_reason: None };
        reader.check_keys()?;
        let check = reader.check()?;
        let stem = location.file.file_stem().unwrap_or_default().to_string_lossy();
        let mut profile = Self {
            name: reader.prose("name").unwrap_or_else(|| stem.trim_end_matches(".agent").into()),
            path: None,
            prompt: document.body.trim().into(),
            description: reader.prose("description").unwrap_or_default(),
            lane: reader.prose("lane"),
            color: reader.prose("color"),
            model: reader.given("model")?,
            effort: reader.effort()?,
            max_turns: reader.value("maxTurns")?.filter(|turns| *turns > 0),
            required: reader.value("required")?.unwrap_or(check.is_some()),
            reviews: reader.globs("reviews", check.is_none())?,
            when: reader.globs("when", true)?,
            check,
            cwd: reader.given("cwd")?,
            disallowed_tools: reader.disallowed_tools(),
            tools: reader.tools()?,
            readable: reader.list("readable")?,
            writable: reader.list("writable")?,
            network: reader.value("network")?.unwrap_or_default(),
            env: reader.list("env")?,
            confinement: reader.value("confinement")?.unwrap_or_default(),
            skills: reader.skills(),
            mcp_servers: front_matter.get("mcpServers").cloned(),
            acp: reader.acp()?,
            warning: None,
            location,
        };
        profile.warning = reader.warning();
        Ok(profile)
    }
}

fn among(keys: &[&'static str], key: &str) -> bool {
    keys.iter().any(|known| normalize_key(known) == key)
}

/// The key of `keys` that a normalized `key` is a typo for.
fn typo_of(keys: &[&'static str], key: &str) -> Option<&'static str> {
    keys.iter().copied().find(|known| {
        strsim::damerau_levenshtein(&normalize_key(known), key) <= 1 + usize::from(known.len() > 8)
    })
}

/// Whether a normalized key is a profile's key.
pub(super) fn is_key(key: &str) -> bool {
    among(KEYS, key)
}

fn starts_field(key: &str) -> bool {
    is_key(key)
        || among(FOREIGN_KEYS, key)
        || typo_of(NARROWING, key).is_some()
        || typo_of(&["command", "required"], key).is_some()
}

/// In a file with no front matter, keys near the top suggest that a `---` line is broken.
fn keys_without_fence(text: &str, location: &Location) -> FrontMatter {
    let keys = text.lines().zip(1..).take(20).filter_map(|(line, number)| {
        let key = key_of(line.trim_start())?.0;
        key.starts_with(char::is_lowercase).then(|| (normalize_key(key), location.at(number)))
    });
    FrontMatter { unread_keys: keys.collect(), ..FrontMatter::default() }
}

struct Reader<'a> {
    front_matter: &'a FrontMatter,
    notes: Vec<(Location, String)>,
    /// Why no tool is granted.
    no_tools_reason: Option<(Location, String)>,
}

impl Reader<'_> {
    /// Refuses, or warns of, each key that is unknown, misplaced or ambiguous.
    fn check_keys(&mut self) -> Result<()> {
        for (key, location) in &self.front_matter.unread_keys {
            if among(NARROWING, key) {
                self.no_tools_reason =
                    Some((location.clone(), "this line is not read as a key".into()));
            } else if among(&["command", "required"], key) {
                return Err(location.error(format_args!("`{key}` is not read as a key here")).hint(
                    "put it at the start of a line, between two `---` lines at the top of the file",
                ));
            }
        }
        for entry in &self.front_matter.entries {
            let key = normalize_key(&entry.key);
            if entry.below_prose && among(WIDENING, &key) {
                return Err(entry
                    .invalid("it cannot be told from the text above it, which is not valid YAML")
                    .hint("move it above that text, or put the text in quotes"));
            }
            if !among(KEYS, &key) {
                self.unknown(entry, &key)?;
            }
        }
        Ok(())
    }

    fn unknown(&mut self, entry: &Entry, key: &str) -> Result<()> {
        let message = format!("unknown key `{}`", entry.key);
        let gating = match entry.value {
            Yaml::Bool(_) => typo_of(&["required"], key),
            Yaml::String(_) => typo_of(&["command"], key),
            _ => None,
        };
        if let Some(meant) = gating {
            return Err(entry.location.error(message).suggest(key, [meant]));
        }
        let note = match nearest(key, KEYS.iter().copied()) {
            _ if among(FOREIGN_KEYS, key) => format!("`{}` is ignored", entry.key),
            Some(meant) => format!("{message} (did you mean `{meant}`?)"),
            None => message,
        };
        match typo_of(NARROWING, key) {
            Some(_) => self.no_tools_reason = Some((entry.location.clone(), note)),
            None => self.notes.push((entry.location.clone(), note)),
        }
        Ok(())
    }

    fn check(&mut self) -> Result<Option<Check>> {
        let Some(entry) = self.front_matter.get("command") else { return Ok(None) };
        let command = entry.text()?;
        if command.is_empty() || (entry.value.is_sequence() && !command.starts_with("[ ")) {
            return Err(entry.invalid("expected a shell command"));
        }
        self.notes
            .extend(entry.folded_lines(&entry.value).map(|note| (entry.location.clone(), note)));
        let timeout = self.value("timeout")?.map_or(CHECK_TIMEOUT, |Deadline(timeout)| timeout);
        let mut check = Check::new(command, timeout.0);
        check.findings = self.value("findings")?;
        if let Some(entry) = self.front_matter.get("not-applicable") {
            // 0 and 1 are the votes, and from 126 on the shell reports its own failures.
            let code = entry.parse::<u32>()?.filter(|code| (2..126).contains(code));
            let code = code.ok_or_else(|| entry.invalid("expected an exit code from 2 to 125"))?;
            check.not_applicable = Some(code.cast_signed());
        }
        Ok(Some(check))
    }

    fn acp(&self) -> Result<Option<String>> {
        let Some(entry) = self.front_matter.get("acp") else { return Ok(None) };
        match entry.value.as_str().map(str::trim) {
            _ if self.front_matter.get("command").is_some() => {
                Err(entry.invalid("a profile is a check or an outside agent, not both"))
            }
            None | Some("") => {
                Err(entry.invalid("expected the agent's command, such as `gemini --acp`"))
            }
            Some(command) => Ok(Some(command.into())),
        }
    }

    /// Some files describe their agent's abilities under this key, in a shape of their own.
    fn skills(&mut self) -> Option<Sourced<List>> {
        let location = self.front_matter.get("skills")?.location.clone();
        self.given("skills").unwrap_or_else(|_| {
            self.notes
                .push((location, "`skills` is ignored, since it is not a list of names".into()));
            None
        })
    }

    /// Other programs use these keys for prose, which must not read as globs that match nothing.
    fn globs(&mut self, key: &str, is_allowed: bool) -> Result<Vec<String>> {
        let Some(entry) = self.front_matter.get(key) else { return Ok(Vec::new()) };
        let is_prose = |glob: &String| {
            glob.contains(' ') && !glob.contains(['*', '/']) || glob.matches(' ').count() > 2
        };
        let GlobList(globs) = entry.parse()?.unwrap_or_default();
        if globs.iter().any(is_prose) {
            let note = format!("`{key}` is ignored, since it is not a list of globs");
            self.notes.push((entry.location.clone(), note));
            return Ok(Vec::new());
        }
        if !is_allowed {
            return Err(entry
                .invalid("a check is sent no diff")
                .hint("use `when` to run it only for some paths"));
        }
        Ok(globs)
    }

    fn tools(&mut self) -> Result<Option<Vec<String>>> {
        let entry = match (self.front_matter.get("tools"), self.front_matter.get("allowed-tools")) {
            (Some(_), Some(other)) => return Err(other.invalid("`tools` is given too")),
            (tools, other) => tools.or(other),
        };
        let list = entry.and_then(|entry| {
            let text = self.tool_list(entry, true);
            if text.is_empty() {
                self.no_tools_reason
                    .get_or_insert((entry.location.clone(), format!("`{}` is empty", entry.key)));
            }
            let list = list::allowed(&text)?;
            if !list.unknown.is_empty() {
                let rest = if list.rules.is_empty() { ", so it has no tools" } else { "" };
                let note = format!("convene has no {}{rest}", list.unknown.join(", "));
                self.notes.push((entry.location.clone(), note));
            }
            Some(list.rules)
        });
        Ok(if self.no_tools_reason.is_some() { Some(Vec::new()) } else { list })
    }

    fn disallowed_tools(&mut self) -> Vec<String> {
        let Some(entry) = self.front_matter.get("disallowedTools") else { return Vec::new() };
        let list = list::denied(&self.tool_list(entry, false));
        if !list.unknown.is_empty() {
            self.notes
                .push((entry.location.clone(), format!("denied {}", list.unknown.join(", "))));
        }
        list.rules
    }

    /// A list of tools as text. Some programs write one as `{read: true, write: false}`.
    fn tool_list(&mut self, entry: &Entry, allowing: bool) -> String {
        match &entry.value {
            Yaml::Mapping(switches) => {
                let named = switches.iter().filter(|(_, on)| !allowing || **on == Yaml::Bool(true));
                named.filter_map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(",")
            }
            _ => entry.text().unwrap_or_else(|_| {
                self.no_tools_reason =
                    Some((entry.location.clone(), format!("`{}` cannot be read", entry.key)));
                String::new()
            }),
        }
    }

    fn effort(&self) -> Result<Option<String>> {
        let Some(effort) = self.given::<String>("effort")? else { return Ok(None) };
        // Claude Code also takes a number.
        match effort.value.parse::<u64>() {
            Ok(..=50) => return Ok(Some("low".into())),
            Ok(..=85) => return Ok(Some("medium".into())),
            Ok(..=100) => return Ok(Some("high".into())),
            Ok(_) => return Ok(Some("max".into())),
            Err(_) => {}
        }
        let levels = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
        let level = choose(&effort.value, &levels).map_err(|expected| {
            effort
                .at_location(crate::error::Error::new(format_args!("invalid `effort`: {expected}")))
        })?;
        Ok(Some(level.into()))
    }

    fn given<T: Value>(&self, key: &str) -> Result<Option<Sourced<T>>> {
        let Some(entry) = self.front_matter.get(key) else { return Ok(None) };
        Ok(entry.parse()?.map(|value| Sourced { value, location: Some(entry.location.clone()) }))
    }

    fn value<T: Value>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.given(key)?.map(|given| given.value))
    }

    fn list(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.value(key)?.map(|List(items)| items).unwrap_or_default())
    }

    fn prose(&self, key: &str) -> Option<String> {
        self.front_matter.get(key).map(Entry::prose).filter(|text| !text.is_empty())
    }

    fn warning(mut self) -> Option<String> {
        let no_tools_reason =
            self.no_tools_reason.map(|(location, why)| (location, why + ", so no tool is granted"));
        self.notes.extend(no_tools_reason);
        self.notes.sort_by_key(|(location, _)| location.line);
        let mut notes = self.notes.into_iter();
        let (location, first) = notes.next()?;
        Some(notes.fold(format!("{location}: {first}"), |all, (location, note)| {
            format!("{all}; line {}: {note}", location.line)
        }))
    }
}

#[cfg(test)]
mod tests;
