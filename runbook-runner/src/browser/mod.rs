//! The browser for ui runbooks: the tabs of a pass, the phrases on a page, and the mock behind it.

mod chromium;
mod conditions;
mod fixture_replies;
mod page;
mod screenshot;
mod tabs;
mod upstream;

pub(crate) use chromium::{Chromium, browser_error};
pub(crate) use page::PassPage;
pub(crate) use tabs::PassBrowser;
