//! Names and numbers that must not be mistaken for one another.

use std::{borrow::Borrow, fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The id as it is written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

macro_rules! number_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

text_ids! {
    /// An agent's name on the bus and in the trace.
    AgentName,
    /// One of an agent's conversations, unique in its run.
    ConversationId,
    /// A tool call, unique in its conversation.
    CallId,
    /// Why an agent was woken, such as `round-2`; unique in its conversation.
    Cue,
    /// A task of a plan.
    TaskId,
    /// A run.
    RunId,
    /// A finding, by its file and its code.
    FindingId,
    /// A part of a diff, by its text.
    PartId,
}

number_ids! {
    /// A record's place in its trace.
    Seq,
    /// One question to one agent, counted from 1.
    AskId,
    /// A gate, counted from 1. A gate that opens again gets a new id.
    GateId,
}

impl AgentName {
    /// The source of the events that no agent writes.
    pub const ORCHESTRATOR: &str = "orchestrator";
}
