//! From the validator's errors to problems, each with its place in the value and in the document.

use std::cmp::Reverse;
use std::collections::HashSet;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::compiled::{Compiled, Schema};
use super::translate::UNLESS_NULL;
use super::wording::complaint;
use crate::files::{Files, Node, Place, keys_of};
use crate::problem::{Problem, ProblemKind};
use crate::shape::Shape;

/// What a value is in its exchange.
pub(crate) struct Subject<'a> {
    /// Such as `the body`.
    pub(crate) name: &'a str,
    pub(crate) kind: ProblemKind,
    pub(crate) value: &'a Value,
}

struct Explainer<'a> {
    subject: &'a Subject<'a>,
    files: &'a Files,
    /// A list of a thousand items that break one rule makes one problem.
    reported: HashSet<(Place, String)>,
    problems: Vec<Problem>,
}

impl Schema {
    /// Empty exactly if it accepts the value.
    pub(crate) fn problems(&self, subject: &Subject<'_>) -> Vec<Problem> {
        let Some(all) = self.all.upgrade().filter(|_| !self.accepts(subject.value)) else {
            return Vec::new();
        };
        let (reported, problems) = Default::default();
        let mut explainer = Explainer { subject, files: &all.files, reported, problems };
        explainer.schema(self, subject.value, "");
        explainer.problems
    }
}

impl<'f> Explainer<'f> {
    /// `pointer` leads from the subject to `value`.
    fn schema(&mut self, schema: &Schema, value: &Value, pointer: &str) {
        match schema.compiled() {
            Ok(compiled) => {
                for error in compiled.validator.iter_errors(value) {
                    self.error(&error, compiled, pointer);
                }
            }
            Err(flaw) => self.add(Problem::of_flaw(&self.name(pointer), flaw)),
        }
    }

    fn error(&mut self, error: &ValidationError<'_>, compiled: &Compiled, outer: &str) {
        let pointer = format!("{outer}{}", error.instance_path().as_str());
        let value: &Value = error.instance();
        match error.kind() {
            Kind::Custom { message, .. } => {
                let nested =
                    message.parse().ok().and_then(|index: usize| compiled.nested.get(index));
                if let Some(nested) = nested.and_then(|nested| nested.upgrade()) {
                    return self.schema(&nested, value, &pointer);
                }
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                if let Some(errors) = closest_choice(context, error) {
                    return errors.iter().for_each(|error| self.error(error, compiled, outer));
                }
            }
            _ => {}
        }
        let (rule, schema) = self.origin(error, compiled);
        let kind = self.subject.kind;
        match error.kind() {
            Kind::Required { property } => {
                let key = property.as_str().unwrap_or_default();
                // The property's own place lets a project name this key alone as known to be wrong.
                let own = Shape::of(&schema).properties().remove(key);
                let own = own.and_then(|own| own.parts().next().map(|part| part.place.clone()));
                let place = own.unwrap_or(rule.place);
                let complaint = format!("the required key `{key}` is missing");
                self.add(Problem::new(kind, self.name(&pointer), complaint, &place));
            }
            other => {
                if matches!(other, Kind::FalseSchema)
                    && let Some(mark) = Shape::of(&rule).marked("writeOnly")
                {
                    return self.add(Problem::write_only(self.name(&pointer), value, &mark));
                }
                let problem =
                    Problem::new(kind, self.name(&pointer), complaint(other), &rule.place);
                let is_scalar = !value.is_object() && !value.is_array();
                let shows_value = is_scalar || matches!(other, Kind::Type { .. });
                self.add(if shows_value { problem.got(value.clone()) } else { problem });
            }
        }
    }

    fn add(&mut self, problem: Problem) {
        // Each `writeOnly` value is kept, since the caller must hide them all.
        let key = (problem.place.clone(), problem.complaint.clone());
        if self.reported.insert(key) || problem.kind == ProblemKind::WriteOnly {
            self.problems.push(problem);
        }
    }

    /// The keyword that failed, and the schema that has it.
    fn origin(&self, error: &ValidationError<'_>, compiled: &Compiled) -> (Node<'f>, Node<'f>) {
        let mut keys = keys_of(error.schema_path().as_str()).peekable();
        let index = keys.next_if_eq("$defs").and_then(|_| keys.next()?.parse::<usize>().ok());
        let source = index.and_then(|index| compiled.sources.get(index));
        let mut rule = self.files.at(source.unwrap_or(&compiled.sources[0]).clone());
        let mut schema = rule.clone();
        for key in keys {
            let next = rule.get(&key);
            if next.exists() {
                schema = std::mem::replace(&mut rule, next);
            } else if key != UNLESS_NULL {
                break;
            }
        }
        (rule, schema)
    }

    /// Such as ``the body's `items[0].total` ``.
    fn name(&self, pointer: &str) -> String {
        let (mut path, mut value) = (String::new(), self.subject.value);
        for key in keys_of(pointer) {
            if let (Value::Array(_), Ok(index)) = (value, key.parse::<usize>()) {
                path += &format!("[{index}]");
                value = &value[index];
            } else {
                path += &format!("{}{key}", if path.is_empty() { "" } else { "." });
                value = &value[&*key];
            }
        }
        let name = self.subject.name;
        if path.is_empty() { name.to_owned() } else { format!("{name}'s `{path}`") }
    }
}

/// The errors of the choice that the value was most likely meant to be. `None` if its type fits none.
fn closest_choice<'c>(
    choices: &'c [Vec<ValidationError<'static>>],
    of: &ValidationError<'_>,
) -> Option<&'c Vec<ValidationError<'static>>> {
    let has_other_type = |error: &ValidationError<'_>| {
        matches!(error.kind(), Kind::Type { .. }) && error.instance_path() == of.instance_path()
    };
    let has_other_tag = |error: &ValidationError<'_>| {
        matches!(error.kind(), Kind::Constant { .. } | Kind::Enum { .. } | Kind::Not { .. })
    };
    let fitting =
        choices.iter().filter(|errors| !errors.is_empty() && !errors.iter().any(has_other_type));
    fitting.max_by_key(|errors| Reverse((errors.iter().any(has_other_tag), errors.len())))
}
