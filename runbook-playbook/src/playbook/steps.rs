//! The steps of a `playbook.yaml`, and the rules that tie them together.

use std::collections::{HashMap, HashSet};

use runbook_core::diagnostic::{Diagnostic, Spanned};
use runbook_core::document::Field;
use runbook_core::graph::Graph;
use runbook_core::spelling::suggest;

use super::model::{is_gated, is_same_action};
use super::{Access, DeclaredTool, OnFailure, ReadNames, SafetyClass, Step, actions};

const MAX_STEPS: usize = 500;
const KEYS: [&str; 13] = [
    "tool",
    "arguments",
    "verify",
    "runbook_writes",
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
pub(super) struct StepRules<'a> {
    pub(super) safety_class: Option<SafetyClass>,
    pub(super) class_field: Field<'a>,
    pub(super) reading: &'a [String],
    pub(super) writing: &'a [String],
    pub(super) prohibited: &'a [String],
    pub(super) tools: &'a [DeclaredTool],
    pub(super) reviewed: Field<'a>,
}

/// A step and its YAML. A value that is wrong has been reported, and replaced by a default.
struct StepEntry<'a> {
    step: Step,
    fields: Field<'a>,
    /// `None` if its `type` is wrong.
    access: Option<Access>,
}

struct Steps<'a> {
    all: Vec<StepEntry<'a>>,
    index_of: HashMap<String, usize>,
    field: &'a Field<'a>,
}

/// There is no graph if the steps have a cycle.
pub(super) fn read<'a>(field: &'a Field<'a>, rules: &StepRules<'_>) -> (Vec<Step>, Option<Graph>) {
    let items = field.items();
    if field.is_set() && !(1..=MAX_STEPS).contains(&items.len()) {
        field.problem(format_args!("must have 1 to {MAX_STEPS} steps"));
        return (Vec::new(), None);
    }
    let all = items.into_iter().map(|item| read_step(item.only(&KEYS), rules)).collect();
    let mut steps = Steps { all, index_of: HashMap::new(), field };
    for (index, entry) in
        steps.all.iter().enumerate().filter(|(_, entry)| !entry.step.step_id.is_empty())
    {
        if *steps.index_of.entry(entry.step.step_id.clone()).or_insert(index) != index {
            entry.fields.get("step_id").problem(format_args!(
                "is `{}` for an earlier step too; give each step its own id",
                entry.step.step_id
            ));
        }
    }
    for name in rules.reviewed.names() {
        if let Some(index) = steps.find(&name) {
            steps.all[index].step.needs_approval = true;
        }
    }
    let graph = steps.graph();
    steps.check_rollbacks(graph.as_ref());
    steps.check_safety_class(graph.as_ref(), rules);
    if let Some(graph) = &graph {
        let all = Vec::from_iter(steps.all.iter().map(|entry| (&entry.step, &entry.fields)));
        actions::check(&all, graph);
    }
    (steps.all.into_iter().map(|entry| entry.step).collect(), graph)
}

fn read_step<'a>(fields: Field<'a>, rules: &StepRules<'_>) -> StepEntry<'a> {
    let access = fields.require("type").keyword();
    let [step_id, tool_class] = ["step_id", "tool_class"].map(|key| {
        let is_implied =
            key == "tool_class" && (fields.get("tool").is_set() || fields.get("verify").is_set());
        let field = if is_implied { fields.get(key) } else { fields.require(key) };
        let name = field.name().map(|name| name.value).unwrap_or_default();
        if rules.prohibited.iter().any(|action| is_same_action(action, &name)) {
            fields.get(key).problem("is one of the prohibited actions");
        }
        name
    });
    if let Some(access) = access.filter(|_| !tool_class.is_empty()) {
        check_class(&fields.get("tool_class"), &tool_class, access, rules);
    }
    let is_rollback = fields.get("is_rollback").bool().unwrap_or(false);
    let mut step = Step {
        step_id,
        access: access.unwrap_or(Access::Read),
        tool_class,
        tool: None,
        arguments: Default::default(),
        verify: None,
        runbook_writes: false,
        verify_span: Default::default(),
        description: fields.get("description").string(),
        depends_on: fields.get("depends_on").name_values(),
        required: fields.get("required").bool().unwrap_or(!is_rollback),
        on_failure: fields.get("on_failure").keyword().unwrap_or(OnFailure::Abort),
        rollback_step: fields.get("rollback_step").name().map(|name| name.value),
        is_rollback,
        needs_approval: access == Some(Access::Write),
    };
    actions::read_action(&mut step, access, &fields, rules.tools);
    StepEntry { step, fields, access }
}

fn check_class(field: &Field<'_>, class: &String, access: Access, rules: &StepRules<'_>) {
    let (allowed, other, list) = match access {
        Access::Read => (rules.reading, rules.writing, "readonly_tools"),
        Access::Write => (rules.writing, rules.reading, "write_tools"),
    };
    if allowed.contains(class) {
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
        Diagnostic::new(field.span(), message)
            .help(suggest(class, allowed.iter().map(String::as_str))),
    );
}

impl Steps<'_> {
    fn find(&self, name: &Spanned<String>) -> Option<usize> {
        let index = self.index_of.get(&name.value).copied();
        if index.is_none() {
            let help =
                suggest(&name.value, self.all.iter().map(|entry| entry.step.step_id.as_str()));
            self.field.report(
                Diagnostic::new(name.span, format!("there is no step `{}`", name.value)).help(help),
            );
        }
        index
    }

    fn graph(&self) -> Option<Graph> {
        match Graph::new(self.all.iter().map(|entry| self.parents(entry)).collect()) {
            Ok(graph) => Some(graph),
            Err(cycle) => {
                let path = cycle.path(|index| &self.all[index].step.step_id);
                let depends_on = self.all[cycle.0[0]].fields.get("depends_on");
                depends_on.problem(format_args!("makes a cycle: {path}"));
                None
            }
        }
    }

    fn parents(&self, entry: &StepEntry<'_>) -> Vec<usize> {
        let mut parents = Vec::new();
        for name in entry.fields.get("depends_on").names() {
            let Some(index) = self.find(&name) else { continue };
            if self.all[index].step.is_rollback {
                let message = format!(
                    "`{}` is a rollback, which may never run, so no step can wait for it",
                    name.value
                );
                self.field.report(Diagnostic::new(name.span, message));
            }
            parents.push(index);
        }
        parents.sort_unstable();
        parents.dedup();
        parents
    }

    fn runs_before_approval(&self, index: usize, graph: &Graph) -> bool {
        !is_gated(self.all.iter().map(|entry| &entry.step), graph, index)
    }

    fn check_rollbacks(&self, graph: Option<&Graph>) {
        let mut named_rollbacks = HashSet::new();
        for (index, entry) in self.all.iter().enumerate() {
            let field = entry.fields.get("rollback_step");
            let Some(rollback) = field.name().and_then(|name| self.find(&name)) else { continue };
            let is_first = named_rollbacks.insert(rollback);
            if entry.step.is_rollback || entry.access == Some(Access::Read) {
                field.problem("is allowed only on a write step that is not itself a rollback");
            } else if !self.all[rollback].step.is_rollback {
                field.problem("must name a step with `is_rollback: true`");
            } else if !is_first {
                field.problem(
                    "is already the rollback of another step; give each write its own rollback \
                     step, which may share its code",
                );
            } else if let Some(graph) = graph {
                let has_ended = |&parent: &usize| {
                    parent == index
                        || graph.descends(index, parent)
                        || self.runs_before_approval(parent, graph)
                };
                if let Some(&late) =
                    graph.parents(rollback).iter().find(|parent| !has_ended(parent))
                {
                    let (late, owner) = (&self.all[late].step.step_id, &entry.step.step_id);
                    let field = self.all[rollback].fields.get("depends_on");
                    field.problem(format_args!(
                        "has `{late}`, which may not have run when `{owner}` fails"
                    ));
                }
            }
        }
        for (index, entry) in
            self.all.iter().enumerate().filter(|(_, entry)| entry.step.is_rollback)
        {
            let fields = &entry.fields;
            if !named_rollbacks.contains(&index) {
                fields
                    .get("is_rollback")
                    .problem("is true, but no `rollback_step` names this step");
            }
            if entry.step.on_failure != OnFailure::Abort {
                fields.get("on_failure").problem("must be `abort` for a rollback");
            }
            if entry.access == Some(Access::Read) {
                fields.get("type").problem("must be `write` for a rollback");
            }
            if entry.step.required {
                let why = "cannot be true for a rollback, which runs only after a failure";
                fields.get("required").problem(why);
            }
        }
    }

    fn check_safety_class(&self, graph: Option<&Graph>, rules: &StepRules<'_>) {
        let Some(safety_class) = rules.safety_class else { return };
        let mut writes = self.all.iter().filter(|entry| entry.access == Some(Access::Write));
        if safety_class == SafetyClass::Advisory {
            for entry in writes {
                entry.fields.get("type").problem("cannot be `write` in an advisory playbook");
            }
            return;
        }
        // The rules below would only repeat a problem that has been reported.
        if self.all.is_empty() || self.all.iter().any(|entry| entry.access.is_none()) {
            return;
        }
        if writes.next().is_none() {
            rules.class_field.problem("must be `advisory`, since no step writes");
        } else if let Some(graph) = graph
            && !(0..self.all.len()).any(|index| self.runs_before_approval(index, graph))
        {
            self.field.problem(
                "needs a read step that depends on no write, to record the state before the \
                     change",
            );
        }
    }
}
