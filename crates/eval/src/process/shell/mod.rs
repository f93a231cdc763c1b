//! Reads Bash scripts without running them.

mod launchers;
mod parse;
mod pin;
mod word;

pub(crate) use self::{
    launchers::{Launcher, program_name},
    parse::{Opaque, Part, parts},
    pin::PinnedScripts,
    word::{UNKNOWN, Word},
};
