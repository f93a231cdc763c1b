//! Read: a range of lines of a text file, or an image.

use std::{
    io,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use convene_trace::event::Image;

use super::{
    PathAccess, Stop,
    disk::{self, Contents, LARGEST_FILE},
};
use crate::{
    config::Tool,
    error::nearest,
    text,
    tools::{
        call::{Arguments, Outcome, Refusal},
        clip::{self, Page},
    },
};

const DEFAULT_LINES: usize = 2_000;
/// In base64 this is 5 MB, the most that providers take.
const LARGEST_IMAGE: usize = 3_750_000;

pub(in crate::tools) fn read(
    access: &PathAccess,
    arguments: &Arguments,
    _: &Stop,
) -> Result<Outcome, Refusal> {
    let requested = arguments.text("file_path")?;
    let first = arguments.number("offset")?.unwrap_or(1).max(1);
    let limit = arguments.number("limit")?.filter(|limit| *limit > 0);
    let path = access.file(Tool::Read, requested)?;
    let contents =
        disk::load(&path).map_err(|error| cannot_read(access, requested, &path, &error))?;
    if let Some(media_type) = image_type(&contents.bytes) {
        return image(requested, path, media_type, &contents.bytes);
    }
    let Some(text) = clean_text(access, &contents) else {
        return Err(Refusal::error(format_args!(
            "{requested} is a binary file, which Read cannot show."
        )));
    };
    let total = text.lines().count();
    if first > total.max(1) {
        return Err(Refusal::error(format_args!(
            "{requested} has {total} lines; `offset` is past them."
        )));
    }

    let mut page = Page::default();
    let wanted = limit.unwrap_or(DEFAULT_LINES);
    for (index, line) in text.lines().enumerate().skip(first - 1).take(wanted) {
        if !page.push(&format!("{}\t", index + 1), line) {
            break;
        }
    }
    let last = first - 1 + page.lines;
    let (clipped, looked_at) = (page.cut_line, vec![path]);
    let mut outcome = Outcome { clipped, looked_at, ..page.text.into() };
    if page.cut_line {
        outcome.note("long lines are cut; `cut -c` in Bash shows the rest");
    }
    if last < total {
        // A result that holds all the requested lines does not count as clipped.
        outcome.clipped |= limit != Some(page.lines);
        let next = last + 1;
        outcome.note(format_args!("lines {first}-{last} of {total}; go on with offset {next}"));
    } else if total == 0 && contents.whole {
        outcome.note("the file is empty");
    }
    if !contents.whole {
        outcome.clipped = true;
        let size = LARGEST_FILE >> 20;
        outcome.note(format_args!("Read stops after {size} MiB of a file; Bash can show the rest"));
    }
    Ok(outcome)
}

/// A whole file is cleaned before any lines are picked, since a secret may span several.
pub(super) fn clean_text(access: &PathAccess, contents: &Contents) -> Option<String> {
    let (text, _) = text::decode(&contents.bytes)?;
    let mut text = access.sanitizer.clean(&text);
    if !contents.whole {
        text.truncate(clip::head(&text, text.len().saturating_sub(clip::MARGIN)).len());
    }
    Some(text)
}

pub(super) fn cannot_read(
    access: &PathAccess,
    requested: &str,
    path: &Path,
    error: &io::Error,
) -> Refusal {
    if error.kind() != io::ErrorKind::NotFound {
        return Refusal::error(format_args!("Cannot read {requested}: {error}."));
    }
    let siblings = path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
    let mut names: Vec<_> = siblings
        .filter(|entry| access.file(Tool::Read, &entry.path().to_string_lossy()).is_ok())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let hint = nearest(&name, names.iter().map(String::as_str))
        .map(|name| format!(" Did you mean {}?", access.show(&path.with_file_name(name))));
    Refusal::error(format_args!("{requested} does not exist.{}", hint.unwrap_or_default()))
}

/// By content and not by name, since a provider refuses a whole request over a mislabelled image.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        // GIF and WebP signatures are letters, so a script could start with one to avoid being
        // read.
        _ if !bytes.contains(&0) => None,
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// An image from elsewhere than a file, if a provider would take it.
pub(in crate::tools) fn image_for_model(base64: &str) -> Option<Image> {
    let bytes = STANDARD.decode(base64).ok().filter(|bytes| bytes.len() <= LARGEST_IMAGE)?;
    Some(Image::new(image_type(&bytes)?.into(), base64.into()))
}

fn image(
    requested: &str,
    path: PathBuf,
    media_type: &str,
    bytes: &[u8],
) -> Result<Outcome, Refusal> {
    if bytes.len() > LARGEST_IMAGE {
        return Err(Refusal::error(format_args!(
            "{requested} is an image of more than {LARGEST_IMAGE} bytes, too large to show."
        )));
    }
    Ok(Outcome {
        text: format!("[{media_type}, {} bytes]", bytes.len()),
        image: Some(Image::new(media_type.into(), STANDARD.encode(bytes))),
        looked_at: vec![path],
        ..Outcome::default()
    })
}
