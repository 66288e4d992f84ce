//! What lets a playbook run with no code: its `tools`, and a step's `tool`, `arguments` and `verify`.

use std::time::Duration;

use runbook_core::document::{Field, Value};
use runbook_core::graph::Graph;
use runbook_core::spelling::suggest;

use super::model::{is_gated, is_same_action};
use super::{Access, DeclaredTool, OnFailure, ReadNames, Step, TARGET};
use crate::command::{Command, names_in};

const TOOL_KEYS: [&str; 7] =
    ["name", "class", "command", "stdin", "stdin_from", "timeout_seconds", "secret"];

/// `reading` and `writing` are the allowed classes.
pub(super) fn read_tools(
    field: &Field<'_>,
    [reading, writing]: [&[String]; 2],
    prohibited: &[String],
) -> Vec<DeclaredTool> {
    let mut tools: Vec<DeclaredTool> = Vec::new();
    for item in field.items() {
        let fields = item.only(&TOOL_KEYS);
        let [name, class] = ["name", "class"].map(|key| fields.require(key).name());
        let command = read_command(&fields);
        let gives_secret = fields.get("secret").bool().unwrap_or(false);
        let (Some(name), Some(class)) = (name.map(|it| it.value), class.map(|it| it.value)) else {
            continue;
        };
        if tools.iter().any(|earlier| earlier.name == name) {
            fields.get("name").problem(format_args!(
                "is `{name}` for an earlier tool too; give each tool its own name"
            ));
        }
        if prohibited.iter().any(|action| is_same_action(action, &name)) {
            fields.get("name").problem("is one of the prohibited actions");
        }
        if !reading.contains(&class) && !writing.contains(&class) {
            let help = suggest(&class, reading.iter().chain(writing).map(String::as_str));
            fields.get("class").problem_with_help("is not a class that `tool_access` lists", help);
        }
        let access = if reading.contains(&class) { Access::Read } else { Access::Write };
        tools.push(DeclaredTool { name, class, access, command, gives_secret });
    }
    tools
}

fn read_command(fields: &Field<'_>) -> Command {
    let words = fields.require("command");
    if words.as_text().is_some_and(|text| text.contains(char::is_whitespace)) {
        let help = "write the program and each argument, as in `[chmod, o=, --, \"{path}\"]`";
        words.problem_with_help("must be a list, since no shell splits it", help);
    }
    let mut command = Command::new(words.items().iter().filter_map(as_written)).exact();
    if let Some(fault) = command.fault().filter(|_| words.is_set()) {
        words.problem(fault);
    }
    if let Some(name) = fields.get("stdin_from").name() {
        command = command.stdin_from(name.value);
    }
    if let Some(input) = as_written(&fields.get("stdin")) {
        let is_argument = |name: &&str| command.names().contains(name) || *name == TARGET;
        if fields.get("stdin_from").is_set() {
            fields
                .get("stdin")
                .problem("cannot be used together with `stdin_from`; keep one of the two");
        } else if let Some(name) = names_in(&input).into_iter().find(is_argument) {
            let help = "pass it as an argument, such as psql's `--set=name={name}` for `:'name'`";
            let why = format!("is never filled in, so it would keep `{{{name}}}`");
            fields.get("stdin").problem_with_help(why, help);
        }
        command = command.stdin(input);
    }
    match fields.get("timeout_seconds").positive() {
        Some(seconds) => command.timeout(Duration::from_secs(seconds.into())),
        None => command,
    }
}

/// With its spaces and its last line break.
fn as_written(field: &Field<'_>) -> Option<String> {
    field.text()?;
    match field.value()? {
        Value::Text(text) => Some(text.clone()),
        _ => None,
    }
}

/// Reads the step's `tool` and its `arguments`, or its runbook. `access` is `None` if its `type` is wrong.
pub(super) fn read_action(
    step: &mut Step,
    access: Option<Access>,
    fields: &Field<'_>,
    tools: &[DeclaredTool],
) {
    step.verify = fields.get("verify").name().map(|name| name.value);
    step.verify_span = fields.get("verify").span();
    step.runbook_writes = fields.get("runbook_writes").bool().unwrap_or(false);
    step.needs_approval |= step.runbook_writes;
    step.tool = fields.get("tool").name().map(|name| name.value);
    for (key, needs) in [("runbook_writes", "verify"), ("arguments", "tool")] {
        if fields.get(key).is_set() && !fields.get(needs).is_set() {
            fields.get(key).problem(format_args!("would be ignored without `{needs}`"));
        }
    }
    if step.verify.is_some() && (access == Some(Access::Write) || step.tool.is_some()) {
        fields.get("verify").problem("belongs on a read step that has no `tool`");
    }
    let Some(name) = &step.tool else { return };
    let Some(tool) = tools.iter().find(|tool| tool.name == *name) else {
        let help = suggest(name, tools.iter().map(|tool| tool.name.as_str()));
        return fields.get("tool").problem_with_help("is not one of the playbook's `tools`", help);
    };
    if access.is_some_and(|access| access != tool.access) {
        fields.get("tool").problem(format_args!(
            "is a {0} tool, so the step's `type` must be `{0}`",
            tool.access
        ));
    } else if !step.tool_class.is_empty() && step.tool_class != tool.class {
        fields
            .get("tool_class")
            .problem(format_args!("must match the tool's class, `{}`", tool.class));
    }
    step.tool_class.clone_from(&tool.class);

    let names = tool.command.names();
    for name in &names {
        match as_written(&fields.get("arguments").get(name)) {
            Some(text) => _ = step.arguments.insert((*name).to_owned(), text),
            None => fields
                .get("tool")
                .problem(format_args!("needs `{name}` among the step's `arguments`")),
        }
    }
    fields.get("arguments").only(&names);
}

/// The rules that need all the steps.
pub(super) fn check(all: &[(&Step, &Field<'_>)], graph: &Graph) {
    let steps = || all.iter().map(|(step, _)| *step);
    let gated: Vec<bool> = (0..all.len()).map(|index| is_gated(steps(), graph, index)).collect();
    for (index, (step, fields)) in all.iter().enumerate() {
        for (key, text) in &step.arguments {
            let field = fields.get("arguments").get(key);
            for name in names_in(text) {
                match steps().position(|other| other.step_id == name) {
                    None if name == TARGET => {}
                    None => {
                        let help =
                            suggest(name, steps().map(|it| it.step_id.as_str()).chain([TARGET]));
                        field.problem_with_help(
                            format_args!("has `{{{name}}}`, which is not a step"),
                            help,
                        );
                    }
                    Some(_) if name == TARGET => {
                        field.problem("has `{target}`, which is also a step; rename that")
                    }
                    Some(other) if gated[other] || all[other].0.tool.is_none() => field
                        .problem_with_help(
                            format_args!(
                                "cannot have `{{{name}}}`, since the approver must see each command"
                            ),
                            "name a step with a `tool` that depends on no write",
                        ),
                    Some(other) if !gated[index] && !graph.descends(index, other) => {
                        field.problem(format_args!(
                            "has `{{{name}}}`, so add `{name}` to `depends_on`"
                        ));
                    }
                    Some(_) => {}
                }
            }
        }
        let follows =
            |(other, write): (usize, &Step)| write.makes_a_change() && graph.descends(index, other);
        if step.runbook_writes && !steps().enumerate().any(follows) {
            fields.get("runbook_writes").problem(
                "needs a write step in `depends_on`, since it cannot run before the approval",
            );
        }
        if step.on_failure == OnFailure::Rollback
            && let Some(write) =
                steps().find(|it| it.makes_a_change() && it.rollback_step.is_none())
        {
            fields.get("on_failure").problem(format_args!(
                "is `rollback`, so give `{}` a `rollback_step`",
                write.step_id
            ));
        }
    }
}
