//! From the text of a `playbook.yaml` to its model, but for the steps.

use runbook_core::diagnostic::{Diagnostic, Source, Spanned};
use runbook_core::spelling::suggest;

use super::steps::{self, Limits};
use super::*;
use crate::Problem;
use crate::yaml::{self, Field, Section};

const KEYS: [&str; 15] = [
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
    "steps",
    "policy",
    "evidence",
    "versioning",
];

runbook_core::keywords! { OutputType { ExecutionRecord = "execution_record", } }

pub(crate) struct Parsed {
    /// There is one even where the rest is wrong, so that its file is not also called missing.
    pub(crate) id: Option<Spanned<String>>,
    pub(crate) playbook: Result<Playbook, Vec<Problem>>,
}

/// `domains` are those of the agent.
pub(crate) fn parse(source: &Source, domains: &[String]) -> Parsed {
    let (read, problems) = yaml::read(source, |top| {
        let top = top.required().section(&KEYS);
        let id = top.required("playbook_id").name();
        (playbook(&top, id.as_ref(), domains, source), id)
    });
    let (playbook, id) = read.unwrap_or_default();
    let playbook =
        playbook.filter(|_| problems.is_empty()).ok_or_else(|| Problem::all(source, problems));
    Parsed { id, playbook }
}

/// Everything is read before the first `?`, so that every problem is found.
fn playbook(
    top: &Section<'_>,
    id: Option<&Spanned<String>>,
    domains: &[String],
    source: &Source,
) -> Option<Playbook> {
    let schema = top.required("schema_version");
    if schema.text().is_some_and(|version| version != "1") {
        schema.problem("must be 1");
    }
    let name = top.required("name").text();
    if name.as_ref().is_some_and(|name| !is_words(name, '-')) {
        top.get("name").problem("must be in kebab case, such as `lock-public-storage`");
    }
    let [display_name, purpose, description] =
        ["display_name", "purpose", "description"].map(|key| top.required(key).text());
    let status = top.required("status").keyword();
    let owner = top.required("owner").section(&["team", "contact"]);
    let [team, contact] = ["team", "contact"].map(|key| owner.required(key).text());

    let class = top.required("classification").section(&[
        "domain",
        "trigger_type",
        "trigger_conditions",
        "safety_class",
    ]);
    let domain = domain(top, &class, id, domains);
    let trigger_type = class.required("trigger_type").keyword();
    let trigger_conditions = trigger_conditions(&class, trigger_type);
    let safety_class = class.required("safety_class").keyword();

    let context = context(top.get("context"));
    let [reading, writing] = tool_classes(top.required("tool_access"), safety_class);
    let policy = top.get("policy").section(&[
        "requires_human_review_for",
        "blast_radius",
        "prohibited_actions",
    ]);
    let prohibited_actions = values(policy.get("prohibited_actions").names());
    let limits = Limits {
        safety_class,
        class_field: class.get("safety_class"),
        reading: &reading,
        writing: &writing,
        prohibited: &prohibited_actions,
        reviewed: policy.get("requires_human_review_for"),
    };
    let (steps, graph) = steps::read(&top.required("steps"), &limits);
    let blast_radius = blast_radius(top, &policy, safety_class, &steps);

    let evidence = top.get("evidence").section(&["captures", "output_type"]);
    let captures = evidence.get("captures").items().iter().filter_map(Field::keyword).collect();
    evidence.get("output_type").keyword::<OutputType>();
    let version = top.get("versioning").section(&["version"]).get("version");
    let version = version.text().inspect(|text| {
        if !text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+_".contains(c)) {
            version.problem("must look like 1.0.0");
        }
    });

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
        version,
        is_candidate: false,
        graph: graph?,
        yaml: source.text.clone(),
    })
}

fn values(names: Vec<Spanned<String>>) -> Vec<String> {
    names.into_iter().map(|name| name.value).collect()
}

/// Words of small letters and digits, with one `joint` between them.
fn is_words(text: &str, joint: char) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    text.split(joint).all(is_word)
}

fn domain(
    top: &Section<'_>,
    class: &Section<'_>,
    id: Option<&Spanned<String>>,
    domains: &[String],
) -> Option<String> {
    let field = class.required("domain");
    let domain = field.text().map(|domain| domain.to_lowercase());
    let is_known = domain.as_ref().is_some_and(|domain| domains.contains(domain));
    if let Some(domain) = domain.as_ref().filter(|_| !is_known) {
        let help = suggest(domain, domains.iter().map(String::as_str))
            + " (`domains` in agent.yaml adds more)";
        field.report(
            Diagnostic::new(field.span(), format!("there is no domain `{domain}`")).help(help),
        );
    }
    let parts = id?.value.split_once('.');
    match parts.filter(|(own, name)| is_words(own, '_') && is_words(&name.replace('-', "_"), '_')) {
        None => top
            .get("playbook_id")
            .problem("must be `domain.name` in small letters, such as `security.lock_storage`"),
        Some((own, _)) if is_known && Some(own) != domain.as_deref() => {
            top.get("playbook_id")
                .problem(format_args!("must start with its domain, `{}`", domain.as_ref()?));
        }
        Some(_) => {}
    }
    domain
}

fn trigger_conditions(
    class: &Section<'_>,
    trigger: Option<TriggerType>,
) -> Option<TriggerConditions> {
    let mut field = class.get("trigger_conditions");
    match trigger {
        Some(TriggerType::Finding) => field = field.required(),
        Some(other) if field.is_set() => {
            field.problem(format_args!("would be ignored with `trigger_type: {other}`"))
        }
        _ => {}
    }
    let conditions = field.section(&["finding_category", "severity"]);
    let severity = conditions.get("severity").items().iter().filter_map(Field::keyword).collect();
    Some(TriggerConditions {
        finding_category: conditions.required("finding_category").name()?.value,
        severity,
    })
}

/// The section `context`, which an agent has too.
pub(crate) fn context(field: Field<'_>) -> Context {
    let context = field.section(&[
        "context_descriptions",
        "supported_context_types",
        "declared_context_builders",
    ]);
    Context {
        context_descriptions: context
            .get("context_descriptions")
            .items()
            .iter()
            .filter_map(Field::text)
            .collect(),
        supported_context_types: values(context.get("supported_context_types").names()),
        declared_context_builders: values(context.get("declared_context_builders").names()),
    }
}

/// Those that read, and those that write.
fn tool_classes(field: Field<'_>, safety_class: Option<SafetyClass>) -> [Vec<String>; 2] {
    let access = field.section(&["readonly_tools", "write_tools"]);
    let reading =
        access.get("readonly_tools").section(&["allowed_tool_classes", "execution_locations"]);
    let writing = access.get("write_tools").section(&[
        "allowed_tool_classes",
        "execution_locations",
        "requires_human_approval",
    ]);
    if writing.get("requires_human_approval").flag() == Some(false) {
        writing
            .get("requires_human_approval")
            .problem("is always true: every write needs an approval");
    }
    let [reading, writing] = [reading, writing].map(|tools| {
        let places = tools.get("execution_locations");
        let names = places.names();
        if !names.is_empty()
            && !names.iter().any(|place| place.value.eq_ignore_ascii_case("client"))
        {
            places.problem("must have `client`: tools run in your own program");
        }
        tools.required("allowed_tool_classes").names()
    });
    for class in &writing {
        let why = match safety_class {
            Some(SafetyClass::Advisory) => {
                "an advisory playbook has no tools that write".to_owned()
            }
            _ if reading.iter().any(|other| other.value.eq_ignore_ascii_case(&class.value)) => {
                format!("the class `{}` cannot both only read and write", class.value)
            }
            _ => continue,
        };
        access.get("write_tools").report(Diagnostic::new(class.span, why));
    }
    [values(reading), values(writing)]
}

fn blast_radius(
    top: &Section<'_>,
    policy: &Section<'_>,
    safety_class: Option<SafetyClass>,
    steps: &[Step],
) -> Option<BlastRadius> {
    const KEYS: [&str; 4] =
        ["restarts_required", "downtime_expected", "reversible", "rollback_available"];
    let mut field = policy.get("blast_radius");
    if safety_class.is_some_and(|class| class != SafetyClass::Advisory) {
        top.required("policy");
        field = field.required();
    }
    let radius = field.section(&KEYS);
    let [restarts, downtime, reversible, rollback] = KEYS.map(|key| radius.required(key).flag());
    let is_advisory = safety_class == Some(SafetyClass::Advisory);
    let has_rollback = steps.iter().any(|step| step.rollback_step.is_some());
    let rules = [
        (
            "restarts_required",
            is_advisory && restarts == Some(true),
            "cannot be true where nothing is written",
        ),
        (
            "downtime_expected",
            is_advisory && downtime == Some(true),
            "cannot be true where nothing is written",
        ),
        (
            "reversible",
            safety_class == Some(SafetyClass::Remediation) && reversible == Some(false),
            "is false, so the safety class is `destructive`, not `remediation`",
        ),
        (
            "rollback_available",
            !is_advisory && !has_rollback && rollback == Some(true),
            "is true, but no step has a `rollback_step`",
        ),
    ];
    rules
        .into_iter()
        .filter(|rule| rule.1)
        .for_each(|(key, _, what)| radius.get(key).problem(what));
    Some(BlastRadius {
        restarts_required: restarts?,
        downtime_expected: downtime?,
        reversible: reversible?,
        rollback_available: rollback?,
    })
}
