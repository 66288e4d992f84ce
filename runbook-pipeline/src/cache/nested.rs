//! The calls inside a recorded one, and whether they would go the same way today.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::stored::Digest;
use serde::{Deserialize, Serialize};

use super::recording::Replay;
use super::{Identity, Maker};
use crate::catalog::Site;
use crate::scope::Shared;
use crate::trajectory::Node;
use crate::{Error, Part, Status, Telemetry};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Nested {
    name: String,
    part: Part,
    made_by: Identity,
    /// Whether the catalog had this very unit, and so can tell when it changes.
    known: bool,
    /// The key and the outcome of its own recording, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recording: Option<(Digest, Digest)>,
    telemetry: Telemetry,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    calls: Vec<Nested>,
}

/// Worst last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Same,
    /// A unit was built with a config that only its caller's code can tell.
    Unsure,
    /// A check fails, as running the caller's code will show.
    Failing,
    Changed(String),
}

impl Nested {
    /// The calls under `node` that passed.
    pub(super) fn under(node: &Node, run: &Shared) -> Vec<Self> {
        let children = node.state().children.clone();
        let nested = |child: &Arc<Node>| {
            let (made_by, recording) = {
                let state = child.state();
                (
                    state
                        .maker
                        .as_ref()
                        .filter(|_| state.status == Status::Passed)?
                        .identity
                        .clone(),
                    state.recording,
                )
            };
            Some(Self {
                name: child.name.clone(),
                part: child.part,
                known: run.catalog.with_identity(&made_by).is_some(),
                made_by,
                recording,
                telemetry: child.telemetry(&run.secrets),
                calls: Self::under(child, run),
            })
        };
        children.iter().filter_map(nested).collect()
    }

    pub(super) fn outcome(&self) -> Digest {
        let own =
            serde_json::to_string(&(&self.made_by, self.known, self.recording)).unwrap_or_default();
        let mut calls: Vec<_> = self.calls.iter().map(|call| call.outcome().to_string()).collect();
        calls.sort();
        Digest::of([own].into_iter().chain(calls))
    }

    /// Judges the calls, and puts them under `parent` as replayed.
    pub(super) fn review<'a>(
        calls: &'a [Self],
        parent: &'a Node,
        run: &'a Shared,
    ) -> BoxFuture<'a, Result<Standing, Error>> {
        Box::pin(async move {
            let mut worst = Standing::Same;
            for call in calls {
                let node = parent.add(&call.name, call.part);
                worst = worst.max(call.standing(&node, run).await?);
                if matches!(worst, Standing::Changed(_)) {
                    break;
                }
                worst = worst.max(Self::review(&call.calls, &node, run).await?);
                node.end(Status::Passed, None);
            }
            Ok(worst)
        })
    }

    async fn standing(&self, node: &Node, run: &Shared) -> Result<Standing, Error> {
        let Identity { unit: name, source, settings, .. } = &self.made_by;
        let changed = |how: &str| Ok(Standing::Changed(format!("`{name}`, which it calls, {how}")));
        let is_turn = self.part == Part::Turn;
        let unit = run.catalog.with_identity(&self.made_by).filter(|_| !is_turn);
        // A turn is judged with the unit that it stands in.
        let standing = if is_turn || unit.is_some() {
            Standing::Same
        } else if self.known || Site::all().all(|site| site.source != source) {
            return changed("has changed");
        } else if settings.is_some() {
            Standing::Unsure
        } else {
            Standing::Same
        };
        if run.store.starts_from(name)
            && !self.recording.is_some_and(|(key, _)| run.store.is_fresh(key))
        {
            return changed("is to be recorded anew");
        }

        node.replayed(&self.telemetry, self.recording);
        node.state().maker = Some(Arc::new(Maker { identity: self.made_by.clone(), config: None }));
        let Some((key, outcome)) = self.recording else { return Ok(standing) };
        let place = run.store.place(name, is_turn.then_some(&self.name), key);
        let Some(own) = run.store.read(&place)?.filter(|own| own.outcome() == outcome) else {
            return changed("has another recording now, or none");
        };
        node.state().input = Some(own.input.0);
        if own.replay != Replay::Calls {
            // One that lacks a secret cannot be checked, and was when it had it.
            if let Some(unit) =
                unit.filter(|_| own.replay == Replay::Output && own.secrets.is_none())
            {
                let Some(checks) = unit.0.recheck(&own.output.0).await else {
                    return Ok(Standing::Failing);
                };
                node.state().checks = checks;
            }
            node.state().output = Some(own.output.0);
        }
        Ok(standing)
    }
}
