//! The format's names and keywords.

use std::sync::Arc;

pub(crate) use runbook_core::keywords::Keyword;
use runbook_core::{as_text, keywords};

/// A name that is cheap to clone, kept in the one letter case that the format allows.
macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $spell:path) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The name for `text`, whatever its letter case.
            pub fn new(text: &str) -> Self {
                Self($spell(text).into())
            }

            /// The name as a file spells it.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::convert::Infallible;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Ok(Self::new(text))
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        as_text!($name);
    };
}

name!(
    /// `<capability>.<flow>`, as the file's path gives it.
    RunbookId,
    str::to_owned
);
name!(
    /// `S` and two or more digits.
    StepId,
    str::to_ascii_uppercase
);
name!(
    /// A role, or any other account that can sign in.
    Role,
    str::to_ascii_lowercase
);
name!(
    /// A case of a context.
    Case,
    str::to_ascii_lowercase
);
name!(
    /// A screen size of the config.
    Viewport,
    str::to_ascii_lowercase
);

impl RunbookId {
    /// The folder's name.
    pub fn capability(&self) -> &str {
        self.0.split('.').next().unwrap_or_default()
    }

    /// Whether a runbook may have this id.
    pub fn is_well_formed(&self) -> bool {
        self.0
            .split_once('.')
            .is_some_and(|(capability, flow)| is_kebab_case(capability) && is_kebab_case(flow))
    }

    /// Whether it fits one of `globs`, and none of those that start with `!`.
    pub fn is_taken_by(&self, globs: &[impl AsRef<str>]) -> bool {
        let globs = || globs.iter().map(AsRef::as_ref);
        globs().any(|glob| self.matches(glob))
            && !globs().filter_map(|glob| glob.strip_prefix('!')).any(|glob| self.matches(glob))
    }

    /// Whether the id fits `glob`, in which `*` stands for any text. A capability stands for its runbooks.
    pub fn matches(&self, glob: &str) -> bool {
        let Some((head, last)) = glob.rsplit_once('*') else {
            return *self.0 == *glob || self.capability() == glob;
        };
        let mut parts = head.split('*');
        let first = parts.next().unwrap_or_default();
        let Some(mut rest) = self.0.strip_prefix(first) else { return false };
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else { return false };
            rest = after;
        }
        rest.ends_with(last)
    }
}

impl StepId {
    /// The id that `text` starts with, and what follows it.
    pub fn strip(text: &str) -> Option<(Self, &str)> {
        let rest = text.strip_prefix(['S', 's'])?.trim_start_matches(|c: char| c.is_ascii_digit());
        let id = &text[..text.len() - rest.len()];
        (id.len() > 2).then(|| (Self::new(id), rest))
    }
}

impl Role {
    /// The role that sends no credentials.
    pub fn anonymous() -> Self {
        Self::new("anonymous")
    }

    /// Whether this is [`Role::anonymous`].
    pub fn is_anonymous(&self) -> bool {
        self.as_str() == "anonymous"
    }
}

impl Case {
    /// `*`, the case under which a role that runs once keeps its states.
    pub fn once() -> Self {
        Self::new("*")
    }

    /// Whether this is [`Case::once`].
    pub fn is_once(&self) -> bool {
        self.as_str() == "*"
    }
}

/// Whether `text` may name a role, context, case, viewport, capability or flow.
pub(crate) fn is_kebab_case(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && !text.starts_with('-') && text.chars().all(allowed)
}

/// The help for a name that is not one of `choices`.
pub(crate) fn suggest<'a, T: AsRef<str> + 'a>(
    name: impl AsRef<str>,
    choices: impl IntoIterator<Item = &'a T>,
) -> String {
    runbook_core::spelling::suggest(name.as_ref(), choices.into_iter().map(T::as_ref))
}

keywords! {
    /// Where a runbook is proven.
    pub Surface {
        /// In a browser.
        Ui = "ui",
        /// Over HTTP.
        Api = "api",
    }
}

keywords! {
    /// How far a runbook has come.
    pub Status {
        /// It only holds a name, and is never run.
        Placeholder = "placeholder",
        /// It has not yet passed in full.
        Draft = "draft",
        /// It has passed in full.
        Active = "active",
        /// It runs only when asked for by its id.
        Deprecated = "deprecated",
    }
}

keywords! {
    /// What a role gets from a step.
    pub Outcome {
        /// The step works as written.
        Allowed = "allowed",
        /// The role sees the thing, and cannot change it.
        ReadOnly = "read-only",
        /// The role does not see the thing.
        Hidden = "hidden",
        /// The role is refused.
        Denied = "denied",
        /// The step works, with a narrower result.
        Partial = "partial",
    }
}

keywords! {
    /// How a ui runbook reaches its upstream API.
    pub UpstreamMode {
        /// The real API answers.
        Live = "live",
        /// Fixtures answer.
        Mocked = "mocked",
    }
}

impl Outcome {
    /// Whether the step's children have nothing to do for the role.
    pub fn closes_branch(self) -> bool {
        matches!(self, Self::ReadOnly | Self::Hidden | Self::Denied)
    }
}
