//! Providers, retries and prices, behind one call that turns a request into a reply.

mod request;

#[allow(unused_imports)]
pub(crate) use request::{Entry, Failure, FailureKind, Request, Retry};
