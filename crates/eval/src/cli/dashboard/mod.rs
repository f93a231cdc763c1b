//! The trace page, live, on a loopback port.
//!
//! The server shares nothing with a run but its trace, which it follows, so a slow or absent
//! browser cannot hold a run up, and any trace can be served by any process.

mod guard;
mod routes;
mod steer;

use std::{
    net::{Ipv4Addr, TcpListener},
    path::Path,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use tokio::sync::watch;

use crate::{
    env::Env,
    error::{Context, Error, Result},
};
use guard::Token;
use routes::ServerState;
use steer::ActionRunner;

/// How long open pages get to take in the last events.
const GRACE: Duration = Duration::from_secs(2);
const STARTING: &str = "cannot start the dashboard";

/// Serves until it is dropped.
pub(crate) struct Dashboard {
    address: String,
    closing: watch::Sender<bool>,
    actions: Arc<ActionRunner>,
    server: Option<JoinHandle<()>>,
}

/// Serves `trace` from a thread of its own. Port 0 is any free port.
pub(crate) fn start(port: u16, trace: &Path, env: &Env) -> Result<Dashboard> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
        let refusal = Error::new(format_args!("cannot listen on 127.0.0.1:{port}: {error}"));
        if port == 0 { refusal } else { refusal.hint("leave out --port to take any free one") }
    })?;
    let token = Token::random().map_err(|error| error.to_string()).context(STARTING)?;
    let address = format!("http://{}/?token={token}", listener.local_addr().context(STARTING)?);
    let (closing, is_closing) = watch::channel(false);
    let trace = env.cwd.join(trace);
    let actions = Arc::new(ActionRunner::new(&trace, env).context(STARTING)?);
    let router = routes::router(
        ServerState { trace, actions: Arc::clone(&actions), is_closing: is_closing.clone() },
        token,
    );

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context(STARTING)?;
    listener.set_nonblocking(true).context(STARTING)?;
    let listener = {
        let _inside = runtime.enter();
        tokio::net::TcpListener::from_std(listener).context(STARTING)?
    };
    let serve = move || {
        runtime.block_on(async {
            let served = axum::serve(listener, router);
            tokio::select! {
                _ = served.with_graceful_shutdown(closed(is_closing.clone())) => {}
                () = async { closed(is_closing).await; tokio::time::sleep(GRACE).await } => {}
            }
        });
        runtime.shutdown_background();
    };
    let server = thread::Builder::new().name("dashboard".into()).spawn(serve).context(STARTING)?;
    Ok(Dashboard { address, closing, actions, server: Some(server) })
}

async fn closed(mut is_closing: watch::Receiver<bool>) {
    let _ = is_closing.wait_for(|is_closing| *is_closing).await;
}

impl Dashboard {
    /// The address includes the secret token, so it must never be written to the trace.
    pub(crate) fn address(&self) -> &str {
        &self.address
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        // A cancellation writes its last events only once the run has let go of the trace.
        self.actions.wait_until_idle();
        self.closing.send_replace(true);
        let _ = self.server.take().map(JoinHandle::join);
    }
}
