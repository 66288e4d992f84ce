//! Lists the calls inside a recorded one, and later tells whether they would still go the same way.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::context::CacheContext;
use super::nested::NestedCall;
use super::recording::Replay;
use crate::identity::{Identity, UnitInfo};
use crate::trajectory::CallNode;
use crate::{Error, Part, Status};

/// How recorded calls compare with today's program, from the best to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Comparison {
    Same,
    /// A unit was built with a config that only running its caller would show.
    Unsure,
    /// A check fails, as running the caller's code will show.
    Failing,
    Changed(String),
}

/// The calls under `node` that passed.
pub(super) fn calls_under(node: &CallNode, context: &CacheContext) -> Vec<NestedCall> {
    let mut calls = Vec::new();
    for child in node.children() {
        let (status, unit_info, recording, sample, file) = {
            let state = child.state();
            (
                state.status,
                state.unit_info.clone(),
                state.recording,
                state.sample,
                state.file.clone(),
            )
        };
        if status == Status::Passed
            && let Some(unit_info) = unit_info
        {
            calls.push(NestedCall {
                name: child.name.clone(),
                part: child.part,
                known: context.units.has(&unit_info.identity),
                made_by: unit_info.identity.clone(),
                recording: recording.map(|recording| (recording.key, recording.outcome)),
                sample,
                permit: file.filter(|_| recording.is_none()),
                telemetry: child.telemetry(&context.secrets),
                calls: calls_under(&child, context),
            });
        }
    }
    calls
}

/// Compares `calls` with today's program, and puts them under `parent` as replayed. `is_fresh` says
/// that the recording which lists them has just been made anew.
pub(super) fn compare_all<'a>(
    calls: &'a [NestedCall],
    parent: &'a CallNode,
    is_fresh: bool,
    context: &'a CacheContext,
) -> BoxFuture<'a, Result<Comparison, Error>> {
    Box::pin(async move {
        let mut worst = Comparison::Same;
        for call in calls {
            let node = parent.add_child(&call.name, call.part);
            let is_fresh =
                is_fresh || call.recording().is_some_and(|it| context.store.is_fresh(it.key));
            worst = worst.max(compare(call, &node, is_fresh, context).await?);
            if matches!(worst, Comparison::Changed(_)) {
                break;
            }
            worst = worst.max(compare_all(&call.calls, &node, is_fresh, context).await?);
            node.end(Status::Passed, None);
        }
        Ok(worst)
    })
}

async fn compare(
    call: &NestedCall,
    node: &CallNode,
    is_fresh: bool,
    context: &CacheContext,
) -> Result<Comparison, Error> {
    let CacheContext { store, units, .. } = context;
    let made_by = super::migration::current_identity(context, &call.made_by)?;
    let Identity { unit: name, settings, .. } = &made_by;
    let changed = |how: &str| Ok(Comparison::Changed(format!("`{name}`, which it calls, {how}")));
    let is_turn = call.part == Part::Turn;
    let is_current_unit = !is_turn && units.has(&made_by);
    // A turn is compared as part of the unit that it stands in.
    let comparison = if is_turn || is_current_unit {
        Comparison::Same
    } else if call.known || !units.has_source(&made_by) {
        return changed("has changed");
    } else if settings.is_some() {
        Comparison::Unsure
    } else {
        Comparison::Same
    };
    if store.starts_from(name) && !is_fresh {
        return changed("must be recorded again");
    }

    node.mark_replayed(&call.telemetry, call.recording());
    node.state().unit_info = Some(Arc::new(UnitInfo::replayed(made_by.clone())));
    node.state().sample = call.sample;
    node.state().file = call.permit.clone();
    let Some(expected) = call.recording() else { return Ok(comparison) };
    let turn = if is_turn { Some(call.name.as_str()) } else { None };
    let file = store.file(name, turn, expected.key);
    node.state().file = Some(file.name.clone());
    let recording = match store.read(&file)? {
        Some(recording) if recording.outcome() == expected.outcome => recording,
        _ => return changed("has a different recording now, or none"),
    };
    if let Some(why) = recording.grounds.why_stale(&Default::default(), &context.store.cache) {
        return Ok(Comparison::Changed(why));
    }
    node.state().input = Some(recording.input.0);
    if recording.replay == Replay::Calls {
        return Ok(comparison);
    }
    // An output whose secrets were taken out cannot be checked again. It passed when it was recorded.
    if is_current_unit && recording.replay == Replay::Output && recording.secrets.is_none() {
        let Some(checks) = units.recheck(&made_by, &recording.output.0).await else {
            return Ok(Comparison::Failing);
        };
        node.state().checks = checks;
    }
    node.state().output = Some(recording.output.0);
    Ok(comparison)
}
