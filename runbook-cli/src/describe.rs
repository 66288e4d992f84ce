//! The `json` block that states some replies, and will hold in the next run too. So what differs
//! from run to run becomes a name or a type.

use std::collections::{BTreeMap, HashMap};

use runbook_core::json::{Node, Shape};
use runbook_core::secrets::MASK;
use runbook_format::pattern::Type;
use runbook_format::template::{Piece, Template};
use runbook_format::varying::{
    has_a_random_part, is_id_key, is_time_key, last_word, looks_generated,
};
use runbook_format::write::Json;
use runbook_runner::check::is_of_type;

/// Past these, a value is stated by its type. Nobody would review more.
const MAX_ITEMS: usize = 20;
const MAX_KEYS: usize = 100;
const MAX_LINES: usize = 80;
const MAX_TEXT_BYTES: usize = 200;

/// A shorter value may equal that of a name by chance.
const DISTINCT_BYTES: usize = 6;

/// The JSON of each name that had a value when a reply came.
pub(crate) type Values = BTreeMap<String, String>;

/// What one reply has at some place.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub(crate) node: Node<'a>,
    pub(crate) names: &'a Values,
}

/// How far the values of a reply can be trusted to come again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// The runbook stated a value at this place before.
    Stated,
    /// The reply is about the pass's own data.
    Own,
    /// Other passes may change it.
    Shared,
}

/// What else decides about one place of a new block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Beside<'a> {
    /// What an earlier block has there. It stays.
    pub(crate) kept: Option<Node<'a>>,
    /// What a role that gets everything has there. Any key that the samples lack is `<absent>`.
    pub(crate) full: Option<Node<'a>>,
}

pub(crate) struct Describer<'a> {
    trust: Trust,
    /// The text of the requests. A value that they send will come again.
    sent: &'a str,
    /// The last name in the request's path, which is that of the record in the reply.
    subject: Option<&'a str>,
    /// The keys and indexes down to the current place.
    path: Vec<String>,
    /// Below this depth, a value is stated by its type.
    max_depth: usize,
    /// The sentences that must follow the block.
    pub(crate) sentences: Vec<String>,
}

impl<'a> Sample<'a> {
    pub(crate) fn with(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    fn text_of(self, name: &str) -> Option<String> {
        Some(Node::parse(self.names.get(name)?).ok()?.text().into_owned())
    }
}

impl<'a> Describer<'a> {
    pub(crate) fn new(trust: Trust, sent: &'a str, subject: Option<&'a str>) -> Self {
        Self { trust, sent, subject, path: Vec::new(), max_depth: 0, sentences: Vec::new() }
    }

    /// What holds for all of `samples`, which stand under `key`.
    pub(crate) fn describe(
        &mut self,
        key: &str,
        samples: &[Sample<'_>],
        beside: Beside<'_>,
    ) -> Json {
        self.max_depth = 8;
        loop {
            self.sentences.clear();
            let described = self.value(key, samples, beside);
            if self.max_depth == 1 || described.to_string().lines().count() <= MAX_LINES {
                return described;
            }
            self.max_depth /= 2;
        }
    }

    fn value(&mut self, key: &str, samples: &[Sample<'_>], beside: Beside<'_>) -> Json {
        let all = |is: fn(&Shape<'_>) -> bool| samples.iter().all(|it| is(&it.node.shape()));
        match beside.kept {
            Some(kept) if !kept.raw().starts_with('{') => Json::Written(kept.compact()),
            _ if all(|shape| matches!(shape, Shape::Object(_))) => self.object(samples, beside),
            Some(kept) => Json::Written(kept.compact()),
            None if all(|shape| matches!(shape, Shape::Array(_))) => self.array(key, samples),
            None => self.scalar(key, samples),
        }
    }

    fn below(&mut self, step: &str, key: &str, samples: &[Sample<'_>], beside: Beside<'_>) -> Json {
        self.path.push(step.to_owned());
        let described = self.value(key, samples, beside);
        self.path.pop();
        described
    }

    fn object(&mut self, samples: &[Sample<'_>], beside: Beside<'_>) -> Json {
        let objects: Vec<_> = samples.iter().map(|sample| members(sample.node)).collect();
        let mut described = Vec::new();
        let is_too_large =
            self.path.len() >= self.max_depth || objects.iter().any(|it| it.len() > MAX_KEYS);
        for key in
            samples.first().filter(|_| !is_too_large).map(|it| keys(it.node)).unwrap_or_default()
        {
            let values = objects.iter().zip(samples);
            let values = values.map(|(object, sample)| Some(sample.with((*object.get(&key)?)?)));
            // A key that is itself an id or a time will be another in the next run.
            if let Some(values) = values.collect::<Option<Vec<_>>>()
                && !is_varying_key(&key, samples)
            {
                let [kept, full] = [beside.kept, beside.full].map(|it| it?.get(&key));
                let value = self.below(&key, &key, &values, Beside { kept, full });
                described.push((Template::literal(&key), value));
            }
        }
        for key in beside.full.map(keys).unwrap_or_default() {
            if objects.iter().all(|object| !object.contains_key(&key))
                && !is_varying_key(&key, samples)
            {
                described.push((Template::literal(&key), Json::name(Type::Absent)));
            }
        }
        if let Some(Shape::Object(kept)) = beside.kept.map(Node::shape) {
            for (key, value) in kept {
                let key = Template::from_json_string(key.raw());
                if described.iter().all(|(other, _)| *other != key) {
                    described.push((key, Json::Written(value.compact())));
                }
            }
        }
        if !described.is_empty() {
            Json::Object(described)
        } else if self.trust != Trust::Shared && objects.iter().all(HashMap::is_empty) {
            Json::name(Type::Empty)
        } else {
            Json::name(Type::Object)
        }
    }

    fn array(&mut self, key: &str, samples: &[Sample<'_>]) -> Json {
        let mut lists = Vec::new();
        for sample in samples {
            lists.push(
                items(sample.node).into_iter().map(|item| sample.with(item)).collect::<Vec<_>>(),
            );
        }
        let length = lists.first().map_or(0, Vec::len);
        if self.trust == Trust::Shared {
            return Json::name(Type::Array);
        }
        if length > MAX_ITEMS
            || self.path.len() >= self.max_depth
            || lists.iter().any(|list| list.len() != length)
        {
            return Json::name(if lists.iter().any(Vec::is_empty) {
                Type::Array
            } else {
                Type::NotEmpty
            });
        }
        // A list of strings is often a set, whose order is another each time.
        let is_plain =
            |key: &String| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        if self.trust == Trust::Own
            && length > 1
            && lists.iter().flatten().all(|item| item.node.as_str().is_some())
            && self.path.iter().all(is_plain)
        {
            for list in &mut lists {
                list.sort_by_cached_key(|item| with_names(&item.node.text(), *item).to_string());
            }
            let of = if self.path.is_empty() {
                String::new()
            } else {
                format!(" of `{}`", self.path.join("."))
            };
            self.sentences.push(format!("The order{of} does not matter."));
        }
        let mut described = Vec::new();
        for index in 0..length {
            let column: Vec<_> = lists.iter().map(|list| list[index]).collect();
            described.push(self.below(&index.to_string(), key, &column, Beside::default()));
        }
        Json::Array(described)
    }

    /// The most exact spelling that fits each sample.
    fn scalar(&self, key: &str, samples: &[Sample<'_>]) -> Json {
        let is_confirmed = samples.len() > 1 && self.trust == Trust::Own;
        let spellings: Vec<_> =
            samples.iter().map(|it| self.spellings(key, *it, is_confirmed)).collect();
        let mut of_first = spellings.first().into_iter().flatten();
        if let Some(common) = of_first.find(|one| spellings.iter().all(|all| all.contains(one))) {
            return common.clone();
        }
        let values: Vec<_> =
            samples.iter().map(|it| it.node).filter(|it| it.raw() != "null").collect();
        let or_null = if values.len() < samples.len() { " or null" } else { "" };
        // A masked value is a string here, whatever it was.
        let is_masked = values.iter().any(|it| it.text() == MASK);
        let mut types = [
            Type::Uuid,
            Type::Iso8601,
            Type::String,
            Type::Integer,
            Type::Number,
            Type::Boolean,
            Type::Array,
            Type::Object,
        ]
        .into_iter();
        match types.find(|&one| !is_masked && values.iter().all(|it| is_of_type(one, *it))) {
            Some(one) => Json::name(format!("{one}{or_null}")),
            None if or_null.is_empty() => Json::name(Type::NotNull),
            None => Json::name(Type::Any),
        }
    }

    /// The ways to state the value itself, the best first. `is_confirmed` says that it counts only
    /// if another pass got the same.
    fn spellings(&self, key: &str, sample: Sample<'_>, is_confirmed: bool) -> Vec<Json> {
        let (node, text) = (sample.node, sample.node.text());
        let is_trusted = self.trust == Trust::Stated || is_confirmed;
        let mut spellings = Vec::new();
        match node.shape() {
            Shape::Bool(_) if self.trust == Trust::Shared => {}
            Shape::Null | Shape::Bool(_) => spellings.push(Json::Written(node.raw().into())),
            Shape::Number(_) => {
                spellings.extend(self.name_of(key, sample).map(Json::name));
                let is_sent = [": ", ":"]
                    .iter()
                    .any(|colon| self.has_sent(&format!("\"{key}\"{colon}{text}")));
                // From here on, a number is most likely a time in seconds.
                let is_huge =
                    text.parse::<f64>().is_ok_and(|number| (1e9..1e19).contains(&number.abs()));
                let varies = is_id_key(key) || is_time_key(key) || is_huge;
                if is_sent
                    || !varies && (is_trusted || self.trust == Trust::Own && !is_counter(key))
                {
                    spellings.push(Json::Written(node.raw().into()));
                }
            }
            Shape::String(_) if text.contains(MASK) => {}
            Shape::String(_) => {
                let template = with_names(&text, sample);
                let written = Json::template(&template);
                let was_sent = self.sent.contains(&written.on_one_line());
                let name = self.name_of(key, sample);
                // A slug may be spelled like the title that it was made from.
                let is_its_key = name.is_some_and(|name| last_word(name) == last_word(key));
                spellings.extend((was_sent && !is_its_key).then(|| written.clone()));
                spellings.extend(name.map(Json::name));
                let plain = template.pieces().filter_map(|piece| match piece {
                    Piece::Text(text) => Some(text),
                    Piece::Name(_) => None,
                });
                let plain: Vec<_> = plain.collect();
                let has_digits = plain.iter().any(|it| it.contains(|c: char| c.is_ascii_digit()));
                let is_unique = template.names().any(|name| name == "unique");
                let varies = plain.iter().any(|it| looks_generated(it) || has_a_random_part(it))
                    || !is_trusted && !is_unique && last_word(key) == "slug"
                    || is_id_key(key) && !is_unique
                    || is_time_key(key) && has_digits
                    || is_of_type(Type::Iso8601, node) && self.trust != Trust::Stated;
                if !varies
                    && (self.trust == Trust::Stated
                        || (is_trusted || !has_digits) && text.len() <= MAX_TEXT_BYTES)
                {
                    spellings.push(written);
                    let role = sample.text_of("role").unwrap_or_default();
                    spellings.push(Json::template(&template.with_name_for(&role, "role")));
                }
            }
            Shape::Array(_) | Shape::Object(_) => {}
        }
        spellings
    }

    /// Whether the requests hold `text`, and no further digit after it.
    fn has_sent(&self, text: &str) -> bool {
        let mut ends = self.sent.match_indices(text).map(|(at, _)| &self.sent[at + text.len()..]);
        ends.any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit() || c == '.'))
    }

    /// The name that has this value. Small ids are often equal, so there the key must fit too.
    fn name_of<'s>(&self, key: &str, sample: Sample<'s>) -> Option<&'s str> {
        let is_distinct = sample.node.as_str().is_some_and(|text| text.len() >= DISTINCT_BYTES);
        let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
        let fits_key = |name: &str| {
            let is_its_id = key.eq_ignore_ascii_case("id")
                && self.path.len() <= 2
                && self.path.iter().all(|it| it.parse::<usize>().is_err());
            is_its_id
                && self.subject == Some(name)
                && (self.path.len() < 2 || is_wrapper(&self.path[0], name))
                || [letters(name), letters(name) + "id"].contains(&letters(key))
        };
        for (name, value) in sample.names {
            if !["role", "case"].contains(&name.as_str())
                && (is_distinct || fits_key(name))
                && Node::parse(value).is_ok_and(|value| value == sample.node)
            {
                return Some(name);
            }
        }
        None
    }
}

/// Whether `key` holds the record that `name` stands for, and not one that it refers to.
fn is_wrapper(key: &str, name: &str) -> bool {
    key == "data" || name.split(' ').any(|word| word.eq_ignore_ascii_case(key))
}

/// These count up with each record of any pass.
fn is_counter(key: &str) -> bool {
    ["number", "no", "seq", "sequence", "index", "position", "revision", "version"]
        .contains(&last_word(key).as_str())
}

fn is_varying_key(key: &str, samples: &[Sample<'_>]) -> bool {
    key.contains(MASK)
        || looks_generated(key)
        || key.parse::<u64>().is_ok()
        || samples.iter().any(|sample| with_names(key, *sample).names().next().is_some())
}

/// `text` with a name in the place of each long value that it holds.
fn with_names(text: &str, sample: Sample<'_>) -> Template {
    let mut template = Template::literal(text);
    if text.len() < DISTINCT_BYTES {
        return template;
    }
    let unique = sample.text_of("unique").unwrap_or_default();
    for name in ["base url", "unique"].into_iter().chain(sample.names.keys().map(String::as_str)) {
        let value = sample.text_of(name).unwrap_or_default();
        // Inside a longer text, only a generated value is surely the same thing.
        let is_known = name == "base url" || value == unique || looks_generated(&value);
        if is_known && (value != text || value == unique) {
            template = template.with_name_for(&value, name);
        }
    }
    template
}

pub(crate) fn items(node: Node<'_>) -> Vec<Node<'_>> {
    if let Shape::Array(items) = node.shape() { items } else { Vec::new() }
}

/// In the order written.
pub(crate) fn keys(node: Node<'_>) -> Vec<String> {
    let Shape::Object(members) = node.shape() else { return Vec::new() };
    members.iter().map(|(key, _)| key.text().into_owned()).collect()
}

/// A key that stands twice has no value.
pub(crate) fn members(node: Node<'_>) -> HashMap<String, Option<Node<'_>>> {
    let mut by_key = HashMap::new();
    if let Shape::Object(members) = node.shape() {
        for (key, value) in members {
            by_key
                .entry(key.text().into_owned())
                .and_modify(|it| *it = None)
                .or_insert(Some(value));
        }
    }
    by_key
}
