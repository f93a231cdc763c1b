//! A merge request on GitLab.

use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::json;

use super::{
    Target,
    api::{Answer, Api},
    diff::{Anchor, FileDiff},
    forge::{Comment, Forge, NewThread, Thread, User},
};
use crate::error::Error;

/// The least access level that may push.
const DEVELOPER: u32 = 30;

pub(super) struct GitLab {
    api: Api,
    project: Url,
    merge_request: Url,
    web_url: String,
    refs: DiffRefs,
    own_id: u64,
}

#[derive(Deserialize)]
struct MergeRequest {
    web_url: String,
    diff_refs: Option<DiffRefs>,
}

#[derive(Deserialize)]
struct DiffRefs {
    base_sha: String,
    start_sha: String,
    head_sha: String,
}

#[derive(Deserialize)]
struct Account {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct Commit {
    parent_ids: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    new_path: String,
    old_path: String,
    diff: Option<String>,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    created_at: jiff::Timestamp,
    author: Account,
    /// GitLab wrote it in the author's name, as when it records a push.
    system: bool,
    resolved: Option<bool>,
}

#[derive(Deserialize)]
struct Member {
    access_level: u32,
}

impl GitLab {
    pub(super) fn connect(api: Api, target: &Target) -> Answer<Self> {
        let project = Api::url(&target.api, &["projects", &target.repository]);
        let merge_request = Api::url(&project, &["merge_requests", &target.number.to_string()]);
        let MergeRequest { web_url, diff_refs } = api.get(merge_request.clone())?;
        let refs = diff_refs.ok_or_else(|| {
            Error::new(format_args!("GitLab has no diff of {target} yet")).hint("try again shortly")
        })?;
        let own: Account = api.get(Api::url(&target.api, &["user"]))?;
        Ok(Self { api, project, merge_request, web_url, refs, own_id: own.id })
    }

    fn url(&self, segments: &[&str]) -> Url {
        Api::url(&self.merge_request, segments)
    }

    fn comment(&self, Note { id, body, created_at, author, .. }: Note) -> Comment {
        Comment {
            id: id.to_string(),
            url: format!("{}#note_{id}", self.web_url),
            body,
            created: created_at,
            is_ours: author.id == self.own_id,
            author: Some(User { id: author.id.to_string(), name: author.username }),
        }
    }
}

impl Forge for GitLab {
    fn head(&self) -> &str {
        &self.refs.head_sha
    }

    fn parents(&self, commit: &str) -> Answer<Vec<String>> {
        let url = Api::url(&self.project, &["repository", "commits", commit]);
        Ok(self.api.get::<Commit>(url)?.parent_ids)
    }

    fn diff(&self) -> Answer<Vec<FileDiff>> {
        let files = self.api.list(&self.url(&["diffs"]))?.into_iter();
        let diffs = files.map(|File { new_path, old_path, diff }| {
            FileDiff::new(new_path, old_path, &diff.unwrap_or_default())
        });
        Ok(diffs.collect())
    }

    fn threads(&self) -> Answer<Vec<Thread>> {
        let discussions = self.api.list(&self.url(&["discussions"]))?.into_iter();
        let threads = discussions.filter_map(|Discussion { id, notes }| {
            let is_resolved = notes.first()?.resolved == Some(true);
            let mut comments =
                notes.into_iter().filter(|note| !note.system).map(|note| self.comment(note));
            Some(Thread { id, is_resolved, first: comments.next()?, replies: comments.collect() })
        });
        Ok(threads.collect())
    }

    /// The comment is on the last line, and the suggestion reaches up from there.
    fn suggestion_language(&self, anchor: &Anchor) -> String {
        let lines = anchor.last.new.zip(anchor.first.new);
        format!("suggestion:-{}+0", lines.map_or(0, |(last, first)| last.saturating_sub(first)))
    }

    /// Publishing draft notes would also publish any that the token's owner has begun.
    fn post_review(&self, _: &str, _: &[NewThread]) -> Option<Answer<()>> {
        None
    }

    fn open_thread(&self, NewThread { anchor, body, .. }: &NewThread) -> Answer<()> {
        let DiffRefs { base_sha, start_sha, head_sha } = &self.refs;
        let mut position = json!({
            "position_type": "text",
            "base_sha": base_sha, "start_sha": start_sha, "head_sha": head_sha,
            "old_path": anchor.old_path, "new_path": anchor.path,
        });
        for (key, line) in [("old_line", anchor.last.old), ("new_line", anchor.last.new)] {
            if let Some(line) = line {
                position[key] = line.into();
            }
        }
        self.api.write(
            Method::POST,
            self.url(&["discussions"]),
            &json!({"body": body, "position": position}),
        )
    }

    fn reply(&self, thread: &Thread, body: &str) -> Answer<()> {
        let url = self.url(&["discussions", &thread.id, "notes"]);
        self.api.write(Method::POST, url, &json!({"body": body}))
    }

    fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Answer<()> {
        let url = self.url(&["discussions", &thread.id]);
        self.api.write(Method::PUT, url, &json!({"resolved": is_resolved}))
    }

    fn right_to_resolve(&self) -> &'static str {
        "the role Developer"
    }

    fn post_comment(&self, body: &str) -> Answer<()> {
        self.api.write(Method::POST, self.url(&["notes"]), &json!({"body": body}))
    }

    fn edit_comment(&self, comment: &Comment, body: &str) -> Answer<()> {
        self.api.write(Method::PUT, self.url(&["notes", &comment.id]), &json!({"body": body}))
    }

    fn can_write(&self, user: &User) -> Answer<bool> {
        let member: Member =
            self.api.get(Api::url(&self.project, &["members", "all", &user.id]))?;
        Ok(member.access_level >= DEVELOPER)
    }
}
