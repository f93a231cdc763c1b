//! Model names, from what people write to `provider:name`.

use std::path::Path;

use super::{
    paths::Paths,
    provider::{Provider, SCRIPT, is_bedrock_id},
};
use crate::{
    env::Env,
    error::{Error, Result, nearest},
};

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
    let Some((provider, name)) = written.split_once(':').filter(|_| !is_bedrock_id(written)) else {
        return bare(written, paths.env);
    };
    let (provider, name) = (provider.trim().to_lowercase(), name.trim());
    match provider.as_str() {
        _ if name.is_empty() => Err(Error::new(format_args!("the model `{written}` has no name"))),
        SCRIPT => {
            let script = paths.input(Path::new(name), folder);
            if !paths.on_disk(&script).is_file() {
                return Err(paths.missing("script", &script));
            }
            Ok(format!("{SCRIPT}:{}", paths.recorded(&script).display()))
        }
        provider => {
            let provider = Provider::named(provider)?;
            let id = claude(name).filter(|_| provider.serves_claude());
            Ok(on(provider, id.as_deref().unwrap_or(name), name, paths.env))
        }
    }
}

/// The model that a variable chooses for agents that have none, and that variable.
pub(super) fn from_env(env: &Env) -> Option<(&'static str, String)> {
    let own = env.get("CONVENE_MODEL").filter(|model| !defers(model));
    own.map(|model| ("CONVENE_MODEL", model.to_owned())).or_else(|| {
        let provider = Provider::default_for(env);
        let name = claude_code_setting("ANTHROPIC_MODEL", provider, env)?;
        (!defers(name)).then(|| ("ANTHROPIC_MODEL", format!("{}:{name}", provider.name())))
    })
}

/// Says so when a cloud's switch is on, and `model` goes to Anthropic all the same.
pub(super) fn overruled_cloud(written: &str, model: &str, env: &Env) -> Option<String> {
    let (variable, cloud) = Provider::chosen_cloud(env)?;
    (model.starts_with("anthropic:") && !written.contains(':')).then(|| {
        format!(
            "{variable} is set, but Anthropic's own key comes first; unset the key, or write \
             `{}:` before the model",
            cloud.name()
        )
    })
}

/// `provider:id`, unless `written` is an alias that a variable gives another model.
fn on(provider: Provider, id: &str, written: &str, env: &Env) -> String {
    let alias = alias_of(id).filter(|_| !written.contains(['-', ' ']));
    let variable = alias.map(|alias| format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase()));
    let chosen = variable.and_then(|variable| claude_code_setting(&variable, provider, env));
    format!("{}:{}", provider.name(), chosen.unwrap_or(id))
}

/// The model in one of Claude Code's variables, unless it was meant for another provider.
fn claude_code_setting<'a>(variable: &str, provider: Provider, env: &'a Env) -> Option<&'a str> {
    let name = env.get(variable)?.split('[').next()?;
    let is_meant = match Provider::chosen_cloud(env) {
        Some((_, cloud)) => cloud == provider,
        None => !is_bedrock_id(name) || provider == Provider::Bedrock || has_gateway(provider, env),
    };
    (is_meant && !name.is_empty()).then_some(name)
}

fn has_gateway(provider: Provider, env: &Env) -> bool {
    provider == Provider::Anthropic && env.get("ANTHROPIC_BASE_URL").is_some()
}

/// A name with no provider is Anthropic's, or that of the cloud or gateway that is set up.
fn bare(name: &str, env: &Env) -> Result<String> {
    let provider = Provider::default_for(env);
    let has_gateway = has_gateway(provider, env);
    if is_bedrock_id(name) && !has_gateway {
        return Ok(on(Provider::Bedrock, name, name, env));
    }
    if let Some(id) = claude(name.split([',', '|']).next().unwrap_or(name)) {
        // Copilot's files say `claude-haiku-4.5`. Anthropic's ids have no dot; a gateway's may.
        return Ok(on(provider, &if has_gateway { id } else { id.replace('.', "-") }, name, env));
    }
    let aliases = ALIASES.map(|(alias, _)| alias);
    let typo = nearest(name, aliases.into_iter().chain([RULES, "inherit"]));
    // Gateways and Foundry's deployments have names of their owners' choosing.
    if typo.is_none() && (has_gateway || provider == Provider::Foundry) {
        return Ok(on(provider, name, name, env));
    }
    if let Some(model) = as_copilot_names_it(name, env) {
        return model;
    }
    Err(Error::new(format_args!("unknown model `{name}`")).suggest(name, typo).hint(format_args!(
        "use {}, an id that starts with `claude-`, or put `openai:` or `ollama:` in front",
        aliases.join(", ")
    )))
}

/// Copilot's files name OpenAI's models as they are shown, and may list several by preference.
fn as_copilot_names_it(written: &str, env: &Env) -> Option<Result<String>> {
    if let Some((first, _)) = written.split_once([',', '|']) {
        return Some(bare(first.trim(), env));
    }
    let id = written.split('(').next()?.trim().to_lowercase().replace(' ', "-");
    let version = id.strip_prefix("gpt-").or_else(|| id.strip_prefix('o'))?;
    version.starts_with(|first: char| first.is_ascii_digit()).then(|| Ok(format!("openai:{id}")))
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
