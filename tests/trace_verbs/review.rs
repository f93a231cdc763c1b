//! The verbs that read less than the whole of each line, on a review in parts.

use std::collections::BTreeSet;

use super::{overview, rows};
use crate::support::{flawed_change, project::Project, team::TRACE};

#[test]
fn the_benchmark_s_review_reads_the_same_in_less_detail() {
    let project = Project::plain();
    project.write(TRACE, flawed_change::reviewed(20));
    let (timeline, all) =
        (rows(&project, "timeline trace.ndjson"), rows(&project, "filter trace.ndjson"));
    assert!(timeline.iter().all(|row| all.contains(row)));
    let kinds: BTreeSet<_> = timeline.iter().map(|row| row["kind"].as_str().unwrap()).collect();
    assert!(kinds.is_superset(&["call", "part", "ruling", "text"].into()), "{kinds:?}");

    let (run, summary) = (overview(&project, TRACE), project.summary());
    assert_eq!(run["output_tokens"], summary["totals"]["output_tokens"]);
    assert_eq!(summary["findings"][0]["repro"]["base"]["exit_code"], 0);
}
