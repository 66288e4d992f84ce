//! JSON values on their way into a file that people read and keep.

mod credentials;
mod digest;
mod layout;

pub use credentials::Credential;
pub use digest::Digest;
pub use layout::{canonical, map_text, pretty};
