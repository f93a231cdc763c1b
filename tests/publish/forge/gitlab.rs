//! GitLab's routes and rules.

use serde_json::{Value, json};

use super::{Answer, PullRequest, Request, Thread, USERS};

pub(super) fn answer(pull: &mut PullRequest, request: &Request<'_>) -> Answer {
    let path = match &request.path[..] {
        ["api", "v4", "user"] => return Answer::new(200, account(0)),
        ["api", "v4", "projects", "acme%2Fapp", "merge_requests", "7", path @ ..] => path,
        ["api", "v4", "projects", "acme%2Fapp", path @ ..] => return project(pull, path),
        _ => return Answer::error(404, "404 Project Not Found"),
    };
    let body = &request.body["body"];
    let quick_action = regex::Regex::new(r"(?m)^/\w").unwrap();
    if request.method != "GET" && !pull.may_post {
        return Answer::new(403, json!({"error": "insufficient_scope"}));
    } else if body.as_str().is_some_and(|body| quick_action.is_match(&body.replace('\r', ""))) {
        return pull.refuse(400, &format!("a quick action would run: {body}"));
    }
    let index = |id: &str| id.strip_prefix('d').unwrap().parse().unwrap();
    match (request.method, path) {
        ("GET", []) => {
            let refs =
                json!({"base_sha": pull.base, "start_sha": pull.base, "head_sha": pull.head});
            let web_url = "https://forge.example/acme/app/-/merge_requests/7";
            Answer::new(200, json!({"web_url": web_url, "diff_refs": refs}))
        }
        ("GET", ["diffs"]) => {
            let files = pull.files.iter().map(|file| {
                let diff = file.patch.clone().unwrap_or_default();
                json!({"old_path": file.old_path, "new_path": file.path, "diff": diff})
            });
            Answer::page(files.collect(), request)
        }
        ("GET", ["discussions"]) => {
            let push = json!({"id": 0, "body": "added 1 commit", "author": account(1), "system": true, "created_at": "2026-01-01T00:00:00.000Z"});
            let all = pull.threads.iter().enumerate().map(discussion);
            Answer::page(all.chain([json!({"id": "push", "notes": [push]})]).collect(), request)
        }
        ("POST", ["discussions"]) => match place(pull, &request.body["position"]) {
            None => pull.refuse(400, &format!("a line is not in the diff: {}", request.body)),
            Some(_) if request.body["position"]["new_path"].as_str() == pull.refused_file => {
                Answer::new(400, json!({"message": {"line_code": ["must be a valid line code"]}}))
            }
            place => pull.post(place, body),
        },
        ("POST", ["discussions", id, "notes"]) => pull.reply(index(id), body),
        ("PUT", ["discussions", _]) if !pull.may_resolve => Answer::error(403, "403 Forbidden"),
        ("PUT", ["discussions", id]) => {
            pull.set_resolved(index(id), request.body["resolved"].as_bool().unwrap());
            Answer::new(200, json!({}))
        }
        ("POST", ["notes"]) => pull.post(None, body),
        ("PUT", ["notes", id]) => pull.edit(id, body),
        (method, path) => pull.refuse(404, &format!("no route for {method} {path:?}")),
    }
}

fn project(pull: &PullRequest, path: &[&str]) -> Answer {
    let found = match path {
        ["repository", "commits", commit] => {
            pull.parents(commit).map(|ids| json!({"parent_ids": ids}))
        }
        ["members", "all", "0" | "1"] => Some(json!({"access_level": 30})),
        ["members", "all", "2"] => Some(json!({"access_level": 20})),
        _ => None,
    };
    found.map_or_else(|| Answer::error(404, "404 Not found"), |found| Answer::new(200, found))
}

/// An added line has only its new number, a deleted one only its old, and any other both.
fn place(pull: &PullRequest, position: &Value) -> Option<String> {
    let file = pull.files.iter().find(|file| position["new_path"] == file.path.as_str())?;
    let (old, new) = (position["old_line"].as_u64(), position["new_line"].as_u64());
    let expected = [
        ("position_type", "text"),
        ("old_path", &file.old_path),
        ("base_sha", &pull.base),
        ("start_sha", &pull.base),
        ("head_sha", &pull.head),
    ];
    let is_valid = expected.iter().all(|(key, value)| position[key] == *value)
        && file.rows().iter().any(|row| (row.old, row.new) == (old, new));
    let side = if new.is_none() { " (deleted)" } else { "" };
    is_valid.then_some(format!("{}:{}{side}", file.path, new.or(old)?))
}

fn discussion((index, thread): (usize, &Thread)) -> Value {
    let notes = thread.comments.iter().map(|comment| {
        json!({
            "id": comment.id, "body": comment.body, "author": account(comment.author),
            "created_at": comment.created(),
            "system": false, "resolved": thread.place.as_ref().map(|_| thread.is_resolved),
        })
    });
    json!({"id": format!("d{index}"), "notes": notes.collect::<Vec<_>>()})
}

fn account(id: usize) -> Value {
    json!({"id": id, "username": USERS[id]})
}
