//! Model names, from what people write to `provider:name`.

use std::path::Path;

use super::{
    paths::Paths,
    provider::{Provider, SCRIPT},
};
use crate::error::{Error, Result, nearest};

pub(super) const DEFAULT: &str = "sonnet";

/// The model of a facilitator that follows fixed rules.
const RULES: &str = "rules";

const ALIASES: [(&str, &str); 4] = [
    ("sonnet", "claude-sonnet-5-6"),
    ("opus", "claude-opus-5-6"),
    ("haiku", "claude-haiku-5-5"),
    ("fable", "claude-fable-5-2"),
];

/// The alias that stands for a model's id.
pub(crate) fn alias_of(id: &str) -> Option<&'static str> {
    ALIASES.iter().find(|(_, known)| *known == id).map(|(alias, _)| *alias)
}

pub(super) fn is_rules(written: &str) -> bool {
    written.eq_ignore_ascii_case(RULES)
}

/// Whether `written` names no model, so that the next source in order of precedence decides.
pub(super) fn defers(written: &str) -> bool {
    ["inherit", "default"].iter().any(|word| word.eq_ignore_ascii_case(written))
}

/// `provider:name` for a model that a flag gave, or a file in `folder`.
pub(super) fn canonical(written: &str, folder: Option<&Path>, paths: &Paths) -> Result<String> {
    let Some((provider, name)) = written.split_once(':') else {
        return Ok(format!("anthropic:{}", bare(written, paths)?));
    };
    let (provider, name) = (provider.trim().to_lowercase(), name.trim());
    match provider.as_str() {
        _ if name.is_empty() => Err(Error::new(format_args!("the model `{written}` has no name"))),
        "anthropic" => Ok(format!("anthropic:{}", claude(name).as_deref().unwrap_or(name))),
        SCRIPT => {
            let script = paths.input(Path::new(name), folder);
            if !paths.on_disk(&script).is_file() {
                return Err(paths.missing("script", &script));
            }
            Ok(format!("{SCRIPT}:{}", paths.recorded(&script).display()))
        }
        provider => Provider::named(provider).map(|_| format!("{provider}:{name}")),
    }
}

/// A name with no provider is Anthropic's, or that of the gateway in `ANTHROPIC_BASE_URL`.
fn bare(name: &str, paths: &Paths) -> Result<String> {
    let has_gateway = paths.env.get("ANTHROPIC_BASE_URL").is_some();
    if let Some(id) = claude(name) {
        // Copilot's files say `claude-haiku-4.5`. Anthropic's ids have no dot; a gateway's may.
        return Ok(if has_gateway { id } else { id.replace('.', "-") });
    }
    let aliases = ALIASES.map(|(alias, _)| alias);
    let typo = nearest(name, aliases.into_iter().chain([RULES, "inherit"]));
    if typo.is_none() && has_gateway {
        return Ok(name.into());
    }
    Err(Error::new(format_args!("unknown model `{name}`")).suggest(name, typo).hint(format_args!(
        "use {}, an id that starts with `claude-`, or put `openai:` or `ollama:` in front",
        aliases.join(", ")
    )))
}

/// The id for an alias, an id, or a name as it is shown, such as `Claude Sonnet 4.5`.
fn claude(written: &str) -> Option<String> {
    // Claude Code writes `[1m]` for the long context, and Copilot adds ` (copilot)`.
    let name = written.split(['[', '(']).next()?.trim();
    if name.starts_with("claude-") {
        return Some(name.into());
    }
    let name = name.to_lowercase().replace([' ', '.'], "-");
    let name = match name.strip_prefix("claude-").unwrap_or(&name) {
        "best" => "fable",
        "opusplan" => "opus",
        name => name,
    };
    if let Some((_, id)) = ALIASES.iter().find(|(alias, _)| *alias == name) {
        return Some((*id).into());
    }
    let mut words = name.split('-');
    let is_family = |word| ALIASES.iter().any(|(alias, _)| *alias == word);
    let is_number = |word: &str| word.parse::<u32>().is_ok();
    (words.clone().any(is_family) && words.all(|word| is_family(word) || is_number(word)))
        .then(|| format!("claude-{name}"))
}
