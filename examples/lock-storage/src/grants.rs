//! Revokes what `PUBLIC` may do with tables. `PGHOST` and its kin say where they are.

use std::collections::BTreeMap;

use runbook_playbook::prelude::*;

/// The privileges on each table, such as `SELECT` or `UPDATE (total)`.
type Grants = BTreeMap<String, Vec<String>>;

const WHERE: &str = "SELECT format('%s on %s:%s', current_database(), :'HOST', :'PORT');";
const LIST: &str = "
    SELECT privilege_type FROM pg_class, aclexplode(relacl)
    WHERE oid = :'table'::regclass AND grantee = 0
    UNION SELECT format('%s (%I)', privilege_type, attname) FROM pg_attribute, aclexplode(attacl)
    WHERE attrelid = :'table'::regclass AND grantee = 0
    ORDER BY 1;";
const REVOKE: &str = r"SELECT format('REVOKE ALL ON %s FROM PUBLIC', :'table'::regclass) \gexec";
const GRANT: &str =
    r"SELECT format('GRANT %s ON %s TO PUBLIC', :'privilege', :'table'::regclass) \gexec";

/// A value is a variable of psql, which quotes it. It never becomes part of the script.
fn psql(script: &str, variables: &[&str]) -> Command {
    let fixed = ["psql", "-XqAtw", "--set=ON_ERROR_STOP=1"].map(String::from);
    let variables = variables.iter().map(|name| format!("--set={name}={{{name}}}"));
    Command::new(fixed.into_iter().chain(variables)).stdin(script)
}

pub fn book(agent: &Agent) -> Result<Book, Error> {
    agent
        .playbook("security.revoke_public_grant")?
        .tool(Tool::read_command("grant_read", "where", psql(WHERE, &[])))
        .tool(Tool::read_command("grant_read", "list", psql(LIST, &["table"])))
        .tool(Tool::write_command("grant_write", "revoke", psql(REVOKE, &["table"])))
        .tool(Tool::write_command("grant_write", "grant", psql(GRANT, &["table", "privilege"])))
        .context("security.database", async |step: &Read| {
            Ok(step.read::<String>("where", ()).await?)
        })
        .read("snapshot_before", snapshot)
        .write("revoke", revoke)
        .read("verify_after", verify)
        .write("grant_again", grant_again)
        .build()
}

async fn snapshot(step: &Read) -> Result<Grants> {
    let mut grants = Grants::new();
    for table in step.targets() {
        let rows: String = step.read("list", json!({ "table": table })).await?;
        grants.insert(table.clone(), rows.lines().map(String::from).collect());
    }
    Ok(grants)
}

async fn revoke(step: &Write) -> Result {
    for table in step.targets() {
        step.write::<String>("revoke", json!({ "table": table })).await?;
    }
    Ok(())
}

/// A role that does not own a table gets only a warning from `REVOKE`.
async fn verify(step: &Read) -> Result {
    let mut left = snapshot(step).await?;
    left.retain(|_, privileges| !privileges.is_empty());
    if left.is_empty() { Ok(()) } else { Err(format!("still public: {left:?}").into()) }
}

async fn grant_again(step: &Write) -> Result {
    let now = snapshot(step).await?;
    for (table, privileges) in step.output::<Grants>("snapshot_before")? {
        for privilege in privileges.iter().filter(|privilege| !now[&table].contains(privilege)) {
            step.write::<String>("grant", json!({ "table": table, "privilege": privilege }))
                .await?;
        }
    }
    Ok(())
}
