//! Where a `unit!` stands, and what it may be called.

/// The name and the source of one `unit!` in the program.
#[derive(Clone, Copy)]
pub struct Site {
    pub(crate) name: &'static str,
    /// The digest of its file, and of its line and column.
    pub(crate) source: &'static str,
}

impl Site {
    /// It is called in a constant, so a bad name fails the build.
    pub const fn new(name: &'static str, source: &'static str) -> Self {
        assert!(is_file_name(name), "a name has 1 to 64 letters, digits, `-`, `_` and inner `.`");
        Self { name, source }
    }
}

/// Whether `name` is safe as the name of a file or a folder.
pub(crate) const fn is_file_name(name: &str) -> bool {
    let (bytes, mut at) = (name.as_bytes(), 0);
    while at < bytes.len() {
        let is_inner = at > 0 && at + 1 < bytes.len();
        if !(bytes[at].is_ascii_alphanumeric()
            || matches!(bytes[at], b'-' | b'_')
            || bytes[at] == b'.' && is_inner)
        {
            return false;
        }
        at += 1;
    }
    matches!(bytes.len(), 1..=64)
}
