//! From the text of a `playbook.yaml` to its model, but for the steps.

use runbook_core::diagnostic::{Diagnostic, Source, Spanned};
use runbook_core::document::{Field, Problems};
use runbook_core::spelling::suggest;

use super::steps::{self, StepRules};
use super::{
    BlastRadius, Context, Owner, Playbook, ReadNames, SafetyClass, Step, TriggerConditions,
    TriggerType,
};
use crate::{Problem, yaml};

const KEYS: [&str; 16] = [
    "schema_version",
    "playbook_id",
    "name",
    "display_name",
    "status",
    "owner",
    "purpose",
    "description",
    "classification",
    "context",
    "tool_access",
    "tools",
    "steps",
    "policy",
    "evidence",
    "versioning",
];

runbook_core::keywords! { OutputType { ExecutionRecord = "execution_record", } }

pub(crate) struct ParsedPlaybook {
    /// Given even if the rest is wrong, so that the agent does not also report the playbook missing.
    pub(crate) id: Option<Spanned<String>>,
    pub(crate) playbook: Result<Playbook, Vec<Problem>>,
}

/// `domains` are those of the agent.
pub(crate) fn parse(source: &Source, domains: &[String]) -> ParsedPlaybook {
    let problems = Problems::default();
    let read = yaml::read(source, &problems, |top| {
        let id = top.only(&KEYS).require("playbook_id").name();
        (playbook(top, id.as_ref(), domains, source), id)
    });
    let (playbook, id) = read.unwrap_or_default();
    let playbook = match playbook {
        Some(playbook) if problems.is_empty() => Ok(playbook),
        _ => Err(Problem::all(source, problems)),
    };
    ParsedPlaybook { id, playbook }
}

/// Everything is read before the first `?`, so that every problem is found.
fn playbook(
    top: &Field<'_>,
    id: Option<&Spanned<String>>,
    domains: &[String],
    source: &Source,
) -> Option<Playbook> {
    let schema = top.require("schema_version");
    if schema.string().is_some_and(|version| version != "1") {
        schema.problem("must be 1");
    }
    let name = top.require("name").string();
    if name.as_ref().is_some_and(|name| !is_words(name, '-')) {
        top.get("name").problem("must be in kebab case, such as `lock-public-storage`");
    }
    let [display_name, purpose, description] =
        ["display_name", "purpose", "description"].map(|key| top.require(key).string());
    let status = top.require("status").keyword();
    let owner = top.require("owner").only(&["team", "contact"]);
    let [team, contact] = ["team", "contact"].map(|key| owner.require(key).string());

    let class = top.require("classification").only(&[
        "domain",
        "trigger_type",
        "trigger_conditions",
        "safety_class",
    ]);
    let domain = domain(top, &class, id, domains);
    let trigger_type = class.require("trigger_type").keyword();
    let trigger_conditions = trigger_conditions(&class, trigger_type);
    let safety_class = class.require("safety_class").keyword();

    let context = context(top.get("context"));
    let [reading, writing] = tool_classes(top.require("tool_access"), safety_class);
    let policy = top.get("policy").only(&[
        "requires_human_review_for",
        "blast_radius",
        "prohibited_actions",
    ]);
    let prohibited_actions = policy.get("prohibited_actions").name_values();
    let tools =
        super::actions::read_tools(&top.get("tools"), [&reading, &writing], &prohibited_actions);
    let rules = StepRules {
        tools: &tools,
        safety_class,
        class_field: class.get("safety_class"),
        reading: &reading,
        writing: &writing,
        prohibited: &prohibited_actions,
        reviewed: policy.get("requires_human_review_for"),
    };
    let (steps, graph) = steps::read(&top.require("steps"), &rules);
    let blast_radius = blast_radius(top, &policy, safety_class, &steps);

    let evidence = top.get("evidence").only(&["captures", "output_type"]);
    let captures = evidence.get("captures").items().iter().filter_map(Field::keyword).collect();
    evidence.get("output_type").keyword::<OutputType>();
    let version = top.get("versioning").only(&["version"]).get("version");
    let fits_version = |c: char| c.is_ascii_alphanumeric() || ".-+_".contains(c);
    if version.text().is_some_and(|text| !text.chars().all(fits_version)) {
        version.problem("must look like 1.0.0");
    }

    Some(Playbook {
        playbook_id: id?.value.clone(),
        name: name?,
        display_name: display_name?,
        status: status?,
        owner: Owner { team: team?, contact: contact? },
        purpose: purpose?,
        description: description?,
        domain: domain?,
        trigger_type: trigger_type?,
        trigger_conditions,
        safety_class: safety_class?,
        context,
        read_tool_classes: reading,
        write_tool_classes: writing,
        steps,
        blast_radius,
        prohibited_actions,
        captures,
        version: version.string(),
        is_candidate: false,
        tools,
        graph: graph?,
        yaml: source.text.clone(),
    })
}

/// Words of small letters and digits, with one `joint` between them.
fn is_words(text: &str, joint: char) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    text.split(joint).all(is_word)
}

fn domain(
    top: &Field<'_>,
    class: &Field<'_>,
    id: Option<&Spanned<String>>,
    domains: &[String],
) -> Option<String> {
    let field = class.require("domain");
    let domain = field.string().map(|domain| domain.to_lowercase());
    let is_known = domain.as_ref().is_some_and(|domain| domains.contains(domain));
    if let Some(domain) = &domain
        && !is_known
    {
        let help = suggest(domain, domains.iter().map(String::as_str))
            + " (`domains` in agent.yaml adds more)";
        field.report(
            Diagnostic::new(field.span(), format!("there is no domain `{domain}`")).help(help),
        );
    }
    let (prefix, name) = id?.value.split_once('.').unwrap_or_default();
    let id_field = top.get("playbook_id");
    if !is_words(prefix, '_') || !is_words(&name.replace('-', "_"), '_') {
        id_field.problem("must be `domain.name` in lowercase, such as `security.lock_storage`");
    } else if let Some(domain) = &domain
        && is_known
        && prefix != domain
    {
        id_field.problem(format_args!("must start with its domain, `{domain}`"));
    }
    domain
}

fn trigger_conditions(
    class: &Field<'_>,
    trigger: Option<TriggerType>,
) -> Option<TriggerConditions> {
    let mut field = class.get("trigger_conditions");
    match trigger {
        Some(TriggerType::Finding) => field = class.require("trigger_conditions"),
        Some(other) if field.is_set() => {
            field.problem(format_args!("would be ignored with `trigger_type: {other}`"))
        }
        _ => {}
    }
    let conditions = field.only(&["finding_category", "severity"]);
    let severity = conditions.get("severity").items().iter().filter_map(Field::keyword).collect();
    Some(TriggerConditions {
        finding_category: conditions.require("finding_category").name()?.value,
        severity,
    })
}

/// The section `context`, which an agent has too.
pub(crate) fn context(field: Field<'_>) -> Context {
    let context = field.only(&[
        "context_descriptions",
        "supported_context_types",
        "declared_context_builders",
    ]);
    Context {
        context_descriptions: context.get("context_descriptions").strings(),
        supported_context_types: context.get("supported_context_types").name_values(),
        declared_context_builders: context.get("declared_context_builders").name_values(),
    }
}

/// The allowed classes of the tools that read, and of those that write.
fn tool_classes(field: Field<'_>, safety_class: Option<SafetyClass>) -> [Vec<String>; 2] {
    let access = field.only(&["readonly_tools", "write_tools"]);
    let reading =
        access.get("readonly_tools").only(&["allowed_tool_classes", "execution_locations"]);
    let writing = access.get("write_tools").only(&[
        "allowed_tool_classes",
        "execution_locations",
        "requires_human_approval",
    ]);
    if writing.get("requires_human_approval").bool() == Some(false) {
        writing
            .get("requires_human_approval")
            .problem("must be true: every write needs an approval");
    }
    let [reading, writing] = [reading, writing].map(|tools| {
        let locations = tools.get("execution_locations");
        let names = locations.names();
        if !names.is_empty()
            && !names.iter().any(|location| location.value.eq_ignore_ascii_case("client"))
        {
            locations.problem("must have `client`: tools run in your own program");
        }
        tools.require("allowed_tool_classes").names()
    });
    for class in &writing {
        let why = if safety_class == Some(SafetyClass::Advisory) {
            "an advisory playbook cannot have tools that write".to_owned()
        } else if reading.iter().any(|other| other.value.eq_ignore_ascii_case(&class.value)) {
            format!("the class `{}` cannot be listed both as read-only and as writing", class.value)
        } else {
            continue;
        };
        access.get("write_tools").report(Diagnostic::new(class.span, why));
    }
    [reading, writing].map(|names| names.into_iter().map(|name| name.value).collect())
}

fn blast_radius(
    top: &Field<'_>,
    policy: &Field<'_>,
    safety_class: Option<SafetyClass>,
    steps: &[Step],
) -> Option<BlastRadius> {
    const KEYS: [&str; 4] =
        ["restarts_required", "downtime_expected", "reversible", "rollback_available"];
    let mut field = policy.get("blast_radius");
    if safety_class.is_some_and(|class| class != SafetyClass::Advisory) {
        top.require("policy");
        field = policy.require("blast_radius");
    }
    let radius = field.only(&KEYS);
    let [restarts, downtime, reversible, rollback] = KEYS.map(|key| radius.require(key).bool());
    let is_advisory = safety_class == Some(SafetyClass::Advisory);
    let has_rollback = steps.iter().any(|step| step.rollback_step.is_some());
    for (key, value) in [("restarts_required", restarts), ("downtime_expected", downtime)] {
        if is_advisory && value == Some(true) {
            radius.get(key).problem("cannot be true where nothing is written");
        }
    }
    if safety_class == Some(SafetyClass::Remediation) && reversible == Some(false) {
        let why = "is false, so the safety class must be `destructive`, not `remediation`";
        radius.get("reversible").problem(why);
    }
    if !is_advisory && !has_rollback && rollback == Some(true) {
        radius.get("rollback_available").problem("is true, but no step has a `rollback_step`");
    }
    Some(BlastRadius {
        restarts_required: restarts?,
        downtime_expected: downtime?,
        reversible: reversible?,
        rollback_available: rollback?,
    })
}
