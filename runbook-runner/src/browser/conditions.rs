//! From a runbook's words for a control or a check to the browser's.
//!
//! Every name must have a value: one that stayed text would be absent from any page.

use reqwest::Url;
use runbook_browser::{Condition, Control, ControlKind, ControlState, Region};
use runbook_format::phrases::ui::{self, Area, Noun, UiCheck};
use runbook_format::template::Template;

use crate::http::{BaseUrl, Values};
use crate::{Error, Result};

/// The URL of a route such as `/orders/<id>#lines`.
pub(super) fn address(route: &Template, base: &BaseUrl, values: &dyn Values) -> Result<Url> {
    let route = route.to_string();
    let (path, fragment) = match route.split_once('#') {
        Some((path, fragment)) => (path, Some(fragment)),
        None => (&*route, None),
    };
    if !path.starts_with('/') {
        return Err(Error::blocked(format!("{route} is not a path: it must start with `/`")));
    }
    let mut url = base.fill(&Template::new(path), values)?;
    if let Some(fragment) = fragment {
        url.set_fragment(Some(&values.fill(&Template::new(fragment))?));
    }
    Ok(url)
}

/// What must all hold for `check` to hold.
pub(super) fn conditions(
    check: &UiCheck,
    base: &BaseUrl,
    values: &dyn Values,
) -> Result<Vec<Condition>> {
    let any = |written| control(written, ControlKind::Any, values);
    let checkbox = |written| control(written, ControlKind::Checkbox, values);
    let for_each_text =
        |texts: &[Template], areas, condition: fn(String, Vec<Region>) -> Condition| {
            texts
                .iter()
                .map(|text| Ok(condition(values.fill(text)?, regions(areas, values)?)))
                .collect()
        };
    let condition = match check {
        UiCheck::Shows { texts, areas } => return for_each_text(texts, areas, Condition::Shows),
        UiCheck::DoesNotShow { texts, areas, .. } => {
            return for_each_text(texts, areas, Condition::Lacks);
        }
        UiCheck::Appears(written) => Condition::Appears(any(written)?),
        UiCheck::DoesNotAppear(written, _) => Condition::Missing(any(written)?),
        UiCheck::Heading(text) => Condition::Heading(values.fill(text)?),
        UiCheck::Holds { field, text } => {
            Condition::Holds(control(field, ControlKind::Field, values)?, values.fill(text)?)
        }
        UiCheck::Checked(written) => Condition::Is(checkbox(written)?, ControlState::Checked, true),
        UiCheck::Unchecked(written) => {
            Condition::Is(checkbox(written)?, ControlState::Checked, false)
        }
        UiCheck::Disabled(written) => Condition::Is(any(written)?, ControlState::Disabled, true),
        UiCheck::Enabled(written) => Condition::Is(any(written)?, ControlState::Disabled, false),
        UiCheck::Selected { control, is_selected } => {
            Condition::Is(any(control)?, ControlState::Selected, *is_selected)
        }
        UiCheck::Pressed { control, is_pressed } => {
            Condition::Is(any(control)?, ControlState::Pressed, *is_pressed)
        }
        UiCheck::Order { texts, areas } => {
            let texts = texts.iter().map(|text| values.fill(text));
            Condition::Order(texts.collect::<Result<_>>()?, regions(areas, values)?)
        }
        UiCheck::Rows { count, areas } => Condition::Rows(*count, regions(areas, values)?),
        UiCheck::DialogCloses => Condition::NoDialog,
        // These are about the browser, and not its page.
        UiCheck::Asks(_) | UiCheck::Downloaded(_) | UiCheck::DownloadContains(_) => {
            return Ok(Vec::new());
        }
        UiCheck::Address(route) => Condition::At(address(route, base, values)?.into()),
        UiCheck::Sends { .. } | UiCheck::SendsNo(_) => {
            return Err(Error::blocked("only a step's own text can say what the page sends"));
        }
    };
    Ok(vec![condition])
}

/// `of_verb` is the kind that the sentence's verb implies. A noun may narrow it.
pub(super) fn control(
    written: &ui::Control,
    of_verb: ControlKind,
    values: &dyn Values,
) -> Result<Control> {
    let kind = match (written.noun, of_verb) {
        (_, ControlKind::File) => of_verb,
        (Some(Noun::Clickable), _) => ControlKind::Clickable,
        (Some(Noun::Checkbox), _) => ControlKind::Checkbox,
        (Some(Noun::Field), ControlKind::Any | ControlKind::Clickable | ControlKind::Thing) => {
            ControlKind::Field
        }
        _ => of_verb,
    };
    let name = written.name.as_ref().map(|name| values.fill(name)).transpose()?;
    let caption = written.caption.as_ref().map(|text| values.fill(text)).transpose()?;
    Ok(Control {
        name,
        any_case: written.is_bare,
        caption,
        kind,
        regions: regions(&written.areas, values)?,
    })
}

fn regions(areas: &[Area], values: &dyn Values) -> Result<Vec<Region>> {
    let filled = areas.iter().map(|area| match area {
        Area::Under(text) => values.fill(text).map(Region::Under),
        Area::Row(text) => values.fill(text).map(Region::Row),
        Area::Dialog => Ok(Region::Dialog),
        Area::List => Ok(Region::List),
        Area::Table(name) => {
            name.as_ref().map(|name| values.fill(name)).transpose().map(Region::Table)
        }
    });
    filled.collect()
}
