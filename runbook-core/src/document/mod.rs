//! Reads settings from a JSON or YAML file, and gathers every problem with its line.
//!
//! A parser builds a [`Document`], and [`Field`] reads typed values from it. Deserializing
//! straight into a model would stop at the first problem.
//!
//! ```
//! use runbook_core::diagnostic::Source;
//! use runbook_core::document::{Document, Field, Problems};
//!
//! let source = Source::new("app.json", r#"{ "app": { "port": 80, "name": 1 } }"#);
//! let (document, problems) = (Document::json(&source).unwrap(), Problems::default());
//! let app = Field::top(&document, &problems).get("app");
//! assert_eq!(app.require("port").positive(), Some(80));
//! assert_eq!(app.get("name").string(), None);
//! assert_eq!(problems.into_sorted()[0].message, "app.name must be a string");
//! ```

mod field;
mod problems;
mod tree;

pub use field::Field;
pub use problems::Problems;
pub use tree::{Dialect, Document, Entry, Node, Value};
