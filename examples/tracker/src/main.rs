//! Serves the API on loopback, at `PORT` or else 8080.

use std::env;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt::init();
    let required = |name| env::var(name).map_err(|_| format!("set {name}"));
    let database_url = required("DATABASE_URL")?;
    let (token_key, hooks_url) = (required("TOKEN_KEY")?, required("HOOKS_URL")?);
    let port = env::var("PORT").unwrap_or("8080".into());

    tracker::migrate(&database_url).await?;
    let pool = sqlx::PgPool::connect(&database_url).await?;
    let router = tracker::router(pool, token_key.as_bytes(), &hooks_url)?;
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, router).await?)
}
