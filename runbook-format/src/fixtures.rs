//! The fixtures of a mocked runbook: which one answers a request.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;

use runbook_core::diagnostic::Source;
use runbook_core::files;
use runbook_core::json::{Json, Node, Shape};

use crate::config::field;
use crate::{Error, Pass, Project, Runbook, StepId};

/// A request as the mock received it.
#[derive(Debug, Clone)]
pub struct Call {
    pub method: String,
    /// Decoded.
    pub path: String,
    /// Decoded, in order.
    pub query: Vec<(String, String)>,
    /// A body that is not JSON is a string.
    pub body: Option<Json>,
}

/// One JSON file: a request, and its response.
#[derive(Debug, Clone)]
pub struct Fixture {
    /// From the project's root.
    pub file: String,
    method: String,
    path: String,
    query: Vec<(String, Json)>,
    operation: Option<String>,
    variables: Option<Json>,
    request_body: Option<Json>,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Option<Json>,
}

/// The fixtures that one pass can see, by their folder below the runbook's.
#[derive(Debug, Clone, Default)]
pub struct Fixtures {
    by_folder: BTreeMap<String, Vec<Fixture>>,
    /// `@role/+case`, `@role`, `+case` and the folder itself, less those that do not apply.
    layers: Vec<String>,
}

impl Fixtures {
    pub fn load(project: &Project, runbook: &Runbook, pass: &Pass) -> Result<Self, Error> {
        let Some(upstream) = &project.config.upstream else { return Ok(Self::default()) };
        let role = pass.key.role.as_ref().map(|role| format!("/@{role}"));
        let case = pass.data_case.as_ref().map(|case| format!("/+{case}"));
        let both = role.as_ref().zip(case.as_ref()).map(|(role, case)| format!("{role}{case}"));
        let layers: Vec<String> =
            [both, role, case, Some(String::new())].into_iter().flatten().collect();
        let own = upstream.fixtures_of(&runbook.id);
        let steps =
            runbook.steps.iter().map(|step| format!("/{}", step.id.value)).chain([String::new()]);
        let mut by_folder = BTreeMap::new();
        for folder in
            steps.flat_map(|step| layers.iter().map(move |layer| format!("{step}{layer}")))
        {
            let entries = fs::read_dir(project.root.join(format!("{own}{folder}")))
                .into_iter()
                .flatten()
                .flatten();
            let names = entries
                .map(|entry| entry.file_name().display().to_string())
                .filter(|name| name.to_lowercase().ends_with(".json"));
            let read = names
                .map(|name| Fixture::read(project, format!("{own}{folder}/{name}")))
                .collect::<Result<_, _>>()?;
            by_folder.insert(folder, read);
        }
        Ok(Self { by_folder, layers })
    }

    /// The step's folders come first. Within one, a named operation wins, then more fields, then
    /// the lower file name.
    pub fn find(&self, step: Option<&StepId>, call: &Call) -> Option<&Fixture> {
        let steps = step.map(|step| format!("/{step}")).into_iter().chain([String::new()]);
        steps
            .flat_map(|step| self.layers.iter().map(move |layer| format!("{step}{layer}")))
            .find_map(|folder| {
                let fitting =
                    self.by_folder.get(&folder)?.iter().filter(|fixture| fixture.fits(call));
                fitting.min_by_key(|fixture| {
                    (fixture.operation.is_none(), Reverse(fixture.fields()), &fixture.file)
                })
            })
    }
}

impl Fixture {
    fn read(project: &Project, file: String) -> Result<Self, Error> {
        let source = Source::new(&file, files::read(&project.root.join(&file))?);
        let read = field::read(&source, |top| {
            let (request, response) = (top.require("request")?, top.require("response")?);
            let status = response.require("status")?;
            let code = status.positive().filter(|code| (200..600).contains(code));
            if code.is_none() {
                status.problem("must be from 200 to 599");
            }
            let headers = response
                .entries_of("headers")
                .into_iter()
                .map(|header| (header.key().to_owned(), header.json().to_string()));
            Some(Self {
                file: file.clone(),
                method: request.require("method")?.string()?.to_uppercase(),
                path: request.require("path")?.string()?,
                query: request
                    .entries_of("query")
                    .iter()
                    .map(|pair| (pair.key().to_owned(), pair.json()))
                    .collect(),
                operation: request.string_of("operationName"),
                variables: request.get("variables").map(|variables| variables.json()),
                request_body: request.get("body").map(|body| body.json()),
                status: u16::try_from(code?).ok()?,
                headers: headers.collect(),
                body: response.get("body").map(|body| body.json()),
            })
        })?;
        read.ok_or_else(|| Error::new(format!("{file} is no fixture")))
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

    fn fields(&self) -> usize {
        fn count(node: Node<'_>) -> usize {
            match node.shape() {
                Shape::Object(members) => members.into_iter().map(|member| count(member.1)).sum(),
                _ => 1,
            }
        }
        self.query.len()
            + self
                .variables
                .iter()
                .chain(&self.request_body)
                .map(|json| count(json.node()))
                .sum::<usize>()
    }
}

/// An object may have further keys. All else, arrays too, must be equal.
fn is_subset(wanted: Node<'_>, sent: Node<'_>) -> bool {
    match wanted.shape() {
        Shape::Object(members) if sent.raw().starts_with('{') => members
            .into_iter()
            .all(|(key, value)| sent.get(&key.text()).is_some_and(|own| is_subset(value, own))),
        _ => wanted == sent,
    }
}
