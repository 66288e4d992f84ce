//! What a request's text says about where it goes.

use runbook_format::request::{Body, Request};
use runbook_format::script::{ApiStep, StepScript};
use runbook_format::template::{Piece, Template};
use serde::{Deserialize, Serialize};

/// A request's method and path, whatever its names are called.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Route(String);

impl Route {
    pub(super) fn of(request: &Request) -> Self {
        let blank = |segment: &String| {
            let is_value =
                names_in(segment).next().is_some() && request.target.value.as_name().is_none();
            if is_value { "{}".to_owned() } else { segment.clone() }
        };
        let mut path = segments(request).iter().map(blank).collect::<Vec<_>>().join("/");
        // There the query says what is asked for.
        if let Some(Body::GraphQl { query, .. }) = request.body.as_ref().map(|body| &body.value) {
            path += query;
        }
        Self(format!("{} {path}", request.method))
    }

    pub(super) fn path(&self) -> &str {
        self.0.split_once(' ').unwrap_or_default().1
    }
}

/// `GET /orders/<id>?full=1`.
pub(super) fn line(request: &Request) -> String {
    format!("{} {}", request.method, request.target.value)
}

/// The target less its query.
pub(super) fn path(request: &Request) -> String {
    request.target.value.to_string().split('?').next().unwrap_or_default().to_owned()
}

/// Those of the path that are not empty.
pub(super) fn segments(request: &Request) -> Vec<String> {
    path(request).split('/').filter(|segment| !segment.is_empty()).map(String::from).collect()
}

fn names_in(text: &str) -> impl Iterator<Item = String> + use<> {
    let template = Template::new(text);
    let names = template.pieces().filter_map(|piece| match piece {
        Piece::Name("role" | "case") | Piece::Text(_) => None,
        Piece::Name(name) => Some(name.to_owned()),
    });
    names.collect::<Vec<_>>().into_iter()
}

/// The names in the path that may stand for a record.
pub(super) fn path_names(request: &Request) -> Vec<String> {
    names_in(&path(request)).collect()
}

/// Whether the path ends in a name, as that of one record does.
pub(super) fn ends_in_a_name(request: &Request) -> bool {
    segments(request).last().is_some_and(|last| names_in(last).next().is_some())
}

/// The step and its request, if that goes to the app.
pub(super) fn of_step(step: &StepScript) -> Option<(&ApiStep, &Request)> {
    let api = step.as_api()?;
    Some((api, api.request.as_ref().filter(|request| request.service.is_none())?))
}

/// The first row, or 0 with no table, in which an allowed role gets a 2xx.
pub(super) fn successful_row(step: &ApiStep) -> Option<usize> {
    let rows = step.rows.as_ref().map_or(1, |table| table.rows.len());
    (0..rows).find(|&row| step.for_row(row).expected.common().checks.expects_success())
}
