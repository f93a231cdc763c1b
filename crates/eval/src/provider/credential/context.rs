//! The files, variables, network and programs that credentials are fetched with.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, Result, StaticEnv,
};

use super::crypto::Ring;
use crate::{
    env::Env,
    http::{is_metadata_service, root_cause},
    provider::http::{self as client, Clients},
    text,
};

const FILE_BYTES: u64 = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
/// Outside its cloud such a service never answers, and inside it answers at once.
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);

/// Without `clients` it has no network.
pub(super) fn new(env: &Env, clients: Option<&Arc<Clients>>) -> Context {
    let set =
        env.text_variables().filter_map(|(name, _)| Some((name.into(), env.get(name)?.into())));
    let variables = StaticEnv { home_dir: env.get("HOME").map(PathBuf::from), envs: set.collect() };
    let context = Context::new()
        .with_env(variables)
        .with_crypto(Ring)
        .with_file_read(Files(env.cwd.clone()))
        .with_command_execute(Programs(env.clone()));
    match clients {
        Some(clients) => context.with_http_send(Network(Arc::clone(clients))),
        None => context,
    }
}

pub(super) fn read(path: &Path) -> crate::error::Result<String> {
    text::read_named(path, FILE_BYTES)
}

/// Holds the directory that relative paths start from.
#[derive(Debug)]
struct Files(PathBuf);

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let path = self.0.join(path);
        // The cause tells a file that is absent, which is no fault, from one that is unreadable.
        let unreadable = |error| {
            Error::config_invalid(format!("cannot read {}", path.display())).with_source(error)
        };
        path.metadata().map_err(unreadable)?;
        read(&path).map(String::into_bytes).map_err(|error| Error::config_invalid(error.message))
    }
}

#[derive(Debug)]
struct Network(Arc<Clients>);

impl HttpSend for Network {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let mut request = reqwest::Request::try_from(request)
            .map_err(|error| Error::request_invalid(root_cause(&error)))?;
        let host = client::host(request.url());
        let is_metadata = is_metadata_service(request.url());
        let timeout = if is_metadata { METADATA_TIMEOUT } else { TIMEOUT };
        *request.timeout_mut() = Some(timeout);
        let sender =
            self.0.for_url(request.url()).map_err(|error| Error::config_invalid(error.message))?;
        let mut response = sender.execute(request).await.map_err(|error| {
            let why = root_cause(&error.without_url());
            Error::unexpected(format!("{host} cannot be reached: {why}"))
                .set_retryable(!is_metadata)
        })?;
        let mut whole =
            http::Response::new(Bytes::from(client::document(&mut response, timeout).await));
        *whole.status_mut() = response.status();
        *whole.headers_mut() = response.headers().clone();
        Ok(whole)
    }
}

/// Runs the programs that the user's own cloud settings name, such as a `credential_process`.
struct Programs(Env);

impl std::fmt::Debug for Programs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Programs")
    }
}

impl CommandExecute for Programs {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        args: &'a [&'a str],
    ) -> Result<CommandOutput> {
        let search_path = std::env::join_paths(self.0.program_folders()).unwrap_or_default();
        let mut command = tokio::process::Command::new(program);
        command.args(args).env_clear().envs(&self.0.variables).env("PATH", search_path);
        // The current directory is the tree under review, where an interpreter may look for code.
        command.current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(TIMEOUT, command.output())
            .await
            .map_err(|_| Error::unexpected(format!("`{program}` did not finish in time")))?
            .map_err(|error| Error::unexpected(format!("cannot run `{program}`: {error}")))?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}
