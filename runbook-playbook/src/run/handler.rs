//! The user's code for steps and context builders.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use serde::Serialize;

use super::{Read, Write};
use crate::Result;

/// An async closure or function that takes a `&`[`Read`] or a `&`[`Write`], and whose future is `Send`.
/// It is cloned for each call.
///
/// Rust has no shorter way to ask that of a future that borrows its argument.
pub trait Handler<'a, S: 'a, T>:
    FnOnce(&'a S) -> Self::Future + Clone + Send + Sync + 'static
{
    /// What a call gives.
    type Future: Future<Output = Result<T>> + Send + 'a;
}

impl<'a, S: 'a, T, F, Fut> Handler<'a, S, T> for F
where
    F: FnOnce(&'a S) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<T>> + Send + 'a,
{
    type Future = Fut;
}

pub(crate) type Code<S> = Arc<dyn for<'a> Fn(&'a S) -> BoxFuture<'a, Result<Json>> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum StepCode {
    Read(Code<Read>),
    Write(Code<Write>),
}

/// All the code of one playbook.
#[derive(Default)]
pub(crate) struct Handlers {
    pub(crate) steps: BTreeMap<String, StepCode>,
    pub(crate) contexts: BTreeMap<String, Code<Read>>,
}

/// Makes handlers of different types storable together, by turning their output into JSON.
pub(crate) fn boxed<S: Sync + 'static, T: Serialize>(
    handler: impl for<'a> Handler<'a, S, T>,
) -> Code<S> {
    Arc::new(move |step| {
        let output = handler.clone()(step);
        Box::pin(async { Ok(Json::of(output.await?)?) })
    })
}
