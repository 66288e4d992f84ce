//! What a page can be asked. `query.js` answers, in the page.

use serde::Serialize;

/// Something on the page, by its accessible name. A trailing colon does not count.
#[derive(Debug, Clone, Serialize)]
pub struct Control {
    /// With none, it must be the only one of its kind in its scope.
    pub name: Option<String>,
    /// What it is.
    pub kind: Kind,
    /// Where to look, from the outside in.
    pub scopes: Vec<Scope>,
}

/// The kinds of [`Control`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A button, a link, a tab or the like. Either may be styled as the other.
    Clickable,
    /// Something to type in.
    Textbox,
    /// A `<select>`.
    List,
    /// A checkbox, a radio button or a switch.
    Checkbox,
    /// Any of the last three.
    Field,
    /// Any of them all.
    Any,
}

/// A part of the page.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// What belongs to the heading or label with this text.
    Under(String),
    /// The table row or list item in which something has this text.
    Row(String),
    /// The dialog that is open.
    Dialog,
}

/// Something that holds of a page, or does not.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "is", content = "of", rename_all = "lowercase")]
pub enum Condition {
    /// Visible text, as whole words.
    Shows(String, Vec<Scope>),
    /// The opposite.
    Lacks(String, Vec<Scope>),
    /// For [`Kind::Any`], text will do too.
    Appears(Control),
    /// The opposite.
    Missing(Control),
    /// The page's main heading.
    Heading(String),
    /// A field's value, or what is selected in it.
    Holds(Control, String),
    /// Whether it is checked.
    Checked(Control, bool),
    /// Whether it is disabled or read-only.
    Disabled(Control, bool),
    /// The path of the address, and its query if this has one.
    At(String),
}

impl Control {
    /// One of this name, anywhere.
    pub fn named(name: &str, kind: Kind) -> Self {
        Self { name: Some(name.to_owned()), kind, scopes: Vec::new() }
    }
}
