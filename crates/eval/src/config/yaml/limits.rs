//! Measures YAML before it is loaded, since loading takes time quadratic in its depth and copies
//! whatever an alias names.

use std::{collections::HashMap, ops::ControlFlow};

use super::{
    ParseError,
    events::{self, Anchor, Event},
};

const MAX_DEPTH: usize = 100;
const MAX_VALUES: u64 = 250_000;
const MAX_BYTES: u64 = 32 << 20;

/// What YAML holds once its aliases are expanded.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    values: u64,
    bytes: u64,
}

enum Anchored {
    /// Its collection has not ended yet.
    Open,
    Known(Size),
    /// `serde_yaml` may resolve its aliases to another anchor's value.
    Redefined,
}

impl Size {
    /// Adds `text`, as far as it is valid YAML, and fails if the sum is past a limit.
    pub(crate) fn add(&mut self, text: &str) -> Result<(), ParseError> {
        let mut meter = Meter { total: *self, open: Vec::new(), anchors: HashMap::new() };
        let refusal = events::scan(text, |event, line| match meter.take(event) {
            Ok(()) => ControlFlow::Continue(()),
            Err(message) => ControlFlow::Break(ParseError { line, message }),
        });
        *self = meter.total;
        refusal.map_or(Ok(()), Err)
    }
}

struct Meter {
    total: Size,
    /// The collections that have not ended, each with the total at its start.
    open: Vec<(Option<Anchor>, Size)>,
    anchors: HashMap<Anchor, Anchored>,
}

impl Meter {
    fn take(&mut self, event: Event) -> Result<(), String> {
        let added = match event {
            Event::Scalar { anchor, bytes } => {
                let size = Size { values: 1, bytes };
                self.define(anchor, Anchored::Known(size));
                size
            }
            Event::CollectionStart { anchor, bytes } => {
                self.define(anchor.clone(), Anchored::Open);
                self.open.push((anchor, self.total));
                Size { values: 1, bytes }
            }
            Event::CollectionEnd => {
                if let Some((Some(anchor), before)) = self.open.pop()
                    && let Some(state @ Anchored::Open) = self.anchors.get_mut(&anchor)
                {
                    *state = Anchored::Known(Size {
                        values: self.total.values - before.values,
                        bytes: self.total.bytes - before.bytes,
                    });
                }
                Size::default()
            }
            Event::Alias(anchor) => match self.anchors.get(&anchor) {
                Some(Anchored::Known(size)) => *size,
                Some(Anchored::Open) => return Err("a YAML alias is inside its own anchor".into()),
                Some(Anchored::Redefined) => {
                    return Err("a YAML alias names an anchor that is defined twice".into());
                }
                None => Size::default(),
            },
        };
        self.total.values += added.values;
        self.total.bytes += added.bytes;
        if self.open.len() > MAX_DEPTH {
            Err(format!("the YAML is nested more than {MAX_DEPTH} deep"))
        } else if self.total.values > MAX_VALUES {
            Err(format!("the YAML has more than {MAX_VALUES} values, with its aliases expanded"))
        } else if self.total.bytes > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            Err(format!("the YAML has more than {limit} MiB of text, with its aliases expanded"))
        } else {
            Ok(())
        }
    }

    fn define(&mut self, anchor: Option<Anchor>, state: Anchored) {
        if let Some(anchor) = anchor {
            self.anchors
                .entry(anchor)
                .and_modify(|old| *old = Anchored::Redefined)
                .or_insert(state);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_depth_and_expansion_however_they_are_written() {
        let doubling: String =
            (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
        let long = "x".repeat(100_000);
        for (text, line, reason) in [
            (format!("a: 1\nx: {}", "[".repeat(100_000)), 2, "nested"),
            (format!("x: {}", "[']', ".repeat(30_000)), 1, "nested"),
            ("- ".repeat(200), 1, "nested"),
            (format!("a0: &a0 x\n{doubling}"), 17, "values"),
            (format!("a: &a {long}\nb: [{}]", "*a,".repeat(400)), 2, "MiB"),
            (format!("a: &a !{long} x\nb: [{}]", "*a,".repeat(400)), 2, "MiB"),
            ("&a [*a]".into(), 1, "its own anchor"),
            ("[&a x, &a y, *a, &b z]".into(), 1, "twice"),
        ] {
            let refusal = Size::default().add(&text).unwrap_err();
            assert!(refusal.message.contains(reason) && refusal.line == line, "{refusal:?}");
        }
    }

    #[test]
    fn passes_ordinary_and_invalid_text() {
        let quoted = format!("x: '{}'", "[".repeat(500));
        for text in ["", "a: &a [1, {b: c}]\nd: *a", "a: *bold* text", "a: b: c", "\0", &quoted] {
            Size::default().add(text).unwrap();
        }
    }
}
