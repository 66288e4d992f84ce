//! Servers that stand in for what the app calls: for a ui runbook's fixtures, and for
//! `harness.upstreams`.

mod call;
mod journal;
mod named;
mod route;
mod server;
mod stubs;
mod watch;

#[cfg(feature = "ui")]
pub(crate) use call::Call;
#[cfg(feature = "ui")]
pub(crate) use journal::Journal;
pub(crate) use named::{MockSetting, Upstreams};
pub(crate) use route::Route;
#[cfg(feature = "ui")]
pub(crate) use server::{Answer, MockServer, Responder};
pub(crate) use stubs::{FilledStub, Stage};
pub(crate) use watch::{OutboundCall, PassUpstreams};
