use jsonwebtoken::{EncodingKey, Header, encode};
use runbook_harness::prelude::*;
use sqlx::{Connection, Executor, PgConnection, postgres::PgPoolOptions};

const KEY: &[u8] = b"example-only";

/// What a URL leaves out comes from `PGHOST`, `PGPORT`, `PGUSER` and `PGPASSWORD`.
async fn sql(statement: String) -> Result {
    PgConnection::connect("postgres:///postgres").await?.execute(&*statement).await?;
    Ok(())
}

/// Once for the run: a template database, with the tables.
async fn set_up(run: Run) -> Result {
    let name = run.unique().to_owned();
    sql(format!("CREATE DATABASE {name}")).await?;
    run.teardown(async move || sql(format!("DROP DATABASE {name} WITH (FORCE)")).await);
    tracker::migrate(&format!("postgres:///{}", run.unique())).await?;
    run.bind("template", run.unique())
}

/// For each pass: a copy of the template, and the app on it.
async fn start(launch: Launch) -> Result<Server> {
    let (name, template) = (launch.unique().to_owned(), launch.value("template")?);
    sql(format!(r#"CREATE DATABASE "{name}" TEMPLATE {template}"#)).await?;
    // 32 passes run at once, and PostgreSQL allows 100 connections.
    let pool = PgPoolOptions::new().max_connections(1).connect_lazy(&format!("postgres:///{name}"));
    launch.teardown(async move || sql(format!(r#"DROP DATABASE "{name}" WITH (FORCE)"#)).await);
    let router = tracker::router(pool?, KEY, &launch.upstream_url("hooks")?)?;
    Ok(Server::new(axum::serve(launch.listener()?, router)))
}

/// A role's account is in the tenant acme. A runbook names further ones, as in `member-at-globex`.
async fn sign_in(_: &Pass, account: &str) -> Result<Credentials> {
    let (role, tenant) = account.split_once("-at-").unwrap_or((account, "acme"));
    let claims = json!({ "sub": account, "role": role, "tenant": tenant, "exp": u32::MAX });
    Ok(Credentials::bearer(encode(&Header::default(), &claims, &EncodingKey::from_secret(KEY))?))
}

runbooks!("*");

runbook_harness::main!(Harness::new().set_up(set_up).app(start).sign_in(sign_in));
