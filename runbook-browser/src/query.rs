//! What a page can be asked. `query.js` answers, in the page.

use serde::Serialize;
use serde_json::{Value, json};

/// Something on the page, by its accessible name. A trailing colon does not count.
#[derive(Debug, Clone, Serialize)]
pub struct Control {
    /// Without a name, it must be the only one of its kind in its regions.
    pub name: Option<String>,
    /// What it is.
    pub kind: ControlKind,
    /// Where to look, from the outside in.
    #[serde(rename = "scopes")]
    pub regions: Vec<Region>,
}

/// The kinds of [`Control`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ControlKind {
    /// A button, a link, a tab or the like. Either may be styled as the other.
    Clickable,
    /// Something to type in.
    Textbox,
    /// A `<select>`.
    List,
    /// A checkbox, a radio button or a switch.
    Checkbox,
    /// A textbox, a list or a checkbox.
    Field,
    /// A control of any kind.
    Any,
}

/// A part of the page.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    /// What belongs to the heading or label with this text.
    Under(String),
    /// The table row or list item in which something has this text.
    Row(String),
    /// The dialog that is open.
    Dialog,
}

/// Something that holds of a page, or does not.
#[derive(Debug, Clone)]
pub enum Condition {
    /// This text is visible in these regions, as whole words.
    Shows(String, Vec<Region>),
    /// This text is not visible there.
    Lacks(String, Vec<Region>),
    /// The control is visible. For [`ControlKind::Any`], plain text with its name counts too.
    Appears(Control),
    /// The control is not visible.
    Missing(Control),
    /// The page's main heading.
    Heading(String),
    /// A field's value, or what is selected in it.
    Holds(Control, String),
    /// Whether a control is checked.
    Checked {
        /// A checkbox, a radio button or a switch.
        control: Control,
        /// What is expected.
        is_checked: bool,
    },
    /// Whether a control is disabled or read-only.
    Disabled {
        /// Any control.
        control: Control,
        /// What is expected.
        is_disabled: bool,
    },
    /// The path of the address, and its query if this has one.
    At(String),
}

impl Condition {
    /// The function of `query.js` that checks it, and that function's arguments.
    pub(crate) fn question(&self) -> (&'static str, Value) {
        match self {
            Self::Shows(text, regions) => ("shows", json!([text, regions])),
            Self::Lacks(text, regions) => ("lacks", json!([text, regions])),
            Self::Appears(control) => ("appears", json!([control])),
            Self::Missing(control) => ("missing", json!([control])),
            Self::Heading(text) => ("heading", json!([text])),
            Self::Holds(control, value) => ("holds", json!([control, value])),
            Self::Checked { control, is_checked } => ("checked", json!([control, is_checked])),
            Self::Disabled { control, is_disabled } => ("disabled", json!([control, is_disabled])),
            Self::At(address) => ("at", json!([address])),
        }
    }
}

impl Control {
    /// The control with this name, anywhere on the page.
    pub fn named(name: &str, kind: ControlKind) -> Self {
        Self { name: Some(name.to_owned()), kind, regions: Vec::new() }
    }
}
