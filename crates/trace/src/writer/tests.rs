use std::fs;

use tempfile::TempDir;

use super::*;
use crate::event::{Outcome, Summary, Warning};

const SECRET: &str = "made-up-0123456789";

fn create(path: &Path) -> Result<TraceWriter, WriteError> {
    TraceWriter::create(path, Arc::new(Redactor::new([("DEPLOY_TOKEN", SECRET)])))
}

fn begin() -> (TempDir, PathBuf, TraceWriter) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("trace.ndjson");
    let mut writer = create(&path).unwrap();
    warn(&mut writer, "first").unwrap();
    (folder, path, writer)
}

fn warn(writer: &mut TraceWriter, text: &str) -> Result<Record, WriteError> {
    writer.write(AgentName::ORCHESTRATOR.into(), Event::Warning(Warning::new(text.into())))
}

fn succeed(writer: &mut TraceWriter) -> Result<Record, WriteError> {
    let summary = Summary::new(Outcome::Success, true, "Go.".into());
    writer.write(AgentName::ORCHESTRATOR.into(), Event::Summary(Box::new(summary)))
}

fn numbers(path: &Path) -> Vec<u64> {
    let number = |line| serde_json::from_str::<Record>(line).unwrap().seq.0;
    fs::read_to_string(path).unwrap().lines().map(number).collect()
}

#[test]
fn a_live_trace_is_not_replaced_and_a_finished_one_is() {
    let (_folder, path, writer) = begin();
    assert!(TraceWriter::is_live(&path));
    assert!(matches!(create(&path), Err(WriteError::Locked(_))));
    assert_eq!(numbers(&path), [0]);

    drop(writer);
    assert!(!TraceWriter::is_live(&path));
    create(&path).unwrap();
    assert!(numbers(&path).is_empty());
}

#[test]
fn any_change_from_outside_is_noticed_before_the_summary() {
    let changes: [fn(&Path); 4] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| File::options().append(true).open(path).unwrap().write_all(b"{}\n").unwrap(),
        // The same size, with its time put back.
        |path| {
            let time = path.metadata().unwrap().modified().unwrap();
            fs::write(path, fs::read_to_string(path).unwrap().replace("first", "forge")).unwrap();
            File::open(path).unwrap().set_modified(time).unwrap();
        },
    ];
    for change in changes {
        let (_folder, path, mut writer) = begin();
        change(&path);
        assert!(matches!(succeed(&mut writer), Err(WriteError::Tampered(_))));
        assert!(!fs::read_to_string(&path).unwrap_or_default().contains("success"));
    }
}

#[test]
fn a_reopened_trace_goes_on_after_its_last_whole_record() {
    let (_folder, path, writer) = begin();
    drop(writer);
    let whole = fs::read_to_string(&path).unwrap();
    for (left, kept) in
        [(format!("{whole}{{\"torn"), whole.len()), (whole.trim_end().into(), whole.len() - 1)]
    {
        fs::write(&path, left).unwrap();
        let mut writer = TraceWriter::reopen(&path, Arc::default()).unwrap();
        writer.keep(kept as u64, Seq(1)).unwrap();
        succeed(&mut writer).unwrap();
        assert_eq!(numbers(&path), [0, 1]);
    }
}

#[test]
fn the_record_that_is_returned_is_the_clean_one_that_was_written() {
    let (_folder, path, mut writer) = begin();
    let record = warn(&mut writer, &format!("saw {SECRET}")).unwrap();
    assert_eq!(record.event, Event::Warning(Warning::new("saw [REDACTED:DEPLOY_TOKEN]".into())));
    let trace = fs::read_to_string(path).unwrap();
    assert_eq!(trace.lines().last().unwrap(), serde_json::to_string(&record).unwrap());
}

#[test]
fn a_model_cannot_keep_a_secret_under_a_structural_key() {
    let redactor = Redactor::new([("DEPLOY_TOKEN", SECRET)]);
    let mut call = serde_json::json!({
        "type": "tool_use", "name": SECRET, "input": {"to": [SECRET], SECRET: {"kind": SECRET}},
    });
    assert!(redact_strings(&redactor, &mut call, Origin::Runtime));
    assert!(!call.to_string().contains(SECRET), "{call}");
}

#[cfg(unix)]
#[test]
fn a_link_is_replaced_and_its_target_left_alone() {
    let folder = TempDir::new().unwrap();
    let (path, target) = (folder.path().join("trace.ndjson"), folder.path().join("target"));
    fs::write(&target, "kept").unwrap();
    std::os::unix::fs::symlink(&target, &path).unwrap();
    succeed(&mut create(&path).unwrap()).unwrap();
    assert_eq!(numbers(&path), [0]);
    assert_eq!(fs::read_to_string(target).unwrap(), "kept");
}
