//! Reads Bash scripts without running them.

mod launchers;
mod named;
mod parse;
mod pin;
mod word;

pub(crate) use self::{
    launchers::{Launcher, program_name},
    named::REVISION_VARIABLES,
    parse::{Opaque, Part, parts},
    pin::{PinnedCommand, PinnedScripts, is_pinned_copy},
    word::{UNKNOWN, Word},
};
