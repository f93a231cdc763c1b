//! The links between pages.

use std::fs;

use pulldown_cmark::{Event, Parser, Tag};

use super::pages_in;

#[test]
fn every_link_between_pages_leads_somewhere() {
    let mut broken = Vec::new();
    for page in &["", "docs", "docs/guides", "examples"].map(pages_in).concat() {
        for event in Parser::new(&fs::read_to_string(page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| anchor_of(line) == anchor)
            };
            if !file.contains("://") && !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn anchor_of(line: &str) -> String {
    let heading = line.strip_prefix('#').unwrap_or_default().trim_start_matches('#').trim();
    heading
        .to_lowercase()
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}
