use std::collections::BTreeMap;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) enum Error {
    Unauthorized,
    Forbidden,
    NotFound,
    Conflict(&'static str),
    /// What is wrong with each field.
    Invalid(BTreeMap<&'static str, &'static str>),
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            rusqlite::Error::QueryReturnedNoRows => Self::NotFound,
            other => Self::Database(other),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, body) = match self {
            Self::Unauthorized => (StatusCode::UNAUTHORIZED, json!({ "error": "unauthorized" })),
            Self::Forbidden => (StatusCode::FORBIDDEN, json!({ "error": "forbidden" })),
            Self::NotFound => (StatusCode::NOT_FOUND, json!({ "error": "not found" })),
            Self::Conflict(why) => (StatusCode::CONFLICT, json!({ "error": why })),
            Self::Invalid(fields) => {
                (StatusCode::UNPROCESSABLE_ENTITY, json!({ "error": "invalid", "fields": fields }))
            }
            Self::Database(error) => {
                (StatusCode::INTERNAL_SERVER_ERROR, json!({ "error": error.to_string() }))
            }
        };
        (status, Json(body)).into_response()
    }
}
