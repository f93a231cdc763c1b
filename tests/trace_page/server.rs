use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

use super::with_trace;
use crate::support::project::Project;

/// `trace view --serve`, until it is dropped.
struct Served {
    child: Child,
    host: String,
    token: String,
}

impl Served {
    fn start(project: &Project) -> Self {
        let mut command = project.command(&["trace", "view", "trace.ndjson", "--serve"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let address = address.trim().strip_prefix("http://").unwrap();
        let (host, token) = address.split_once("/?token=").unwrap();
        Self { child, host: host.into(), token: token.into() }
    }

    /// `TOKEN` and `HOST` in `head` stand for this server's own.
    fn send(&self, head: &str, body: &str) -> TcpStream {
        let head = head.replace("TOKEN", &self.token).replace("HOST", &self.host);
        let (request, headers) = head.split_once("; ").unwrap();
        let headers = headers.replace("; ", "\r\n");
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let whole = format!(
            "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(whole.as_bytes()).unwrap();
        stream
    }

    fn ask(&self, head: &str, body: &str) -> String {
        std::io::read_to_string(self.send(head, body)).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn only_its_own_page_with_the_token_is_let_in() {
    let project = with_trace();
    let served = Served::start(&project);
    assert!(served.host.starts_with("127.0.0.1:"));
    assert_ne!(served.token, Served::start(&project).token);
    for (status, head) in [
        (200, "GET /?token=TOKEN; Host: HOST"),
        (200, "GET /?token=TOKEN; Host: localhost:9000"),
        (404, "GET /trace.ndjson?token=TOKEN; Host: HOST"),
        (403, "GET /; Host: HOST"),
        (403, "GET /?token=; Host: HOST"),
        (403, "GET /updates?token=TOKEN0; Host: HOST"),
        (403, "GET /?token=TOKEN; Host: example.com"),
        (403, "GET /?token=TOKEN; Host: localhost.example.com:80"),
        (403, "GET /updates?token=TOKEN; Host: HOST; Origin: http://example.com"),
        (403, "POST /steer; Host: HOST; Origin: http://HOST"),
        (403, "POST /steer?token=TOKEN; Host: HOST"),
        (403, "POST /steer?token=TOKEN; Host: HOST; Origin: null"),
        (403, "POST /steer?token=TOKEN; Host: HOST; Origin: http://127.0.0.1:1"),
        // Let in, and then refused for having no body.
        (400, "POST /steer?token=TOKEN; Host: HOST; Origin: http://HOST"),
    ] {
        let response = served.ask(head, "");
        assert!(response.starts_with(&format!("HTTP/1.1 {status} ")), "{head}\n{response:.400}");
        assert!(response.contains("content-security-policy: frame-ancestors 'none'"), "{head}");
    }
}

#[test]
fn a_decision_needs_a_whole_hash() {
    let project = with_trace();
    let head = "POST /steer?token=TOKEN; Host: HOST; Origin: http://HOST";
    let response = Served::start(&project).ask(head, r#"{"action": "approve", "hash": "a"}"#);
    assert!(response.starts_with("HTTP/1.1 409 "), "{response}");
    assert!(response.ends_with("a decision needs the whole hash of what it decides"), "{response}");
}

#[test]
fn open_pages_get_the_last_events_before_it_closes() {
    let project = with_trace();
    let mut served = Served::start(&project);
    let mut stream = BufReader::new(served.send("GET /updates?token=TOKEN; Host: HOST", ""));
    assert!(stream.by_ref().lines().any(|line| line.unwrap().contains("All is well.")));

    let last = project.read("trace.ndjson").replace("All is well.", "One more thing.");
    project.write("next", project.read("trace.ndjson") + &last);
    std::fs::rename(project.path("next"), project.path("trace.ndjson")).unwrap();
    kill_process(Pid::from_child(&served.child), Signal::TERM).unwrap();
    let rest = std::io::read_to_string(stream).unwrap();
    let (before, _) = rest.split_once("event: closed").unwrap();
    assert!(before.contains(r#"{"from":2,"#) && before.contains("One more thing."), "{rest}");
    assert!(served.child.wait().unwrap().success());
}

#[test]
fn a_port_in_use_is_named_with_the_way_out() {
    let project = with_trace();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let output = project.convene(&["trace", "view", "trace.ndjson", "--serve", "--port", &port]);
    let stderr = output.exits(1).stderr;
    assert!(stderr.contains(&format!("127.0.0.1:{port}")) && stderr.contains("leave out --port"));
}
