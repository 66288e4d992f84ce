//! The driver's errors.

use std::fmt;

/// What the driver's functions return.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Why something could not be done or seen, in words ready to print.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The page is not as it should be.
    Page(String),
    /// The browser is missing, has gone or does not answer.
    Browser(String),
    /// No server took the connection.
    Unreachable(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Page(message) | Self::Browser(message) | Self::Unreachable(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}
