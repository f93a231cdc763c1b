//! The Skill tool, which reads a skill's files from where the profiles were read.

use std::path::Path;

use async_trait::async_trait;
use convene_trace::{
    event::{Skill, ToolSpec, ToolUse},
    one_line,
};
use serde_json::json;

use super::{
    OutputSanitizer,
    call::{Arguments, Outcome, Refusal},
    toolbox::ToolSource,
};
use crate::config::{ConfigRoot, SKILL_FILE, SKILL_TOOL};

const MAX_BYTES: u64 = 1024 * 1024;
/// The list is part of every request, so with many skills each description is cut shorter.
const LIST_CHARS: usize = 12_000;

pub(super) struct SkillTool<'a> {
    pub(super) skills: Vec<Skill>,
    pub(super) config: &'a ConfigRoot,
}

#[async_trait(?Send)]
impl ToolSource for SkillTool<'_> {
    fn specs(&self) -> Vec<ToolSpec> {
        let mut description =
            "Read a skill: the project's procedure for one kind of work. Read one \
            before you do what it describes. With `file`, read a file that a skill refers to."
                .to_owned();
        let width = (LIST_CHARS / self.skills.len().max(1)).max(40);
        for skill in self.skills.iter().filter(|skill| !skill.description.is_empty()) {
            description += &format!("\n- {}: {}", skill.name, one_line(&skill.description, width));
        }
        let schema = json!({
            "type": "object",
            "properties": {
                "name": { "type": "string" },
                "file": { "type": "string", "description": "A path from the skill's folder" },
            },
            "required": ["name"],
        });
        vec![ToolSpec::new(SKILL_TOOL.into(), description, schema)]
    }

    fn provides(&self, tool: &str) -> bool {
        tool == SKILL_TOOL
    }

    fn has_side_effects(&self, _: &str) -> bool {
        false
    }

    async fn run(&self, call: &ToolUse, sanitizer: &OutputSanitizer) -> Result<Outcome, Refusal> {
        let arguments = Arguments(call.input.clone());
        // Claude's own tool calls the argument `skill`.
        let name =
            arguments.text("name").or_else(|missing| arguments.text("skill").or(Err(missing)))?;
        let skill = self.skills.iter().find(|skill| skill.name == name);
        let Skill { folder, .. } =
            skill.ok_or_else(|| Refusal::error(format_args!("There is no skill `{name}`.")))?;
        let file = Path::new(arguments.option("file")?.unwrap_or(SKILL_FILE));
        let real = |path: &Path| self.config.path().join(path).canonicalize().ok();
        let is_in_skill =
            real(folder).zip(real(&folder.join(file))).is_some_and(|(folder, file)| {
                folder.join(SKILL_FILE).is_file() && file.starts_with(folder)
            });
        if !is_in_skill {
            let (file, folder) = (file.display(), folder.display());
            return Err(Refusal::error(format_args!("There is no {file} in {folder}.")));
        }
        let text =
            self.config.read_inside(&folder.join(file), MAX_BYTES).map_err(Refusal::error)?;
        let mut outcome = Outcome::of_text(&text, sanitizer);
        outcome.note(format_args!("this skill's folder is {}", folder.display()));
        Ok(outcome)
    }
}
