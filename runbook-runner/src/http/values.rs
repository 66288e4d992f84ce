//! Where a request gets the values of its `<names>`.

use std::sync::Arc;

use reqwest::Url;
use runbook_core::json::Json;
use runbook_format::template::Template;

use crate::Result;

/// Gives the values of `<names>`, and the files to upload.
pub(crate) trait Values {
    /// The value of a name that must have one.
    fn value(&self, name: &str) -> Result<Json>;

    /// The value as the text of a URL, a header or a key.
    fn scalar(&self, name: &str) -> Result<String>;

    /// The value of a name inside a longer text, or `None` where it is text itself, as `<b>` is.
    fn within_text(&self, name: &str) -> Result<Option<String>>;

    /// The URL of the request whose reply gave the value, if one did.
    fn source_url(&self, name: &str) -> Option<Arc<Url>>;

    /// The content of a file, by its path from the runbook's folder.
    fn file(&self, path: &str) -> Result<Vec<u8>>;

    /// A text in which every name must have a value.
    fn fill(&self, template: &Template) -> Result<String> {
        template.fill(|name| self.scalar(name))
    }

    /// A text in which what is no name stays as it is.
    fn fill_text(&self, template: &Template, escape: fn(&str) -> String) -> Result<String> {
        template.fill(|name| match self.within_text(name)? {
            Some(value) => Ok(escape(&value)),
            None => Ok(format!("<{name}>")),
        })
    }
}
