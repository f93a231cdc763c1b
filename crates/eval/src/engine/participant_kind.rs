//! The kinds of participant that this version can run.

use convene_trace::event::{Check, Member, Mind};

use crate::error::{Error, Result};

/// What answers for a member.
///
/// `Mind` is open to later variants, so a match on it needs a catch-all arm, which would treat a
/// new kind as some old one. Code that acts by kind matches on this closed type instead.
#[derive(Clone, Copy)]
pub(crate) enum ParticipantKind<'a> {
    /// Reads prompts and calls tools. `participant::wake` runs it.
    Agent,
    /// The user's own command. `participant::run_check` runs it.
    Check(&'a Check),
    /// The facilitator that follows fixed rules.
    Chair,
}

impl<'a> ParticipantKind<'a> {
    pub(crate) fn of(member: &'a Member) -> Result<Self> {
        match &member.mind {
            Mind::Model(_) => Ok(Self::Agent),
            Mind::Check(check) => Ok(Self::Check(check)),
            Mind::Rules => Ok(Self::Chair),
            _ => Err(Error::new(format_args!("this version cannot run `{}`", member.name))),
        }
    }
}

/// Whether a member can be prompted, which a check and the chair cannot.
pub(crate) fn is_agent(member: &Member) -> bool {
    matches!(ParticipantKind::of(member), Ok(ParticipantKind::Agent))
}
