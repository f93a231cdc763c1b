//! GitHub Enterprise's routes and rules.

use serde_json::{Value, json};

use super::{Answer, Comment, PAGE, PullRequest, Request, USERS};

const MOST_CHARS: usize = 65_536;
const MOST_REVIEW_COMMENTS: usize = 50;

pub(super) fn answer(pull: &mut PullRequest, request: &Request<'_>) -> Answer {
    let body = &request.body;
    let path = match &request.path[..] {
        ["api", "graphql"] => return graphql(pull, body),
        ["api", "v3", "repos", "acme", "app", path @ ..] => path,
        _ => return Answer::error(404, "Not Found"),
    };
    let comments = body["comments"].as_array().map_or(&[][..], Vec::as_slice);
    let mut lengths =
        comments.iter().chain([body]).map(|it| it["body"].as_str().unwrap_or("").chars().count());
    if request.method != "GET" && !pull.may_post {
        return Answer::error(403, "Resource not accessible by integration");
    } else if request.method != "GET" && !lengths.all(|chars| (1..=MOST_CHARS).contains(&chars)) {
        return pull.refuse(422, "a body is empty or too long");
    }
    match (request.method, path) {
        ("GET", ["pulls", "7"]) => Answer::new(200, json!({"head": {"sha": pull.head}})),
        ("GET", ["pulls", _]) => Answer::error(404, "Not Found"),
        ("GET", ["pulls", "7", "files"]) => {
            let files = pull.files.iter().map(|file| {
                let previous = (file.old_path != file.path).then_some(&file.old_path);
                json!({"filename": file.path, "previous_filename": previous, "patch": file.patch})
            });
            Answer::page(files.collect(), request)
        }
        ("GET", ["git", "commits", commit]) => match pull.parents(commit) {
            Some(parents) => {
                let parents: Vec<_> = parents.iter().map(|sha| json!({"sha": sha})).collect();
                Answer::new(200, json!({"parents": parents}))
            }
            None => Answer::error(404, "Not Found"),
        },
        ("GET", ["collaborators", user, "permission"]) => match *user {
            "bot" | "maintainer" => Answer::new(200, json!({"permission": "write"})),
            "reader" => Answer::new(200, json!({"permission": "read"})),
            _ => Answer::error(404, "Not Found"),
        },
        ("POST", ["pulls", "7", "reviews"]) if body["event"] == "COMMENT" => {
            post_on_lines(pull, body, comments)
        }
        ("POST", ["pulls", "7", "comments"]) => {
            post_on_lines(pull, body, std::slice::from_ref(body))
        }
        ("POST", ["pulls", "7", "comments", id, "replies"]) => {
            match pull.threads.iter().position(|thread| thread.comments[0].id.to_string() == *id) {
                Some(thread) => pull.reply(thread, &body["body"]),
                None => pull.refuse(404, "only a thread's first comment takes a reply"),
            }
        }
        ("POST", ["issues", "7", "comments"]) => pull.post(None, &body["body"]),
        ("PATCH", ["issues", "comments", id]) => pull.edit(id, &body["body"]),
        (method, path) => pull.refuse(404, &format!("no route for {method} {path:?}")),
    }
}

/// One bad comment refuses all, and the error does not say which.
fn post_on_lines(pull: &mut PullRequest, request: &Value, comments: &[Value]) -> Answer {
    if request["commit_id"] != pull.head.as_str() || comments.len() > MOST_REVIEW_COMMENTS {
        return pull.refuse(422, "a review is of another commit, or too large");
    }
    let Some(places) = comments.iter().map(|it| place(pull, it)).collect::<Option<Vec<_>>>() else {
        return pull.refuse(422, &format!("a line is not in the diff: {request}"));
    };
    if comments.iter().any(|comment| comment["path"].as_str() == pull.refused_file) {
        let error =
            json!({"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]});
        return Answer::new(422, error);
    }
    if request["event"].is_string() {
        pull.record("review", request["body"].as_str().unwrap());
    }
    for (place, comment) in places.into_iter().zip(comments) {
        pull.post(Some(place), &comment["body"]);
    }
    Answer::new(200, json!({}))
}

fn place(pull: &PullRequest, comment: &Value) -> Option<String> {
    let file = pull.files.iter().find(|file| comment["path"] == file.path.as_str())?;
    let rows = file.rows();
    let find = |side: &str, line: &str| {
        let line = Some(comment[line].as_u64()?);
        rows.iter().position(|row| match comment[side].as_str() {
            Some("RIGHT") => row.new == line,
            Some("LEFT") => row.old == line && row.new.is_none(),
            _ => false,
        })
    };
    let last = find("side", "line")?;
    let mut lines = comment["line"].to_string();
    if let Some(start) = comment.get("start_line") {
        find("start_side", "start_line")
            .filter(|first| *first < last && rows[*first].hunk == rows[last].hunk)?;
        lines = format!("{start}-{lines}");
    }
    let side = if comment["side"] == "LEFT" { " (deleted)" } else { "" };
    Some(format!("{}:{lines}{side}", file.path))
}

fn graphql(pull: &mut PullRequest, request: &Value) -> Answer {
    let (query, variables) = (request["query"].as_str().unwrap(), &request["variables"]);
    if query.starts_with("mutation") {
        if !pull.may_resolve {
            let error =
                json!({"type": "FORBIDDEN", "message": "Resource not accessible by integration"});
            return Answer::new(
                200,
                json!({"data": {"resolveReviewThread": null}, "errors": [error]}),
            );
        }
        let thread = variables["id"].as_str().unwrap().strip_prefix("PRRT_").unwrap();
        pull.set_resolved(thread.parse().unwrap(), !query.contains("unresolve"));
        return Answer::new(200, json!({"data": {}}));
    }
    if (&variables["owner"], &variables["name"], &variables["number"])
        != (&"acme".into(), &"app".into(), &7.into())
    {
        return pull.refuse(404, "a query is about another pull request");
    }
    let on_lines = query.contains("reviewThreads(");
    let threads = pull.threads.iter().enumerate().filter(|(_, it)| it.place.is_some() == on_lines);
    let nodes = threads.map(|(index, thread)| {
        let comments: Vec<_> = thread.comments.iter().map(comment).collect();
        match on_lines {
            false => comments[0].clone(),
            true => json!({
                "id": format!("PRRT_{index}"), "isResolved": thread.is_resolved,
                "first": {"nodes": comments[..1]}, "latest": {"nodes": comments},
            }),
        }
    });
    let nodes: Vec<_> = nodes.collect();
    let start: usize = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = nodes.len().min(start + PAGE);
    let info = json!({"hasNextPage": end < nodes.len(), "endCursor": end.to_string()});
    let list = if on_lines { "reviewThreads" } else { "comments" };
    let pull = json!({list: {"nodes": nodes[start..end], "pageInfo": info}});
    Answer::new(200, json!({"data": {"repository": {"pullRequest": pull}}}))
}

fn comment(comment: &Comment) -> Value {
    json!({
        "fullDatabaseId": comment.id.to_string(),
        "url": format!("https://forge.example/acme/app/pull/7#r{}", comment.id),
        "body": comment.body,
        "createdAt": comment.created(),
        "viewerDidAuthor": comment.author == 0,
        "author": {"login": USERS[comment.author]},
        "editor": comment.editor.map(|login| json!({"login": login})),
    })
}
