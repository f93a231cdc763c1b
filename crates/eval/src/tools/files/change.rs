//! Edit and Write.
//!
//! A model writes in the terms in which it was shown a file: plain line ends, stable names for
//! directories, markers for secrets. The first two are turned back, and the last is refused.

use std::{io, path::Path};

use super::{
    PathAccess, Stop,
    disk::{self, Contents},
    read::cannot_read,
    text::{self, Format},
};
use crate::tools::{
    call::{Arguments, Outcome, Refusal},
    spec::Tool,
};

pub(in crate::tools) fn edit(
    reach: &PathAccess,
    arguments: &Arguments,
    _: &Stop,
) -> Result<Outcome, Refusal> {
    let given = arguments.text("file_path")?;
    let (old, new) = (arguments.text("old_string")?, arguments.text("new_string")?);
    let replace_all = arguments.flag("replace_all")?;
    let path = reach.file(Tool::Edit, given)?;
    if old == new {
        return Err(Refusal::error("`old_string` and `new_string` are the same."));
    }
    let contents = match disk::load(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && old.is_empty() => {
            Contents { bytes: Vec::new(), whole: true }
        }
        loaded => loaded.map_err(|error| cannot_read(reach, given, &path, &error))?,
    };
    let (before, format) = text::decode(&contents.bytes)
        .filter(|(text, format)| {
            contents.whole && format.encode(text).as_ref() == Some(&contents.bytes)
        })
        .ok_or_else(|| {
            Refusal::error(format_args!(
                "{given} is binary, too large or badly encoded, so Edit would damage it."
            ))
        })?;
    if old.is_empty() && !before.is_empty() {
        return Err(Refusal::error(format_args!("`old_string` is empty, but {given} is not.")));
    }

    let Some((old, new)) =
        spellings(reach, &before, old, new).find(|(old, _)| before.contains(old))
    else {
        let hint = if reach.cleaner.redactor().count_markers(old) > 0 {
            "A [REDACTED] marker stands for a secret and is not in the file; edit around it"
        } else {
            "It must match exactly, without Read's line numbers"
        };
        return Err(Refusal::error(format_args!("`old_string` is not in {given}. {hint}.")));
    };
    let count = before.matches(&old).count();
    if count > 1 && !replace_all {
        return Err(Refusal::error(format_args!(
            "`old_string` occurs {count} times in {given}. Give more of its surroundings, or set \
             `replace_all`."
        )));
    }
    if count.saturating_mul(new.len()) as u64 > disk::LARGEST_FILE {
        return Err(Refusal::error(format_args!("That would make {given} too large.")));
    }
    save(reach, given, &path, &before, &before.replace(&old, &new), format)?;
    let places = if count == 1 { String::new() } else { format!(" in {count} places") };
    Ok(format!("Edited {}{places}.", reach.show(&path)).into())
}

pub(in crate::tools) fn write(
    reach: &PathAccess,
    arguments: &Arguments,
    _: &Stop,
) -> Result<Outcome, Refusal> {
    let given = arguments.text("file_path")?;
    let mut after = arguments.text("content")?.to_owned();
    let path = reach.file(Tool::Write, given)?;
    let (bytes, did) = match disk::load(&path) {
        Ok(contents) => (contents.bytes, "Overwrote"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => (Vec::new(), "Created"),
        Err(error) => return Err(cannot_write(given, &error)),
    };
    let (before, format) = text::decode(&bytes).unwrap_or(("".into(), Format::PLAIN));
    for (name, real) in reach.cleaner.names_in(&before, &reach.temp) {
        if before.contains(name) && after.contains(name) {
            return Err(Refusal::error(format_args!(
                "In {given}, {name} is in places that very text and in others stands for a real \
                 path. Use Edit, so that each stays what it is."
            )));
        }
        after = after.replace(name, &real);
    }
    if text::uses_crlf(&before) {
        after = text::with_crlf(&after);
    }
    let format = if format.encode(&after).is_some() { format } else { Format::PLAIN };
    save(reach, given, &path, &before, &after, format)?;
    Ok(format!("{did} {}.", reach.show(&path)).into())
}

/// What `old` and `new` may mean in `file`, the likeliest first.
fn spellings(
    reach: &PathAccess,
    file: &str,
    old: &str,
    new: &str,
) -> impl Iterator<Item = (String, String)> + use<> {
    let names = reach.cleaner.names_in(file, &reach.temp);
    let with_paths = |text: &str| {
        names.iter().fold(text.to_owned(), |text, (name, real)| text.replace(name, real))
    };
    let mut meanings = [(with_paths(old), with_paths(new)), (old.to_owned(), new.to_owned())];
    if names.iter().any(|(name, _)| file.contains(name)) {
        meanings.reverse();
    }
    let crlf_first = text::uses_crlf(file);
    meanings.into_iter().flat_map(move |plain| {
        let crlf = (text::with_crlf(&plain.0), text::with_crlf(&plain.1));
        // A text that starts at a line's end must take the CR before it too.
        if crlf_first { [crlf, plain] } else { [plain, crlf] }
    })
}

fn save(
    reach: &PathAccess,
    given: &str,
    path: &Path,
    before: &str,
    after: &str,
    format: Format,
) -> Result<(), Refusal> {
    let redactor = reach.cleaner.redactor();
    if redactor.count_markers(after) > redactor.count_markers(before) {
        return Err(Refusal::denied(format_args!(
            "That would write a [REDACTED] marker to {given}. A marker only stands for a secret \
             that you were not shown. Use Edit around the secret, or leave the marker out."
        )));
    }
    let bytes = format.encode(after).ok_or_else(|| {
        Refusal::error(format_args!(
            "{given} is not UTF-8, and its encoding lacks a character of the new text."
        ))
    })?;
    disk::store(path, &bytes).map_err(|error| cannot_write(given, &error))
}

fn cannot_write(given: &str, error: &io::Error) -> Refusal {
    Refusal::error(format_args!("Cannot write {given}: {error}."))
}
