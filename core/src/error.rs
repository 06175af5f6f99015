//! Errors, sorted by what the caller can do about them.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the cause and, where there is one, the way out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The audio is malformed or in a form that is not supported.
    #[error("{0}")]
    Audio(String),
    /// The input is past a stated limit of size.
    #[error("{0}")]
    Limit(String),
    /// An option is out of range, or names something that does not exist.
    #[error("{0}")]
    Options(String),
    /// A model is missing, damaged or from a newer release.
    #[error("{0}")]
    Model(String),
    /// A corpus or an ARPA file cannot be used.
    #[error("{0}")]
    Data(String),
    /// No speaker of that name is enrolled, or a model's networks are not at hand.
    #[error("{0}")]
    Missing(String),
    /// A speaker of that name is already enrolled.
    #[error("{0}")]
    Taken(String),
    /// A speaker was enrolled with another model.
    #[error("{0}")]
    Outdated(String),
    /// A store on another machine did not answer.
    #[error("{0}")]
    Unreachable(String),
    /// The audio's source could not be read.
    #[error(transparent)]
    Read(#[from] io::Error),
    /// A named file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// Says which of several inputs is at fault.
    pub(crate) fn about(self, input: &str) -> Self {
        match self {
            Self::Limit(cause) => Self::Limit(format!("{input}: {cause}")),
            Self::Data(cause) => Self::Data(format!("{input}: {cause}")),
            cause => Self::Audio(format!("{input}: {cause}")),
        }
    }

    /// For `map_err`: attaches the path to an I/O error.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// Returns an [`Error`] of the given kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind(format!($($message)+)))
    };
}
pub(crate) use fail;
