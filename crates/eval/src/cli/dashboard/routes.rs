//! The page, its stream of updates, and the route that takes its actions.

use std::{convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Query, State, rejection::JsonRejection},
    http::StatusCode,
    middleware,
    response::{
        Html, IntoResponse,
        sse::{Event, KeepAlive, Sse},
    },
    routing::{get, post},
};
use convene_trace::{
    one_line,
    page::{self, Feed},
};
use tokio::{sync::watch, task::spawn_blocking};

use super::{
    closed,
    guard::{Token, guard},
    steer::{Action, ActionRunner},
};
use crate::lifecycle::steer::MAX_TEXT_BYTES;

const POLL: Duration = Duration::from_millis(100);
/// Above the commands' own limit on text, and below the system's limit on one argument.
const MOST_BODY_BYTES: usize = 100_000;

pub(super) struct ServerState {
    pub(super) trace: PathBuf,
    pub(super) actions: Arc<ActionRunner>,
    pub(super) is_closing: watch::Receiver<bool>,
}

#[derive(serde::Deserialize)]
struct Resume {
    /// The id of the last update that the page has.
    #[serde(default)]
    after: String,
}

pub(super) fn router(server: ServerState, token: Token) -> Router {
    Router::new()
        .route("/", get(async || Html(page::dashboard())))
        .route("/updates", get(updates))
        .route("/steer", post(steer))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(middleware::from_fn_with_state(token, guard))
        .with_state(Arc::new(server))
}

/// Each page has a feed of its own, read only as fast as the page takes it, so nothing piles up.
async fn updates(
    State(server): State<Arc<ServerState>>,
    Query(resume): Query<Resume>,
) -> impl IntoResponse {
    let feed = Feed::new(&server.trace, &resume.after);
    let events = futures_util::stream::unfold(Some(feed), move |feed| {
        let is_closing = server.is_closing.clone();
        async move {
            let (event, feed) = next_event(feed?, is_closing).await?;
            Some((Ok::<_, Infallible>(event), feed))
        }
    });
    Sse::new(events).keep_alive(KeepAlive::default())
}

/// Returns the feed too, unless this is its last event.
async fn next_event(
    mut feed: Feed,
    is_closing: watch::Receiver<bool>,
) -> Option<(Event, Option<Feed>)> {
    let last = |name, text: &str| Some((Event::default().event(name).data(text), None));
    loop {
        // Checked before polling, so that everything written before the close is still sent.
        let was_closing = *is_closing.borrow();
        let polled;
        (polled, feed) = spawn_blocking(move || (feed.poll(), feed)).await.ok()?;
        match polled {
            Ok(Some(update)) => {
                return Some((Event::default().id(update.id).data(update.data), Some(feed)));
            }
            Ok(None) if was_closing => return last("closed", "The dashboard has closed."),
            Ok(None) => _ = tokio::time::timeout(POLL, closed(is_closing.clone())).await,
            Err(error) => return last("fault", &one_line(&error.to_string(), 500)),
        }
    }
}

async fn steer(
    State(server): State<Arc<ServerState>>,
    body: Result<Json<Action>, JsonRejection>,
) -> (StatusCode, String) {
    let action = match body {
        Ok(Json(action)) => action,
        Err(refusal) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let reason = format!(
                "The text is too long, and was not sent. The limit is {MAX_TEXT_BYTES} bytes: \
                 put the rest in a file, and name that."
            );
            return (refusal.status(), reason);
        }
        Err(refusal) => return (refusal.status(), refusal.body_text()),
    };
    match spawn_blocking(move || server.actions.run(&action)).await {
        Ok(Ok(answer)) => (StatusCode::OK, answer),
        Ok(Err(refusal)) => (StatusCode::CONFLICT, refusal.to_string()),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}
