//! What a phrase can say of a value, and in which words.
//!
//! To add a predicate, give it a row in the table below. `runbook-runner` then does not compile
//! until its `check/predicate.rs` says when the predicate holds.

use super::query::Query;
use crate::pattern::Pattern;
use crate::phrases::cursor::Cursor;
use crate::template::Template;

/// Makes the enum and its parser from one table, so that no variant can lack its words.
macro_rules! predicates {
    ($($(#[$doc:meta])* $words:literal => $variant:ident($operand:ty),)*) => {
        /// What a phrase says of the values of its [`Query`].
        #[derive(Debug, Clone)]
        pub enum Predicate {
            $($(#[$doc])* $variant($operand),)*
        }

        impl Predicate {
            /// The first row whose words and operand stand here.
            pub(super) fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
                $(
                    let operand = cursor.attempt(|cursor| {
                        cursor.words($words)?;
                        <$operand as Operand>::read(cursor, query)
                    });
                    if let Some(operand) = operand {
                        return Some(Self::$variant(operand));
                    }
                )*
                None
            }

            /// Whether it speaks of arrays or objects, so that "the body" means the JSON in it.
            pub(super) fn needs_json(&self) -> bool {
                match self {
                    $(Self::$variant(_) => <$operand as Operand>::NEEDS_JSON,)*
                }
            }

            /// Every `<name>` in its operand.
            pub fn names(&self) -> Vec<&str> {
                match self {
                    $(Self::$variant(operand) => Operand::names(operand),)*
                }
            }
        }
    };
}

predicates! {
    /// Part of a string, or an item of an array.
    "contains" => Contains(Template),
    /// The opposite, also where the text is escaped or stands inside an item.
    "does not contain" => DoesNotContain(Template),
    /// The start of a string.
    "starts with" => StartsWith(Template),
    /// The value exists, and is another.
    "differs from" => DiffersFrom(Template),
    /// For numbers.
    "is greater than" => GreaterThan(Template),
    /// For numbers.
    "is less than" => LessThan(Template),
    /// Matches as a `json` block does, and may capture.
    "is" => Is(Pattern),
    /// ``has no `hash` key``.
    "has no" => HasNoKey(KeyName),
    /// `has 2 items`.
    "has" => HasItems(ItemCount),
}

/// What follows a predicate's words.
trait Operand: Sized {
    const NEEDS_JSON: bool = false;

    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self>;

    fn names(&self) -> Vec<&str>;
}

/// `` `hash` key``.
#[derive(Debug, Clone)]
pub struct KeyName {
    /// The key, or a dotted path.
    pub name: Template,
    /// Where it is looked for.
    pub depth: KeyDepth,
}

/// How far inside a value a key is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyDepth {
    /// In the object itself: `` `user` has no `hash` key``, `` `hash` is `<absent>` ``.
    Direct,
    /// At every depth: ``The body has no `hash` key``.
    Anywhere,
}

/// `2 items`, or `no items`.
#[derive(Debug, Clone, Copy)]
pub struct ItemCount(pub usize);

impl Operand for Template {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        cursor.code().map(Template::with_escapes)
    }

    fn names(&self) -> Vec<&str> {
        Template::names(self).collect()
    }
}

impl Operand for Pattern {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        if query.is_json() {
            let value = cursor.code().or_else(|| cursor.literal())?;
            Some(Pattern::from_value(value, cursor.span_of(value)))
        } else {
            let value = cursor.code()?;
            Some(Pattern::from_template(Template::with_escapes(value), cursor.span_of(value)))
        }
    }

    fn names(&self) -> Vec<&str> {
        Pattern::names(self)
    }
}

impl Operand for KeyName {
    const NEEDS_JSON: bool = true;

    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        let name = Template::new(cursor.key()?);
        cursor.words("key")?;
        let is_a_part = matches!(query, Query::Path(path) if !path.0.is_empty());
        Some(Self { name, depth: if is_a_part { KeyDepth::Direct } else { KeyDepth::Anywhere } })
    }

    fn names(&self) -> Vec<&str> {
        self.name.names().collect()
    }
}

impl Operand for ItemCount {
    const NEEDS_JSON: bool = true;

    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        let count = if cursor.words("no").is_some() { 0 } else { cursor.word()?.parse().ok()? };
        cursor.any_of(&["items", "item"])?;
        Some(Self(count))
    }

    fn names(&self) -> Vec<&str> {
        Vec::new()
    }
}
