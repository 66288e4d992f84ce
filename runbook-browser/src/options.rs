//! How a page is set up.

use std::time::Duration;

/// How a [`Page`](crate::Page) is set up.
#[derive(Debug, Clone)]
pub struct PageOptions {
    /// The width and height of the viewport.
    pub size: (u32, u32),
    /// How long to wait for an action or a condition.
    pub timeout: Duration,
    /// The origins that the page may navigate to.
    pub origins: Vec<String>,
    /// URL prefixes to which the page may send no request.
    pub forbidden: Vec<String>,
}
