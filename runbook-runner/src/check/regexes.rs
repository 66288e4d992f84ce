//! Regular expressions, each compiled once for all the values that it is held against.

#[derive(Default)]
pub(super) struct Regexes {
    #[cfg(feature = "regex")]
    compiled: std::collections::HashMap<String, regex::Regex>,
}

impl Regexes {
    #[cfg(feature = "regex")]
    pub(super) fn is_match(&mut self, pattern: &str, text: &str) -> Result<bool, String> {
        if !self.compiled.contains_key(pattern) {
            // The error would repeat the pattern, in which a secret is escaped past masking.
            let regex = regex::Regex::new(pattern)
                .map_err(|_| "with its names filled in, this is not a valid regular expression")?;
            self.compiled.insert(pattern.to_owned(), regex);
        }
        Ok(self.compiled[pattern].is_match(text))
    }

    // A runbook that needs the feature is refused before it runs.
    #[cfg(not(feature = "regex"))]
    pub(super) fn is_match(&mut self, _: &str, _: &str) -> Result<bool, String> {
        Err("a regular expression needs the feature `regex`".into())
    }
}
