//! Requests and responses, from an `http` block to the wire and back. It knows nothing of passes.

mod body;
mod client;
mod codings;
mod cookies;
mod download;
mod fill;
mod request;
mod response;
mod secrets;
mod target;
mod values;

pub(crate) use body::fill_json;
pub(crate) use client::Client;
pub(crate) use cookies::CookieJar;
pub(crate) use fill::fill_request;
pub use request::Request;
pub(crate) use request::header_value;
pub use response::Response;
pub(crate) use secrets::find_secrets;
pub(crate) use target::{BaseUrl, normalize, percent_encode};
pub(crate) use values::Values;
