//! JSON values on their way into a file that people read and keep.

mod digest;
mod layout;

pub use digest::Digest;
pub use layout::{canonical, map_text, mask_json, pretty};
