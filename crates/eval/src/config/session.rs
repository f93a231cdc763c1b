//! Session files: a task, and front matter that fills whatever the flags left open.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use convene_trace::event::Mode;

use super::{
    ConfigRoot, Settings,
    flag::{Given, aliases},
    front::{Entry, Front, Place, key_of, squash},
    paths::Paths,
    shipped, work,
};
use crate::{
    env::Env,
    error::{Error, Result, nearest},
    git::find_root,
    text::{self, Document},
};

pub(super) const MAX_BYTES: u64 = 1024 * 1024;

/// Keys that are no flags: this module's own, those of runbooks and suites, and mere labels.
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
    let given = Given { value: session.into(), place: None };
    let session = Session::open(&given, &Paths { env, config: &config }, &mut Vec::new())?;
    let implied =
        if session.front.get("tasks").is_some() { Mode::Runbook } else { Mode::Facilitate };
    Ok(session.mode()?.unwrap_or(implied))
}

/// Fills `settings` from the files that they name, and returns the task and the main file.
pub(super) fn read(
    mode: Mode,
    settings: &mut Settings,
    paths: &Paths,
    warnings: &mut Vec<String>,
) -> Result<(String, Option<SourceFile>)> {
    let open = |given: Option<Given<PathBuf>>, settings: &mut Settings, warnings: &mut _| {
        let Some(given) = given else { return Ok(None) };
        let session = Session::open(&given, paths, warnings)?;
        session.fill(settings, mode, paths, warnings)?;
        Ok::<_, Error>(Some(session))
    };
    let mut task_file = open(chosen_task_file(settings)?, settings, warnings)?;
    let session = open(settings.session.given().cloned(), settings, warnings)?;
    if task_file.is_none() {
        task_file = open(chosen_task_file(settings)?, settings, warnings)?;
    }
    let file = task_file.as_ref().or(session.as_ref());
    let task = match (settings.task.task_text.given(), file) {
        (Some(text), _) if text.place.is_none() || task_file.is_none() => text.value.clone(),
        (_, Some(file)) => file.task(mode)?,
        (_, None) => {
            return Err(Error::new("there is no task").hint(
                "name a session, such as sessions/release-checks, or give --task-file FILE or \
                 --task-text TEXT",
            ));
        }
    };
    let task = match settings.task.task_amend.get() {
        Some(amendment) => format!("{task}\n\n{amendment}"),
        None => task,
    };
    Ok((task, session.or(task_file).map(|session| session.source)))
}

/// The task file, unless a flag gave the text in its place.
fn chosen_task_file(settings: &Settings) -> Result<Option<Given<PathBuf>>> {
    match (settings.task.task_file.given(), settings.task.task_text.given()) {
        (Some(file), Some(text)) if file.place.is_some() == text.place.is_some() => {
            Err(file.blame(Error::new("give `task-file` or `task-text`, not both")))
        }
        (Some(_), Some(text)) if text.place.is_none() => Ok(None),
        (file, _) => Ok(file.cloned()),
    }
}

struct Session {
    source: SourceFile,
    front: Front,
    body: String,
}

impl Session {
    fn open(given: &Given<PathBuf>, paths: &Paths, warnings: &mut Vec<String>) -> Result<Self> {
        let named =
            if given.value == Path::new("-") { Path::new("/dev/stdin") } else { &given.value };
        let path = paths.input(named, given.folder());
        // The repository's own version of a built-in session must win from any of its folders.
        let own = shipped::session(named).map(|file| paths.root().join(file.path));
        let candidates = [path.join("task.md"), path.clone()].into_iter().chain(own);
        for path in candidates {
            let on_disk = paths.on_disk(&path);
            if on_disk.exists() && !on_disk.is_dir() {
                let folder = path.parent().unwrap_or(&path).into();
                let place = Place { file: paths.shown(&path), folder, line: 1 };
                return Self::parse(text::read(&on_disk, MAX_BYTES)?, place);
            }
        }
        if paths.on_disk(&path).is_dir() {
            return Err(given.blame(paths.missing("session file", &path.join("task.md"))));
        }
        let Some(file) = shipped::session(named) else {
            let mut error = paths.missing("session file", &path);
            if error.hints.is_empty() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                error = error.suggest(&name, shipped::session_names());
            }
            return Err(given.blame(error));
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
        Self::parse(file.text(), Place { file: file.path, folder, line: 1 })
    }

    fn parse(text: String, place: Place) -> Result<Self> {
        let keys = squashed_keys();
        let known = |key: &str| keys.contains(key);
        let document = split(&text, &place.file)?;
        let front = match document.front {
            Some(front) => Front::read(front, &place.at(document.front_line), &known)?,
            None => Front { buried: unfenced(&text, &place, &known), ..Front::default() },
        };
        // A session decides what is gated, so nothing in it is guessed.
        if let Some(flaw) = front.flaw {
            return Err(flaw);
        }
        if let Some((_, place)) = front.buried.first() {
            return Err(place.error("this line looks like a setting, but is not read as one").hint(
                "settings stand between two `---` lines at the top of the file, with quotes closed",
            ));
        }
        let body = document.body.trim().into();
        Ok(Self { source: SourceFile { path: place.file, text }, front, body })
    }

    fn mode(&self) -> Result<Option<Mode>> {
        Ok(self.front.get("mode").map(Entry::parse).transpose()?.flatten())
    }

    fn task(&self, mode: Mode) -> Result<String> {
        match (mode, self.body.is_empty()) {
            // Its graph may be in its front matter, and a trace must hold all that a run needs.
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
        if let Some((own, entry)) = self.mode()?.zip(self.front.get("mode"))
            && own != mode
        {
            let error =
                entry.place.error(format_args!("this session is for `{own}`, not `{mode}`"));
            return Err(error.hint(format_args!("run it with `convene {own}`")));
        }
        let mut ignored = Vec::new();
        let mut filled = Vec::new();
        for entry in &self.front.entries {
            let key = squash(&entry.key);
            let names = |field| aliases(field).into_iter().chain([field.to_owned()]);
            let slots = settings.slots();
            match slots.into_iter().find(|slot| names(slot.field).any(|name| squash(&name) == key))
            {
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
                    slot.flag
                        .fill(&entry.text()?, &entry.place)
                        .map_err(|why| entry.invalid(why))?;
                }
                None if key == "routes" && work::WITH_GRAPH.contains(&mode) => {
                    settings.routes = work::routes(entry, paths)?;
                }
                None if key != "routes" && OTHER_KEYS.contains(&key.as_str()) => {}
                None if key != "routes" => {
                    refuse_slip(entry)?;
                    ignored.push(entry);
                }
                _ => ignored.push(entry),
            }
        }
        if let Some(first) = ignored.first() {
            let keys: Vec<String> =
                ignored.iter().map(|entry| format!("`{}`", entry.key)).collect();
            warnings.push(format!("{}: `{mode}` has no use for {}", first.place, keys.join(", ")));
        }
        Ok(())
    }
}

/// A runbook may be a YAML file, which is front matter from top to bottom.
fn split<'a>(text: &'a str, file: &Path) -> Result<Document<'a>> {
    let document = text::split(text, file);
    if is_yaml(file) && !document.as_ref().is_ok_and(|document| document.front.is_some()) {
        return Ok(Document { front: Some(text), front_line: 1, body: "", body_line: 1 });
    }
    document
}

pub(crate) fn is_yaml(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "yaml" || end == "yml")
}

/// Every key that a session's front matter may have.
pub(super) fn squashed_keys() -> BTreeSet<String> {
    keys().iter().map(|key| squash(key)).collect()
}

fn keys() -> Vec<String> {
    let mut settings = Settings::default();
    let fields = settings.slots().into_iter().map(|slot| slot.field);
    let flags =
        fields.flat_map(|field| aliases(field).into_iter().chain([field.replace('_', "-")]));
    flags.chain(OTHER_KEYS.iter().map(|&key| key.into())).collect()
}

/// An unknown key that is close to a known one was meant to set it.
fn refuse_slip(entry: &Entry) -> Result<()> {
    let keys = keys();
    let key = squash(&entry.key);
    let meant = nearest(&entry.key, keys.iter().map(String::as_str)).or_else(|| {
        keys.iter()
            .map(String::as_str)
            .find(|known| strsim::osa_distance(&squash(known), &key) <= 1)
    });
    meant.map_or(Ok(()), |meant| {
        let error = entry.place.error(format_args!("unknown key `{}`", entry.key));
        Err(error.hint(format_args!("did you mean `{meant}`?")))
    })
}

/// Settings near the top of a file with no front matter, in a block that dashes end.
fn unfenced(text: &str, place: &Place, known: &dyn Fn(&str) -> bool) -> Vec<(String, Place)> {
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
            Some((key, _)) if key.starts_with(char::is_lowercase) && known(&squash(key)) => {
                block.push((squash(key), place.at(number)));
            }
            None if !line.is_empty() && !line.starts_with(['-', '#']) => block.clear(),
            _ => {}
        }
    }
    Vec::new()
}
