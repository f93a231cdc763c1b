//! Tells which of convene's own events a reader has no use for, so that only their envelope is read.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Detail;

/// The types of event that add nothing to a timeline or to totals.
const QUIET: [&str; 2] = ["round\",", "delivery\","];
/// Those that a timeline shows, and totals only count.
const TIMELINE_ONLY: [&str; 5] =
    ["message\",", "part_answer\",", "change\",", "check_start\",", "ruling\","];

/// Inside a JSON string the quotes would be escaped, so these match only a key.
static FAILED: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""is_error":true"#));
static SUCCEEDED: LazyLock<Finder<'_>> =
    LazyLock::new(|| Finder::new(r#""subtype":"success","is_error":false"#));
static NEXT_RECORD: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"{"source":"#));

/// `event` is the rest of a line, from the event's opening brace.
pub(super) fn is_unneeded(event: &[u8], detail: Detail) -> bool {
    let Some(kind) = event.strip_prefix(br#"{"type":""#) else { return false };
    let is = |name: &&str| kind.starts_with(name.as_bytes());
    let is_unneeded = match detail {
        Detail::Text | Detail::Full => false,
        _ if is(&"user\",") => FAILED.find(event).is_none(),
        _ if is(&"result\",") => SUCCEEDED.find(event).is_some(),
        Detail::Totals => QUIET.iter().chain(&TIMELINE_ONLY).any(is),
        Detail::Timeline => QUIET.iter().any(is) || is(&r#"system","subtype":"init","#),
    };
    // A record that was cut off may have the next one joined to it.
    is_unneeded && event.ends_with(b"}}") && NEXT_RECORD.find(event).is_none()
}
