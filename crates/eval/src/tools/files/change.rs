//! Edit and Write.
//!
//! A model sees a file with plain line ends, stable names for directories, and markers for secrets.
//! When it writes, line ends and names are converted back, and a new marker is refused.

use std::{io, path::Path};

use super::{
    PathAccess, Stop,
    disk::{self, Contents},
    read::cannot_read,
};
use crate::{
    config::Tool,
    text::{self, Format},
    tools::call::{Arguments, Outcome, Refusal},
};

pub(in crate::tools) fn edit(
    access: &PathAccess,
    arguments: &Arguments,
    _: &Stop,
) -> Result<Outcome, Refusal> {
    let requested = arguments.text("file_path")?;
    let (old, new) = (arguments.text("old_string")?, arguments.text("new_string")?);
    let replace_all = arguments.flag("replace_all")?;
    let path = access.file(Tool::Edit, requested)?;
    if old == new {
        return Err(Refusal::error("`old_string` and `new_string` are the same."));
    }
    let contents = match disk::load(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && old.is_empty() => {
            Contents { bytes: Vec::new(), whole: true }
        }
        loaded => loaded.map_err(|error| cannot_read(access, requested, &path, &error))?,
    };
    let (before, format) = text::decode(&contents.bytes)
        .filter(|(text, format)| {
            contents.whole && format.encode(text).as_ref() == Some(&contents.bytes)
        })
        .ok_or_else(|| {
            Refusal::error(format_args!(
                "{requested} is binary, too large or badly encoded, so Edit would damage it."
            ))
        })?;
    if old.is_empty() && !before.is_empty() {
        return Err(Refusal::error(format_args!("`old_string` is empty, but {requested} is not.")));
    }

    let Some((old, new)) =
        spellings(access, &before, old, new).find(|(old, _)| before.contains(old))
    else {
        let hint = if access.sanitizer.redactor().count_markers(old) > 0 {
            "A [REDACTED] marker stands for a secret and is not in the file; edit around it"
        } else {
            "It must match exactly, without Read's line numbers"
        };
        return Err(Refusal::error(format_args!("`old_string` is not in {requested}. {hint}.")));
    };
    let count = before.matches(&old).count();
    if count > 1 && !replace_all {
        return Err(Refusal::error(format_args!(
            "`old_string` occurs {count} times in {requested}. Give more of its surroundings, or set \
             `replace_all`."
        )));
    }
    if count.saturating_mul(new.len()) as u64 > disk::LARGEST_FILE {
        return Err(Refusal::error(format_args!("That would make {requested} too large.")));
    }
    save(access, requested, &path, &before, &before.replace(&old, &new), format)?;
    let places = if count == 1 { String::new() } else { format!(" in {count} places") };
    Ok(format!("Edited {}{places}.", access.show(&path)).into())
}

pub(in crate::tools) fn write(
    access: &PathAccess,
    arguments: &Arguments,
    _: &Stop,
) -> Result<Outcome, Refusal> {
    let requested = arguments.text("file_path")?;
    let mut after = arguments.text("content")?.to_owned();
    let path = access.file(Tool::Write, requested)?;
    let (bytes, did) = match disk::load(&path) {
        Ok(contents) => (contents.bytes, "Overwrote"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => (Vec::new(), "Created"),
        Err(error) => return Err(cannot_write(requested, &error)),
    };
    let (before, format) = text::decode(&bytes).unwrap_or(("".into(), Format::PLAIN));
    for (name, real) in access.sanitizer.names_in(&before, &access.temp) {
        if before.contains(name) && after.contains(name) {
            return Err(Refusal::error(format_args!(
                "In {requested}, {name} is in places that very text and in others stands for a real \
                 path. Use Edit, so that each stays what it is."
            )));
        }
        after = after.replace(name, &real);
    }
    if text::uses_crlf(&before) {
        after = text::with_crlf(&after);
    }
    let format = if format.encode(&after).is_some() { format } else { Format::PLAIN };
    save(access, requested, &path, &before, &after, format)?;
    Ok(format!("{did} {}.", access.show(&path)).into())
}

/// What `old` and `new` may mean in `file`, the likeliest first.
fn spellings(
    access: &PathAccess,
    file: &str,
    old: &str,
    new: &str,
) -> impl Iterator<Item = (String, String)> + use<> {
    let names = access.sanitizer.names_in(file, &access.temp);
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
    access: &PathAccess,
    requested: &str,
    path: &Path,
    before: &str,
    after: &str,
    format: Format,
) -> Result<(), Refusal> {
    let redactor = access.sanitizer.redactor();
    if redactor.count_markers(after) > redactor.count_markers(before) {
        return Err(Refusal::denied(format_args!(
            "That would write a [REDACTED] marker to {requested}. A marker only stands for a secret \
             that you were not shown. Use Edit around the secret, or leave the marker out."
        )));
    }
    let bytes = format.encode(after).ok_or_else(|| {
        Refusal::error(format_args!(
            "{requested} is not UTF-8, and its encoding lacks a character of the new text."
        ))
    })?;
    disk::store(path, &bytes).map_err(|error| cannot_write(requested, &error))
}

fn cannot_write(requested: &str, error: &io::Error) -> Refusal {
    Refusal::error(format_args!("Cannot write {requested}: {error}."))
}
