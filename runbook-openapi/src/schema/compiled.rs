//! The schemas of a document, each compiled when it is first needed, and once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use jsonschema::{Draft, Keyword, PatternCache, ValidationError, Validator};
use runbook_core::lock;
use serde_json::Value;

use super::translate::{Direction, NESTED, translate};
use super::verdicts::remembered;
use crate::files::{Files, Flaw, Node, Place};
use crate::shape::Shape;

/// Owns every [`Schema`], since they refer to each other in circles.
pub(crate) struct Schemas {
    pub(super) files: Arc<Files>,
    known: Mutex<HashMap<(Place, Direction), Arc<Schema>>>,
    validators: Mutex<HashMap<ValidatorKey, Arc<Validator>>>,
    patterns: PatternCache,
}

/// The text of a translated schema, and the addresses of its nested ones.
type ValidatorKey = (String, Vec<usize>);

pub(crate) struct Schema {
    pub(super) all: Weak<Schemas>,
    place: Place,
    direction: Direction,
    compiled: OnceLock<Result<Compiled, Flaw>>,
}

pub(super) struct Compiled {
    pub(super) validator: Arc<Validator>,
    /// Where it is from, and then where each of its `$defs` is.
    pub(super) sources: Vec<Place>,
    pub(super) nested: Vec<Weak<Schema>>,
}

/// Our keyword, which hands a nested value to its own schema.
struct Nested {
    index: usize,
    schema: Weak<Schema>,
}

impl Schemas {
    pub(crate) fn new(files: Arc<Files>) -> Arc<Self> {
        Arc::new(Self {
            files,
            known: Mutex::default(),
            validators: Mutex::default(),
            patterns: PatternCache::new(),
        })
    }

    pub(crate) fn get(self: &Arc<Self>, schema: &Node<'_>, direction: Direction) -> Arc<Schema> {
        // All plain references to a schema share it.
        let is_plain = schema.value.as_object().is_some_and(|keywords| keywords.len() == 1);
        let target = if is_plain { schema.target().ok().flatten() } else { None };
        let place = target.map_or_else(|| schema.place.clone(), |target| target.place);
        let mut known = lock(&self.known);
        let entry = known.entry((place.clone(), direction)).or_insert_with(|| {
            let all = Arc::downgrade(self);
            Arc::new(Schema { all, place, direction, compiled: OnceLock::new() })
        });
        entry.clone()
    }

    /// Many places say the same, such as `type: string`, and share one validator.
    fn validator(&self, schema: &Value, nested: &[Weak<Schema>]) -> Result<Arc<Validator>, String> {
        let key = (schema.to_string(), nested.iter().map(|it| it.as_ptr().addr()).collect());
        if let Some(validator) = lock(&self.validators).get(&key) {
            return Ok(validator.clone());
        }
        let by_index = nested.to_vec();
        let validator = jsonschema::options()
            .offline()
            .with_draft(Draft::Draft202012)
            .should_validate_formats(true)
            .with_pattern_cache(self.patterns.clone())
            .with_keyword(NESTED, move |_, value, _| {
                let index = value.as_u64().unwrap_or_default() as usize;
                Ok(Box::new(Nested {
                    index,
                    schema: by_index.get(index).cloned().unwrap_or_default(),
                }))
            })
            .build(schema)
            .map_err(|error| error.to_string())?;
        Ok(lock(&self.validators).entry(key).or_insert(Arc::new(validator)).clone())
    }
}

impl Schema {
    pub(crate) fn shape<'f>(&self, files: &'f Files) -> Shape<'f> {
        Shape::of(&files.at(self.place.clone()))
    }

    /// A schema that cannot be compiled accepts nothing.
    pub(crate) fn accepts(&self, value: &Value) -> bool {
        let Ok(compiled) = self.compiled() else { return false };
        remembered(self, value, || compiled.validator.is_valid(value))
    }

    pub(super) fn compiled(&self) -> &Result<Compiled, Flaw> {
        self.compiled.get_or_init(|| self.compile())
    }

    fn compile(&self) -> Result<Compiled, Flaw> {
        let flaw = |message| Flaw { place: self.place.clone(), message };
        let all = self.all.upgrade().ok_or_else(|| flaw("the document is closed".into()))?;
        let translation = translate(&all.files.at(self.place.clone()), self.direction)?;
        let mut nested = Vec::new();
        for place in translation.nested {
            nested.push(Arc::downgrade(&all.get(&all.files.at(place), self.direction)));
        }
        let validator = all.validator(&translation.schema, &nested);
        let validator =
            validator.map_err(|error| flaw(format!("its schema is not valid: {error}")))?;
        Ok(Compiled { validator, sources: translation.sources, nested })
    }
}

impl<'i> Keyword<'i> for Nested {
    /// The message says which schema to ask for the details.
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            Ok(())
        } else {
            Err(ValidationError::custom(self.index.to_string()))
        }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        self.schema.upgrade().is_some_and(|schema| schema.accepts(value))
    }
}
