//! The fixtures of a mocked runbook: which one answers a request.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;

use runbook_core::diagnostic::Source;
use runbook_core::document::Field;
use runbook_core::files;
use runbook_core::json::{Json, Node, Shape};

use crate::config::read_json;
use crate::{Error, PlannedPass, Project, Runbook, StepId};

/// A request as the mock received it.
#[derive(Debug, Clone)]
pub struct Call {
    /// The method.
    pub method: String,
    /// The path, percent-decoded.
    pub path: String,
    /// The query's names and values, decoded and in order.
    pub query: Vec<(String, String)>,
    /// The body. One that is not JSON is a string.
    pub body: Option<Json>,
}

/// One JSON file: a request, and its response.
#[derive(Debug, Clone)]
pub struct Fixture {
    /// Its path from the project's root.
    pub file: String,
    method: String,
    path: String,
    query: Vec<(String, Json)>,
    operation: Option<String>,
    variables: Option<Json>,
    request_body: Option<Json>,
    /// The response's status.
    pub status: u16,
    /// The response's headers.
    pub headers: Vec<(String, String)>,
    /// The response's body.
    pub body: Option<Json>,
}

/// The fixtures that one pass can see, by their folder below the runbook's.
#[derive(Debug, Clone, Default)]
pub struct Fixtures {
    by_folder: BTreeMap<String, Vec<Fixture>>,
    /// The subfolders to search, most specific first: `/@role/+case`, `/@role`, `/+case` and none.
    layers: Vec<String>,
}

impl Fixtures {
    /// Reads every fixture that `pass` can reach.
    pub fn load(project: &Project, runbook: &Runbook, pass: &PlannedPass) -> Result<Self, Error> {
        let Some(upstream) = &project.config.upstream else { return Ok(Self::default()) };
        let role = pass.key.role.as_ref().map(|role| format!("/@{role}"));
        let case = pass.data_case.as_ref().map(|case| format!("/+{case}"));
        let mut fixtures = Self::default();
        if let (Some(role), Some(case)) = (&role, &case) {
            fixtures.layers.push(format!("{role}{case}"));
        }
        fixtures.layers.extend(role);
        fixtures.layers.extend(case);
        fixtures.layers.push(String::new());

        let base = upstream.fixtures_of(&runbook.id);
        for folder in fixtures.folders(runbook.steps.iter().map(|step| &step.id.value)) {
            let in_folder = Fixture::read_folder(project, &format!("{base}{folder}"))?;
            fixtures.by_folder.insert(folder, in_folder);
        }
        Ok(fixtures)
    }

    /// The fixture that answers `call`. The step's folders come first. Within a folder, a named
    /// operation wins, then more fields, then the lower file name.
    pub fn find(&self, step: Option<&StepId>, call: &Call) -> Option<&Fixture> {
        self.folders(step).iter().find_map(|folder| {
            let fitting = self.by_folder.get(folder)?.iter().filter(|fixture| fixture.fits(call));
            fitting.min_by_key(|fixture| {
                (fixture.operation.is_none(), Reverse(fixture.field_count()), &fixture.file)
            })
        })
    }

    /// The folders of these steps, and then those that all steps share.
    fn folders<'s>(&self, steps: impl IntoIterator<Item = &'s StepId>) -> Vec<String> {
        let mut folders = Vec::new();
        for step in steps {
            folders.extend(self.layers.iter().map(|layer| format!("/{step}{layer}")));
        }
        folders.extend_from_slice(&self.layers);
        folders
    }
}

impl Fixture {
    /// A folder that does not exist has none.
    fn read_folder(project: &Project, folder: &str) -> Result<Vec<Self>, Error> {
        let mut fixtures = Vec::new();
        let Ok(entries) = fs::read_dir(project.root.join(folder)) else { return Ok(fixtures) };
        for entry in entries.flatten() {
            let file = format!("{folder}/{}", entry.file_name().display());
            if file.to_lowercase().ends_with(".json") {
                let source = Source::new(&file, files::read(&project.root.join(&file))?);
                let fixture = read_json(&source, |top| Self::read(top, &file))?;
                fixtures
                    .push(fixture.ok_or_else(|| Error::new(format!("{file} is not a fixture")))?);
            }
        }
        Ok(fixtures)
    }

    fn read(top: &Field<'_>, file: &str) -> Option<Self> {
        let (request, response) = (top.require("request"), top.require("response"));
        let status = response.require("status");
        let code = status.positive().filter(|code| (200..600).contains(code));
        if status.is_set() && code.is_none() {
            status.problem("must be from 200 to 599");
        }
        let pairs = |map: Field<'_>| -> Vec<(String, Json)> {
            map.entries()
                .iter()
                .filter_map(|entry| Some((entry.key().into(), entry.json()?)))
                .collect()
        };
        let headers = pairs(response.get("headers"));
        Some(Self {
            file: file.into(),
            method: request.require("method").text()?.to_uppercase(),
            path: request.require("path").string()?,
            query: pairs(request.get("query")),
            operation: request.get("operationName").string(),
            variables: request.get("variables").json(),
            request_body: request.get("body").json(),
            status: u16::try_from(code?).ok()?,
            headers: headers.into_iter().map(|(name, value)| (name, value.to_string())).collect(),
            body: response.get("body").json(),
        })
    }

    fn fits(&self, call: &Call) -> bool {
        let body = call.body.as_ref().map(Json::node);
        let in_body = |key: &str| body.and_then(|body| body.get(key));
        let has_pair = |(key, wanted): &(String, Json)| {
            let sent = call.query.iter().filter(|pair| pair.0 == *key).map(|pair| pair.1.as_str());
            match wanted.node().shape() {
                Shape::Array(items) => sent.eq(items.iter().map(|item| item.text())),
                _ => sent.eq([wanted.text()]),
            }
        };
        let holds = |wanted: &Option<Json>, sent: Option<Node<'_>>| {
            wanted
                .as_ref()
                .is_none_or(|wanted| sent.is_some_and(|sent| is_subset(wanted.node(), sent)))
        };
        (self.method == call.method && self.path == call.path && self.query.iter().all(has_pair))
            && self.operation.as_ref().is_none_or(|name| {
                in_body("operationName").is_some_and(|sent| sent.text() == *name)
            })
            && holds(&self.variables, in_body("variables"))
            && holds(&self.request_body, body)
    }

    /// How many values of a request it states.
    fn field_count(&self) -> usize {
        fn count(node: Node<'_>) -> usize {
            match node.shape() {
                Shape::Object(members) => members.into_iter().map(|member| count(member.1)).sum(),
                _ => 1,
            }
        }
        let bodies = self.variables.iter().chain(&self.request_body);
        self.query.len() + bodies.map(|json| count(json.node())).sum::<usize>()
    }
}

/// An object may have further keys. All else, arrays too, must be equal.
fn is_subset(wanted: Node<'_>, sent: Node<'_>) -> bool {
    match wanted.shape() {
        Shape::Object(members) if sent.raw().starts_with('{') => members
            .into_iter()
            .all(|(key, value)| sent.get(&key.text()).is_some_and(|sent| is_subset(value, sent))),
        _ => wanted == sent,
    }
}
