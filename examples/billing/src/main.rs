//! Serves the API and its pages on loopback, at `PORT` or else 8080.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::var("PORT").unwrap_or("8080".into());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    println!("listening on http://{}", listener.local_addr()?);
    let app = billing::Billing::open()?.router().merge(billing::desk(""));
    Ok(axum::serve(listener, app).await?)
}
