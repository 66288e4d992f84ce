//! Requests and responses, from an `http` block to the wire and back. It knows nothing of passes.

mod body;
mod client;
mod codings;
mod connections;
mod cookies;
mod download;
mod fill;
mod json_text;
mod multipart;
mod redirect;
mod request;
mod response;
mod secrets;
mod services;
mod target;
mod tls;
mod values;

pub(crate) use client::Client;
pub(crate) use cookies::CookieJar;
pub(crate) use fill::fill_request;
pub(crate) use json_text::fill_json;
pub(crate) use redirect::RedirectChain;
pub use request::Request;
pub(crate) use request::header_value;
pub use response::Response;
pub(crate) use secrets::find_secrets;
pub(crate) use services::Services;
pub(crate) use target::{BaseUrl, normalize, percent_encode};
pub(crate) use values::Values;
