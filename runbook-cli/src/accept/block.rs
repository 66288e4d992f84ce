//! Changes the places of a `json` block that the replies no longer fit, and no other byte.

use runbook_core::diagnostic::Span;
use runbook_core::json::{Node, Shape};
use runbook_core::secrets::MASK;
use runbook_format::Outcome;
use runbook_format::pattern::{ArrayPattern, ObjectPattern, Pattern, PatternKind, Type};
use runbook_format::syntax::Block;
use runbook_format::template::Template;
use runbook_format::write::Json;

use super::evidence::{Evidence, Seen};
use super::guard::BY_HAND;
use super::leaks;
use super::matching::{changed_secret, differences};
use super::place;
use super::proposal::{Attempt, Proposal};
use crate::describe::{self, Beside, Sample, Trust};

/// Looking for each item of a block among those of a reply asks the matcher this often at most.
const MAX_PAIRS: usize = 10_000;

struct Repair<'a> {
    evidence: &'a Evidence<'a>,
    block: &'a Block,
    /// Whether it is the block of a denial with a 4xx, whose wording may change.
    is_refusal: bool,
    proposal: &'a mut Proposal,
}

/// One value of the `json` block.
#[derive(Clone, Copy)]
struct BlockValue<'a> {
    pattern: &'a Pattern,
    /// Its text.
    written: Node<'a>,
    /// The nearest key above it.
    key: &'a str,
    owner: Owner<'a>,
}

/// Whose text a place is.
#[derive(Clone, Copy)]
enum Owner<'a> {
    AllRoles,
    /// It says what sets a role apart. With it comes what the common block has there.
    OneRole(Option<&'a Pattern>),
}

impl<'a> Owner<'a> {
    fn below(self, find: impl Fn(&'a PatternKind) -> Option<&'a Pattern>) -> Self {
        match self {
            Self::AllRoles => self,
            Self::OneRole(common) => Self::OneRole(common.and_then(|common| find(&common.kind))),
        }
    }
}

/// All of `replies` were held against one block.
pub(super) fn repair(
    evidence: &Evidence<'_>,
    replies: &[&Seen<'_>],
    proposal: &mut Proposal,
) -> Attempt<()> {
    let first = replies[0];
    let Some((pattern, block)) =
        first.block().and_then(|it| Some((it, place::block_of(evidence, it)?)))
    else {
        return Ok(());
    };
    let Ok(written) = Node::parse(block.content.as_str()) else { return Ok(()) };
    let Some(samples) = replies.iter().map(|seen| seen.sample()).collect::<Option<Vec<_>>>() else {
        return Err(format!(
            "{}, the body is not JSON, or too long to be kept; {BY_HAND}",
            first.who()
        ));
    };
    for (seen, sample) in replies.iter().zip(&samples) {
        if let Some(path) = changed_secret(pattern, *sample, &seen.observation.failed_at) {
            return Err(format!(
                "{}, {path} has changed and holds a secret, which is never written; {BY_HAND}",
                seen.who()
            ));
        }
    }
    let is_on_a_line = evidence
        .step
        .role_lines
        .iter()
        .any(|line| line.parts.iter().any(|it| place::span_of(it) == block.whole));
    let common = evidence.api.and_then(|api| api.expected.common().checks.body.as_ref());
    let owner = match first.cell.outcome {
        _ if !is_on_a_line => Owner::AllRoles,
        Outcome::Denied => Owner::OneRole(None),
        _ => Owner::OneRole(common.filter(|_| first.observation.read_back.is_none())),
    };
    let is_refusal = first.cell.outcome == Outcome::Denied && first.status() >= 400;
    let mut repair = Repair { evidence, block, is_refusal, proposal };
    let place = BlockValue { pattern, written, key: "", owner };
    repair.value(place, &samples).map_err(|why| format!("{}, {why}; {BY_HAND}", first.who()))
}

fn fits(pattern: &Pattern, samples: &[Sample<'_>]) -> bool {
    samples.iter().all(|sample| differences(pattern, *sample).is_empty())
}

fn label(key: &str) -> String {
    if key.is_empty() { "the body".into() } else { runbook_format::write::code_span(key) }
}

impl Repair<'_> {
    fn span(&self, written: Node<'_>) -> Span {
        self.block.content.span_of(written.raw())
    }

    fn put(&mut self, span: Span, text: &str) {
        self.proposal.edits.push(place::edit(self.evidence.runbook, span, text));
    }

    fn describe(&self, key: &str, samples: &[Sample<'_>]) -> Json {
        self.evidence.describer_with(Trust::Stated).describe(key, samples, Beside::default())
    }

    fn value(&mut self, mut place: BlockValue<'_>, samples: &[Sample<'_>]) -> Attempt<()> {
        if fits(place.pattern, samples) {
            return Ok(());
        }
        if matches!(place.owner, Owner::OneRole(Some(common)) if common.to_string() == place.pattern.to_string())
        {
            place.owner = Owner::AllRoles;
        }
        let all_start_with =
            |bracket| samples.iter().all(|sample| sample.node.raw().starts_with(bracket));
        match &place.pattern.kind {
            PatternKind::Object(object) if all_start_with('{') => {
                self.object(place, object, samples)
            }
            PatternKind::Array(array) if all_start_with('[') => self.array(place, array, samples),
            _ => self.replace(place, &self.describe(place.key, samples)),
        }
    }

    fn refuse_access(&self, place: BlockValue<'_>) -> Attempt<()> {
        match place.owner {
            Owner::AllRoles => Ok(()),
            Owner::OneRole(_) => Err(format!(
                "{} has changed in the role's own block, which says what that role may not see",
                label(place.key)
            )),
        }
    }

    fn replace(&mut self, place: BlockValue<'_>, new: &Json) -> Attempt<()> {
        let (pattern, label, text) = (place.pattern, label(place.key), new.to_string());
        leaks::refuse(place.key, pattern, &text).map_err(|why| format!("{label} {why}"))?;
        if pattern.to_string() == "null" && !leaks::is_nothing(&text) {
            self.proposal
                .cautions
                .push(format!("{label} was null; check that each role may see it"));
        }
        if !(self.is_refusal && matches!(new, Json::Written(_))) {
            self.refuse_access(place)?;
        }
        let new_names = Template::new(&text);
        if let Some(name) =
            pattern.names().into_iter().find(|name| new_names.names().all(|it| it != *name))
        {
            return Err(format!(
                "{label} no longer fits `<{name}>`, and names are never rewritten"
            ));
        }
        self.put(self.span(place.written), &text);
        Ok(())
    }

    fn object(
        &mut self,
        place: BlockValue<'_>,
        object: &ObjectPattern,
        samples: &[Sample<'_>],
    ) -> Attempt<()> {
        let Shape::Object(written) = place.written.shape() else { return Ok(()) };
        let actual: Vec<_> = samples.iter().map(|sample| describe::members(sample.node)).collect();
        let values_of = |key: &str| {
            let values = actual.iter().zip(samples);
            values
                .filter_map(|(members, sample)| Some(sample.with((*members.get(key)?)?)))
                .collect::<Vec<_>>()
        };
        let is_listed =
            |key: &String| object.members.iter().any(|(it, _)| it.as_text() == Some(key));
        let mut unlisted = describe::keys(samples[0].node);
        unlisted.retain(|key| !is_listed(key) && values_of(key).len() == samples.len());

        for ((template, pattern), (written_key, written_value)) in
            object.members.iter().zip(&written)
        {
            let Some(key) = template.as_text() else { continue };
            let owner = place.owner.below(|kind| match kind {
                PatternKind::Object(common) => {
                    common.members.iter().find(|it| it.0 == *template).map(|it| &it.1)
                }
                _ => None,
            });
            let (member, values) =
                (BlockValue { pattern, written: *written_value, key, owner }, values_of(key));
            if values.len() == samples.len() || pattern.allows_absence() {
                self.value(member, &values)?;
            } else if !values.is_empty() {
                return Err(format!("{} is missing for only some of the roles", label(key)));
            } else if let Some(index) = new_name_of(pattern, &unlisted, &values_of) {
                let new_key = Json::text(&unlisted.remove(index));
                self.put(self.span(*written_key), &new_key.to_string());
            } else {
                // For a role to get less is no leak.
                self.replace(
                    BlockValue { owner: Owner::AllRoles, ..member },
                    &Json::name(Type::Absent),
                )?;
            }
        }
        if object.other_keys || unlisted.is_empty() {
            return Ok(());
        }
        self.refuse_access(BlockValue { key: &unlisted[0], ..place })?;
        let mut added = Vec::new();
        for key in &unlisted {
            let values = values_of(key);
            if values.iter().any(|it| it.node.raw().contains(MASK)) {
                return Err(format!(
                    "the new key {} holds a secret, which may be a leak",
                    label(key)
                ));
            }
            self.proposal
                .cautions
                .push(format!("{} is new; check that each role may see it", label(key)));
            added.push(format!(
                "{}: {}",
                Json::text(key),
                self.describe(key, &values).on_one_line()
            ));
        }
        self.append(place.written, written.last().copied(), &added);
        Ok(())
    }

    /// Adds `entries` after the `last` one, of which it gets the first and the last value.
    fn append(
        &mut self,
        container: Node<'_>,
        last: Option<(Node<'_>, Node<'_>)>,
        entries: &[String],
    ) {
        let Some((start, end)) = last else {
            return self.put(place::at(self.span(container).start + 1), &entries.join(", "));
        };
        let (start, end) = (self.span(start).start, self.span(end).end);
        let starts_its_line = self.evidence.runbook.source.text[..start]
            .trim_end_matches([' ', '\t'])
            .ends_with('\n');
        let separator = if starts_its_line { ",\n" } else { ", " };
        let text: String = entries.iter().map(|entry| format!("{separator}{entry}")).collect();
        let (_, text) = place::edit(self.evidence.runbook, place::at(start), &text);
        self.proposal.edits.push((place::at(end), text));
    }

    fn array(
        &mut self,
        place: BlockValue<'_>,
        array: &ArrayPattern,
        samples: &[Sample<'_>],
    ) -> Attempt<()> {
        let (written, label) = (describe::items(place.written), label(place.key));
        let mut lists = Vec::new();
        for sample in samples {
            let items: Vec<_> =
                describe::items(sample.node).into_iter().map(|item| sample.with(item)).collect();
            lists.push(paired(array, items).ok_or_else(|| {
                format!("no item of {label} is similar enough to the one in the `json` block")
            })?);
        }
        let length = lists[0].len();
        if lists.iter().any(|list| list.len() != length) {
            return Err(format!("{label} has a different length for each role"));
        }
        let column = |index: usize| lists.iter().map(|list| list[index]).collect::<Vec<_>>();
        for (index, (pattern, written)) in array.items.iter().zip(&written).enumerate().take(length)
        {
            let owner = place.owner.below(|kind| match kind {
                PatternKind::Array(common) => common.items.get(index),
                _ => None,
            });
            self.value(BlockValue { pattern, written: *written, owner, ..place }, &column(index))?;
        }
        if length < written.len() {
            if let Some(name) = array.items[length..].iter().flat_map(Pattern::names).next() {
                return Err(format!(
                    "{label} has lost the item with `<{name}>`, and names are never removed"
                ));
            }
            if length == 0 {
                return self.replace(
                    BlockValue { owner: Owner::AllRoles, ..place },
                    &Json::Array(Vec::new()),
                );
            }
            let (kept, last) =
                (self.span(written[length - 1]), self.span(written[written.len() - 1]));
            self.put(Span::new(kept.end, last.end), "");
        } else if length > written.len() {
            self.refuse_access(place)?;
            // An empty list is how many APIs refuse, and cases are about whose records a role sees.
            if written.is_empty() || !self.evidence.runbook.front.cases.is_empty() {
                return Err(format!(
                    "{label} has items that the runbook does not expect, which may be a leak"
                ));
            }
            self.proposal
                .cautions
                .push(format!("{label} has more items; check that each role may see them"));
            let added: Vec<_> = (written.len()..length)
                .map(|index| self.describe(place.key, &column(index)).on_one_line())
                .collect();
            self.append(place.written, written.last().map(|last| (*last, *last)), &added);
        }
        Ok(())
    }
}

/// The one unlisted key that has the value of a missing one. A type would fit too many.
fn new_name_of<'a>(
    pattern: &Pattern,
    unlisted: &[String],
    values_of: &impl Fn(&str) -> Vec<Sample<'a>>,
) -> Option<usize> {
    let is_telling = |sample: &Sample<'_>| match &pattern.kind {
        PatternKind::Name(name) => sample.names.contains_key(name),
        PatternKind::Type(_) | PatternKind::OneOf(_) => false,
        _ => {
            !["null", "true", "false", "0", "1", "\"\"", "[]"].contains(&sample.node.raw())
                && !sample.node.raw().contains(MASK)
        }
    };
    let mut fitting = (0..unlisted.len()).filter(|&index| {
        let values = values_of(&unlisted[index]);
        values.iter().all(is_telling) && fits(pattern, &values)
    });
    fitting.next().filter(|_| fitting.next().is_none())
}

/// The items of a reply in the order of the block's. Others follow, unless the block leaves them open.
fn paired<'a>(array: &ArrayPattern, mut items: Vec<Sample<'a>>) -> Option<Vec<Sample<'a>>> {
    if !array.is_searched() {
        return Some(items);
    }
    if array.items.len() > items.len() || array.items.len() * items.len() > MAX_PAIRS {
        return None;
    }
    let mut pairs = Vec::new();
    for pattern in &array.items {
        let exact = items.iter().position(|item| fits(pattern, &[*item]));
        pairs.push(exact.map(|index| items.remove(index)));
    }
    for (pair, pattern) in pairs.iter_mut().zip(&array.items).filter(|(pair, _)| pair.is_none()) {
        let counts: Vec<_> = items.iter().map(|item| differences(pattern, *item).len()).collect();
        let (index, least) = counts.iter().enumerate().min_by_key(|(_, count)| **count)?;
        // Among other passes' items, it must be the only one so near, and have something in common.
        let is_sure = counts.iter().filter(|count| *count == least).count() == 1
            && matches!(&pattern.kind, PatternKind::Object(object) if *least < object.members.len());
        if array.other_items && !is_sure {
            return None;
        }
        *pair = Some(items.remove(index));
    }
    let others = items.into_iter().filter(|_| !array.other_items);
    Some(pairs.into_iter().flatten().chain(others).collect())
}
