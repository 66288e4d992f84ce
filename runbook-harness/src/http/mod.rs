//! Requests and responses, from an `http` block to the wire and back.

mod body;
mod client;
mod cookies;
mod credentials;
mod leaks;
mod request;
mod response;
mod target;

pub(crate) use client::Client;
pub(crate) use credentials::Account;
pub use credentials::Credentials;
pub(crate) use leaks::{find_in_request, find_in_response};
pub use request::Request;
#[cfg(feature = "ui")]
pub(crate) use response::Reply;
pub use response::Response;
pub(crate) use target::{BaseUrl, normalize, percent_encode};
