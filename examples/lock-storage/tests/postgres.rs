//! The second playbook against a real server: `../../scripts/with-postgres.sh cargo test --test postgres`.

use runbook_playbook::evidence::{Outcome, State};
use runbook_playbook::playbook::Severity;
use runbook_playbook::{Agent, Approver, Decision, Error, Evidence, Finding, Request, Result};
use runbook_tests::{Folder, Run};

struct Yes;

impl Approver for Yes {
    async fn decide(&self, _: &Request<'_>) -> Result<Decision> {
        Ok(Decision::approve("the test"))
    }
}

fn sql(script: &str) -> String {
    assert!(std::env::var_os("THROWAWAY_POSTGRES").is_some(), "run this through with-postgres.sh");
    let output = std::process::Command::new("psql").args(["-XqAt", "-c", script]).run();
    output.succeeded().stdout.trim().to_owned()
}

async fn revoke(tables: &[&str]) -> Result<Evidence, Error> {
    let home = Folder::empty();
    let book =
        lock_storage::grants::book(&Agent::load(env!("CARGO_MANIFEST_DIR"))?.home(home.root()))?;
    let resources = tables.iter().map(|table| table.to_string()).collect();
    let finding = Finding { category: "public_grant".into(), severity: Severity::High, resources };
    book.plan_for(&finding).await?.approve(&Yes).await?.execute().await
}

fn text(state: &Option<State>) -> String {
    state.as_ref().unwrap().to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_grant_is_revoked_and_one_that_fails_halfway_is_rolled_back() {
    const ODD: &str = r#""it's; DROP TABLE orders; $(id)""#;
    let privileges = || {
        sql("SELECT has_table_privilege('public', 'orders', 'SELECT'), has_column_privilege('public', 'orders', 'total', 'UPDATE'),
                    has_table_privilege('public', 'salaries', 'SELECT')")
    };
    sql(&format!(
        "CREATE TABLE orders (total int); CREATE TABLE salaries (); CREATE TABLE {ODD} ();
         GRANT SELECT ON orders, salaries, {ODD} TO PUBLIC; GRANT UPDATE (total) ON orders TO PUBLIC;
         CREATE FUNCTION guard() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
           IF NOT has_table_privilege('public', 'salaries', 'SELECT') THEN RAISE 'payroll needs this grant'; END IF;
         END $$;
         CREATE EVENT TRIGGER guard ON ddl_command_end WHEN TAG IN ('REVOKE') EXECUTE FUNCTION guard()"
    ));

    let error = revoke(&["orders", "salaries"]).await.unwrap_err();
    let evidence = error.evidence().unwrap();
    assert_eq!(
        (evidence.outcome, privileges().as_str()),
        (Outcome::RolledBack, "t|t|t"),
        "{evidence}"
    );
    assert!(error.to_string().contains("payroll needs this grant"), "{error}");
    let writes = evidence
        .writes()
        .map(|call| format!("{} {}", call.tool, call.ending.as_ref().unwrap().state));
    assert_eq!(
        Vec::from_iter(writes),
        ["revoke succeeded", "revoke failed", "grant succeeded", "grant succeeded"]
    );
    assert!(
        text(&evidence.before_state)
            .ends_with(r#"{ "orders": [ "SELECT", "UPDATE (total)" ], "salaries": [ "SELECT" ] }"#)
    );
    assert_eq!(text(&evidence.after_state), text(&evidence.before_state));

    sql("DROP EVENT TRIGGER guard");
    let evidence = revoke(&["orders", "salaries", ODD]).await.unwrap();
    assert_eq!(privileges(), "f|f|f");
    assert!(!text(&evidence.after_state).contains("SELECT"));
    assert!(!format!("{evidence:?}").contains(&std::env::var("PGPASSWORD").unwrap()));
}
