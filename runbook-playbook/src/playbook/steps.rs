//! The steps of a `playbook.yaml`, and the rules that tie them together.

use std::collections::HashMap;

use runbook_core::diagnostic::{Diagnostic, Spanned};
use runbook_core::graph::{Cycle, Graph};
use runbook_core::spelling::suggest;

use super::{Access, OnFailure, SafetyClass, Step, is_gated, is_same_action};
use crate::yaml::{Field, Section};

const MAX_STEPS: usize = 500;
const KEYS: [&str; 9] = [
    "step_id",
    "type",
    "tool_class",
    "description",
    "depends_on",
    "required",
    "on_failure",
    "rollback_step",
    "is_rollback",
];

/// What the rest of the file allows its steps.
pub(super) struct Limits<'a> {
    pub(super) safety_class: Option<SafetyClass>,
    pub(super) class_field: Field<'a>,
    pub(super) reading: &'a [String],
    pub(super) writing: &'a [String],
    pub(super) prohibited: &'a [String],
    pub(super) reviewed: Field<'a>,
}

/// A step with its place in the file. What is wrong in it has a stand-in, and a problem.
struct Written<'a> {
    step: Step,
    section: Section<'a>,
    /// `None` if its `type` is wrong.
    access: Option<Access>,
}

struct Steps<'a> {
    all: Vec<Written<'a>>,
    places: HashMap<String, usize>,
    field: &'a Field<'a>,
}

/// There is no graph if the steps have a cycle.
pub(super) fn read<'a>(field: &'a Field<'a>, limits: &Limits<'_>) -> (Vec<Step>, Option<Graph>) {
    let items = field.items();
    if field.is_set() && !(1..=MAX_STEPS).contains(&items.len()) {
        field.problem(format_args!("must have 1 to {MAX_STEPS} steps"));
        return (Vec::new(), None);
    }
    let all = items.into_iter().map(|item| one(item.section(&KEYS), limits)).collect();
    let mut steps = Steps { all, places: HashMap::new(), field };
    for (place, own) in steps.all.iter().enumerate().filter(|(_, own)| !own.step.step_id.is_empty())
    {
        if *steps.places.entry(own.step.step_id.clone()).or_insert(place) != place {
            own.section
                .get("step_id")
                .problem(format_args!("is `{}` for an earlier step too", own.step.step_id));
        }
    }
    for name in limits.reviewed.names() {
        if let Some(place) = steps.find(&name) {
            steps.all[place].step.needs_approval = true;
        }
    }
    let graph = steps.graph();
    steps.check_rollbacks(graph.as_ref());
    steps.check_safety_class(graph.as_ref(), limits);
    (steps.all.into_iter().map(|own| own.step).collect(), graph)
}

fn one<'a>(section: Section<'a>, limits: &Limits<'_>) -> Written<'a> {
    let access = section.required("type").keyword();
    let [step_id, tool_class] = ["step_id", "tool_class"].map(|key| {
        let name = section.required(key).name().map(|name| name.value).unwrap_or_default();
        if limits.prohibited.iter().any(|action| is_same_action(action, &name)) {
            section.get(key).problem("is one of the prohibited actions");
        }
        name
    });
    if let Some(access) = access.filter(|_| !tool_class.is_empty()) {
        check_class(&section.get("tool_class"), &tool_class, access, limits);
    }
    let is_rollback = section.get("is_rollback").flag().unwrap_or(false);
    let step = Step {
        step_id,
        access: access.unwrap_or(Access::Read),
        tool_class,
        description: section.get("description").text(),
        depends_on: section.get("depends_on").names().into_iter().map(|name| name.value).collect(),
        required: section.get("required").flag().unwrap_or(!is_rollback),
        on_failure: section.get("on_failure").keyword().unwrap_or(OnFailure::Abort),
        rollback_step: section.get("rollback_step").name().map(|name| name.value),
        is_rollback,
        needs_approval: access == Some(Access::Write),
    };
    Written { step, section, access }
}

fn check_class(field: &Field<'_>, class: &String, access: Access, limits: &Limits<'_>) {
    let (own, other, list) = match access {
        Access::Read => (limits.reading, limits.writing, "readonly_tools"),
        Access::Write => (limits.writing, limits.reading, "write_tools"),
    };
    if own.contains(class) {
        return;
    }
    let message = match access {
        Access::Read if other.contains(class) => {
            format!("a read step cannot use `{class}`, which writes")
        }
        Access::Write if other.contains(class) => {
            format!("a write step cannot have `{class}`, which only reads")
        }
        _ => format!("`{class}` is not in `tool_access.{list}.allowed_tool_classes`"),
    };
    field.report(
        Diagnostic::new(field.span(), message).help(suggest(class, own.iter().map(String::as_str))),
    );
}

impl Steps<'_> {
    fn find(&self, name: &Spanned<String>) -> Option<usize> {
        let place = self.places.get(&name.value).copied();
        if place.is_none() {
            let help = suggest(&name.value, self.all.iter().map(|own| own.step.step_id.as_str()));
            self.field.report(
                Diagnostic::new(name.span, format!("there is no step `{}`", name.value)).help(help),
            );
        }
        place
    }

    fn graph(&self) -> Option<Graph> {
        let parents = |own: &Written<'_>| {
            let parent = |name: &Spanned<String>| {
                let place = self.find(name)?;
                if self.all[place].step.is_rollback {
                    let message = format!(
                        "`{}` is a rollback, which may never run, so no step can wait for it",
                        name.value
                    );
                    self.field.report(Diagnostic::new(name.span, message));
                }
                Some(place)
            };
            let mut parents: Vec<usize> =
                own.section.get("depends_on").names().iter().filter_map(parent).collect();
            parents.sort_unstable();
            parents.dedup();
            parents
        };
        let report = |cycle: Cycle| {
            let path = cycle.path(|place| &self.all[place].step.step_id);
            self.all[cycle.0[0]]
                .section
                .get("depends_on")
                .problem(format_args!("makes a cycle: {path}"));
        };
        Graph::new(self.all.iter().map(parents).collect()).map_err(report).ok()
    }

    fn is_early(&self, place: usize, graph: &Graph) -> bool {
        !is_gated(self.all.iter().map(|own| &own.step), graph, place)
    }

    fn check_rollbacks(&self, graph: Option<&Graph>) {
        let mut owners = HashMap::new();
        for (place, own) in self.all.iter().enumerate() {
            let field = own.section.get("rollback_step");
            let Some(rollback) = field.name().and_then(|name| self.find(&name)) else { continue };
            let is_first = owners.insert(rollback, place).is_none();
            if own.step.is_rollback || own.access == Some(Access::Read) {
                field.problem("belongs on a write step that is no rollback itself");
            } else if !self.all[rollback].step.is_rollback {
                field.problem("must name a step with `is_rollback: true`");
            } else if !is_first {
                field.problem(
                    "is another step's already; give each write its own, which may share its code",
                );
            } else if let Some(graph) = graph {
                let has_ended = |&parent: &usize| {
                    parent == place || graph.descends(place, parent) || self.is_early(parent, graph)
                };
                if let Some(&late) =
                    graph.parents(rollback).iter().find(|parent| !has_ended(parent))
                {
                    let (late, owner) = (&self.all[late].step.step_id, &own.step.step_id);
                    let field = self.all[rollback].section.get("depends_on");
                    field.problem(format_args!(
                        "has `{late}`, which may not have run when `{owner}` fails"
                    ));
                }
            }
        }
        for (place, own) in self.all.iter().enumerate().filter(|(_, own)| own.step.is_rollback) {
            let rules = [
                (
                    "is_rollback",
                    !owners.contains_key(&place),
                    "is true, but no `rollback_step` names this step",
                ),
                (
                    "on_failure",
                    own.step.on_failure != OnFailure::Abort,
                    "is always `abort` for a rollback",
                ),
                ("type", own.access == Some(Access::Read), "must be `write` for a rollback"),
                (
                    "required",
                    own.step.required,
                    "cannot be true for a rollback, which runs only after a failure",
                ),
            ];
            rules
                .into_iter()
                .filter(|rule| rule.1)
                .for_each(|(key, _, what)| own.section.get(key).problem(what));
        }
    }

    fn check_safety_class(&self, graph: Option<&Graph>, limits: &Limits<'_>) {
        let writes = || self.all.iter().filter(|own| own.access == Some(Access::Write));
        match limits.safety_class {
            Some(SafetyClass::Advisory) => {
                writes().for_each(|own| {
                    own.section.get("type").problem("cannot be `write` in an advisory playbook")
                });
            }
            Some(_) if self.all.is_empty() || self.all.iter().any(|own| own.access.is_none()) => {}
            Some(_) if writes().next().is_none() => {
                limits.class_field.problem("must be `advisory`, since no step writes")
            }
            Some(_)
                if graph.is_some_and(|graph| {
                    !(0..self.all.len()).any(|place| self.is_early(place, graph))
                }) =>
            {
                self.field.problem(
                    "needs a read step that depends on no write, to take the before-state",
                );
            }
            _ => {}
        }
    }
}
