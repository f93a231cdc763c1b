//! A pull request on GitHub or GitHub Enterprise.
//!
//! Comments are read through GraphQL, since REST knows no threads and cannot tell a job's token who
//! it is.

use reqwest::{Method, Url};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Target,
    api::{Answer, Api, MOST_PAGES},
    diff::{Anchor, FileDiff},
    forge::{Comment, Forge, NewThread, Thread, User},
};

const COMMENT_FIELDS: &str = "fullDatabaseId url body createdAt viewerDidAuthor author { ... on User { login } } editor { login }";

pub(super) struct GitHub {
    api: Api,
    repository: Url,
    graphql: Url,
    owner: String,
    name: String,
    number: u32,
    head: String,
}

#[derive(Deserialize)]
struct PullRequest {
    head: Sha,
}

#[derive(Deserialize)]
struct Sha {
    sha: String,
}

#[derive(Deserialize)]
struct Commit {
    parents: Vec<Sha>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    patch: Option<String>,
}

#[derive(Deserialize)]
struct Permission {
    permission: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewThread {
    id: String,
    is_resolved: bool,
    first: Nodes,
    latest: Nodes,
}

#[derive(Deserialize)]
struct Nodes {
    nodes: Vec<CommentNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommentNode {
    full_database_id: String,
    url: String,
    body: String,
    created_at: jiff::Timestamp,
    viewer_did_author: bool,
    author: Option<Actor>,
    editor: Option<Actor>,
}

#[derive(Deserialize)]
struct Actor {
    login: Option<String>,
}

impl From<CommentNode> for Comment {
    fn from(node: CommentNode) -> Self {
        let author = node.author.and_then(|author| author.login);
        let is_own_words = node.editor.is_none_or(|editor| editor.login == author);
        Self {
            id: node.full_database_id,
            url: node.url,
            body: node.body,
            created: node.created_at,
            is_ours: node.viewer_did_author,
            author: author.filter(|_| is_own_words).map(|name| User { id: name.clone(), name }),
        }
    }
}

impl GitHub {
    pub(super) fn connect(api: Api, target: &Target) -> Answer<Self> {
        let (owner, name) = target.repository.split_once('/').unwrap_or((&target.repository, ""));
        let repository = Api::url(&target.api, &["repos", owner, name]);
        let pull: PullRequest =
            api.get(Api::url(&repository, &["pulls", &target.number.to_string()]))?;
        // Enterprise Server has `/api/v3` and `/api/graphql`.
        let mut graphql = target.api.clone();
        let root = target.api.path().trim_end_matches('/').trim_end_matches("/v3");
        graphql.set_path(&format!("{root}/graphql"));
        let (owner, name, number) = (owner.to_owned(), name.to_owned(), target.number);
        Ok(Self { api, repository, graphql, owner, name, number, head: pull.head.sha })
    }

    fn url(&self, segments: &[&str]) -> Url {
        Api::url(&self.repository, segments)
    }

    fn pull_url(&self, segments: &[&str]) -> Url {
        Api::url(&self.url(&["pulls", &self.number.to_string()]), segments)
    }

    /// Every node of one of the pull request's lists.
    fn nodes<T: DeserializeOwned>(&self, list: &str, fields: &str) -> Answer<Vec<T>> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!, $after: String) {{ \
             repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ \
             {list}(first: 100, after: $after) {{ \
             nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }} }} }} }}"
        );
        let (mut nodes, mut after) = (Vec::new(), None);
        for _ in 0..MOST_PAGES {
            let variables = json!({"owner": self.owner, "name": self.name, "number": self.number, "after": after});
            let mut data = self
                .api
                .graphql(&self.graphql, &json!({"query": query, "variables": variables}))?;
            let page =
                data.pointer_mut(&format!("/repository/pullRequest/{list}")).map(Value::take);
            let page: Page<T> = self.api.parse(page.unwrap_or_default())?;
            nodes.extend(page.nodes);
            if !page.page_info.has_next_page {
                return Ok(nodes);
            }
            after = page.page_info.end_cursor;
        }
        Err(self.api.endless_list())
    }
}

impl Forge for GitHub {
    fn head(&self) -> &str {
        &self.head
    }

    fn parents(&self, commit: &str) -> Answer<Vec<String>> {
        let commit: Commit = self.api.get(self.url(&["git", "commits", commit]))?;
        Ok(commit.parents.into_iter().map(|parent| parent.sha).collect())
    }

    fn diff(&self) -> Answer<Vec<FileDiff>> {
        let files = self.api.list(&self.pull_url(&["files"]))?.into_iter();
        let diffs = files.map(|File { filename, previous_filename, patch }| {
            let old_path = previous_filename.unwrap_or_else(|| filename.clone());
            FileDiff::new(filename, old_path, &patch.unwrap_or_default())
        });
        Ok(diffs.collect())
    }

    fn threads(&self) -> Answer<Vec<Thread>> {
        let alone =
            self.nodes::<CommentNode>("comments", COMMENT_FIELDS)?.into_iter().map(|node| {
                let first = Comment::from(node);
                Thread { id: first.id.clone(), is_resolved: false, first, replies: Vec::new() }
            });
        let fields = format!(
            "id isResolved first: comments(first: 1) {{ nodes {{ {COMMENT_FIELDS} }} }} \
             latest: comments(last: 100) {{ nodes {{ {COMMENT_FIELDS} }} }}"
        );
        let on_lines = self.nodes("reviewThreads", &fields)?.into_iter().filter_map(|thread| {
            let ReviewThread { id, is_resolved, first, latest } = thread;
            let first = Comment::from(first.nodes.into_iter().next()?);
            let latest = latest.nodes.into_iter().map(Comment::from);
            let replies = latest.filter(|comment| comment.id != first.id).collect();
            Some(Thread { id, is_resolved, first, replies })
        });
        Ok(alone.chain(on_lines).collect())
    }

    fn suggestion_language(&self, _: &Anchor) -> String {
        "suggestion".to_owned()
    }

    /// The event is `COMMENT`: the job's exit code is the gate, and a request for changes would
    /// outlive its blockers.
    fn post_review(&self, body: &str, threads: &[NewThread]) -> Option<Answer<()>> {
        let comments: Vec<_> = threads.iter().map(line_comment).collect();
        let review =
            json!({"commit_id": self.head, "event": "COMMENT", "body": body, "comments": comments});
        Some(self.api.write(Method::POST, self.pull_url(&["reviews"]), &review))
    }

    fn open_thread(&self, thread: &NewThread) -> Answer<()> {
        let mut comment = line_comment(thread);
        comment["commit_id"] = self.head.as_str().into();
        self.api.write(Method::POST, self.pull_url(&["comments"]), &comment)
    }

    fn reply(&self, thread: &Thread, body: &str) -> Answer<()> {
        let url = self.pull_url(&["comments", &thread.first.id, "replies"]);
        self.api.write(Method::POST, url, &json!({"body": body}))
    }

    fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Answer<()> {
        let mutation = if is_resolved { "resolveReviewThread" } else { "unresolveReviewThread" };
        let query = format!(
            "mutation($id: ID!) {{ {mutation}(input: {{threadId: $id}}) {{ thread {{ id }} }} }}"
        );
        let request = json!({"query": query, "variables": {"id": thread.id}});
        self.api.graphql(&self.graphql, &request).map(drop)
    }

    fn right_to_resolve(&self) -> &'static str {
        "`contents: write`"
    }

    fn post_comment(&self, body: &str) -> Answer<()> {
        let url = self.url(&["issues", &self.number.to_string(), "comments"]);
        self.api.write(Method::POST, url, &json!({"body": body}))
    }

    fn edit_comment(&self, comment: &Comment, body: &str) -> Answer<()> {
        let url = self.url(&["issues", "comments", &comment.id]);
        self.api.write(Method::PATCH, url, &json!({"body": body}))
    }

    /// GitHub gives `write` for the role Maintain too.
    fn can_write(&self, user: &User) -> Answer<bool> {
        let found: Permission =
            self.api.get(self.url(&["collaborators", &user.id, "permission"]))?;
        Ok(matches!(found.permission.as_str(), "admin" | "write"))
    }
}

fn line_comment(NewThread { anchor, body, .. }: &NewThread) -> Value {
    let (side, first, last) = match anchor.last.new {
        Some(_) => ("RIGHT", anchor.first.new, anchor.last.new),
        None => ("LEFT", anchor.first.old, anchor.last.old),
    };
    let mut comment = json!({"path": anchor.path, "side": side, "line": last, "body": body});
    if first != last {
        (comment["start_side"], comment["start_line"]) = (side.into(), first.into());
    }
    comment
}
