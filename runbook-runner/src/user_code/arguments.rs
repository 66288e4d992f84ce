//! The arguments of one call of a user's function.

use std::sync::Arc;

use reqwest::Url;
use runbook_core::json::{Json, Node};
use runbook_format::script::{Covered, CoveredBlock};
use runbook_format::template::Template;

use super::block::Block;
use super::value::{FromValue, Value};
use crate::http::{Values, fill_json};
use crate::pass::PassState;
use crate::runtime::Wait;
use crate::{Error, Result};

/// The arguments of one call.
pub struct Call {
    values: Vec<Value>,
    block_text: Option<String>,
    block: Option<Block>,
    case: usize,
    wait: Wait,
}

impl Call {
    /// For a function that checks no claim.
    pub(super) fn new(pass: &PassState) -> Self {
        let context = &pass.context;
        let mut cases = context.runbook.front.cases.iter();
        let case = cases.position(|case| Some(case) == context.plan.data_case.as_ref());
        Self {
            values: Vec::new(),
            block_text: None,
            block: None,
            case: case.unwrap_or_default(),
            wait: context.wait(),
        }
    }

    pub(super) fn of_claim(pass: &Arc<PassState>, claim: &Covered) -> Result<Self> {
        let (names, mut call) = (NamesForFunction(pass), Self::new(pass));
        for value in &claim.values {
            call.values.push(names.value_of(value)?);
        }
        match &claim.block {
            Some(CoveredBlock::Text(text)) => {
                call.block_text = Some(names.fill_text(&Template::new(text), str::to_owned)?);
            }
            Some(CoveredBlock::JsonText(text)) => call.block_text = Some(fill_json(text, &names)?),
            Some(CoveredBlock::Pattern(checks)) => {
                call.block = Some(Block::new(pass.clone(), checks.clone()));
            }
            None => {}
        }
        Ok(call)
    }

    /// The value of the `{param}` at this index.
    pub fn value<'a, T: FromValue<'a>>(&'a self, index: usize) -> Result<T> {
        self.values[index].to()
    }

    /// The code block after the claim, with its names filled in.
    pub fn block_text(&self) -> Result<&str> {
        self.block_text.as_deref().ok_or_else(no_block)
    }

    /// The `json` block after the claim.
    pub fn block(&self) -> Result<Block> {
        self.block.clone().ok_or_else(no_block)
    }

    /// For when the function has ended without an error.
    pub(super) fn require_block_was_used(&self) -> Result {
        if self.block.as_ref().is_none_or(Block::was_used) {
            return Ok(());
        }
        Err(Error::failed("the function compared nothing with this claim's `json` block")
            .help("it must call `block.check(…)`; a loop over no rows never does"))
    }

    /// The index of the pass's case among the runbook's.
    pub fn case(&self) -> usize {
        self.case
    }

    /// How to wait for the function.
    pub fn wait(&self) -> &Wait {
        &self.wait
    }
}

/// Only in a step that a function runs. Anywhere else the build refuses it.
fn no_block() -> Error {
    Error::blocked(
        "the function for this claim takes a code block, and none that it can read follows",
    )
}

/// The names of a pass, where a `<word>` that is no name stays as it is written.
struct NamesForFunction<'p>(&'p PassState);

impl NamesForFunction<'_> {
    fn value_of(&self, written: &Template) -> Result<Value> {
        if let Some(name) = written.as_name() {
            return Ok(Value::of_name(self.0.names.value(name)?));
        }
        let (source, mut as_json) = (written.to_string(), None);
        if Node::parse(&source).is_ok() {
            as_json = Some(fill_json(&source, self)?);
        }
        Ok(Value::of_text(self.fill_text(written, str::to_owned)?, as_json.as_deref()))
    }
}

impl Values for NamesForFunction<'_> {
    fn value(&self, name: &str) -> Result<Json> {
        if self.0.names.is_filled_for_function(name) {
            return self.0.names.value(name);
        }
        Ok(format!("<{name}>").as_str().into())
    }

    fn scalar(&self, name: &str) -> Result<String> {
        Ok(self.value(name)?.text().into_owned())
    }

    fn within_text(&self, name: &str) -> Result<Option<String>> {
        self.scalar(name).map(Some)
    }

    fn source_url(&self, name: &str) -> Option<Arc<Url>> {
        self.0.names.source_url(name)
    }

    fn file(&self, path: &str) -> Result<Vec<u8>> {
        self.0.names.file(path)
    }
}
