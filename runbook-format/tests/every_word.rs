//! No sentence of a step passes unchecked, wherever it stands.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_format::script::{Code, Script};
use runbook_format::{CONFIG_PATH, Plan, Project, RunbookId};

const CONFIG: &str = r#"{ "version": 1, "stack": "fullstack", "roles": { "enabled": true },
    "harness": { "upstreams": { "stock": {} } } }"#;
const ROLES: &str = r#"{ "version": 2, "roles": { "admin": {}, "editor": {}, "viewer": {} } }"#;

/// Every kind of line that an api step has. The step under test is the second.
const API_STEP: &str = r#"
Parents: S01
Requirement: SHOP-12
Roles: admin, editor, viewer
Endpoint: GET /orders/{id}
Given: stock hangs up on `GET /cake`, and stock answers `GET /tea` at any time with 200 with

```json
{ "left": 3 }
```

Request:

```http
GET /orders/7
Accept: application/json
```

Repeat the request for up to 2 seconds.

Expected: 200. The `ETag` header is `"v1"`, and `lines` has 2 items.

```json
{ "id": 7, "lines": ["tea", "cake"] }
```

The order does not matter.

Read-back: `GET /orders` as admin returns 200 with

```json
[{ "id": 7 }]
```

The app sends `POST /views` to stock twice within 5 seconds with

```json
{ "order": 7 }
```

- editor: partial. 200 with this body:

  ```json
  { "id": 7 }
  ```

  The body has no `lines` key.

- viewer: denied. 403 with no body. The app sends nothing to stock.
"#;

const UI_STEP: &str = r#"
Parents: S01
Page: /orders
Actions:
1. Click "Open" in the row of "Acme".
2. Type "tea" in "Item".

Expected: the page shows "Order 7", and the "Save" button appears.
- editor: read-only. The "Save" button is disabled.
- viewer: denied.
"#;

/// For each cell of the second step, whether something keeps it from running. `None` if the runbook
/// is invalid.
fn refused_cells(surface: &str, step: &str) -> Option<Vec<bool>> {
    let first = match surface {
        "api" => "Request:\n```http\nGET /\n```\nExpected: 200.",
        _ => "Page: /\nExpected: the heading is \"Shop\".",
    };
    let text = format!(
        "---\nid: shop.flow\ntitle: A flow\ncapability: shop\nsurface: {surface}\nroles: [admin, editor, viewer]\nstatus: draft\n---\n\n\
         ## Steps\n\n### S01. First\n{first}\n\n### S02. Second\n{step}"
    );
    let settings = |path: &str| Ok(if path == CONFIG_PATH { CONFIG } else { ROLES }.to_owned());
    let project = Project::parse(Path::new("/"), settings).unwrap();
    let runbook =
        project.check(&project.file_for(&RunbookId::new("shop.flow")), text).valid().ok()?;
    let script = Script::new(&runbook, &Code::default());
    let plan = Plan::new(&project, &runbook);
    let cells = plan.cells().filter(|(_, cell)| cell.step == 1);
    let is_refused = |(pass, cell)| {
        script.faults_of(pass).next().is_some() || !script.steps[1].faults_of(cell).is_empty()
    };
    Some(cells.map(is_refused).collect())
}

/// The places between two words or lines, but for those inside a value or a block: words there
/// are sent or compared.
fn gaps(step: &str) -> Vec<usize> {
    let (mut gaps, mut in_block) = (Vec::new(), false);
    let mut start = 0;
    for line in step.split_inclusive('\n') {
        let is_fence = line.trim_start().starts_with("```");
        let was_in_block = in_block;
        in_block ^= is_fence;
        if !was_in_block {
            gaps.push(start);
            let mut in_value = false;
            for (at, character) in line.char_indices() {
                in_value ^= !is_fence && matches!(character, '`' | '"');
                if character.is_whitespace() && !in_value && !is_fence {
                    gaps.push(start + at);
                }
            }
        }
        start += line.len();
    }
    gaps.push(step.len());
    gaps
}

fn sentences() -> impl Strategy<Value = String> {
    let subjects = [
        "The salary",
        "An e-mail",
        "Nothing else",
        "`total` really",
        "the audit log",
        "Die Rechnung",
    ];
    let claims = [
        "is left out",
        "goes to the client",
        "stays at 404",
        "shows it with",
        "is \"paid\" by then",
    ];
    let (subject, claim) =
        (prop::sample::select(subjects.to_vec()), prop::sample::select(claims.to_vec()));
    (subject, claim, prop::sample::select(vec![".", ":", "", "!"]))
        .prop_map(|(a, b, end)| format!("{a} {b}{end}"))
}

/// As part of a line, or as a paragraph, a list item, a quotation, a heading or a row of its own.
fn settings() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        " @ ",
        " (@) ",
        " **@** ",
        "\n@\n",
        "\n\n@\n\n",
        "\n- @\n",
        "\n  - @\n",
        "\n\n  @\n\n",
        "\n> @\n",
        "\n\n#### @\n\n",
        "\n| @ |\n",
        "\n\nNote: it is new.\n\n@\n\n",
        " <!-- new --> @ ",
    ])
}

#[test]
fn the_steps_as_they_stand_have_no_fault() {
    assert_eq!(refused_cells("api", API_STEP), Some(vec![false; 3]));
    assert_eq!(refused_cells("ui", UI_STEP), Some(vec![false; 3]));
}

#[test]
fn a_note_or_a_comment_is_free() {
    for free in ["\n\nNote: the salary is left out.\n\n", "\n<!-- The salary is left out. -->"] {
        let step = API_STEP.replace("\n\nThe order does", &format!("{free}\n\nThe order does"));
        assert_eq!(refused_cells("api", &step), Some(vec![false; 3]), "{step}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_sentence_that_nothing_checks_keeps_its_step_from_passing(
        is_ui: bool,
        gap: prop::sample::Index,
        sentence in sentences(),
        setting in settings(),
    ) {
        let (surface, step) = if is_ui { ("ui", UI_STEP) } else { ("api", API_STEP) };
        let (before, after) = step.split_at(*gap.get(&gaps(step)));
        let changed = [before, &setting.replace('@', &sentence), after].concat();
        prop_assert!(refused_cells(surface, &changed).is_none_or(|cells| cells.contains(&true)), "{}", changed);
    }
}
