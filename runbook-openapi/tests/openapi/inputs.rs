//! What an operation takes, for a caller that makes up requests.

use runbook_openapi::{Location, Security, Type};
use serde_json::json;

use crate::{document, first};

const DOCUMENT: &str = "openapi: 3.1.0
security: [{ key: [] }]
paths:
  /a/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer, minimum: 10 } }]
    post:
      requestBody:
        content:
          application/json:
            example: { name: 1 }
            schema:
              allOf: [{ required: [name, at] }]
              properties:
                name: { type: string, minLength: 8 }
                at: { type: string, format: date }
                note: { anyOf: [{ type: string }, { type: 'null' }] }
      responses:
        201:
          content:
            application/json:
              schema:
                properties:
                  name: { readOnly: true }
                  state: { enum: [open, paid], readOnly: true }
    put: { security: [] }
    delete: { security: [{}, { key: [] }] }
  /b: { get: {} }
";

#[test]
fn an_operation_lists_its_inputs_with_valid_values() {
    let document = document(DOCUMENT);
    let post = first(&document);
    let security: Vec<_> = post.on_same_path().map(|it| it.security()).collect();
    assert_eq!(security, [Security::Required, Security::Public, Security::Optional]);

    let [id] = &post.parameters()[..] else { panic!("one parameter") };
    assert_eq!((id.location, &id.types[..]), (Location::Path, &[Type::Integer][..]));
    assert_eq!(id.valid_values, [11, 12, 10]);

    let note = post.body_properties().into_iter().find(|it| it.name == "note").unwrap();
    assert_eq!((note.is_required, note.types), (false, vec![Type::String, Type::Null]));
    assert_eq!(post.example_body(), Some(json!({ "at": "2001-02-03", "name": "samplesa" })));

    let [state] = &post.read_only_properties()[..] else { panic!("one property") };
    assert_eq!(state.other_than(&json!("open")), Some(&json!("paid")));
}
