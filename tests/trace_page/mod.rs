//! `trace view` and the dashboard's server. What the page does is tested in `tests/browser`.

mod file;
mod server;

use serde_json::json;

use crate::support::project::Project;

/// A project with `trace.ndjson`: one agent's stream, which ends in success.
fn with_trace() -> Project {
    let project = Project::plain();
    let init = json!({"type": "system", "subtype": "init", "session_id": "s"});
    let result = json!({"type": "result", "subtype": "success", "is_error": false,
        "result": "All is well.", "session_id": "s"});
    project.write("trace.ndjson", format!("{init}\n{result}\n"));
    project
}
