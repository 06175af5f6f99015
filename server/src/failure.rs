//! Why a request failed, and the one place where that becomes a gRPC or HTTP status.

use std::fmt;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use dialtongue_core::Error;
use tonic::{Code, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    Unauthenticated,
    Forbidden,
    Missing,
    Taken,
    Outdated,
    TooLarge,
    KeyLimit,
    Overloaded,
    TimedOut,
    Cancelled,
    Unavailable,
    Internal,
}

impl Kind {
    /// Its label in metrics and logs, and its statuses.
    fn names(self) -> (&'static str, Code, StatusCode) {
        match self {
            Self::Invalid => ("invalid", Code::InvalidArgument, StatusCode::BAD_REQUEST),
            Self::Unauthenticated => ("unauthenticated", Code::Unauthenticated, StatusCode::UNAUTHORIZED),
            Self::Forbidden => ("forbidden", Code::PermissionDenied, StatusCode::FORBIDDEN),
            Self::Missing => ("missing", Code::NotFound, StatusCode::NOT_FOUND),
            Self::Taken => ("taken", Code::AlreadyExists, StatusCode::CONFLICT),
            Self::Outdated => ("outdated", Code::FailedPrecondition, StatusCode::CONFLICT),
            Self::TooLarge => ("too_large", Code::ResourceExhausted, StatusCode::PAYLOAD_TOO_LARGE),
            Self::KeyLimit => ("key_limit", Code::ResourceExhausted, StatusCode::TOO_MANY_REQUESTS),
            Self::Overloaded => ("overloaded", Code::ResourceExhausted, StatusCode::SERVICE_UNAVAILABLE),
            Self::TimedOut => ("timed_out", Code::DeadlineExceeded, StatusCode::REQUEST_TIMEOUT),
            Self::Cancelled => ("cancelled", Code::Cancelled, StatusCode::BAD_REQUEST),
            Self::Unavailable => ("unavailable", Code::Unavailable, StatusCode::SERVICE_UNAVAILABLE),
            Self::Internal => ("internal", Code::Internal, StatusCode::INTERNAL_SERVER_ERROR),
        }
    }

    pub fn label(self) -> &'static str {
        self.names().0
    }

    pub fn because(self, message: impl fmt::Display) -> Failure {
        Failure { kind: self, message: message.to_string() }
    }

    fn is_passing(self) -> bool {
        matches!(self, Self::KeyLimit | Self::Overloaded | Self::Unavailable)
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn shutting_down() -> Self {
        Kind::Unavailable.because("the server is shutting down")
    }

    pub fn panicked() -> Self {
        Kind::Internal.because("the server failed on this call; see its log")
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(formatter)
    }
}

impl std::error::Error for Failure {}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Limit(_) => Kind::TooLarge,
            Error::Missing(_) => Kind::Missing,
            Error::Taken(_) => Kind::Taken,
            Error::Outdated(_) => Kind::Outdated,
            Error::Unreachable(_) => Kind::Unavailable,
            Error::File { .. } => {
                tracing::error!(%error, "a file cannot be used");
                return Kind::Internal.because("the server cannot use its files; see its log");
            }
            // A call reads nothing but what its client sent.
            Error::Audio(_) | Error::Options(_) | Error::Read(_) => Kind::Invalid,
            Error::Model(_) | Error::Data(_) => Kind::Internal,
        };
        kind.because(error)
    }
}

impl From<Failure> for Status {
    fn from(Failure { kind, message }: Failure) -> Self {
        let mut status = Self::new(kind.names().1, message);
        if kind.is_passing() {
            status.metadata_mut().insert("retry-after", 1.into());
        }
        status
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let hint = match self.kind {
            Kind::Unauthenticated => Some([(header::WWW_AUTHENTICATE, "Basic realm=\"Dialtongue\"")]),
            kind => kind.is_passing().then_some([(header::RETRY_AFTER, "1")]),
        };
        (self.kind.names().2, hint, Json(serde_json::json!({ "error": self.message }))).into_response()
    }
}
