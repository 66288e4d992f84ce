//! What the `#[shared]` module of the target quotes. One macro cannot tell another, so each reads
//! it from the target's files.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use runbook_core::lock;
use runbook_format::script::Covers;
use runbook_source::Target;

use crate::project;

/// The last answer, which spares 200 modules reading the same files 200 times.
static LAST: Mutex<Option<Arc<SharedQuotes>>> = Mutex::new(None);

#[derive(Default)]
pub(crate) struct SharedQuotes {
    pub(crate) covers: Vec<Covers>,
    /// The files that were read, the root first. An editor keeps the macros loaded as they change.
    files: Vec<(PathBuf, Option<Version>)>,
}

#[derive(PartialEq)]
struct Version {
    modified: SystemTime,
    bytes: u64,
}

impl SharedQuotes {
    pub(crate) fn of_target() -> Arc<Self> {
        let Some(root) = project::root_file() else { return Arc::default() };
        let last = lock(&LAST).clone();
        if let Some(last) = last
            && last.files.first().is_some_and(|(first, _)| *first == root)
            && last.files.iter().all(|(file, seen)| Version::of(file) == *seen)
        {
            return last;
        }
        let target = Target::read(&root);
        let files = target.files.iter().map(|file| (file.clone(), Version::of(file))).collect();
        let quotes = Arc::new(Self { covers: target.shared_quotes(), files });
        *lock(&LAST) = Some(quotes.clone());
        quotes
    }

    /// Fails the build if a `cfg` has left out the module whose quotes were counted.
    pub(crate) fn requirement(&self, span: Span) -> TokenStream {
        if self.covers.is_empty() {
            return TokenStream::new();
        }
        let (marker, constant) = (project::marker_type(span), project::shared_constant(span));
        quote_spanned!(span=> const _: bool = crate::#marker::#constant;)
    }
}

impl Version {
    fn of(file: &std::path::Path) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        Some(Self { modified: metadata.modified().ok()?, bytes: metadata.len() })
    }
}
