//! The mutants of a whole run, and the words for them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use runbook_core::diagnostic::Span;
use runbook_core::json::Location;
use runbook_core::secrets::Secrets;
use runbook_format::{Role, Runbook, RunbookId, StepId};

use super::mutants::{Change, Mutant};

/// A changed reply that passed all the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Survivor {
    /// Whose checks let it pass.
    pub runbook: RunbookId,
    /// The step of those checks.
    pub step: StepId,
    /// The request that got the reply, as `file:line`.
    pub place: String,
    /// Such as `lines[0].price`. Empty for the whole body.
    pub path: String,
    /// What was done there.
    pub change: Change,
    /// `None` with role tracking off.
    pub role: Option<Role>,
    /// Whether a function also gets the reply, and may notice what the Markdown does not.
    pub has_function: bool,
    /// Whether a key or an item around it could be lost too, which then says it all.
    is_implied: bool,
}

/// What `runbook mutate` found.
#[derive(Debug, Clone, Default)]
pub struct MutationReport {
    /// How many changes were tried. One that is tried in several passes counts once for each role.
    pub tried: usize,
    /// By runbook and step.
    pub survivors: Vec<Survivor>,
}

/// For each mutant, whether it has survived in any pass.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<Survivor, bool>);

impl Tally {
    /// `request` is where the request stands, in the step at this index.
    pub(crate) fn add(
        &mut self,
        (runbook, step, request): (&Runbook, usize, Span),
        role: Option<&Role>,
        has_function: bool,
        mutants: Vec<Mutant>,
    ) {
        let place = format!("{}:{}", runbook.source.path, runbook.source.line(request));
        let mut lost: Option<&Location> = None;
        for Mutant { location, change, survives } in &mutants {
            let is_implied = lost.is_some_and(|lost| location.0.starts_with(&lost.0));
            if *survives && *change == Change::MissingKey && !is_implied {
                lost = Some(location);
            }
            let mutant = Survivor {
                runbook: runbook.id.clone(),
                step: runbook.steps[step].id.value.clone(),
                place: place.clone(),
                path: location.to_string(),
                change: *change,
                role: role.cloned(),
                has_function,
                is_implied,
            };
            *self.0.entry(mutant).or_default() |= survives;
        }
    }

    /// A key of a reply may be a secret.
    pub(crate) fn report(self, secrets: &Secrets) -> MutationReport {
        let tried = self.0.len();
        let survivors = self.0.into_iter().filter(|(_, survives)| *survives);
        let masked = |(it, _): (Survivor, bool)| Survivor { path: secrets.mask(&it.path), ..it };
        MutationReport { tried, survivors: survivors.map(masked).collect() }
    }
}

impl MutationReport {
    /// The share of the changes that a check noticed, from 0 to 100. `None` if none was tried.
    pub fn score(&self) -> Option<f64> {
        let noticed = self.tried - self.survivors.len();
        (self.tried > 0).then(|| (noticed * 1000 / self.tried) as f64 / 10.0)
    }
}

impl fmt::Display for MutationReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_same_reply = |one: &Survivor, other: &Survivor| {
            (&one.runbook, &one.place) == (&other.runbook, &other.place)
        };
        for of_reply in self.survivors.chunk_by(is_same_reply) {
            let Survivor { runbook, step, place, .. } = &of_reply[0];
            writeln!(f, "{runbook} {step} ({place}) would not notice:")?;
            let mut roles_of: BTreeMap<(Change, String), BTreeSet<&str>> = BTreeMap::new();
            for survivor in of_reply.iter().filter(|survivor| !survivor.is_implied) {
                let roles = roles_of.entry((survivor.change, for_each_item(&survivor.path)));
                roles.or_default().extend(survivor.role.as_ref().map(Role::as_str));
            }
            let mut rows: BTreeMap<(Change, String), Vec<String>> = BTreeMap::new();
            for ((change, path), roles) in roles_of {
                rows.entry((change, Vec::from_iter(roles).join(", "))).or_default().push(path);
            }
            for ((change, roles), paths) in rows {
                let roles = if roles.is_empty() { roles } else { format!(" (as {roles})") };
                writeln!(f, "  {change}{roles}: {}", paths.join(", "))?;
            }
            if of_reply.iter().any(|survivor| survivor.has_function) {
                writeln!(f, "  A function also gets this response, and was not asked.")?;
            }
            writeln!(f)?;
        }
        match self.score() {
            Some(score) => write!(
                f,
                "score: {score}% ({} of {} changes would be noticed)",
                self.tried - self.survivors.len(),
                self.tried
            ),
            None => {
                f.write_str("no score: no step that passed got a response that could be changed")
            }
        }
    }
}

/// `lines[0].price` as `lines[*].price`, so that the items of a list share a row.
fn for_each_item(path: &str) -> String {
    if path.is_empty() {
        return "the body".into();
    }
    let mut pieces = path.split('[');
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        shown += &if rest.starts_with(']') { format!("[*{rest}") } else { format!("[{piece}") };
    }
    shown.escape_debug().to_string()
}
