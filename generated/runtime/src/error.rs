//! Describes why a call failed.

use std::fmt;

/// Classifies an [`Error`]. The variants are the C interface's status codes, except `KS_OK`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The library has no kernel for this operation, dtype or GPU.
    NotBuilt,
    /// A scalar is out of range, or tensors overlap.
    InvalidArgument,
    /// The dtypes do not go together.
    InvalidDtype,
    /// The shapes do not go together, or a view leaves its buffer.
    InvalidShape,
    /// A buffer is not on the stream's device.
    InvalidDevice,
    /// CUDA reported an error.
    CudaError,
    /// The kernel's own C++ threw an exception.
    Exception,
    /// The library is newer than this crate, and returned a code that it does not know.
    Unknown,
}

/// Reports a call that was refused or failed. It displays as a message that names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    status: Status,
    message: String,
}

impl Error {
    /// Makes an error for a [`Stream`](crate::Stream) or a [`Buffer`](crate::Buffer) to return.
    pub fn new(status: Status, message: impl Into<String>) -> Error {
        Error { status, message: message.into() }
    }

    /// Returns the kind of error.
    pub fn status(&self) -> Status {
        self.status
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
