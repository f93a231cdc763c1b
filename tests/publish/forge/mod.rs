//! One pull request on a loopback GitHub or GitLab, which refuses what the real ones refuse.
//!
//! A request that breaks a rule fails the test when the forge is dropped.

mod diff;
mod github;
mod gitlab;

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, Uri},
    response::Response,
};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use self::diff::File;
use crate::support::project::Project;

pub const TOKEN: &str = "made-up-forge-0123";
/// Accounts, by id. The token is the first one's, and the second may push.
pub const USERS: [&str; 4] = ["bot", "maintainer", "reader", "stranger"];
/// So small that every list has several pages.
const PAGE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    GitHub,
    GitLab,
}

pub struct Forge {
    pub url: String,
    pull: Arc<Mutex<PullRequest>>,
    _stop: oneshot::Sender<()>,
}

pub struct PullRequest {
    service: Service,
    base: String,
    head: String,
    files: Vec<File>,
    /// Each commit that the forge has, and then its parents.
    commits: Vec<Vec<String>>,
    pub threads: Vec<Thread>,
    pub may_post: bool,
    pub may_resolve: bool,
    /// A file that is listed in the diff, and takes no comment all the same.
    pub refused_file: Option<&'static str>,
    faults: Vec<Fault>,
    /// Every write, as a person would see it.
    transcript: String,
    violations: Vec<String>,
}

pub struct Thread {
    /// `None` for a comment on no line.
    pub place: Option<String>,
    pub is_resolved: bool,
    pub comments: Vec<Comment>,
}

pub struct Comment {
    id: usize,
    author: usize,
    pub editor: Option<&'static str>,
    pub body: String,
}

impl Comment {
    fn created(&self) -> String {
        jiff::Timestamp::from_second(1_800_000_000 + self.id as i64).unwrap().to_string()
    }
}

/// Answers the next request that holds `text` in its method, path or body.
#[derive(Clone)]
pub struct Fault {
    pub text: &'static str,
    /// Whether the request is carried out all the same.
    pub takes_effect: bool,
    pub answer: Answer,
}

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

struct Request<'a> {
    method: &'a str,
    path: Vec<&'a str>,
    query: &'a str,
    body: Value,
}

impl Answer {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.to_owned()));
        self
    }

    fn page(items: Vec<Value>, request: &Request<'_>) -> Self {
        let page = request.query.split('&').find_map(|pair| pair.strip_prefix("page="));
        let first = (page.map_or(1, |page| page.parse().unwrap()) - 1) * PAGE;
        let next = if first + PAGE < items.len() { "next" } else { "first" };
        let items = items.into_iter().skip(first).take(PAGE).collect();
        Self::new(200, items).with("link", &format!("<http://127.0.0.1:1/>; rel=\"{next}\""))
    }
}

impl Forge {
    /// Opens pull request 7 from `HEAD` into the tag `v1`, and sets the variables of its CI job.
    pub fn open(service: Service, project: &mut Project) -> Self {
        let pull = Arc::new(Mutex::new(PullRequest {
            service,
            base: project.git(&["rev-parse", "v1"]),
            head: String::new(),
            files: Vec::new(),
            commits: Vec::new(),
            threads: Vec::new(),
            may_post: true,
            may_resolve: true,
            refused_file: None,
            faults: Vec::new(),
            transcript: String::new(),
            violations: Vec::new(),
        }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let app = Router::new().fallback(handle).with_state(Arc::clone(&pull));
        let (_stop, stopped) = oneshot::channel();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let server =
                    axum::serve(listener, app).with_graceful_shutdown(async { _ = stopped.await });
                server.await.unwrap();
            });
        });
        let variables = match service {
            Service::GitHub => [
                ("GITHUB_TOKEN", TOKEN),
                ("GITHUB_API_URL", &format!("{url}/api/v3")),
                ("GITHUB_REPOSITORY", "acme/app"),
                ("GITHUB_REF", "refs/pull/7/merge"),
            ],
            Service::GitLab => [
                ("GITLAB_TOKEN", TOKEN),
                ("CI_API_V4_URL", &format!("{url}/api/v4")),
                ("CI_MERGE_REQUEST_PROJECT_PATH", "acme/app"),
                ("CI_MERGE_REQUEST_IID", "7"),
            ],
        };
        variables.iter().for_each(|(name, value)| project.set_env(name, value));
        let forge = Self { url, pull, _stop };
        forge.push(project);
        forge
    }

    pub fn pull(&self) -> MutexGuard<'_, PullRequest> {
        self.pull.lock().unwrap()
    }

    /// Makes `HEAD` the pull request's newest commit.
    pub fn push(&self, project: &Project) {
        self.fetch(project);
        let mut pull = self.pull();
        pull.head = project.git(&["rev-parse", "HEAD"]);
        pull.files = diff::files(project, &pull.base);
    }

    /// Learns of every commit, without moving the pull request.
    pub fn fetch(&self, project: &Project) {
        let commits = project.git(&["rev-list", "--parents", "--all", "HEAD"]);
        self.pull().commits =
            commits.lines().map(|line| line.split(' ').map(String::from).collect()).collect();
    }

    pub fn fail(&self, text: &'static str, takes_effect: bool, answer: Answer) {
        self.pull().faults.push(Fault { text, takes_effect, answer });
    }

    /// A person's comment: in the thread with that index, or else on no line.
    pub fn comment(&self, author: &str, thread: Option<usize>, body: &str) {
        let mut pull = self.pull();
        let thread = thread.unwrap_or_else(|| pull.add_thread(None));
        pull.add_comment(thread, USERS.iter().position(|user| *user == author).unwrap(), body);
    }

    /// What was written since this was last asked.
    pub fn take_transcript(&self) -> String {
        mem::take(&mut self.pull().transcript)
    }

    pub fn summary(&self) -> String {
        let pull = self.pull();
        let own = pull.threads.iter().filter(|it| it.place.is_none() && it.comments[0].author == 0);
        let [summary] = own.collect::<Vec<_>>()[..] else { panic!("there is not one summary") };
        summary.comments[0].body.clone()
    }

    /// Where the threads on lines are.
    pub fn places(&self) -> Vec<String> {
        self.pull().threads.iter().filter_map(|thread| thread.place.clone()).collect()
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        if !thread::panicking() {
            let pull = self.pull();
            assert_eq!(pull.violations, [""; 0]);
            assert_eq!(pull.faults.iter().map(|fault| fault.text).collect::<Vec<_>>(), [""; 0]);
        }
    }
}

impl PullRequest {
    fn add_thread(&mut self, place: Option<String>) -> usize {
        self.threads.push(Thread { place, is_resolved: false, comments: Vec::new() });
        self.threads.len() - 1
    }

    fn add_comment(&mut self, thread: usize, author: usize, body: &str) {
        let id = 1 + self.threads.iter().map(|thread| thread.comments.len()).sum::<usize>();
        let body = body.trim_end().to_owned();
        self.threads[thread].comments.push(Comment { id, author, editor: None, body });
    }

    fn record(&mut self, what: &str, body: &str) {
        self.transcript += &format!("--- {what}\n{body}\n\n");
    }

    fn post(&mut self, place: Option<String>, body: &Value) -> Answer {
        let body = body.as_str().unwrap();
        self.record(
            &place.as_ref().map_or("comment".into(), |at| format!("comment on {at}")),
            body,
        );
        let thread = self.add_thread(place);
        self.add_comment(thread, 0, body);
        Answer::new(201, json!({}))
    }

    fn reply(&mut self, thread: usize, body: &Value) -> Answer {
        let body = body.as_str().unwrap();
        self.record(&format!("reply on {}", self.threads[thread].place.as_ref().unwrap()), body);
        self.add_comment(thread, 0, body);
        Answer::new(201, json!({}))
    }

    fn edit(&mut self, id: &str, body: &Value) -> Answer {
        let body = body.as_str().unwrap();
        let mut comments = self.threads.iter_mut().flat_map(|thread| &mut thread.comments);
        match comments.find(|comment| comment.id.to_string() == id && comment.author == 0) {
            Some(comment) => body.trim_end().clone_into(&mut comment.body),
            None => return self.refuse(403, "that is someone else's comment"),
        }
        self.record("edit", body);
        Answer::new(200, json!({}))
    }

    fn set_resolved(&mut self, thread: usize, is_resolved: bool) {
        self.threads[thread].is_resolved = is_resolved;
        let place = self.threads[thread].place.as_ref().unwrap();
        self.transcript +=
            &format!("--- {} {place}\n\n", if is_resolved { "resolve" } else { "reopen" });
    }

    fn parents(&self, commit: &str) -> Option<&[String]> {
        self.commits.iter().find(|known| known[0] == commit).map(|known| &known[1..])
    }

    fn refuse(&mut self, status: u16, why: &str) -> Answer {
        self.violations.push(why.to_owned());
        Answer::error(status, why)
    }

    fn answer(&mut self, request: &Request<'_>, headers: &HeaderMap) -> Answer {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        if header("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Answer::error(401, &format!("Bad credentials: {:?}", header("authorization")));
        }
        let is_json = request.body.is_null() || header("content-type") == Some("application/json");
        match self.service {
            _ if header("user-agent").is_none() || !is_json => {
                self.refuse(400, "a header is missing")
            }
            Service::GitHub => github::answer(self, request),
            Service::GitLab => gitlab::answer(self, request),
        }
    }
}

async fn handle(
    State(pull): State<Arc<Mutex<PullRequest>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let request = Request {
        method: method.as_str(),
        path: uri.path().split('/').skip(1).collect(),
        query: uri.query().unwrap_or_default(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let mut pull = pull.lock().unwrap();
    let whole = format!("{method} {uri} {}", request.body);
    let fault = pull.faults.iter().position(|fault| whole.contains(fault.text));
    let answer = match fault.map(|at| pull.faults.remove(at)) {
        Some(fault) => {
            if fault.takes_effect {
                pull.answer(&request, &headers);
            }
            fault.answer
        }
        None => pull.answer(&request, &headers),
    };
    let response = Response::builder().status(answer.status);
    let response =
        answer.headers.iter().fold(response, |it, (name, value)| it.header(*name, value));
    response.body(answer.body.to_string().into()).unwrap()
}
