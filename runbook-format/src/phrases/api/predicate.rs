//! What a phrase can say of a value, and in which words.
//!
//! To add a predicate, give it a row in the table below. `runbook-runner` then does not compile
//! until its `check/predicate.rs` says when the predicate holds.

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::Path;

use super::entry::Entry;
use super::entry::Topic::{Absence, Lists, Order as Ordering, Text, Values};
use super::operand::{Bound, Count, KeyName, Operand, Order, Other, Range, Window};
use super::query::Query;
use crate::expression::Expression;
use crate::pattern::{Pattern, Type};
use crate::phrases::cursor::Cursor;
use crate::template::Template;

/// Makes the enum, its parser and its entries from one table, so that no variant can lack its words.
/// A row has the words before the operand, and any that must follow it.
macro_rules! predicates {
    ($([$($before:literal),+] $variant:ident($operand:ty) $([$($after:literal),+])?
        => $topic:ident, $example:literal, $meaning:literal $(, guesses $guesses:literal)?;)*) => {
        /// What a phrase says of the values of its [`Query`].
        #[derive(Debug, Clone)]
        pub enum Predicate {
            $(#[doc = concat!("`` ", $example, " ``")] $variant($operand),)*
        }

        pub(super) const ENTRIES: &[Entry] =
            &[$(Entry::new($topic, $example, $meaning)$(.guesses($guesses))?,)*];

        impl Predicate {
            /// The first row whose words and operand stand here.
            pub(super) fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
                $(
                    let operand = cursor.attempt(|cursor| {
                        cursor.any_of(&[$($before),+])?;
                        let operand = <$operand as Operand>::read(cursor, query)?;
                        $(cursor.any_of(&[$($after),+])?;)?
                        Some(operand)
                    });
                    if let Some(operand) = operand {
                        return Some(Self::$variant(operand));
                    }
                )*
                None
            }

            /// Every `<name>` in its operand.
            pub fn names(&self) -> Vec<&str> {
                match self {
                    $(Self::$variant(operand) => Operand::names(operand),)*
                }
            }

            /// Refuses an operand that is a mistake.
            pub(super) fn check(&self, span: Span) -> Result<(), Diagnostic> {
                match self {
                    $(Self::$variant(operand) => Operand::check(operand, span),)*
                }
            }
        }
    };
}

predicates! {
    ["is equal to", "is", "equals"] Is(Pattern) => Values, "`status` is `paid`.",
        "Also `equals`. The value is JSON where it can be, else a string. An object has no other keys. A number, `true`, `false`, `null` and a `\"string\"` need no backticks.",
        guesses "be equal == = value set same returns reads";
    ["is not null"] IsNotNull(()) => Values, "`gift` is not null.", "", guesses "non nil none filled";
    ["is not equal to", "is not", "differs from", "does not equal"] DiffersFrom(Other) => Values,
        "`status` is not `open`.", "Also `differs from`. It exists, with another value. `null` fails.",
        guesses "!= <> different changed other";
    ["is one of"] IsOneOf(Vec<Pattern>) => Values, "`status` is one of `new`, `paid` or `sent`.", "",
        guesses "either in among any";
    ["is not one of", "is none of"] IsNoneOf(Vec<Other>) => Values,
        "`status` is not one of `new` or `void`.", "It differs from each.", guesses "neither nor";
    ["exists"] Exists(()) => Values, "`gift` exists.", "`null` exists.",
        guesses "exist present defined there returned given key field";
    ["is empty"] IsEmpty(()) => Values, "`notes` is empty.", "`\"\"`, `[]` or `{}`, but not `null`.", guesses "blank";
    ["is not empty"] IsNotEmpty(()) => Values, "`lines` is not empty.",
        "A string, an array or an object with something in it.", guesses "non nonempty blank";
    ["is"] IsA(Type) => Values, "`lines` is an array.",
        "Also `an object`, `a string`, `a number`, `an integer`, `a boolean`, `a uuid` and `an ISO 8601 date`.",
        guesses "type object string number numeric integer int boolean bool uuid date valid";

    ["contains"] Contains(Template) => Text, "`status` contains `aid`.",
        "Part of a string, or an item of an array.", guesses "contain includes include holds mentions";
    ["starts with"] StartsWith(Template) => Text, "`status` starts with `pa`.", "", guesses "begins prefix startswith";
    ["ends with"] EndsWith(Template) => Text, "`status` ends with `id`.", "", guesses "end suffix finishes endswith";
    ["matches"] Matches(Expression) => Text, "`key` matches `^[0-9a-f-]{36}$`.",
        "A [regular expression](https://docs.rs/regex/latest/regex/#syntax), anywhere in the string.",
        guesses "regex regexp pattern format like looks";
    ["has"] HasCharacters(Count) ["characters", "character"] => Text, "`status` has 4 characters.",
        "Counted in Unicode code points. Also `at least` and `at most`.", guesses "chars letters long";

    ["is greater than or equal to", "is at least"] AtLeast(Bound) => Ordering, "`total` is at least `12.5`.", "",
        guesses ">= minimum min";
    ["is less than or equal to", "is at most"] AtMost(Bound) => Ordering, "`total` is at most `12.5`.", "",
        guesses "<= maximum max";
    ["is greater than", "is after"] GreaterThan(Bound) => Ordering, "`total` is greater than `12`.", "Also `is after`.",
        guesses "> more above over exceeds bigger larger higher later after positive future";
    ["is less than", "is before"] LessThan(Bound) => Ordering, "`placed` is before `2027-01-01`.", "Also `is less than`.",
        guesses "< less than below under smaller lower earlier negative past";
    ["is between"] Between(Range) => Ordering, "`total` is between `10` and `20`.", "Both ends count.",
        guesses "range from";
    ["is within"] Within(Window) => Ordering, "`placed` is within 5 seconds of `2026-10-16T14:32:00Z`.",
        "Before or after. Also `ms`, `minutes`, `hours` and `days`, and `<now>`.", guesses "about near close recent now around";

    ["has"] HasItems(Count) ["items", "item"] => Lists, "`lines` has at least 2 items.",
        "Also `has 2 items`, `has at most 2 items` and `has no items`.",
        guesses "most length size count elements entries rows records results";
    ["is sorted"] IsSorted(Order) => Lists, "`lines` is sorted by `qty`.",
        "With no `by`, the items themselves. Add `, descending` for the other way. Ties and empty lists are fine.",
        guesses "ordered ascending descending newest oldest alphabetical";
    ["has no duplicates"] HasNoDuplicates(()) => Lists, "`lines` has no duplicates.", "", guesses "unique distinct twice repeated";
    ["has no duplicate"] HasNoDuplicate(Path) => Lists, "`lines` has no duplicate `item`.", "Each item must have that key.";

    ["does not exist", "doesn't exist", "doesn’t exist"] DoesNotExist(()) => Absence, "`card` does not exist.",
        "Also ``is `<absent>` ``. The parent of a dotted path must exist.",
        guesses "absent missing undefined omitted left out hidden removed";
    ["does not contain"] DoesNotContain(Template) => Absence, "`lines` does not contain `coffee`.",
        "The value is no item, is not inside an item, and is not there in escaped form. An object matches as a `json` block would, at any depth.",
        guesses "include excludes without lacks mention leak";
    ["does not match"] DoesNotMatch(Expression) => Absence, "`status` does not match `^(new|void)$`.", "";
    ["has no"] HasNoKey(KeyName) => Absence, "The body has no `card` key.",
        "In the body, at every depth. For a path, in that object itself.", guesses "field property attribute";
}

impl Predicate {
    /// Whether it speaks of an array.
    pub(crate) fn needs_list(&self) -> bool {
        matches!(
            self,
            Self::HasItems(_)
                | Self::IsSorted(_)
                | Self::HasNoDuplicates(())
                | Self::HasNoDuplicate(_)
        )
    }

    /// Whether it speaks of what only JSON has, so that "the body" means the JSON in it.
    pub(super) fn needs_json(&self) -> bool {
        self.needs_list()
            || matches!(self, Self::HasNoKey(_) | Self::IsA(Type::Array | Type::Object))
    }

    /// Whether it would hold of any garbled text.
    pub fn is_an_absence(&self) -> bool {
        matches!(self, Self::DoesNotContain(_) | Self::DoesNotMatch(_))
    }
}
