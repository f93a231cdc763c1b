//! The strict reader: all of a run's records, or an error that says where they stop.
#![allow(clippy::unwrap_used)]

use convene_trace::read::{ReadError, Recorded};
use serde_json::json;

fn line(seq: u64) -> String {
    let event = match seq {
        0 => {
            json!({"type": "session_start", "format": 1, "version": "1", "run": "r", "mode": "run",
            "task": "t", "root": ".", "roster": [], "budgets": {}})
        }
        _ => json!({"type": "limit", "limit": "max-cost", "allowed": 0.5, "used": 1e-7, "é": null}),
    };
    let record =
        json!({"source": "orchestrator", "seq": seq, "ts": "2026-03-02T09:15:00Z", "event": event});
    format!("{record}\n")
}

fn load(bytes: impl AsRef<[u8]>) -> Result<Recorded, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Recorded::load(file.path())
}

#[test]
fn a_last_line_is_dropped_wherever_it_is_torn() {
    let (kept, last) = (format!("\u{feff}{}", line(0).replace('\n', "\r\n")), line(1));
    for cut in 0..last.len() - 1 {
        let recorded = load([kept.as_bytes(), &last.as_bytes()[..cut]].concat()).unwrap();
        assert_eq!((recorded.records.len(), recorded.whole_bytes), (1, kept.len() as u64));
    }
    let whole = kept + last.trim_end();
    let recorded = load(&whole).unwrap();
    assert_eq!((recorded.records.len(), recorded.whole_bytes), (2, whole.len() as u64));
    assert!(recorded.is_plain);
}

#[test]
fn damage_elsewhere_is_an_error_with_its_line() {
    for middle in [format!("{}\n", &line(1)[..40]), line(2), line(1).replace("0.5", "\"x\"")] {
        let error = load([line(0), middle, line(2)].concat()).unwrap_err();
        assert!(matches!(error, ReadError::Damaged { line: 2, .. }), "{error}");
    }
}

#[test]
fn only_convenes_own_format_is_taken() {
    let foreign = r#"{"source":"orchestrator","seq":0,"event":{"type":"session_start"}}"#;
    assert!(matches!(load(foreign), Err(ReadError::Foreign(_))));
    let newer = line(0).replace("\"format\":1", "\"format\":2");
    assert!(matches!(load(newer), Err(ReadError::NewerFormat(_, 2))));
    assert!(matches!(load("# Notes\n"), Err(ReadError::NotATrace(_))));
    assert!(matches!(load(""), Err(ReadError::Empty(_))));
}

#[test]
fn a_converted_file_is_read_but_is_not_plain() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", line(0)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let recorded = load(utf16).unwrap();
    assert_eq!((recorded.records.len(), recorded.is_plain), (1, false));
}
