//! JSON values on their way into a file that people read and keep.

#[cfg(feature = "stored")]
mod digest;
mod layout;

#[cfg(feature = "stored")]
pub use digest::Digest;
pub use layout::{canonical, map_text, mask_json, pretty};
