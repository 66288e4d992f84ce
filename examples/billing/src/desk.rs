//! The pages. They are one document, whose script calls the API.

use axum::Router;
use axum::response::Html;
use axum::routing::get;

/// The pages for the API at `api`, which is empty where both have one origin.
pub fn desk(api: &str) -> Router {
    let api = serde_json::json!(api).to_string().replace('<', "\\u003c");
    let page = Html(include_str!("desk.html").replace("\"{api}\"", &api));
    Router::new().route("/desk/{*page}", get(async move || page.clone()))
}
