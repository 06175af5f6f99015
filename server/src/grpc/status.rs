//! The one place where failures become gRPC status codes.

use dialtongue_core::Error;
use tonic::Status;

use crate::pipeline::Failure;

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Engine(Error::Limit(message)) => Self::resource_exhausted(message),
            Failure::Engine(Error::Missing(message)) => Self::not_found(message),
            Failure::Engine(Error::Taken(message)) => Self::already_exists(message),
            Failure::Engine(Error::Outdated(message)) => Self::failed_precondition(message),
            Failure::Engine(error @ Error::File { .. }) => {
                tracing::error!(%error, "a file cannot be used");
                Self::internal("the server cannot use its files; see its log")
            }
            // A call reads nothing but what its client sent.
            Failure::Engine(error @ (Error::Audio(_) | Error::Options(_) | Error::Read(_))) => {
                Self::invalid_argument(error.to_string())
            }
            Failure::Engine(error) => Self::internal(error.to_string()),
            Failure::ShuttingDown => Self::unavailable("the server is shutting down"),
            Failure::Panicked => Self::internal("the server failed on this call; see its log"),
        }
    }
}
