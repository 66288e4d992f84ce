//! Which operations of an API the runbooks try, as whom, and with what outcome.

use std::collections::{BTreeMap, BTreeSet};

use http::HeaderName;
use http::header::{AUTHORIZATION, COOKIE};

use crate::config::SignIn;
use crate::phrases::Statuses;
use crate::phrases::api::Checks;
use crate::record::LastRun;
use crate::request::Request;
use crate::script::{Code, Script, is_of_the_role};
use crate::template::Piece;
use crate::{Outcome, Plan, Project, Role, Runbook, State, Surface};

/// Stands in a path for a `<name>` or a `{parameter}`.
const VALUE: char = '\0';

/// A method and a path with `{parameters}`, as an OpenAPI document lists them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operation {
    /// In capitals.
    pub method: String,
    /// Such as `/orders/{id}`.
    pub path: String,
}

/// What the runbooks say of one operation and one role. It may be allowed in one case, and denied
/// in another.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// The steps that show the role to be allowed, each as `<runbook id>::<step>`.
    pub allowed: BTreeSet<String>,
    /// The steps that show it to be denied.
    pub denied: BTreeSet<String>,
    /// The steps that send it and prove neither: they expect a 404 or a 422, say, or did not pass.
    pub tried: BTreeSet<String>,
    /// The steps whose probes were refused. They prove nothing, since no run repeats them.
    pub probe_refused: BTreeSet<String>,
    /// The steps whose probes got in.
    pub probe_got_in: BTreeSet<String>,
}

/// How much a cell must have behind it to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standard {
    /// The runbook states it, and `last_run` does not say otherwise.
    Stated,
    /// `last_run` has it as passed, and not outdated.
    Recorded,
}

/// Gives the index of the operation with a method and a path, as a runbook writes it.
pub type Finder = Box<dyn Fn(&str, &str) -> Option<usize>>;

/// Operations by roles.
pub struct Coverage {
    /// Each operation, with what is known for each role.
    pub operations: Vec<(Operation, BTreeMap<Role, Evidence>)>,
    /// The columns of the grid.
    pub roles: Vec<Role>,
    /// The requests that are no operation, with a step that sends each.
    pub unknown: BTreeMap<String, String>,
    find: Finder,
    /// With role tracking off, each account that a step signs in as is a column.
    accounts_are_roles: bool,
}

impl Evidence {
    /// Whether any step shows the role to be allowed or denied.
    pub(crate) fn is_proven(&self) -> bool {
        !self.allowed.is_empty() || !self.denied.is_empty()
    }

    /// `allowed`, `denied`, `allowed, denied`, `tried` or `never`.
    pub fn verdict(&self) -> &'static str {
        match (self.allowed.is_empty(), self.denied.is_empty(), self.tried.is_empty()) {
            (false, false, _) => "allowed, denied",
            (false, true, _) => "allowed",
            (true, false, _) => "denied",
            (true, true, false) => "tried",
            (true, true, true) => "never",
        }
    }

    /// The verdict, and what the probes add to it.
    pub fn with_probes(&self) -> String {
        let probed = match (self.probe_got_in.is_empty(), self.probe_refused.is_empty()) {
            (false, _) => "probe got in",
            (true, false) if self.denied.is_empty() => "probe refused",
            (true, _) => return self.verdict().into(),
        };
        match self.verdict() {
            "never" => probed.into(),
            verdict => format!("{verdict}, {probed}"),
        }
    }
}

impl Coverage {
    /// An empty grid.
    pub fn new(project: &Project, operations: Vec<Operation>, find: Finder) -> Self {
        Self {
            operations: operations
                .into_iter()
                .map(|operation| (operation, BTreeMap::new()))
                .collect(),
            roles: project
                .registry
                .as_ref()
                .map(|registry| registry.roles().to_vec())
                .unwrap_or_default(),
            unknown: BTreeMap::new(),
            find,
            accounts_are_roles: project.registry.is_none(),
        }
    }

    /// The share of operation and role pairs that count as allowed or denied, from 0 to 100.
    pub fn percent(&self) -> f64 {
        let of_roles = |by_role: &BTreeMap<Role, Evidence>| {
            self.roles
                .iter()
                .filter(|role| by_role.get(role).is_some_and(Evidence::is_proven))
                .count()
        };
        let proven: usize = self.operations.iter().map(|(_, by_role)| of_roles(by_role)).sum();
        100.0 * proven as f64 / (self.operations.len() * self.roles.len()).max(1) as f64
    }

    /// To one decimal and rounded down, so that 99.99 never reads as 100.
    pub fn shown_percent(&self) -> f64 {
        (self.percent() * 10.0).floor() / 10.0
    }

    /// Counts the steps and read-backs of a draft or active api runbook.
    pub fn add(&mut self, project: &Project, runbook: &Runbook, standard: Standard) {
        if !runbook.runs_unasked() || runbook.front.surface != Surface::Api {
            return;
        }
        let (plan, script) = (Plan::new(project, runbook), Script::new(runbook, &Code::default()));
        let proofs = runbook.front.last_run.as_ref().map(LastRun::by_cell).unwrap_or_default();
        for (index, (step, written)) in script.steps.iter().zip(&runbook.steps).enumerate() {
            let Some(api) = step.as_api() else { continue };
            let name = format!("{}::{}", runbook.id, written.id.value);
            let cells = plan
                .passes
                .iter()
                .filter_map(|pass| Some((pass, pass.cell(index)?)))
                .filter(|(pass, cell)| pass.has_test(*cell));
            let counts =
                |pass: &crate::PlannedPass| match proofs.get(&pass.cell_key(runbook, index)) {
                    Some(proof) => {
                        proof.state == State::Passed
                            && !(proof.outdated && standard == Standard::Recorded)
                    }
                    None => standard == Standard::Stated,
                };
            // With no role that gets through, a denial would hold for a path that does not exist.
            let status = |cell| api.expected.of(cell).checks.status.map(|status| status.value);
            let let_in = cells
                .clone()
                .filter(|(pass, cell)| cell.outcome != Outcome::Denied && counts(pass));
            let let_in: Vec<_> = let_in.map(|(_, cell)| status(cell)).collect();
            let sent = api
                .request
                .as_ref()
                .and_then(line)
                .or_else(|| endpoint(&written.endpoint.as_ref()?.value));
            for (pass, cell) in cells {
                let caller =
                    step.account.clone().or(pass.key.role.clone()).unwrap_or_else(Role::anonymous);
                let expectation = api.expected.of(cell);
                let kind = match cell.outcome {
                    _ if !counts(pass) => Kind::Tried,
                    _ if api
                        .request
                        .as_ref()
                        .is_some_and(|it| signs_itself(it, &caller, project)) =>
                    {
                        Kind::Tried
                    }
                    Outcome::Denied
                        if let_in.iter().any(|other| are_apart(*other, status(cell))) =>
                    {
                        Kind::Denied
                    }
                    Outcome::Denied => Kind::Tried,
                    _ => Kind::of(&expectation.checks),
                };
                self.note(sent.as_ref(), &caller, kind, &name);
                for read_back in expectation.read_backs() {
                    let reader = read_back.account.as_ref().unwrap_or(&caller);
                    let is_proof =
                        counts(pass) && !signs_itself(&read_back.request, reader, project);
                    let kind = if is_proof { Kind::of(&read_back.checks) } else { Kind::Tried };
                    self.note(line(&read_back.request).as_ref(), reader, kind, &name);
                }
            }
        }
    }

    /// Counts a probe of `step`. `request` is its method and its target, as a runbook writes them.
    pub fn add_probe(&mut self, request: &str, role: &Role, got_in: bool, step: &str) {
        let request = Request::from_line(request, Default::default()).ok();
        let kind = if got_in { Kind::ProbeGotIn } else { Kind::ProbeRefused };
        self.note(request.as_ref().and_then(line).as_ref(), role, kind, step);
    }

    fn note(&mut self, sent: Option<&Operation>, role: &Role, kind: Kind, step: &str) {
        let Some(sent) = sent else { return };
        let Some(index) = (self.find)(&sent.method, &sent.path) else {
            self.unknown
                .entry(format!("{} {}", sent.method, sent.path.replace(VALUE, "{}")))
                .or_insert_with(|| step.to_owned());
            return;
        };
        if !self.roles.contains(role) && self.accounts_are_roles {
            self.roles.push(role.clone());
        }
        let evidence = self.operations[index].1.entry(role.clone()).or_default();
        let steps = match kind {
            Kind::Allowed => &mut evidence.allowed,
            Kind::Denied => &mut evidence.denied,
            Kind::Tried => &mut evidence.tried,
            Kind::ProbeRefused => &mut evidence.probe_refused,
            Kind::ProbeGotIn => &mut evidence.probe_got_in,
        };
        steps.insert(step.to_owned());
    }
}

/// What one cell shows about an operation.
#[derive(Clone, Copy)]
enum Kind {
    Allowed,
    Denied,
    Tried,
    ProbeRefused,
    ProbeGotIn,
}

impl Kind {
    fn of(checks: &Checks) -> Self {
        let all = |holds: fn(u16) -> bool| {
            checks.status.is_some_and(|status| status.value.all(|one| holds(one.as_u16())))
        };
        if all(|status| matches!(status, 200..300 | 304)) {
            Self::Allowed
        } else if all(|status| matches!(status, 401 | 403)) {
            Self::Denied
        } else {
            Self::Tried
        }
    }
}

/// Whether the request has credentials of its own, and so says nothing of what `caller` may do.
fn signs_itself(request: &Request, caller: &Role, project: &Project) -> bool {
    let harness = &project.config.harness;
    let signs_with = |sign_in: &SignIn, header: &HeaderName| match sign_in {
        SignIn::Header { name, .. } => name == header,
        SignIn::Login(login) if login.token.is_none() => header == COOKIE,
        SignIn::Login(login) => login
            .send
            .iter()
            .any(|(name, value)| name == header && value.names().any(|name| name == "token")),
        SignIn::Bearer { .. } | SignIn::Basic(_) => false,
    };
    request.headers.iter().any(|(header, value)| {
        let is_the_roles = value.value.names().any(is_of_the_role) && !caller.is_anonymous();
        let is_credential =
            header == AUTHORIZATION || harness.sign_in.values().any(|it| signs_with(it, header));
        is_credential && !is_the_roles
    })
}

/// Whether no reply could satisfy both.
fn are_apart(one: Option<Statuses>, other: Option<Statuses>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.all(|status| !other.allows(status.as_u16())),
        _ => one.is_some() != other.is_some(),
    }
}

/// `None` for a target that is one name, whose path only a run can tell.
fn line(request: &Request) -> Option<Operation> {
    let target = Some(&request.target.value)
        .filter(|target| target.as_name().is_none() && request.service.is_none())?;
    let path: String = target
        .pieces()
        .map(|piece| if let Piece::Text(text) = piece { text.to_owned() } else { VALUE.into() })
        .collect();
    Some(Operation { method: request.method.to_string(), path: path.split('?').next()?.to_owned() })
}

fn endpoint(text: &str) -> Option<Operation> {
    let (method, path) = text.split_once(' ')?;
    let segments = path.trim().split('/').map(|segment| {
        if segment.starts_with(['{', ':', '[']) { VALUE.to_string() } else { segment.to_owned() }
    });
    Some(Operation {
        method: method.to_ascii_uppercase(),
        path: segments.collect::<Vec<_>>().join("/"),
    })
}
