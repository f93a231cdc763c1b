//! A model server on loopback that speaks every API and refuses what the real ones refuse.
//!
//! ```ignore
//! let server = Server::start(|request| match request.turn {
//!     0 if request.attempt == 0 => Reply::status(529),
//!     0 => Reply::call("Read", json!({"file_path": "README.md"})).thinking("Look first."),
//!     _ => Reply::call("Conclude", json!({"success": true, "summary": "Fine"})),
//! });
//! server.serve(&mut project);
//! ```
//!
//! A refusal, or a panic in the closure, fails the test when the server is dropped.

mod anthropic;
mod api;
mod chat;
mod clouds;
mod ollama;
mod reply;
mod request;
mod responses;
mod tokens;

use std::{
    collections::HashMap,
    io, mem,
    net::SocketAddr,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Uri},
    response::Response,
    serve::ListenerExt,
};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::{
    net::TcpSocket,
    sync::{oneshot, watch},
};

#[allow(unused_imports)]
pub use self::{
    api::Api,
    reply::{Reply, Stop},
    request::{Request, ToolResult},
    tokens::TokenRequest,
};
use self::{api::Events, reply::Delivery};
use super::project::Project;

/// A model for each way to this server.
pub const MODELS: [&str; 4] =
    ["anthropic:claude-sonnet-5-6", "openai:chat", "openai-responses:responses", "ollama:local"];

/// The only key that the server accepts.
pub fn key() -> String {
    ["made", "up", "7c1f0b9e4d2a"].join("-")
}

pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<thread::JoinHandle<()>>,
}

struct Shared {
    respond: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    log: Mutex<Log>,
    request_count: watch::Sender<usize>,
}

#[derive(Default)]
struct Log {
    requests: Vec<Arc<Request>>,
    /// How often each body has come.
    attempts: HashMap<u64, usize>,
    refusals: Vec<String>,
    in_flight: usize,
    peak_in_flight: usize,
    token_requests: Vec<TokenRequest>,
    token_lifetime: Option<Duration>,
}

impl Server {
    /// `respond` must not block, since all requests share one thread: use [`Reply::after_requests`]
    /// or [`Reply::delay`].
    pub fn start(respond: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared {
            respond: Box::new(respond),
            log: Mutex::default(),
            request_count: watch::Sender::new(0),
        });
        let app = Router::new()
            .fallback(handle)
            .layer(DefaultBodyLimit::max(32 << 20))
            .with_state(Arc::clone(&shared));
        let (stop, stopped) = oneshot::channel();
        let (bound, address) = std::sync::mpsc::channel();
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let socket = TcpSocket::new_v4().unwrap();
                socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
                let listener = socket.listen(4096).unwrap();
                bound.send(listener.local_addr().unwrap()).unwrap();
                let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
                tokio::select! {
                    served = axum::serve(listener, app).into_future() => served.unwrap(),
                    _ = stopped => {}
                }
            });
        });
        Self { address: address.recv().unwrap(), shared, stop: Some(stop), thread: Some(thread) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The variables that lead every provider here.
    pub fn variables(&self) -> [(&'static str, String); 12] {
        let url = self.url();
        [
            ("ANTHROPIC_API_KEY", key()),
            ("OPENAI_API_KEY", key()),
            ("OPENAI_BASE_URL", format!("{url}/v1")),
            ("OLLAMA_HOST", format!("{url}/ollama")),
            ("ANTHROPIC_BEDROCK_BASE_URL", format!("{url}/bedrock")),
            ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", format!("{url}/mantle")),
            ("ANTHROPIC_VERTEX_BASE_URL", format!("{url}/vertex")),
            ("ANTHROPIC_FOUNDRY_BASE_URL", format!("{url}/foundry")),
            ("AZURE_OPENAI_ENDPOINT", format!("{url}/azure")),
            ("AZURE_AUTHORITY_HOST", format!("{url}/token/entra")),
            ("AWS_ENDPOINT_URL_STS", format!("{url}/token/sts")),
            ("ANTHROPIC_BASE_URL", url),
        ]
    }

    pub fn serve(&self, project: &mut Project) {
        for (name, value) in self.variables() {
            project.set_env(name, &value);
        }
    }

    /// The requests that were not refused, in the order in which they came.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.log().requests.clone()
    }

    /// What the service at `/token/` was asked.
    pub fn token_requests(&self) -> Vec<TokenRequest> {
        self.shared.log().token_requests.clone()
    }

    /// By default a token lasts an hour.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.shared.log().token_lifetime = Some(lifetime);
    }

    /// The size of all their bodies.
    pub fn request_bytes(&self) -> usize {
        self.shared.log().requests.iter().map(|request| request.bytes).sum()
    }

    /// The most requests that waited for their response at once.
    pub fn peak_in_flight(&self) -> usize {
        self.shared.log().peak_in_flight
    }

    /// For a test that expects refusals.
    pub fn take_refusals(&self) -> Vec<String> {
        mem::take(&mut self.shared.log().refusals)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.stop.take());
        let ended = self.thread.take().map(thread::JoinHandle::join);
        let refusals = self.take_refusals();
        if thread::panicking() {
            #[allow(clippy::print_stderr)]
            refusals.iter().for_each(|refusal| eprintln!("the server refused: {refusal}"));
        } else {
            assert!(refusals.is_empty(), "the server refused: {refusals:#?}");
            assert!(matches!(ended, Some(Ok(()))), "the server failed");
        }
    }
}

impl Shared {
    fn log(&self) -> std::sync::MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    fn issue_token(&self, request: TokenRequest) -> Response {
        let mut log = self.log();
        let lifetime = log.token_lifetime.unwrap_or(Duration::from_secs(3600));
        let answer = request.answer(log.token_requests.len(), lifetime);
        log.token_requests.push(request);
        Response::new(answer.into())
    }

    fn refuse(&self, api: Api, status: u16, reason: String) -> Response {
        let body = api.error(status, &reason);
        self.log().refusals.push(reason);
        document(status, &body)
    }
}

struct InFlight<'a>(&'a Shared);

impl<'a> InFlight<'a> {
    fn enter(shared: &'a Shared) -> Self {
        let mut log = shared.log();
        log.in_flight += 1;
        log.peak_in_flight = log.peak_in_flight.max(log.in_flight);
        Self(shared)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.log().in_flight -= 1;
    }
}

async fn handle(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let _in_flight = InFlight::enter(&shared);
    let (path, whole_path) = (uri.path(), uri.to_string());
    if TokenRequest::is_at(path) {
        let body = String::from_utf8_lossy(&body).into_owned();
        return shared.issue_token(TokenRequest { path: whole_path, body });
    }
    let Some(api) = Api::at(path) else {
        return shared.refuse(Api::Chat, 404, format!("nothing is at {path}"));
    };
    let signed = clouds::check_signature(path, &headers, &body);
    if !path.starts_with("/ollama/")
        && let Err(reason) = signed.unwrap_or_else(|| api.check_key(&headers))
    {
        return shared.refuse(api, 401, reason);
    }
    let mut request = match Request::read(api, &whole_path, headers, &body) {
        Ok(request) => request,
        Err(reason) => return shared.refuse(api, 400, reason),
    };
    let request = {
        let mut log = shared.log();
        request.number = log.requests.len();
        let attempts = log.attempts.entry(request.hash).or_default();
        request.attempt = mem::replace(attempts, *attempts + 1);
        let request = Arc::new(request);
        log.requests.push(Arc::clone(&request));
        shared.request_count.send_replace(log.requests.len());
        request
    };
    let Ok(reply) = panic::catch_unwind(AssertUnwindSafe(|| (shared.respond)(&request))) else {
        return shared.refuse(api, 400, "the test's closure panicked".to_owned());
    };
    let mut count = shared.request_count.subscribe();
    let barrier = count.wait_for(|count| *count >= reply.barrier);
    if tokio::time::timeout(Duration::from_secs(60), barrier).await.is_err() {
        return shared.refuse(api, 400, format!("request {} never came", reply.barrier));
    }
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    let mut response = deliver(&request, &reply);
    if !reply.headers.keys().any(|name| name.as_str().starts_with("retry-after")) {
        response.headers_mut().insert("retry-after-ms", 0.into());
    }
    response.headers_mut().extend(reply.headers);
    response
}

fn deliver(request: &Request, reply: &Reply) -> Response {
    let api = request.api;
    let events = || api.events(request, reply);
    let is_framed = clouds::bedrock_model(&request.path).is_some();
    let encode = |text: String| if is_framed { clouds::frames(&text) } else { text.into_bytes() };
    let whole = |text: String| stream::iter([Ok::<_, io::Error>(encode(text))]);
    // All the content, so that only the missing end tells a client not to act on it.
    let unfinished = || events().content.concat();
    let body = match &reply.delivery {
        Delivery::Status(status, body) => {
            let usual = || api.error(*status, "scripted failure");
            return document(*status, &body.clone().unwrap_or_else(usual));
        }
        Delivery::Overflow => return document(400, &api.overflow()),
        Delivery::Reset => {
            Body::from_stream(stream::iter([Err::<String, _>(io::Error::other("reset"))]))
        }
        Delivery::Raw(text) => encode(text.clone()).into(),
        Delivery::Whole => encode(events().all()).into(),
        Delivery::Cut => encode(unfinished()).into(),
        Delivery::Broken => {
            let Events { content, end } = events();
            encode(content.concat() + "data: {\"type\": \"con\n\n" + &end.concat()).into()
        }
        Delivery::Error => encode(unfinished() + &api.stream_error()).into(),
        Delivery::Silent => Body::from_stream(whole(unfinished()).chain(stream::pending())),
        Delivery::KeepAlives => {
            let pings = stream::repeat(api.keep_alive()).then(|ping| async {
                tokio::time::sleep(Duration::from_millis(5)).await;
                Ok(ping.as_bytes().to_vec())
            });
            Body::from_stream(whole(unfinished()).chain(pings))
        }
    };
    let kind = if is_framed { "application/vnd.amazon.eventstream" } else { "text/event-stream" };
    Response::builder().header("content-type", kind).body(body).unwrap()
}

fn document(status: u16, body: &Value) -> Response {
    let response = Response::builder().status(status).header("content-type", "application/json");
    response.body(body.to_string().into()).unwrap()
}
