//! The app under test: at a URL, as a command that we start, or as a server in this process.

mod command;
mod location;
mod one_request;
mod server;
mod upstreams;

pub(crate) use command::{AppProcess, DEFAULT_START_TIMEOUT, accepts_connections};
pub use location::base_path;
pub(crate) use location::{App, AppChoice};
pub use one_request::{check_base_url, status_of};
pub(crate) use server::AppState;
pub use server::Server;
#[cfg(feature = "ui")]
pub(crate) use upstreams::require_mock_in;
