//! The events of the parser under `serde_yaml`, which does not expose them.
//!
//! A safe parser of another crate would not do: text that only one of the two accepts would get
//! past the limits.
#![expect(unsafe_code, reason = "libyaml has only its C interface")]

use std::{ffi::CStr, mem::MaybeUninit, ops::ControlFlow};

use libyaml_rs as sys;

pub(super) type Anchor = Vec<u8>;

pub(super) enum Event {
    /// `bytes` includes those of the tag, as it does for a collection.
    Scalar {
        anchor: Option<Anchor>,
        bytes: u64,
    },
    CollectionStart {
        anchor: Option<Anchor>,
        bytes: u64,
    },
    CollectionEnd,
    Alias(Anchor),
}

/// Passes each event and its line to `visit`, until that breaks or the text ends or is invalid.
pub(super) fn scan<T>(
    text: &str,
    mut visit: impl FnMut(Event, usize) -> ControlFlow<T>,
) -> Option<T> {
    let mut parser = MaybeUninit::<sys::yaml_parser_t>::uninit();
    let mut event = MaybeUninit::<sys::yaml_event_t>::uninit();
    let (parser, event) = (parser.as_mut_ptr(), event.as_mut_ptr());
    let mut result = None;
    // SAFETY: the parser is initialised first and deleted last, does not move, and does not outlive
    // `text`. An event is read only after a successful parse has filled it, and then deleted once.
    unsafe {
        if sys::yaml_parser_initialize(parser).fail {
            return None;
        }
        sys::yaml_parser_set_encoding(parser, sys::YAML_UTF8_ENCODING);
        sys::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        while result.is_none() && !sys::yaml_parser_parse(parser, event).fail {
            let is_last = (*event).type_ == sys::YAML_STREAM_END_EVENT;
            let (owned, line) = (convert(&*event), (*event).start_mark.line as usize + 1);
            sys::yaml_event_delete(event);
            result = owned.and_then(|owned| visit(owned, line).break_value());
            if is_last {
                break;
            }
        }
        sys::yaml_parser_delete(parser);
    }
    result
}

/// # Safety
/// `event` must have been filled by the parser, and not deleted.
unsafe fn convert(event: &sys::yaml_event_t) -> Option<Event> {
    // SAFETY: `type_` says which field of the union is set. Its strings are null or end in NUL.
    unsafe {
        let string = |text: *mut u8| {
            (!text.is_null()).then(|| CStr::from_ptr(text.cast()).to_bytes().to_vec())
        };
        let length = |tag| string(tag).map_or(0, |tag| tag.len() as u64);
        let start =
            |anchor, tag| Event::CollectionStart { anchor: string(anchor), bytes: length(tag) };
        let data = &event.data;
        Some(match event.type_ {
            sys::YAML_SCALAR_EVENT => Event::Scalar {
                anchor: string(data.scalar.anchor),
                bytes: data.scalar.length + length(data.scalar.tag),
            },
            sys::YAML_SEQUENCE_START_EVENT => {
                start(data.sequence_start.anchor, data.sequence_start.tag)
            }
            sys::YAML_MAPPING_START_EVENT => {
                start(data.mapping_start.anchor, data.mapping_start.tag)
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Event::CollectionEnd,
            sys::YAML_ALIAS_EVENT => Event::Alias(string(data.alias.anchor)?),
            _ => return None,
        })
    }
}
