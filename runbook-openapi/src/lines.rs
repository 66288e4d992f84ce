//! The line on which each value of a file stands. Only a failure asks, so it is worked out then.

use std::collections::HashMap;

use granit_parser::{Event, Parser};

/// By the number of a list or a map and a key or an index in it: the value's own number and line.
#[derive(Default)]
pub(crate) struct Lines(HashMap<(usize, String), (usize, usize)>);

enum Next {
    Key,
    ValueOf { key: String, line: usize },
    Item(usize),
}

impl Lines {
    /// JSON is read as the YAML that it is.
    pub(crate) fn of(text: &str) -> Self {
        let mut lines = Self::default();
        let mut open: Vec<(usize, Next)> = Vec::new();
        for (number, (event, span)) in Parser::new_from_str(text).map_while(Result::ok).enumerate()
        {
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                open.pop();
            }
            if !event.is_node() {
                continue;
            }
            let here = span.start.line();
            let number = if open.is_empty() { 0 } else { number };
            if let Some((parent, next)) = open.last_mut() {
                match std::mem::replace(next, Next::Key) {
                    Next::Key => {
                        let key = event.scalar().map(|scalar| scalar.0).unwrap_or_default();
                        *next = Next::ValueOf { key: key.to_owned(), line: here };
                    }
                    Next::ValueOf { key, line } => {
                        lines.0.insert((*parent, key), (number, line));
                    }
                    Next::Item(index) => {
                        lines.0.insert((*parent, index.to_string()), (number, here));
                        *next = Next::Item(index + 1);
                    }
                }
            }
            match event {
                Event::SequenceStart { .. } => open.push((number, Next::Item(0))),
                Event::MappingStart { .. } => open.push((number, Next::Key)),
                _ => {}
            }
        }
        lines
    }

    /// Behind an alias, it is the line of the alias.
    pub(crate) fn find(&self, keys: impl Iterator<Item = String>) -> usize {
        let (mut number, mut line) = (0, 1);
        for key in keys {
            let Some(found) = self.0.get(&(number, key)) else { break };
            (number, line) = *found;
        }
        line
    }
}
