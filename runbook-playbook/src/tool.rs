//! What steps act through.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::playbook::Access;
use crate::{Command, Result};

type Function = dyn Fn(Json) -> BoxFuture<'static, Result<Json>> + Send + Sync;

/// One action of a tool class. A step calls it by its name, and each call goes into the evidence.
///
/// Only you can know whether it writes. Nothing stops a read tool, or a step's own code, from doing so.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) class: String,
    pub(crate) name: String,
    pub(crate) access: Access,
    pub(crate) action: Action,
    pub(crate) gives_secret: bool,
}

#[derive(Clone)]
pub(crate) enum Action {
    Function(Arc<Function>),
    Command(Command),
}

impl Tool {
    /// An async function that changes nothing. Its argument and its result are serde types.
    pub fn read<A, R, Fut>(
        class: &str,
        name: &str,
        function: impl FnOnce(A) -> Fut + Clone + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send,
        R: Serialize,
        Fut: Future<Output = Result<R>> + Send,
    {
        let call = move |arguments: Json| -> BoxFuture<'static, _> {
            let function = function.clone();
            Box::pin(async move {
                let arguments = arguments.to().map_err(|why| {
                    format!("the arguments do not fit its parameter's type: {why}")
                })?;
                Ok(Json::of(function(arguments).await?)?)
            })
        };
        Self::new(class, name, Action::Function(Arc::new(call)))
    }

    /// An async function that changes something.
    pub fn write<A, R, Fut>(
        class: &str,
        name: &str,
        function: impl FnOnce(A) -> Fut + Clone + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send,
        R: Serialize,
        Fut: Future<Output = Result<R>> + Send,
    {
        Self { access: Access::Write, ..Self::read(class, name, function) }
    }

    /// A program that changes nothing.
    pub fn read_command(class: &str, name: &str, command: Command) -> Self {
        Self::new(class, name, Action::Command(command))
    }

    /// A program that changes something.
    pub fn write_command(class: &str, name: &str, command: Command) -> Self {
        Self { access: Access::Write, ..Self::read_command(class, name, command) }
    }

    /// Masks all that it returns, as for a tool that reads a vault.
    pub fn secret(self) -> Self {
        Self { gives_secret: true, ..self }
    }

    fn new(class: &str, name: &str, action: Action) -> Self {
        Self {
            class: class.to_owned(),
            name: name.to_owned(),
            access: Access::Read,
            action,
            gives_secret: false,
        }
    }
}
