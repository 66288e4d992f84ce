//! Requests and responses, from an `http` block to the wire and back.

mod body;
mod client;
mod cookies;
mod leaks;
mod request;
mod response;
mod sign_in;
mod target;

pub(crate) use client::Client;
pub(crate) use leaks::{find_in_request, find_in_response, find_in_text};
pub use request::Request;
#[cfg(feature = "ui")]
pub(crate) use response::Reply;
pub use response::Response;
pub use sign_in::Credentials;
pub(crate) use sign_in::{Account, from_variables, log_in};
pub(crate) use target::BaseUrl;
