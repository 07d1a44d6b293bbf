//! Defines the two ways in which a command can fail.

use std::process::ExitCode;

use kernsmith_gpu::tune::BadInput;

use crate::output;

#[derive(Debug)]
pub enum Failure {
    /// The user's input is wrong, and the exit status is 2. The text is printed as it is, so it
    /// must start with `error`.
    BadInput(String),
    /// The job itself failed, and the exit status is 1.
    Failed(anyhow::Error),
}

impl Failure {
    pub fn report(&self) -> ExitCode {
        let (text, status) = match self {
            Failure::BadInput(text) => (text.clone(), 2),
            Failure::Failed(error) => (format!("error: {error:#}"), 1),
        };
        output::note(&text);
        ExitCode::from(status)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast() {
            Ok(BadInput(text)) => Failure::BadInput(text),
            Err(error) => Failure::Failed(error),
        }
    }
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::BadInput(text) => BadInput(text).into(),
            Failure::Failed(error) => error,
        }
    }
}

impl From<kernsmith::Error> for Failure {
    fn from(error: kernsmith::Error) -> Self {
        if error.is_bad_input() {
            Failure::BadInput(format!("error: {error}"))
        } else {
            Failure::Failed(error.into())
        }
    }
}
