//! Files as people save them, and files that are wrong.

use std::path::Path;

use runbook_format::script::{Code, Script};
use runbook_format::{CONFIG_PATH, Checked, Error, Plan, Project, RunbookId};

const CONFIG: &str = r#"{ "version": 1, "stack": "fullstack", "roles": { "enabled": true }, "viewports": { "wide": { "width": 9, "height": 9 } } }"#;
const ROLES: &str = r#"{
  "version": 2,
  "contexts": { "owner": { "keys": ["shop/café"], "cases": { "own": "", "foreign": "" } } },
  "roles": {
    "base": { "permissions": { "shop/café": { "own": ["view"] }, "shop/*": ["view"] } },
    "rest": { "permissions": { "shop/café": { "foreign": ["view"] } } },
    "both": { "inherits": ["base", "rest"] },
    "wide": { "inherits": ["base"], "permissions": { "shop/*": ["view", "edit"] } },
    "flat": { "inherits": ["base"], "permissions": { "shop/café": ["edit"] } }
  }
}"#;
const CLEAN: &str = "---
id: shop.flow
title: A flow
capability: shop
surface: api
feature: café
roles: [base, both]
status: draft
---

## Preconditions

- Cases:
  - own: Note: seeded.
  - foreign: Note: seeded.

## Steps

### S01. First

Parents: none
Request:

```http
POST /a

{}
```

Expected: 201.
- base in own: denied. 404.

---

### S02. Second

Parents: S01
Roles: base
Request:

```http
GET /a
```

Expected: 200. There is no body.
";

fn project(config: &str, roles: &str) -> Result<Project, Error> {
    Project::parse(Path::new("none"), |path| {
        Ok(if path == CONFIG_PATH { config } else { roles }.to_owned())
    })
}

fn check(text: &str) -> (Project, Checked) {
    let project = project(CONFIG, ROLES).unwrap();
    let checked = project.check(&project.file_for(&RunbookId::new("shop.flow")), text);
    (project, checked)
}

/// Each cell, with what it sends and checks.
fn meaning(text: &str) -> Vec<String> {
    let (project, checked) = check(text);
    let runbook = checked.valid().unwrap_or_else(|error| panic!("{error}"));
    let script = Script::new(&runbook, &Code::default());
    assert!(script.faults(|_| false).is_empty(), "{:?}", script.faults(|_| false));
    let cell = |(pass, cell): (&runbook_format::PlannedPass, runbook_format::PlannedCell)| {
        let step = script.steps[cell.step].as_api().unwrap();
        let checks = &step.expected.of(cell).checks;
        let (request, status) =
            (step.request.as_ref().unwrap(), checks.status.unwrap().value.only().unwrap().as_u16());
        let (name, sends) = (pass.key.test_name(&runbook.steps[cell.step]), pass.has_test(cell));
        format!(
            "{name}: {sends} {} {} {status} {}",
            request.method,
            request.target.value,
            checks.phrases.len()
        )
    };
    Plan::new(&project, &runbook).cells().map(cell).collect()
}

#[test]
fn the_clean_file() {
    let expected = [
        "S01 First as base in own: true POST /a 404 0",
        "S02 Second as base in own: false GET /a 200 1",
        "S01 First as base in foreign: true POST /a 201 0",
        "S02 Second as base in foreign: true GET /a 200 1",
        "S01 First as both: true POST /a 201 0",
    ];
    assert_eq!(meaning(CLEAN), expected);
    assert!(check(CLEAN).1.warnings.is_empty());
}

#[test]
fn other_spellings_mean_the_same_and_warn_where_the_plugin_differs() {
    for (old, new, warns) in [
        ("\n", "\r\n", false),
        ("\n", " \t\n", false),
        ("---\nid", "\u{feff}---\nid", false),
        ("---\nid", "\n---\nid", true),
        ("café", "CAFE\u{301}", false),
        ("[base, both]", "\n- base  # first\n- 'both'", false),
        ("[base, both]", "[\n  \"base\",\n  both,\n]", false),
        ("roles: [base,", "Roles : [Base,", true),
        ("surface: api", "surface: API", true),
        (": ", ":\u{a0} ", false),
        ("## Preconditions", "## Pre-conditions:", false),
        ("- Cases:\n  - own:", "**Cases:**\n\n  * `Own`:", false),
        ("### S02. Second", "### **s02 – Second**", true),
        ("Parents: S01", "**Parents:** `s01`.", true),
        ("Parents: S01", "- parents: none,\n  S01", true),
        ("Expected: 201.", "__Expected__: HTTP 201 Created", true),
        ("- base in own: denied. 404.", "      - base in own: denied 404", false),
        ("- base in own: denied. 404.", "* **Base** in `own`: **Denied.** 404.", true),
        ("- base in own", "Note: slow.\n- base in own", true),
        ("```http\nGET /a\n```", "  ~~~~ HTTP\n  get /a HTTP/1.1\n  ~~~~", false),
        ("201.\n", "201. <!-- was\n- base: denied.\n-->\n", false),
    ] {
        let text = CLEAN.replace(old, new);
        assert_ne!(text, CLEAN);
        assert_eq!(meaning(&text), meaning(CLEAN), "{new:?}");
        assert_eq!(!check(&text).1.warnings.is_empty(), warns, "{new:?}");
    }
}

#[test]
fn each_problem_has_its_line() {
    let deep = format!("tags: {}", "[".repeat(100_000));
    let many: String = (3..=1001).map(|n| format!("### S{n:02}. More\n")).collect();
    for (old, new, line, message) in [
        ("\n", "\r", 1, "lone carriage return"),
        ("draft\n---", "draft\n--", 9, "expected a key and a colon"),
        ("title: A flow", "title: \"A", 3, "quote is never closed"),
        ("title: A flow", "title: A\n  flow", 4, "indented too far"),
        ("title: A flow", "title: [WIP] A flow", 3, "text after the end"),
        ("title: A flow", "title: A\nTitle: B", 4, "appears twice"),
        ("title: A flow", &deep, 3, "limit of 16"),
        ("status: draft", "status: drfat", 8, "must be one of"),
        ("roles:", "role:", 7, "`role` is not a key"),
        ("[base, both]", "base, both", 7, "is not in roles.json"),
        (
            "  - own: Note: seeded.\n",
            "",
            13,
            "Preconditions: case \"own\" has no line under Cases:",
        ),
        ("Parents: none", "Parents: S02", 19, "cycle: S01 → S02 → S01"),
        ("Parents: S01", "Parents: S01 and S03", 37, "is not a step"),
        ("Roles: base", "Roles: base\nRoles: both", 39, "two `Roles:` lines"),
        ("Roles: base", "Viewports: wide", 38, "not one of the runbook's viewports"),
        ("denied.", "hidden.", 31, "not an outcome of an api step"),
        ("### S02.", "### S2.", 35, "looks like a step's heading"),
        ("### S02.", "### S01.", 35, "two steps S01"),
        ("{}\n```", "{}", 24, "code block is never closed"),
        ("201.\n", "201. <!--\n", 30, "comment is never closed"),
        ("no body.\n", &format!("no body.\n{many}"), 1044, "limit of 1000 steps"),
    ] {
        let (_, checked) = check(&CLEAN.replace(old, new));
        let found: Vec<_> = checked
            .problems
            .iter()
            .map(|one| (checked.runbook.source.line(one.span), &one.message))
            .collect();
        assert!(
            found.iter().any(|(at, text)| *at == line && text.contains(message)),
            "{message}: {found:?}"
        );
    }
}

#[test]
fn a_role_line_that_no_cell_reaches_warns() {
    let (_, checked) = check(&format!("{CLEAN}- base in own: partial. 418."));
    assert_eq!(checked.warnings[0].message, "S02: this line for base never applies");
}

#[test]
fn a_role_runs_once_when_its_inherited_actions_are_the_same_in_every_case() {
    let (project, checked) = check(&CLEAN.replace("[base, both]", "all").replace(" in own", ""));
    let passes: Vec<_> = Plan::new(&project, &checked.valid().unwrap())
        .passes
        .iter()
        .map(|pass| pass.key.to_string())
        .collect();
    assert_eq!(
        passes.join(" "),
        "base/own base/foreign rest/own rest/foreign both/* wide/own wide/foreign flat/* anonymous/*"
    );
}

#[test]
fn settings_are_never_misread_in_silence() {
    assert!(
        project(
            &format!("\u{feff}{}\r\n", CONFIG.replace(", ", ",\r\n\t")),
            &format!("\u{feff}{ROLES}")
        )
        .is_ok()
    );
    for (old, new, message) in [
        ("\"enabled\"", "\"Enabled\"", "roles.Enabled must be spelled `enabled`"),
        ("\"enabled\"", "\"enable\"", "roles.enable would be ignored"),
        ("\"version\"", "\"harness\": {}, \"harnes\": {}, \"version\"", "harnes would be ignored"),
        ("\"version\"", "\"openapi\": \"a.yaml\", \"version\"", "openapi would be ignored here"),
        ("true", "\"true\"", "roles.enabled must be true or false"),
        ("\"stack\"", "“stack”", "straight double quotes"),
        ("1,", "1, \"version\": 1,", "version appears twice"),
        ("1,", "1, \"harness\": { \"timeout\": 5 },", "harness.timeout is not a setting"),
        (
            "1,",
            "1, \"harness\": { \"signIn\": { \"base\": { \"userEnv\": \"A\" } } },",
            "needs the key `passwordEnv`",
        ),
        ("9,", "0,", "width must be a positive integer"),
    ] {
        let error = project(&CONFIG.replacen(old, new, 1), ROLES).unwrap_err().to_string();
        assert!(error.contains(message) && error.contains("runbooks.config.json:1:"), "{error}");
    }
    let error = project(
        CONFIG,
        &ROLES
            .replace("\"inherits\": [\"base\"]", "\"inherits\": [\"bsae\"]")
            .replace("\"edit\"]", "\"eddit\"]"),
    );
    let error = error.unwrap_err().to_string();
    assert_eq!(
        (
            error.matches("did you mean `base`?").count(),
            error.matches("did you mean `edit`").count()
        ),
        (2, 2),
        "{error}"
    );
}
