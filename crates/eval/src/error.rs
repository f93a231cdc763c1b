//! The error that a person reads: what went wrong, where, and the way out.

use std::{
    fmt::{self, Display},
    sync::Arc,
};

use convene_trace::WriteError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = dyn std::error::Error + Send + Sync;

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) kind: ErrorKind,
    /// Complete by itself: it includes the text of the cause.
    pub(crate) message: String,
    pub(crate) hints: Vec<String>,
    pub(crate) cause: Option<Arc<Cause>>,
}

/// What a caller can act on without reading the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// Another process is writing the trace.
    TraceInUse,
    /// The trace asks for more than it may have without `--trust`.
    Untrusted,
    /// No open gate matches a decision.
    NoSuchGate,
    Other,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { kind: ErrorKind::Other, message: message.to_string(), hints: vec![], cause: None }
    }

    /// An error with the same message as its cause.
    pub(crate) fn caused_by(cause: impl Into<Box<Cause>>) -> Self {
        let cause: Arc<Cause> = cause.into().into();
        Self { cause: Some(cause.clone()), ..Self::new(cause) }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Adds a way out.
    pub(crate) fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }

    /// Suggests whichever of `valid` is nearest to `given`, if one is near.
    pub(crate) fn suggest<'a>(self, given: &str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(given, valid) {
            Some(name) => self.hint(format_args!("did you mean `{name}`?")),
            None => self,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.message, &self.hints) == (other.kind, &other.message, &other.hints)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Locked(_) => Self::caused_by(error)
                .with_kind(ErrorKind::TraceInUse)
                .hint("wait for it, or stop it with `convene cancel`"),
            _ => Self::caused_by(error),
        }
    }
}

/// Says what was being done when a lower layer failed.
pub(crate) trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<Box<Cause>>> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let cause: Box<Cause> = cause.into();
            let kind = cause.downcast_ref::<Error>().map_or(ErrorKind::Other, |inner| inner.kind);
            Error { kind, message: format!("{doing}: {cause}"), ..Error::caused_by(cause) }
        })
    }
}

/// The name that `given` is most likely a misspelling of.
pub(crate) fn nearest<'a>(
    given: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let given = given.to_lowercase();
    valid
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use std::{error::Error as _, io};

    use super::*;

    #[test]
    fn context_keeps_the_kind_and_the_cause() {
        let error = Err::<(), _>(io::Error::other("full")).context("cannot write").unwrap_err();
        assert_eq!(error.message, "cannot write: full");
        assert!(error.source().unwrap().is::<io::Error>());
        let outer = Err::<(), _>(error.with_kind(ErrorKind::TraceInUse)).context("cannot resume");
        assert_eq!(outer.unwrap_err().kind, ErrorKind::TraceInUse);
    }
}
