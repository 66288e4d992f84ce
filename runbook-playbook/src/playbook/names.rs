//! Names in the YAML files: texts that other places refer to, such as a step's id.

use runbook_core::diagnostic::Spanned;
use runbook_core::document::Field;

pub(crate) trait ReadNames {
    /// Refuses a text such as `a, b`, which would match neither name.
    fn name(&self) -> Option<Spanned<String>>;

    /// A list of names.
    fn names(&self) -> Vec<Spanned<String>>;

    /// A list of names, without their spans.
    fn name_values(&self) -> Vec<String> {
        self.names().into_iter().map(|name| name.value).collect()
    }
}

impl ReadNames for Field<'_> {
    fn name(&self) -> Option<Spanned<String>> {
        let name = self.string()?;
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c)) {
            let help = "a name has letters, digits and `_-.:/`; write several as `[a, b]`";
            self.problem_with_help(format_args!("has {name:?}, which is not one name"), help);
            return None;
        }
        Some(Spanned::new(name, self.span()))
    }

    fn names(&self) -> Vec<Spanned<String>> {
        self.items().iter().filter_map(Self::name).collect()
    }
}
