use std::fmt;

/// Where in a response a value stands. It is spelled out only for a difference.
pub(super) enum Place<'a> {
    Body,
    Named(&'a str),
    Key(&'a Place<'a>, &'a str),
    Index(&'a Place<'a>, usize),
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Body => f.write_str("the body"),
            Self::Named(name) | Self::Key(Self::Body, name) => f.write_str(name),
            Self::Key(outer, key) => write!(f, "{outer}.{key}"),
            Self::Index(Self::Body, index) => write!(f, "[{index}]"),
            Self::Index(outer, index) => write!(f, "{outer}[{index}]"),
        }
    }
}
