//! Which MCP servers an agent is granted, and how each is defined.

use std::{collections::BTreeMap, path::Path};

use convene_trace::{
    Redactor,
    event::{Grants, McpServer, Member, Role},
    fills_markers,
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    ConfigRoot,
    flag::List,
    front_matter::Entry,
    paths::Paths,
    permissions::mcp::{self, PREFIX},
    profile::Profile,
    roster::Roster,
};
use crate::{
    env::Env,
    error::{Context, Error, Result},
    text,
};

const USUAL_FILE: &str = ".mcp.json";
const MAX_BYTES: u64 = 1024 * 1024;

/// Each server's name, with the place of its definition and the definition itself. One is read only
/// once it is granted, so that a server which convene cannot use is in nobody's way.
type Definitions = BTreeMap<String, (String, Value)>;

#[derive(Deserialize)]
struct ConfigFile {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: Map<String, Value>,
}

#[derive(Deserialize)]
struct Definition {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<Value>,
    #[serde(default)]
    env: Map<String, Value>,
    url: Option<String>,
    #[serde(default)]
    headers: Map<String, Value>,
    #[serde(rename = "headersHelper")]
    headers_helper: Option<Value>,
}

impl Roster<'_> {
    /// Adds the MCP rules that apply to `grants`, and the servers that they name. `listed` is the
    /// agent's list of tools, if it has one.
    pub(super) fn add_mcp_servers(
        &mut self,
        role: Role,
        profile: &Profile,
        listed: Option<&[String]>,
        grants: &mut Grants,
    ) -> Result<()> {
        let flags = &self.settings.extensions;
        let does_the_work = matches!(role, Role::Agent | Role::Worker | Role::Participant);
        let flagged = match flags.mcp_server.get() {
            Some(List(names)) if does_the_work => names.as_slice(),
            _ => &[],
        };
        let listed_rules = listed.into_iter().flatten().filter(|rule| rule.starts_with(PREFIX));
        let mut rules: Vec<String> = listed_rules.cloned().collect();
        let mut definitions = Definitions::new();
        if let Some(given) = flags.mcp_config.given() {
            for written in &given.value.0 {
                let read = read_file(written, given.folder(), self.paths);
                definitions.extend(read.map_err(|error| given.at_location(error))?);
            }
            for name in own_servers(profile.mcp_servers.as_ref(), &mut definitions)? {
                if listed.is_none() {
                    rules.push(format!("{PREFIX}{name}"));
                } else if !rules.iter().any(|rule| mcp::names(rule, &name)) {
                    let file = profile.location.file.display();
                    self.warnings.push(format!(
                        "{file}: `tools` grants nothing of `{name}`; add `{PREFIX}{name}`"
                    ));
                }
            }
        } else {
            let mut ignored = std::mem::take(&mut rules);
            ignored.retain(|rule| !flagged.iter().any(|name| mcp::names(rule, name)));
            ignored.extend(profile.mcp_servers.iter().map(|entry| entry.key.clone()));
            if !ignored.is_empty() {
                let (file, ignored) = (profile.location.file.display(), ignored.join("`, `"));
                self.warnings
                    .push(format!("{file}: without --mcp-config, convene ignores `{ignored}`"));
            }
            if !flagged.is_empty() {
                definitions = read_file("auto", None, self.paths)?;
            }
        }
        for name in flagged {
            if !definitions.contains_key(name) {
                let definition = fit_eval_service(name, &definitions, self.paths)?;
                definitions.insert(name.clone(), ("--mcp-server".into(), definition));
            }
            rules.push(format!("{PREFIX}{name}"));
        }
        for rule in rules {
            let Some((name, (place, written))) =
                definitions.iter().rfind(|(name, _)| mcp::names(&rule, name))
            else {
                let file = profile.location.file.display();
                self.warnings.push(format!("{file}: no MCP server is defined for `{rule}`"));
                continue;
            };
            if mcp::denies(grants, name, "") {
                continue;
            }
            grants.tools.push(rule);
            if grants.mcp_servers.iter().all(|server| server.name != *name) {
                let server = define(name, written)
                    .context(format_args!("{place}: the MCP server `{name}`"))?;
                grants.mcp_servers.push(server);
            }
        }
        Ok(())
    }
}

/// Knows the environment's secrets, and those that the roster's MCP servers are defined with.
pub(crate) fn redactor(roster: &[Member], env: &Env) -> Redactor {
    let written = written_values(roster);
    let written = written.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    Redactor::new(env.text_variables().chain(written))
}

/// The named values that the servers' definitions write out, some of which may be secrets.
fn written_values(roster: &[Member]) -> Vec<(String, String)> {
    let mut values = Vec::new();
    for server in roster.iter().flat_map(|member| &member.grants.mcp_servers) {
        let query = server.url.iter().filter_map(|url| url.split_once('?'));
        let assigned = server.env.iter().chain(&server.command).map(String::as_str);
        let assigned = assigned.chain(query.flat_map(|(_, query)| query.split('&')));
        let flags = server.command.iter().zip(server.command.iter().skip(1));
        let flags = flags.filter(|(flag, value)| flag.starts_with("--") && !value.starts_with('-'));
        let pairs = (assigned.filter_map(|pair| pair.split_once('=')))
            .chain(server.headers.iter().filter_map(|header| header.split_once(": ")))
            .chain(flags.map(|(flag, value)| (flag.as_str(), value.as_str())));
        values.extend(pairs.filter(|(_, value)| !value.contains("${")).map(|(name, value)| {
            (name.trim_start_matches('-').replace('-', "_").to_uppercase(), value.to_owned())
        }));
    }
    values
}

/// The repository's definition of a server, if it is the recorded one with its secrets put back.
pub(crate) fn unredacted_server(recorded: &McpServer, config: &ConfigRoot) -> Option<McpServer> {
    let text = text::read(&config.path().join(USUAL_FILE), MAX_BYTES).ok()?;
    let ConfigFile { servers } = serde_json::from_str(&text).ok()?;
    let local = define(&recorded.name, servers.get(&recorded.name)?).ok()?;
    let json = |server| serde_json::to_string(server).ok();
    fills_markers(&json(&local)?, &json(recorded)?).then_some(local)
}

/// `auto` is the repository's `.mcp.json`, if it has one.
fn read_file(written: &str, folder: Option<&Path>, paths: &Paths) -> Result<Definitions> {
    let is_auto = written == "auto";
    let file = if is_auto {
        paths.root().join(USUAL_FILE)
    } else {
        paths.input(Path::new(written), folder)
    };
    let on_disk = paths.on_disk(&file);
    if !on_disk.exists() {
        return if is_auto {
            Ok(Definitions::new())
        } else {
            Err(paths.missing("MCP configuration", &file))
        };
    }
    let shown = paths.shown(&file).display().to_string();
    let ConfigFile { servers } = serde_json::from_str(&text::read(&on_disk, MAX_BYTES)?)
        .context(format_args!("{shown} is not an MCP configuration"))
        .map_err(|error| error.hint(r#"write {"mcpServers": {"NAME": {"command": "PROGRAM"}}}"#))?;
    Ok(servers.into_iter().map(|(name, written)| (name, (shown.clone(), written))).collect())
}

/// The names in a profile's `mcpServers`. Those that it defines itself are added to `definitions`.
fn own_servers(entry: Option<&Entry>, definitions: &mut Definitions) -> Result<Vec<String>> {
    let Some(entry) = entry else { return Ok(Vec::new()) };
    let items = match serde_json::to_value(&entry.value).map_err(|why| entry.invalid(why))? {
        Value::Array(items) => items,
        one => vec![one],
    };
    let mut names = Vec::new();
    for item in items {
        match item {
            Value::Null => {}
            Value::String(list) => names.extend(list.split(',').map(|name| name.trim().to_owned())),
            Value::Object(inline) => {
                for (name, written) in inline {
                    definitions.insert(name.clone(), (entry.location.to_string(), written));
                    names.push(name);
                }
            }
            _ => return Err(entry.invalid("expected the names of servers, or their definitions")),
        }
    }
    Ok(names)
}

/// fit-eval gives any name to the one server that its variables point at.
fn fit_eval_service(name: &str, definitions: &Definitions, paths: &Paths) -> Result<Value> {
    if paths.env.get("SERVICE_MCP_URL").is_none() {
        return Err(Error::new(format_args!("no MCP server `{name}` is defined"))
            .suggest(name, definitions.keys().map(String::as_str))
            .hint(format_args!(
                "define it in {USUAL_FILE}, or in the file that --mcp-config names"
            )));
    }
    Ok(serde_json::json!({
        "url": "${SERVICE_MCP_URL}",
        "headers": { "Authorization": "Bearer ${MCP_TOKEN}" },
    }))
}

fn define(name: &str, written: &Value) -> Result<McpServer, String> {
    let Definition { transport, command, args, env, url, headers, headers_helper } =
        Definition::deserialize(written).map_err(|why| why.to_string())?;
    // YAML reads a port or a switch as no string.
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let pairs = |map: Map<String, Value>, joint: &str| {
        map.iter().map(|(name, value)| format!("{name}{joint}{}", text(value))).collect()
    };
    let mut server = McpServer::new(name.to_owned());
    match (transport.as_deref(), command, url) {
        _ if headers_helper.is_some() => {
            return Err("`headersHelper` is not run; put a ${VARIABLE} in `headers`".into());
        }
        (None | Some("stdio" | "local"), Some(program), _) => {
            server.command = [program].into_iter().chain(args.iter().map(text)).collect();
            server.env = pairs(env, "=");
        }
        (None | Some("http" | "streamable-http"), _, Some(url)) => {
            (server.url, server.headers) = (Some(url), pairs(headers, ": "));
        }
        _ => return Err("expected a `command`, or `type: http` with a `url`".into()),
    }
    Ok(server)
}
