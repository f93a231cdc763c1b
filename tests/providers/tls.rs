//! A real handshake, with a server on loopback.

use std::{
    io::{self, Read, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::json;

use super::{retries, run};
use crate::support::project::Project;

/// Self-signed for 127.0.0.1 until 2120, with the Ed25519 key whose seed is 32 sevens.
const CERTIFICATE: &str = include_str!("loopback.crt");
/// Another key's.
const STRANGER: &str = include_str!("stranger.crt");

fn server_config() -> ServerConfig {
    let pkcs8_header = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    let key = PrivateKeyDer::Pkcs8([&pkcs8_header[..], &[7; 32]].concat().into());
    let chain = vec![CertificateDer::from_pem_slice(CERTIFICATE.as_bytes()).unwrap()];
    #[allow(deprecated, reason = "the binary uses ring too")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    builder.with_no_client_auth().with_single_cert(chain, key).unwrap()
}

/// Answers one connection with a Conclude.
fn conclude_once(listener: &TcpListener) -> io::Result<u64> {
    let connection = ServerConnection::new(Arc::new(server_config())).unwrap();
    let mut stream = StreamOwned::new(connection, listener.accept()?.0);
    stream.read_exact(&mut [0])?;
    let arguments = json!({"success": true, "summary": "Ship it"}).to_string();
    let call = json!({"id": "a", "function": {"name": "Conclude", "arguments": arguments}});
    let choice = json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
    let body = format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice]}));
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    // To close with the request unread would reset the connection.
    io::copy(&mut stream, &mut io::sink())
}

fn trusting(certificate: &str) -> Project {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::plain();
    project.write("trusted.crt", certificate);
    project.set_env("SSL_CERT_FILE", "trusted.crt");
    project.set_env("OPENAI_API_KEY", "made-up");
    project.set_env("OPENAI_BASE_URL", &format!("https://{}/v1", listener.local_addr().unwrap()));
    thread::spawn(move || conclude_once(&listener));
    project
}

#[test]
fn a_server_that_ssl_cert_file_vouches_for_is_used() {
    run(&trusting(CERTIFICATE), "openai:chat").exits(0);
}

#[test]
fn an_untrusted_server_fails_at_once_with_the_way_out() {
    let project = trusting(STRANGER);
    let output = run(&project, "openai:chat").exits(1);
    assert!(output.stdout.contains("name its certificate in SSL_CERT_FILE"), "{output}");
    assert!(retries(&project).is_empty());
}
