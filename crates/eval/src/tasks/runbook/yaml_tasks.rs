//! The `tasks` of a runbook's front matter. Its other keys are settings.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::LineError;
use crate::{config::yaml, error::Error, tasks::graph::Draft};

pub(super) fn tasks(text: &str) -> Result<Option<Vec<Draft>>, LineError> {
    #[derive(Deserialize)]
    #[serde(expecting = "keys with values, such as `tasks:`")]
    struct FrontMatter {
        tasks: Option<Vec<Draft>>,
    }

    let front_matter = yaml::parse::<Option<FrontMatter>>(text)
        .map_err(|error| (error.line, Error::new(error.message)))?;
    Ok(front_matter.and_then(|front_matter| front_matter.tasks))
}

/// The YAML reader gives a place only with an error, so this reads up to the task and fails there.
pub(super) fn line_of_task(text: &str, index: usize) -> Option<usize> {
    yaml::parse_seed(text, FailAt(index)).err().map(|stop| stop.line)
}

#[derive(Clone, Copy)]
struct FailAt(usize);

impl<'de> DeserializeSeed<'de> for FailAt {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FailAt {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tasks")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut front_matter: A) -> Result<(), A::Error> {
        while let Some(key) = front_matter.next_key::<String>()? {
            if key == "tasks" {
                return front_matter.next_value_seed(self);
            }
            front_matter.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut tasks: A) -> Result<(), A::Error> {
        for _ in 0..self.0 {
            tasks.next_element::<IgnoredAny>()?;
        }
        tasks.next_element::<bool>().map(drop)
    }
}
