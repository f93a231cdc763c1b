//! The ways a run stops without a verdict.

use convene_trace::event::{Limit, Outcome};

use super::describe_limit;
use crate::error::Error;

#[derive(Clone, Debug)]
pub(crate) enum Halt {
    /// A budget ran out. The `limit` event has been written.
    Limit(Limit),
    Stalled(String),
    Cancelled(String),
    Paused(String),
    Error(Error),
}

impl Halt {
    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self::Limit(_) => Outcome::Budget,
            Self::Stalled(_) => Outcome::Stalled,
            Self::Cancelled(_) => Outcome::Cancelled,
            Self::Paused(_) => Outcome::Paused,
            Self::Error(_) => Outcome::Error,
        }
    }

    pub(crate) fn cause(&self) -> String {
        match self {
            Self::Limit(limit) => describe_limit(limit),
            Self::Stalled(cause) | Self::Cancelled(cause) | Self::Paused(cause) => cause.clone(),
            Self::Error(error) => error.to_string(),
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}
