//! The public surface, on documents that are written here.

mod exchanges;
mod inputs;
mod reading;
mod schemas;

use runbook_openapi::{Document, Error, Loader, Operation, Problem, Reply};
use url::Url;

const JSON: (&str, &[u8]) = ("Content-Type", b"application/json; charset=utf-8");

/// The first file is the document.
fn load(files: &[(&str, &str)]) -> Result<Document, Error> {
    let url = |name| Url::parse("http://127.0.0.1/doc/").unwrap().join(name).unwrap();
    let mut loader = Loader::new(url(files[0].0), files[0].0, files[0].1.into())?;
    while let Some(wanted) = loader.next_wanted()? {
        assert_eq!(wanted.origin(), url("").origin());
        let file = files.iter().find(|file| url(file.0) == wanted);
        loader.add(wanted, file.map(|file| file.1.into()).ok_or("it is missing".into()))?;
    }
    loader.finish()
}

fn document(text: &str) -> Document {
    load(&[("api.yaml", text)]).unwrap()
}

fn first(document: &Document) -> Operation<'_> {
    document.operations().next().unwrap()
}

fn in_words(problems: Vec<Problem>) -> String {
    let lines: Vec<_> = problems.iter().map(|problem| problem.describe(str::to_owned)).collect();
    lines.join("\n")
}

fn check_json(document: &Document, body: &str) -> Vec<Problem> {
    first(document).check_reply(&Reply { status: 200, headers: &[JSON], body: body.as_bytes() })
}

/// Its one reply has the schema `A`. `schemas` are the entries of a flow map.
fn with_schemas(version: &str, schemas: &str) -> String {
    let content = "{ application/json: { schema: { $ref: '#/s/A' } } }";
    format!(
        "openapi: {version}\npaths: {{ /a: {{ get: {{ responses: {{ 200: {{ content: {content} }} }} }} }} }}\ns: {{ {schemas} }}"
    )
}
