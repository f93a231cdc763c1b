//! Agent Skills: those that a profile loads whole, and those that its agent may read on demand.

use std::{collections::BTreeMap, path::Path};

use convene_trace::{
    event::{Grants, Persona, Skill},
    one_line,
};

use super::{
    ConfigRoot, front_matter::FrontMatter, instructions::Instructions, profile::Profile,
    roster::Roster,
};
use crate::error::{Error, Result};

pub(crate) const SKILL_TOOL: &str = "Skill";
pub(crate) const SKILL_FILE: &str = "SKILL.md";

/// Of two skills with one name, the one in the earlier folder counts.
const FOLDERS: [&str; 3] = [".claude/skills", ".agents/skills", ".github/skills"];
const MAX_BYTES: u64 = 256 * 1024;
/// The format's own limit.
const DESCRIPTION_CHARS: usize = 1_024;

struct Found {
    skill: Skill,
    body: String,
}

impl Roster<'_> {
    /// Adds the profile's skills to the prompt, and grants the others if any of these is so: it
    /// names skills, `listed` has the Skill tool, or it lists no tools under `--instructions auto`.
    pub(super) fn add_skills(
        &mut self,
        profile: &Profile,
        listed: Option<&[String]>,
        persona: &mut Persona,
        grants: &mut Grants,
    ) {
        let names = profile.skills.as_ref().map_or(&[][..], |given| &given.value.0);
        let is_asked_for = listed.map_or(
            self.settings.extensions.instructions.copied() == Some(Instructions::Auto),
            |rules| rules.iter().any(|rule| rule == SKILL_TOOL),
        );
        if names.is_empty() && !is_asked_for {
            return;
        }
        let mut found = find_all(self.paths.config, self.warnings);
        for name in names {
            if let Some(Found { skill, body }) = found.get_mut(name) {
                persona.prompt += &format!("\n\n# Skill: {name}\n\n{body}");
                persona.skills.push(name.clone());
                skill.description.clear();
            } else if let Some(given) = &profile.skills {
                let folders = FOLDERS.join(", ");
                let error = Error::new(format_args!("there is no skill `{name}` in {folders}"));
                self.warnings.push(given.at_location(error).message);
            }
        }
        if !profile.disallowed_tools.iter().any(|rule| rule == SKILL_TOOL) {
            grants.skills = found.into_values().map(|found| found.skill).collect();
        }
    }
}

fn find_all(config: &ConfigRoot, warnings: &mut Vec<String>) -> BTreeMap<String, Found> {
    let mut all = BTreeMap::new();
    for parent in FOLDERS {
        let entries = config.path().join(parent).read_dir().into_iter().flatten().flatten();
        let entries = entries.filter(|entry| entry.path().join(SKILL_FILE).exists());
        for name in entries.filter_map(|entry| entry.file_name().into_string().ok()) {
            match read(config, &name, &Path::new(parent).join(&name)) {
                Ok(found) => _ = all.entry(name).or_insert(found),
                Err(error) => {
                    warnings.push(format!("{}, so that skill is left out", error.message))
                }
            }
        }
    }
    all
}

fn read(config: &ConfigRoot, name: &str, folder: &Path) -> Result<Found> {
    const ONLY_FOR_PEOPLE: &str = "disable-model-invocation";
    let file = folder.join(SKILL_FILE);
    let text = config.read_inside(&file, MAX_BYTES)?;
    let keys = ["name", "description", "license", "allowed-tools", "metadata", ONLY_FOR_PEOPLE];
    let (front_matter, body) = FrontMatter::with_body(&text, &file, &keys)?;
    let description = match front_matter.get("description") {
        _ if front_matter.deserialize(ONLY_FOR_PEOPLE)? == Some(true) => String::new(),
        Some(entry) => one_line(&entry.prose(), DESCRIPTION_CHARS),
        None => one_line(body.lines().next().unwrap_or_default(), DESCRIPTION_CHARS),
    };
    Ok(Found { skill: Skill::new(name.into(), description, folder.into()), body: body.into() })
}
