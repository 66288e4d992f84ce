//! What a ui step can do and check.

use crate::pattern::Pattern;
use crate::request::Request;
use crate::template::Template;

/// Something on the page, by the name that a user sees.
#[derive(Debug, Clone, PartialEq)]
pub struct Control {
    /// With none, as in "the checkbox", it is the only one of its kind in its area.
    pub name: Option<Template>,
    /// What the text calls it. The verb picks the kind where it does not.
    pub noun: Option<Noun>,
    /// Where to look, from the outside in.
    pub areas: Vec<Area>,
}

/// The words for a kind of [`Control`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Noun {
    /// "button", "link" or "tab".
    Clickable,
    /// "field", "box" or "list".
    Field,
    /// "checkbox" or "switch".
    Checkbox,
}

/// A part of the page.
#[derive(Debug, Clone, PartialEq)]
pub enum Area {
    /// `under "Billing"`.
    Under(Template),
    /// `in the row of "Acme"`.
    Row(Template),
    /// `in the dialog`.
    Dialog,
}

/// Something that the user does.
#[derive(Debug, Clone)]
pub enum Action {
    /// `Open /orders`. With no path, it opens the step's `Page:`.
    Open(Option<Template>),
    /// `Click "Save"`.
    Click(Control),
    /// `Type "Ann" in "Name"`.
    Type {
        /// What to type.
        text: Template,
        /// Where.
        field: Control,
    },
    /// `Select "Euro" in "Currency"`.
    Select {
        /// The option's name.
        option: Template,
        /// The list that has it.
        list: Control,
    },
    /// `Tick "Active"`.
    Tick(Control),
    /// `Untick "Active"`.
    Untick(Control),
    /// `Press Enter`.
    Press(&'static str),
    /// `Reload the page`.
    Reload,
    /// `Scroll to "Totals"`.
    Scroll(Template),
}

/// Something that the user sees, or that the page sends.
#[derive(Debug, Clone)]
pub enum UiCheck {
    /// `The page shows "A" and "B"`.
    Shows {
        /// Each must be there.
        texts: Vec<Template>,
        /// Where to look, from the outside in.
        areas: Vec<Area>,
    },
    /// `The page does not show "A" or "B"`.
    DoesNotShow {
        /// None may be there.
        texts: Vec<Template>,
        /// Where to look, from the outside in.
        areas: Vec<Area>,
    },
    /// `"Save" appears`.
    Appears(Control),
    /// `"Save" does not appear`.
    DoesNotAppear(Control),
    /// `The heading is "Orders"`.
    Heading(Template),
    /// `"Name" holds "Ann"`.
    Holds {
        /// The field.
        field: Control,
        /// Its whole value.
        text: Template,
    },
    /// `"Active" is checked`.
    Checked(Control),
    /// `"Active" is not checked`.
    Unchecked(Control),
    /// `"Save" is disabled`.
    Disabled(Control),
    /// `"Save" is enabled`.
    Enabled(Control),
    /// `The address is /orders`.
    Address(Template),
    /// ``The page sends `POST /orders` `` to the mocked upstream, during the step.
    Sends {
        /// Its method, its path, and at least its query.
        request: Box<Request>,
        /// What its body holds.
        body: Option<Pattern>,
    },
    /// ``The page sends no `POST /orders` ``. With no request, it sends none at all.
    SendsNo(Option<Box<Request>>),
}

impl Action {
    /// What it acts on.
    pub fn control(&self) -> Option<&Control> {
        match self {
            Self::Click(control)
            | Self::Type { field: control, .. }
            | Self::Select { list: control, .. }
            | Self::Tick(control)
            | Self::Untick(control) => Some(control),
            Self::Open(_) | Self::Press(_) | Self::Reload | Self::Scroll(_) => None,
        }
    }
}

impl UiCheck {
    /// Whether it would hold on an empty page.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::DoesNotShow { .. } | Self::DoesNotAppear(_) | Self::SendsNo(_))
    }

    /// Whether it says that `control` cannot be used.
    pub fn rules_out(&self, control: &Control) -> bool {
        match self {
            Self::DoesNotAppear(unusable) | Self::Disabled(unusable) => {
                unusable.name == control.name
            }
            _ => false,
        }
    }
}
