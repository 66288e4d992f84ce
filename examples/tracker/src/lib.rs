//! An issue tracker that several tenants share. None of them may see another's issues.

mod error;
mod issues;
mod user;
mod webhook;

use axum::Router;
use axum::routing::{get, post};
use jsonwebtoken::DecodingKey;
use sqlx::{Connection, Executor, PgConnection, PgPool};

use crate::webhook::Webhook;

/// What every handler is given.
#[derive(Clone)]
struct App {
    pool: PgPool,
    token_key: DecodingKey,
    webhook: Webhook,
}

/// Creates the tables that the database lacks.
pub async fn migrate(database_url: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(database_url).await?;
    connection.execute(include_str!("schema.sql")).await?;
    connection.close().await
}

/// The API. It trusts the JWTs that `token_key` has signed, and posts its events to `hooks_url`.
pub fn router(pool: PgPool, token_key: &[u8], hooks_url: &str) -> reqwest::Result<Router> {
    let token_key = DecodingKey::from_secret(token_key);
    let app = App { pool, token_key, webhook: Webhook::new(hooks_url)? };
    Ok(Router::new()
        .route("/issues", get(issues::list).post(issues::open))
        .route("/issues/{id}", get(issues::show).patch(issues::rename).delete(issues::delete))
        .route("/issues/{id}/close", post(issues::close))
        .with_state(app))
}
