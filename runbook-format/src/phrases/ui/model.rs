//! What a ui step can do and check.

use crate::pattern::Pattern;
use crate::request::Request;
use crate::template::Template;

/// Something on the page, by the name that a user sees.
#[derive(Debug, Clone, PartialEq)]
pub struct Control {
    /// With none, as in "the checkbox", it is the only one of its kind in its area.
    pub name: Option<Template>,
    /// Whether the name stands in no quotes, as in "the phone", and so may have any letter case.
    pub is_bare: bool,
    /// The text on it, where its name differs: `the "Cancel" button labelled "Cancel order 7"`.
    pub caption: Option<Template>,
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
    /// `in the "Orders" table`, `in the table`.
    Table(Option<Template>),
    /// `in the list`.
    List,
}

/// When something must be absent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gone {
    /// "Does not": at no time in the step is it there.
    Throughout,
    /// "No longer".
    InTheEnd,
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
    /// `Press Enter`, `Press Control+K`.
    Press(String),
    /// `Double-click "Notes"`.
    DoubleClick(Control),
    /// `Hover over "Help"`.
    Hover(Control),
    /// `Drag "Task" to "Done"`.
    Drag {
        /// What is dragged.
        source: Control,
        /// Where it is dropped.
        target: Control,
    },
    /// `Set "Size" to "Large"`, which types or selects.
    Set {
        /// Which field.
        field: Control,
        /// Its new value.
        value: Template,
    },
    /// `Replace "Ann" with "Bo" in "Name"`.
    Replace {
        /// A part of what the field holds.
        old: Template,
        /// What takes its place.
        new: Template,
        /// Which field.
        field: Control,
    },
    /// `Choose "Yearly"`: an option or a radio button.
    Choose(Control),
    /// `Upload "_files/a.csv" to "Import"`.
    Upload {
        /// The file's path.
        file: Template,
        /// A file field, or a button that asks for a file.
        field: Control,
    },
    /// Stands before the Action whose confirmation is dismissed, since a dialog stops its page.
    PlanDismissal,
    /// `dismiss the confirmation`.
    Dismiss,
    /// `Do not reload the page`.
    Stay,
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
        /// When.
        gone: Gone,
        /// Where to look, from the outside in.
        areas: Vec<Area>,
    },
    /// `"Save" appears`.
    Appears(Control),
    /// `"Save" does not appear`.
    DoesNotAppear(Control, Gone),
    /// `The page shows "A" before "B"`.
    Order {
        /// From first to last.
        texts: Vec<Template>,
        /// Where to look, from the outside in.
        areas: Vec<Area>,
    },
    /// `The table has 3 rows`.
    Rows {
        /// Less its head and foot.
        count: usize,
        /// The last is the table.
        areas: Vec<Area>,
    },
    /// `The "Care" tab is selected`, or is not.
    Selected {
        /// A tab, an option or a radio button.
        control: Control,
        /// What is expected.
        is_selected: bool,
    },
    /// `"Bold" is pressed`, or is not.
    Pressed {
        /// A toggle button.
        control: Control,
        /// What is expected.
        is_pressed: bool,
    },
    /// `The dialog closes`.
    DialogCloses,
    /// `The browser asks "Sure?"`.
    Asks(Template),
    /// `The file "a.csv" is downloaded`.
    Downloaded(Template),
    /// `The download contains "Total"`.
    DownloadContains(Template),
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
            | Self::DoubleClick(control)
            | Self::Hover(control)
            | Self::Drag { source: control, .. }
            | Self::Set { field: control, .. }
            | Self::Replace { field: control, .. }
            | Self::Choose(control)
            | Self::Upload { field: control, .. }
            | Self::Tick(control)
            | Self::Untick(control) => Some(control),
            Self::Open(_)
            | Self::Press(_)
            | Self::Reload
            | Self::Scroll(_)
            | Self::PlanDismissal
            | Self::Dismiss
            | Self::Stay => None,
        }
    }

    /// Whether it puts a new page in place of the one that is there.
    pub fn loads_a_page(&self) -> bool {
        matches!(self, Self::Open(_) | Self::Reload)
    }
}

impl UiCheck {
    /// Whether it would hold on an empty page.
    pub fn is_absence(&self) -> bool {
        matches!(
            self,
            Self::DoesNotShow { .. }
                | Self::DoesNotAppear(..)
                | Self::SendsNo(_)
                | Self::DialogCloses
                | Self::Rows { count: 0, .. }
        )
    }

    /// Whether it is about the whole step, and not only its end.
    pub fn holds_throughout(&self) -> bool {
        matches!(
            self,
            Self::DoesNotShow { gone: Gone::Throughout, .. }
                | Self::DoesNotAppear(_, Gone::Throughout)
        )
    }

    /// Whether it says that `control` cannot be used.
    pub fn rules_out(&self, control: &Control) -> bool {
        match self {
            Self::DoesNotAppear(unusable, _) | Self::Disabled(unusable) => {
                unusable.name == control.name
            }
            _ => false,
        }
    }
}
