//! Reads the phrases of a ui step.

use super::actions::action;
use super::checks::{check, wait_until};
use super::model::{Action, UiCheck};
use crate::phrases::common::{LeadIn, ReadBackPhrase};
use crate::phrases::cursor::Cursor;

/// A built-in phrase of a ui step.
pub(crate) enum UiPhrase {
    Action(Action),
    Check(UiCheck),
    ReadBack(ReadBackPhrase),
    LeadIn(LeadIn),
}

type Parser = fn(&mut Cursor<'_>) -> Option<UiPhrase>;

/// The first that fits wins.
const PARSERS: [Parser; 5] = [
    |cursor| action(cursor).map(UiPhrase::Action),
    |cursor| wait_until(cursor).map(UiPhrase::Check),
    |cursor| check(cursor).map(UiPhrase::Check),
    |cursor| ReadBackPhrase::read(cursor).map(UiPhrase::ReadBack),
    |cursor| LeadIn::read(cursor).map(UiPhrase::LeadIn),
];

impl UiPhrase {
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        PARSERS.iter().find_map(|parser| cursor.attempt(parser))
    }
}
