//! What a page can be asked. `js/checks.js` answers, in the page.

use serde::Serialize;

/// Something on the page, by its accessible name. A trailing colon or star does not count.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Control {
    /// Without a name, it must be the only one of its kind in its regions.
    pub name: Option<String>,
    /// Whether the name may have any letter case.
    pub any_case: bool,
    /// The text on it, where that is not its name.
    pub caption: Option<String>,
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
    /// A `<select>`, a combobox, a listbox or a group of radio buttons.
    List,
    /// One choice of a list.
    Option,
    /// A checkbox, a radio button or a switch.
    Checkbox,
    /// A textbox, a list or a checkbox.
    Field,
    /// A file field, or a button that asks for a file.
    File,
    /// A control of any kind.
    Any,
    /// A control, a picture or plain text.
    Thing,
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
    /// The table with this name, or the only one.
    Table(Option<String>),
    /// All lists and tables but those for navigation and notices.
    List,
}

/// What a control may be, or not be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ControlState {
    /// Of a checkbox, a radio button or a switch.
    Checked,
    /// Also read-only or inert.
    Disabled,
    /// Of a tab, an option or a row.
    Selected,
    /// Of a toggle button.
    Pressed,
}

/// Something that holds of a page, or does not.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", content = "parts", rename_all = "camelCase")]
pub enum Condition {
    /// This text can be read in these regions, as whole words.
    Shows(String, Vec<Region>),
    /// This text is not there, in any letter case, covered or not.
    Lacks(String, Vec<Region>),
    /// The control can be seen. For [`ControlKind::Any`], plain text with its name counts too.
    Appears(Control),
    /// Nothing of its kind has its name, even as a part or in another letter case.
    Missing(Control),
    /// These texts are shown in this order.
    Order(Vec<String>, Vec<Region>),
    /// How many rows the table has that is the last of these regions.
    Rows(usize, Vec<Region>),
    /// The page's main heading.
    Heading(String),
    /// A field's value, or what is selected in it.
    Holds(Control, String),
    /// Whether a control is in a state.
    Is(Control, ControlState, bool),
    /// No dialog is open.
    NoDialog,
    /// The path of the address, and its query if this has one.
    At(String),
}

impl Control {
    /// The control with this name, anywhere on the page.
    pub fn named(name: &str, kind: ControlKind) -> Self {
        let name = Some(name.to_owned());
        Self { name, any_case: false, caption: None, kind, regions: Vec::new() }
    }
}
