//! Builds a run's roster: a profile for each of the mode's roles, with the flags applied.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
};

use convene_trace::event::{AgentName, Grants, Member, Mind, Mode, Persona, Role};

use super::{
    ConfigRoot, Settings,
    catalog::{self, Catalog},
    flag::{List, Sourced},
    model,
    paths::Paths,
    permissions::{
        ToolRule, can_write,
        list::{self, Job},
    },
    profile::Profile,
};
use crate::{
    env::Env,
    error::{Error, Result},
};

/// Names that mean something else in a trace, in mail or in `--require`.
const RESERVED: &[&str] = &[AgentName::ORCHESTRATOR, "system", "shared", "person", "all", "none"];

const MAX_NAME_CHARS: usize = 64;

/// Turns profiles into the members of one run.
pub(super) struct Roster<'a> {
    pub(super) mode: Mode,
    pub(super) settings: &'a Settings,
    pub(super) paths: &'a Paths<'a>,
    pub(super) warnings: &'a mut Vec<String>,
}

impl Roster<'_> {
    /// The members, the lead first.
    pub(super) fn build(mut self) -> Result<Vec<Member>> {
        let team = &self.settings.team;
        let start = self.cwd(team.lead_cwd.given().or(team.cwd.given()))?;
        let catalog = Catalog::new(self.paths, team.profiles_dir.given(), &start)?;
        let seats: &[Role] = match self.mode {
            Mode::Facilitate => &[Role::Facilitator],
            Mode::Supervise => &[Role::Supervisor, Role::Agent],
            Mode::Run => &[Role::Agent],
            Mode::Loop => &[Role::Manager, Role::Worker, Role::Reviewer],
            _ => &[],
        };
        let mut members = Vec::new();
        for &role in seats {
            let chosen = match role {
                Role::Agent | Role::Worker => &team.agent_profile,
                Role::Reviewer => &team.reviewer_profile,
                _ => &team.lead_profile,
            };
            let name = role.to_string();
            let profile = match chosen.given() {
                Some(given) => catalog.find(&given.value, given.location.as_ref())?,
                None => catalog::built_in(&name, self.paths)
                    .unwrap_or_else(|| Err(Error::new(format_args!("no {name} is built in"))))?,
            };
            members.push(self.seat(name, role, &profile)?);
        }
        if !matches!(self.mode, Mode::Supervise | Mode::Run | Mode::Loop) {
            self.add_participants(&catalog, &mut members)?;
        }
        if self.mode == Mode::Facilitate {
            self.require(&mut members)?;
            self.add_verifier(&catalog, &mut members)?;
        }
        if matches!(self.mode, Mode::Facilitate | Mode::Supervise) {
            self.warnings.extend(shared_directories(&members));
        }
        Ok(members)
    }

    fn add_participants(&mut self, catalog: &Catalog, members: &mut Vec<Member>) -> Result<()> {
        let nobody = Sourced { value: List(Vec::new()), location: None };
        let given = self.settings.team.agent_profiles.given().unwrap_or(&nobody);
        if given.value.0.is_empty() {
            return Err(given.at_location(Error::new("there are no participants")).hint(
                "name their profiles with --agent-profiles a,b, or `agent-profiles` in the session",
            ));
        }
        let lead = members.iter().flat_map(|lead| [lead.name.as_str(), &lead.profile]);
        let mut taken: BTreeSet<String> = lead.map(str::to_lowercase).collect();
        for written in &given.value.0 {
            let location = self.settings.owner_locations.get(written).or(given.location.as_ref());
            let profile = catalog.find(written, location)?;
            let name = bus_name(if catalog::is_path(written) { &profile.name } else { written });
            let refusal = if name.is_empty() {
                format!("the profile `{written}` needs a `name` with a letter or a digit in it")
            } else if RESERVED.contains(&name.to_lowercase().as_str()) {
                format!("`{name}` is reserved, so no participant can have that name")
            } else if !taken.insert(name.to_lowercase()) {
                format!("two agents would be named `{name}`")
            } else {
                members.push(self.seat(name, Role::Participant, &profile)?);
                continue;
            };
            return Err(given.at_location(Error::new(refusal)));
        }
        Ok(())
    }

    /// It comes last, so that the others' places in the roster are their seats on the bus.
    fn add_verifier(&mut self, catalog: &Catalog, members: &mut Vec<Member>) -> Result<()> {
        let Some(given) = self.settings.review.verifier_profile.given() else { return Ok(()) };
        let profile = catalog.find(&given.value, given.location.as_ref())?;
        let name = Role::Verifier.to_string();
        if members.iter().any(|member| member.name.as_str() == name) {
            let error = Error::new(format_args!("two agents would be named `{name}`"));
            return Err(given
                .at_location(error)
                .hint("the verifier is not one of `agent-profiles`"));
        }
        // Only a model's blocker is verified, so a team of checks must not need a key for it.
        if members.iter().any(|member| matches!(member.mind, Mind::Model(_))) {
            members.push(self.seat(name, Role::Verifier, &profile)?);
        }
        Ok(())
    }

    pub(super) fn seat(&mut self, name: String, role: Role, profile: &Profile) -> Result<Member> {
        let team = &self.settings.team;
        let own = profile.cwd.as_ref();
        let cwd = match job(role, self.mode) {
            Job::Lead if self.mode != Mode::Loop => team.lead_cwd.given().or(own),
            _ => own.or(team.agent_cwd.given()),
        };
        let cwd = self.paths.recorded(&self.cwd(cwd.or(team.cwd.given()))?);
        let mind = self.mind(role, profile)?;
        let mut member = Member::new(name.into(), role, profile.name.clone(), cwd, mind);
        member.profile_path = profile.path.as_deref().map(|path| self.paths.recorded(path));
        member.description = profile.description.clone();
        member.lane = profile.lane.clone();
        member.color = profile.color.clone();
        if role == Role::Participant && self.mode == Mode::Facilitate {
            member.required = profile.required;
            (member.reviews, member.when) = (profile.reviews.clone(), profile.when.clone());
        }
        // A profile may lower `--max-turns`, but never raise it.
        let asked = self.settings.budgets.max_turns.copied().filter(|turns| *turns > 0);
        member.max_turns = profile.max_turns.filter(|own| asked.is_none_or(|asked| *own < asked));
        member.grants = self.grants(profile);
        if let Mind::Model(persona) = &mut member.mind {
            let listed = self.listed_tools(role, profile);
            self.add_built_in_tools(role, profile, listed.as_deref(), &mut member.grants);
            self.add_mcp_servers(role, profile, listed.as_deref(), &mut member.grants)?;
            self.add_skills(profile, listed.as_deref(), persona, &mut member.grants);
        }
        if profile.check.is_some() && profile.path.is_none() {
            self.paths.config.shipped()?;
        }
        self.warnings.extend(profile.warning.clone());
        Ok(member)
    }

    fn cwd(&self, given: Option<&Sourced<PathBuf>>) -> Result<PathBuf> {
        given.map_or_else(|| Ok(self.paths.env.cwd.clone()), |given| self.paths.directory(given))
    }

    fn mind(&mut self, role: Role, profile: &Profile) -> Result<Mind> {
        if let Some(check) = &profile.check {
            if role != Role::Participant {
                let message = format!("`{}` is a check, which cannot be the {role}", profile.name);
                return Err(profile.location.error(message));
            }
            return Ok(Mind::Check(check.clone()));
        }
        if let Some(command) = &profile.acp {
            let mut persona = Persona::new(format!("acp:{}", profile.name), profile.prompt.clone());
            persona.acp = Some(command.clone());
            return Ok(Mind::Model(persona));
        }
        let models = &self.settings.models;
        let for_role = match role {
            Role::Participant | Role::Agent | Role::Worker | Role::Verifier => &models.agent_model,
            Role::Reviewer => &models.reviewer_model,
            _ => &models.lead_model,
        };
        let mut flags = [for_role.given(), models.model.given()];
        // The command line's --model wins even over a role's model in the session.
        flags.sort_by_key(|given| given.is_some_and(|given| given.location.is_some()));
        let is_rules = |given: &&Sourced<String>| model::is_rules(&given.value);
        let plain = |value: &str| Sourced { value: value.to_owned(), location: None };
        let variable = model::from_env(self.paths.env);
        let from_env = variable.as_ref().map(|(_, model)| plain(model));
        let default = plain(model::DEFAULT);
        let own = profile.model.as_ref();
        let order = [own.filter(is_rules), flags[0], flags[1], own, from_env.as_ref()];
        let chosen = order.into_iter().flatten().find(|given| !model::defers(&given.value));
        match chosen.unwrap_or(&default) {
            chosen if is_rules(&chosen) && role == Role::Facilitator => Ok(Mind::Rules),
            chosen if is_rules(&chosen) => Err(chosen.at_location(Error::new(format_args!(
                "`{}` has the model `rules`, which only a facilitator can have",
                profile.name
            )))),
            chosen => {
                let model = model::canonical(&chosen.value, chosen.folder(), self.paths);
                let model =
                    model.map_err(|error| match from_env.as_ref().zip(variable.as_ref()) {
                        Some((given, (variable, _))) if std::ptr::eq(chosen, given) => {
                            error.hint(format_args!("{variable} names this model"))
                        }
                        _ => chosen.at_location(error),
                    })?;
                let overruled = model::overruled_cloud(&chosen.value, &model, self.paths.env);
                let overruled = overruled.filter(|warning| !self.warnings.contains(warning));
                self.warnings.extend(overruled);
                let mut persona = Persona::new(model, profile.prompt.clone());
                persona.fallback_models = self.fallback_models()?;
                persona.fallback_models.retain(|fallback| *fallback != persona.model);
                persona.effort = profile.effort.clone();
                Ok(Mind::Model(persona))
            }
        }
    }

    fn fallback_models(&self) -> Result<Vec<String>> {
        let Some(given) = self.settings.models.fallback_model.given() else {
            return Ok(Vec::new());
        };
        let canonical = |written: &String| model::canonical(written, given.folder(), self.paths);
        given.value.0.iter().map(canonical).collect::<Result<_>>().map_err(|e| given.at_location(e))
    }

    fn grants(&self, profile: &Profile) -> Grants {
        let resolve = |written: &[String]| {
            let path = |path: &String| self.paths.join(self.paths.root(), Path::new(path));
            written.iter().map(|written| self.paths.recorded(&path(written))).collect()
        };
        let mut grants = Grants::default();
        grants.readable = resolve(&profile.readable);
        grants.writable = resolve(&profile.writable);
        grants.network = profile.network;
        grants.env = profile.env.clone();
        grants.confinement = profile.confinement;
        grants
    }

    /// The tools that a flag or the profile lists, or `None` if the role decides.
    fn listed_tools(&mut self, role: Role, profile: &Profile) -> Option<Vec<String>> {
        let flag = match (job(role, self.mode), role) {
            (_, Role::Reviewer) => None,
            (Job::Lead, _) => self.settings.team.lead_allowed_tools.get(),
            _ => self.settings.team.allowed_tools.get(),
        };
        match flag.map(|text| list::allowed(text)) {
            None => profile.tools.clone(),
            Some(list) => list.map(|list| {
                if !list.unknown.is_empty() {
                    self.warnings.push(format!("convene has no {}", list.unknown.join(", ")));
                }
                list.rules
            }),
        }
    }

    fn add_built_in_tools(
        &self,
        role: Role,
        profile: &Profile,
        listed: Option<&[String]>,
        grants: &mut Grants,
    ) {
        grants.tools = listed.map_or_else(|| job(role, self.mode).tools(), <[_]>::to_vec);
        grants.tools.retain(|rule| {
            ToolRule::parse(rule).is_some_and(|ToolRule { tool, .. }| {
                !(profile.disallowed_tools.contains(&tool.to_string())
                    || (role == Role::Reviewer && tool.writes()))
            })
        });
        grants.disallowed_tools = profile.disallowed_tools.clone();
    }

    fn require(&self, members: &mut [Member]) -> Result<()> {
        let Some(given) = self.settings.trust.require.given() else { return Ok(()) };
        let participants = members.get_mut(1..).unwrap_or_default();
        for name in given.value.0.iter().filter(|name| *name != "none") {
            let is_named = |member: &Member| {
                name == "all" || member.name.as_str() == name || member.profile == *name
            };
            if !participants.iter().any(is_named) {
                let names: Vec<&str> = participants.iter().map(|one| one.name.as_str()).collect();
                let error = Error::new(format_args!("`{name}` is required, but is no participant"))
                    .suggest(name, names.iter().copied().chain(["all"]))
                    .hint(format_args!("the participants are {}", names.join(", ")));
                return Err(given.at_location(error));
            }
            participants.iter_mut().for_each(|member| member.required |= is_named(member));
        }
        Ok(())
    }
}

fn job(role: Role, mode: Mode) -> Job {
    match role {
        Role::Agent | Role::Worker => Job::Change,
        Role::Participant if mode != Mode::Facilitate => Job::Change,
        Role::Participant | Role::Reviewer | Role::Verifier => Job::Examine,
        _ => Job::Lead,
    }
}

/// `name` with nothing in it that could break the header of a message.
fn bus_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    name.trim_start_matches(['-', '_', '.']).chars().take(MAX_NAME_CHARS).collect()
}

fn shared_directories(members: &[Member]) -> impl Iterator<Item = String> {
    let mut writers: BTreeMap<&Path, Vec<&str>> = BTreeMap::new();
    for member in members.iter().filter(|member| can_write(&member.grants)) {
        writers.entry(&member.cwd).or_default().push(member.name.as_str());
    }
    writers.into_iter().filter(|(_, names)| names.len() > 1).map(|(dir, names)| {
        format!(
            "{} can each write to `{}`, and may undo each other's work; give each its own `cwd`",
            names.join(", "),
            dir.display()
        )
    })
}

/// A trace's member as the local profile describes it now, to compare with the recorded one.
pub(crate) fn local_member(
    recorded: &Member,
    is_from_elsewhere: bool,
    config: &ConfigRoot,
    env: &Env,
) -> Option<Member> {
    let paths = &Paths { env, config };
    let is_inside =
        |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
    let profile = match &recorded.profile_path {
        // A file outside the repository may have come with the trace.
        Some(path) if is_from_elsewhere && !is_inside(path) => return None,
        Some(path) => {
            let file = config.built_in(path).unwrap_or_else(|| paths.root().join(path));
            catalog::load(&file, paths).ok()?
        }
        None => catalog::built_in(&recorded.profile, paths)?.ok()?,
    };
    // The model may have come from a flag and grants nothing, so the recorded one is put back
    // below.
    let model = Sourced { value: "anthropic:unused".to_owned(), location: None };
    let mut profile = Profile { model: Some(model), ..profile };
    // The first release ignored `skills`, and its traces must still replay.
    if recorded.persona().is_some_and(|persona| persona.skills.is_empty()) {
        profile.skills = None;
    }
    // A participant's default tools depend on the mode, which the recorded list gives away.
    let mut listed = recorded.grants.tools.iter().filter_map(|rule| ToolRule::parse(rule));
    let mode =
        if listed.any(|rule| rule.tool.writes()) { Mode::Collaborate } else { Mode::Facilitate };
    let mut roster =
        Roster { mode, settings: &Settings::default(), paths, warnings: &mut Vec::new() };
    let mut local = roster.seat(recorded.name.to_string(), recorded.role, &profile).ok()?;
    if profile.cwd.is_none() {
        local.cwd = recorded.cwd.clone();
    }
    if let Mind::Model(persona) = &mut local.mind {
        match recorded.persona() {
            Some(was) => {
                persona.model = was.model.clone();
                persona.fallback_models = was.fallback_models.clone();
            }
            None if recorded.mind == Mind::Rules => local.mind = Mind::Rules,
            None => return None,
        }
    }
    Some(local)
}

/// The files that the members' profile names resolve to without `--profiles-dir`.
pub(crate) fn usual_profiles(roster: &[Member], config: &ConfigRoot, env: &Env) -> Vec<PathBuf> {
    let paths = &Paths { env, config };
    let Ok(catalog) = Catalog::new(paths, None, paths.root()) else { return Vec::new() };
    let found = roster.iter().filter_map(|member| catalog.find(&member.profile, None).ok()?.path);
    found.map(|path| paths.recorded(&path)).collect()
}
