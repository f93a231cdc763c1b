//! The `tasks` of a runbook's front matter. Its other keys are settings.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::Misread;
use crate::{error::Error, tasks::graph::Draft};

pub(super) fn tasks(yaml: &str) -> Result<Option<Vec<Draft>>, Misread> {
    #[derive(Deserialize)]
    #[serde(expecting = "keys with values, such as `tasks:`")]
    struct Front {
        tasks: Option<Vec<Draft>>,
    }

    let front = serde_yaml::from_str::<Option<Front>>(yaml).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        let said = error.to_string();
        (line, Error::new(said.split(" at line ").next().unwrap_or(&said)))
    })?;
    Ok(front.and_then(|front| front.tasks))
}

/// The YAML reader gives a place only with an error, so this reads up to the task and fails there.
pub(super) fn line_of_task(yaml: &str, place: usize) -> Option<usize> {
    let stop = FailAt(place).deserialize(serde_yaml::Deserializer::from_str(yaml)).err()?;
    stop.location().map(|place| place.line())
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

    fn visit_map<A: MapAccess<'de>>(self, mut front: A) -> Result<(), A::Error> {
        while let Some(key) = front.next_key::<String>()? {
            if key == "tasks" {
                return front.next_value_seed(self);
            }
            front.next_value::<IgnoredAny>()?;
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
