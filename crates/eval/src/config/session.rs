//! Session files: a task, and front matter that fills whatever the flags left open.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::event::Mode;

use super::{
    ConfigRoot, RunOptions, Settings,
    flag::{Sourced, aliases},
    front_matter::{Entry, FrontMatter, Location, key_of, normalize_key, split_session},
    paths::Paths,
    shipped, task_event, work,
};
use crate::{
    env::Env,
    error::{Error, Result, nearest},
    git::find_root,
    text,
};

pub(super) const MAX_BYTES: u64 = 1024 * 1024;

/// Keys that are not flags: `mode`, `routes`, those of runbooks and suites, and descriptive labels.
const OTHER_KEYS: &[&str] = &[
    "mode",
    "routes",
    "tasks",
    "fixture",
    "setup",
    "steps",
    "expect",
    "description",
    "name",
    "title",
    "author",
    "date",
    "tags",
    "version",
];

/// A session or a runbook, as it was read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SourceFile {
    /// Its name for messages: from the current directory, or absolute.
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// The mode that a session is for.
pub(crate) fn session_mode(session: &Path, env: &Env) -> Result<Mode> {
    let config = ConfigRoot::open(&find_root(&env.cwd, env), None, env)?;
    let given = Sourced { value: session.into(), location: None };
    let session = Session::open(&given, false, &Paths { env, config: &config }, &mut Vec::new())?;
    let implied =
        if session.front_matter.get("tasks").is_some() { Mode::Runbook } else { Mode::Facilitate };
    Ok(session.mode()?.unwrap_or(implied))
}

/// The reports that a session in the working tree names, as far as it can be read.
pub(crate) fn session_reports(session: &Path, env: &Env) -> Result<RunOptions> {
    let config = ConfigRoot::open(&find_root(&env.cwd, env), None, env)?;
    let (paths, given) =
        (&Paths { env, config: &config }, Sourced { value: session.into(), location: None });
    let (session, mut settings) =
        (Session::open(&given, false, paths, &mut Vec::new())?, Settings::default());
    // The run itself reports a bad key.
    let _ = session.fill(
        &mut settings,
        session.mode()?.unwrap_or(Mode::Facilitate),
        paths,
        &mut Vec::new(),
    );
    Ok(settings.report.options_with(|given| paths.output(given)))
}

/// Fills `settings` from the files that they name, and returns the task and the main file.
pub(super) fn read(
    mode: Mode,
    settings: &mut Settings,
    paths: &Paths,
    warnings: &mut Vec<String>,
) -> Result<(String, Option<SourceFile>)> {
    let open = |given: Option<Sourced<PathBuf>>, settings: &mut Settings, warnings: &mut _| {
        let Some(given) = given else { return Ok(None) };
        let session = Session::open(&given, mode == Mode::Runbook, paths, warnings)?;
        session.fill(settings, mode, paths, warnings)?;
        settings.start_deadline(mode, paths.env);
        Ok::<_, Error>(Some(session))
    };
    let mut task_file = open(chosen_task_file(settings)?, settings, warnings)?;
    let session = open(settings.session.given().cloned(), settings, warnings)?;
    if task_file.is_none() {
        task_file = open(chosen_task_file(settings)?, settings, warnings)?;
    }
    let file = task_file.as_ref().or(session.as_ref());
    let event = settings.task.task_event.given();
    let event = event.map(|given| task_event::read(&paths.output(given), paths.env)).transpose()?;
    let task = match (settings.task.task_text.given(), file) {
        (Some(text), _) if text.location.is_none() || task_file.is_none() => {
            Some(text.value.clone())
        }
        (_, Some(file)) if event.is_some() && file.body.is_empty() => None,
        (_, Some(file)) => Some(file.task(mode)?),
        (_, None) if event.is_some() => None,
        (_, None) => {
            return Err(Error::new("there is no task").hint(
                "name a session, such as sessions/release-checks, or give --task-file FILE or \
                 --task-text TEXT",
            ));
        }
    };
    let parts = [task, event, settings.task.task_amend.get().cloned()];
    let task = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    Ok((task, session.or(task_file).map(|session| session.source)))
}

/// The task file to read. `--task-text` on the command line overrides a session's `task-file`.
fn chosen_task_file(settings: &Settings) -> Result<Option<Sourced<PathBuf>>> {
    match (settings.task.task_file.given(), settings.task.task_text.given()) {
        (Some(file), Some(text)) if file.location.is_some() == text.location.is_some() => {
            Err(file.at_location(Error::new("give `task-file` or `task-text`, not both")))
        }
        (Some(_), Some(text)) if text.location.is_none() => Ok(None),
        (file, _) => Ok(file.cloned()),
    }
}

struct Session {
    source: SourceFile,
    front_matter: FrontMatter,
    body: String,
}

impl Session {
    fn open(
        given: &Sourced<PathBuf>,
        is_runbook: bool,
        paths: &Paths,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let named =
            if given.value == Path::new("-") { Path::new("/dev/stdin") } else { &given.value };
        let path = paths.input(named, given.folder());
        // The repository's own version of a built-in session must win from any of its folders.
        let own = shipped::session(named).map(|file| paths.root().join(file.path));
        let candidates = [path.join("task.md"), path.clone()].into_iter().chain(own);
        let on_command_line = given.location.is_none().then_some(&path);
        for path in candidates {
            let on_disk = paths.on_disk(&path);
            if on_disk.exists() && !on_disk.is_dir() {
                let folder = path.parent().unwrap_or(&path).into();
                let location = Location { file: paths.shown(&path), folder, line: 1 };
                let read =
                    if on_command_line == Some(&path) { text::read_named } else { text::read };
                return Self::parse(read(&on_disk, MAX_BYTES)?, location, is_runbook);
            }
        }
        if paths.on_disk(&path).is_dir() {
            return Err(given.at_location(paths.missing("session file", &path.join("task.md"))));
        }
        let Some(file) = shipped::session(named) else {
            let mut error = paths.missing("session file", &path);
            if error.hints.is_empty() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                error = error.suggest(&name, shipped::session_names());
            }
            return Err(given.at_location(error));
        };
        if paths.config.commit().is_some() && path.exists() {
            let shown = named.display();
            warnings.push(format!("--config-ref has no {shown}, so the built-in session is used"));
        }
        let stands_alone = shipped::files()
            .iter()
            .all(|other| other.path == file.path || !other.path.starts_with(file.folder()));
        let folder = if stands_alone {
            paths.root().into()
        } else {
            paths.config.shipped()?.join(file.folder())
        };
        Self::parse(file.text(), Location { file: file.path, folder, line: 1 }, is_runbook)
    }

    fn parse(text: String, location: Location, is_runbook: bool) -> Result<Self> {
        let keys = normalized_keys();
        let known = |key: &str| keys.contains(key);
        let document = split_session(&text, &location.file, is_runbook)?;
        let front_matter = match document.front_matter {
            Some(front_matter) => {
                FrontMatter::read(front_matter, &location.at(document.front_matter_line), &known)?
            }
            None => FrontMatter {
                unread_keys: keys_without_fence(&text, &location, &known),
                ..FrontMatter::default()
            },
        };
        // A session decides what the gate checks, so invalid YAML is not read line by line.
        if let Some(yaml_error) = front_matter.yaml_error {
            return Err(yaml_error);
        }
        if let Some((_, location)) = front_matter.unread_keys.first() {
            return Err(location.error("this line looks like a setting, but is not read as one").hint(
                "settings stand between two `---` lines at the top of the file, with quotes closed",
            ));
        }
        let body = document.body.trim().into();
        Ok(Self { source: SourceFile { path: location.file, text }, front_matter, body })
    }

    fn mode(&self) -> Result<Option<Mode>> {
        Ok(self.front_matter.get("mode").map(Entry::parse).transpose()?.flatten())
    }

    fn task(&self, mode: Mode) -> Result<String> {
        match (mode, self.body.is_empty()) {
            // A runbook's tasks may be in its front matter, so the trace records the whole file.
            (Mode::Runbook, _) => Ok(self.source.text.clone()),
            (_, false) => Ok(self.body.clone()),
            (_, true) => {
                Err(Error::new(format_args!("{} holds no task", self.source.path.display()))
                    .hint("write the task below the front matter"))
            }
        }
    }

    fn fill(
        &self,
        settings: &mut Settings,
        mode: Mode,
        paths: &Paths,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        if let Some((own, entry)) = self.mode()?.zip(self.front_matter.get("mode"))
            && own != mode
        {
            let error =
                entry.location.error(format_args!("this session is for `{own}`, not `{mode}`"));
            return Err(error.hint(format_args!("run it with `convene {own}`")));
        }
        let mut ignored = Vec::new();
        let mut filled = Vec::new();
        for entry in &self.front_matter.entries {
            let key = normalize_key(&entry.key);
            let commands = match key.as_str() {
                "verify" | "setup" => Some(&entry.value),
                "expect" => entry.value.get("grade"),
                _ => None,
            };
            let folded = commands.and_then(|commands| entry.folded_lines(commands));
            warnings.extend(folded.map(|note| format!("{}: {note}", entry.location)));
            let names = |field| aliases(field).into_iter().chain([field.to_owned()]);
            let mut slots = settings.slots().into_iter();
            match slots.find(|slot| names(slot.field).any(|name| normalize_key(&name) == key)) {
                Some(slot) if slot.field == "config_ref" => {
                    return Err(entry
                        .invalid("a session cannot say where it is read from")
                        .hint("give --config-ref on the command line"));
                }
                Some(slot) if filled.contains(&slot.field) => {
                    return Err(entry.invalid("it is given twice, under two of its names"));
                }
                Some(slot) if slot.modes.contains(&mode) => {
                    filled.push(slot.field);
                    let text = entry.text()?;
                    slot.flag.fill(&text, &entry.location).map_err(|why| entry.invalid(why))?;
                }
                None if key == "routes" && work::WITH_GRAPH.contains(&mode) => {
                    settings.routes = work::routes(entry, paths)?;
                }
                None if key != "routes" && OTHER_KEYS.contains(&key.as_str()) => {}
                None if key != "routes" => {
                    refuse_typo(entry)?;
                    ignored.push(entry);
                }
                _ => ignored.push(entry),
            }
        }
        if let Some(first) = ignored.first() {
            let keys: Vec<_> = ignored.iter().map(|entry| format!("`{}`", entry.key)).collect();
            let (location, keys) = (&first.location, keys.join(", "));
            warnings.push(format!("{location}: `{mode}` has no use for {keys}"));
        }
        Ok(())
    }
}

/// Every key that a session's front matter may have.
pub(super) fn normalized_keys() -> BTreeSet<String> {
    keys().iter().map(|key| normalize_key(key)).collect()
}

fn keys() -> Vec<String> {
    let mut settings = Settings::default();
    let fields = settings.slots().into_iter().map(|slot| slot.field);
    let flags =
        fields.flat_map(|field| aliases(field).into_iter().chain([field.replace('_', "-")]));
    flags.chain(OTHER_KEYS.iter().map(|&key| key.into())).collect()
}

/// Refuses an unknown key that looks like a typo for a known one.
fn refuse_typo(entry: &Entry) -> Result<()> {
    let keys = keys();
    let key = normalize_key(&entry.key);
    let meant = nearest(&entry.key, keys.iter().map(String::as_str)).or_else(|| {
        keys.iter()
            .map(String::as_str)
            .find(|known| strsim::osa_distance(&normalize_key(known), &key) <= 1)
    });
    meant.map_or(Ok(()), |meant| {
        let error = entry.location.error(format_args!("unknown key `{}`", entry.key));
        Err(error.hint(format_args!("did you mean `{meant}`?")))
    })
}

/// Finds settings whose opening `---` is missing: known keys near the top, above a line of dashes.
fn keys_without_fence(
    text: &str,
    location: &Location,
    known: &dyn Fn(&str) -> bool,
) -> Vec<(String, Location)> {
    let mut block = Vec::new();
    for (line, number) in text.lines().zip(1..).take(40) {
        let line = line.trim();
        if !line.is_empty()
            && line.chars().all(|letter| "-–—+".contains(letter))
            && !block.is_empty()
        {
            return block;
        }
        match key_of(line) {
            Some((key, _)) if key.starts_with(char::is_lowercase) && known(&normalize_key(key)) => {
                block.push((normalize_key(key), location.at(number)));
            }
            None if !line.is_empty() && !line.starts_with(['-', '#']) => block.clear(),
            _ => {}
        }
    }
    Vec::new()
}
