//! The browser for ui runbooks: the tabs of a pass, the phrases on a page, and the mock behind it.

mod actions;
mod checks;
mod chromium;
mod conditions;
mod design;
mod fixture_replies;
mod page;
mod screenshot;
mod sign_in;
mod tabs;
mod tracer;
mod upstream;

pub(crate) use checks::Patience;
pub(crate) use chromium::{Chromium, browser_error};
pub(crate) use page::PassPage;
pub(crate) use tabs::PassBrowser;
pub(crate) use tracer::Tracer;
