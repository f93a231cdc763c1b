//! The clouds' addresses and their ids for Claude, by the variables of Claude Code and the SDKs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use super::{Address, Endpoint, Route};
use crate::{
    config::provider::{Api, Provider},
    env::Env,
    error::{Error, Result},
    provider::{credential, model::Claude},
};

/// Models whose ids on the clouds are not Anthropic's: that id, the date, and Bedrock's suffix.
const OLDER_IDS: [(&str, Option<&str>, &str); 5] = [
    ("claude-opus-4-1", Some("20250805"), "v1:0"),
    ("claude-sonnet-4-5", Some("20250929"), "v1:0"),
    ("claude-haiku-4-5", Some("20251001"), "v1:0"),
    ("claude-opus-4-5", Some("20251101"), "v1:0"),
    ("claude-opus-4-6", None, "v1"),
];

/// How a region's name starts, and the prefix of the ids that keep the data near it.
const BEDROCK_GEOGRAPHIES: [(&str, &str); 4] =
    [("us-gov-", "us-gov"), ("us-", "us"), ("eu-", "eu"), ("ap-", "apac")];

pub(super) fn bedrock(name: &str, env: &Env) -> Result<Endpoint> {
    let region = credential::aws_region(env).unwrap_or_else(|| "us-east-1".into());
    let region = host_label("the AWS region", &region)?;
    let is_anthropic_id = name.starts_with("claude-");
    // With both switches on, only the ids in Mantle's own form go there.
    let is_mantle = env.is_on("CLAUDE_CODE_USE_MANTLE")
        && (name.starts_with("anthropic.")
            || (is_anthropic_id && !env.is_on("CLAUDE_CODE_USE_BEDROCK")));
    let (service, mut endpoint) = if is_mantle {
        let usual = format!("https://bedrock-mantle.{region}.api.aws/anthropic");
        let address = Address::of("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", &usual, env)?.without("/v1");
        let id = if is_anthropic_id { &format!("anthropic.{name}") } else { name };
        ("bedrock-mantle", Endpoint::plain(Provider::Bedrock, Api::Messages, id, address))
    } else {
        let variables = ["ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"];
        let variable = env.first_of(&variables).map_or(variables[0], |(variable, _)| variable);
        let address =
            Address::of(variable, &format!("https://bedrock-runtime.{region}.amazonaws.com"), env)?;
        let id = if is_anthropic_id { &inference_profile(name, region, env) } else { name };
        let plain = Endpoint::plain(Provider::Bedrock, Api::Messages, id, address);
        ("bedrock", Endpoint { route: Route::Bedrock { betas: String::new() }, ..plain })
    };
    endpoint.is_regional = !endpoint.model.contains("global.");
    endpoint.signing_scope = Some((service, region.to_owned()));
    Ok(endpoint)
}

fn inference_profile(name: &str, region: &str, env: &Env) -> String {
    let near = BEDROCK_GEOGRAPHIES.iter().find(|(start, _)| region.starts_with(start));
    let prefix = env.get("ANTHROPIC_BEDROCK_REGION_PREFIX").or(near.map(|(_, prefix)| *prefix));
    let prefix = prefix.unwrap_or("global").trim_end_matches('.');
    let (id, date, suffix) = older_id(name);
    let parts: Vec<_> = [Some(id), date, suffix].into_iter().flatten().collect();
    format!("{prefix}.anthropic.{}", parts.join("-"))
}

/// The id without its date, the date, and Bedrock's suffix.
fn older_id(name: &str) -> (&str, Option<&str>, Option<&str>) {
    let is_date = |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some((id, date)) = name.rsplit_once('-').filter(|(_, date)| is_date(date)) {
        return (id, Some(date), Some("v1:0"));
    }
    let known = OLDER_IDS.iter().find(|(id, ..)| *id == name);
    known.map_or((name, None, None), |&(id, date, suffix)| (id, date, Some(suffix)))
}

pub(super) fn vertex(name: &str, env: &Env) -> Result<Endpoint> {
    let (variable, region) = vertex_region(name, env).unwrap_or_else(|| (String::new(), "global"));
    let region = host_label(&variable, region)?;
    let project = credential::google_project(env).ok_or_else(|| {
        Error::new(format_args!("vertex:{name} needs a project: set ANTHROPIC_VERTEX_PROJECT_ID"))
    })?;
    let usual = match region {
        "global" => "https://aiplatform.googleapis.com/v1".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
        _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
    };
    let address = Address::of("ANTHROPIC_VERTEX_BASE_URL", &usual, env)?
        .join(&format!("/projects/{}/locations/{region}", path_segment(&project)));
    let id = match older_id(name) {
        (id, Some(date), _) => format!("{id}@{date}"),
        (id, None, _) => id.to_owned(),
    };
    let plain = Endpoint::plain(Provider::Vertex, Api::Messages, &id, address);
    Ok(Endpoint { route: Route::Vertex, is_regional: region != "global", ..plain })
}

/// The variable that sets the model's region, and that region.
fn vertex_region<'a>(name: &str, env: &'a Env) -> Option<(String, &'a str)> {
    // Claude Code has spelled these in several orders.
    let own =
        Claude::named(name).into_iter().flat_map(|Claude { family, version: (major, minor) }| {
            let short = (minor == 0).then(|| format!("{major}_{family}"));
            [format!("{major}_{minor}_{family}"), format!("{family}_{major}_{minor}")]
                .into_iter()
                .chain(short)
        });
    let own = own.map(|model| format!("VERTEX_REGION_CLAUDE_{}", model.to_uppercase()));
    own.chain(["CLOUD_ML_REGION".to_owned()]).find_map(|variable| {
        let region = env.get(&variable)?;
        Some((variable, region))
    })
}

pub(super) fn foundry(env: &Env) -> Result<Address> {
    const BASE: &str = "ANTHROPIC_FOUNDRY_BASE_URL";
    const RESOURCE: &str = "ANTHROPIC_FOUNDRY_RESOURCE";
    let of = |resource| format!("https://{resource}.services.ai.azure.com/anthropic");
    match env.first_of(&[BASE, RESOURCE]) {
        Some((BASE, _)) => Ok(Address::of(BASE, &of("RESOURCE"), env)?.without("/v1")),
        Some((_, name)) => {
            Address::parse(RESOURCE, &of(host_label(RESOURCE, name)?), "my-resource")
        }
        None => Err(Error::new(format_args!("Foundry needs an address: set {RESOURCE} or {BASE}"))),
    }
}

pub(super) fn azure(api: Api, deployment: &str, env: &Env) -> Result<Address> {
    const VARIABLE: &str = "AZURE_OPENAI_ENDPOINT";
    const EXAMPLE: &str = "https://RESOURCE.openai.azure.com";
    let written = env.get(VARIABLE).ok_or_else(|| {
        Error::new(format_args!("Azure OpenAI needs an address: set {VARIABLE}"))
            .hint(format_args!("it should look like {EXAMPLE}"))
    })?;
    let root = Address::parse(VARIABLE, written, EXAMPLE)?.without("/v1").without("/openai");
    // Responses came late to the dated route, so a version that is set may well lack it.
    match env.get("OPENAI_API_VERSION").filter(|_| api == Api::Chat) {
        Some(version) => {
            let mut dated = root.join(&format!("/openai/deployments/{}", path_segment(deployment)));
            dated.url.query_pairs_mut().append_pair("api-version", version);
            Ok(dated)
        }
        None => Ok(root.join("/openai/v1")),
    }
}

/// `text`, if it is one part of a host's name, and so cannot lead to another domain.
fn host_label<'a>(source: &str, text: &'a str) -> Result<&'a str> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Ok(text);
    }
    Err(Error::new(format_args!("{source} is `{}`", convene_trace::one_line(text, 80)))
        .hint("it may hold only letters, digits and hyphens"))
}

/// An ARN's slashes must not divide the path.
pub(super) fn path_segment(text: &str) -> PercentEncode<'_> {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'@');
    utf8_percent_encode(text, ENCODED)
}
