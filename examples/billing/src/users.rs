use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use crate::Billing;
use crate::error::{Error, Result};

/// Each may do all that the one before may.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Role {
    Viewer,
    Clerk,
    Admin,
}

/// Whoever the bearer token belongs to.
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) role: Role,
}

impl User {
    pub(crate) fn require(&self, role: Role) -> Result<()> {
        if self.role >= role { Ok(()) } else { Err(Error::Forbidden) }
    }
}

impl Billing {
    /// The bearer token of a user.
    pub fn token(&self, user: &str) -> rusqlite::Result<String> {
        self.database()
            .query_one("SELECT token FROM users WHERE name = ?", [user], |row| row.get(0))
    }
}

impl FromRequestParts<Billing> for User {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Billing) -> Result<Self> {
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let token = header.and_then(|value| value.strip_prefix("Bearer "));
        let user = app.database().query_one(
            "SELECT name, role FROM users WHERE token = ?",
            [token],
            |row| {
                let role = match row.get_ref(1)?.as_str()? {
                    "admin" => Role::Admin,
                    "clerk" => Role::Clerk,
                    _ => Role::Viewer,
                };
                Ok(Self { name: row.get(0)?, role })
            },
        );
        user.optional()?.ok_or(Error::Unauthorized)
    }
}

#[derive(Deserialize)]
pub(crate) struct Login {
    name: String,
    password: String,
}

#[derive(Serialize)]
pub(crate) struct Session {
    token: String,
    role: String,
}

pub(crate) async fn sign_in(
    State(app): State<Billing>,
    Json(login): Json<Login>,
) -> Result<Json<Session>> {
    let session = app.database().query_one(
        "SELECT token, role FROM users WHERE name = ? AND password = ?",
        [login.name, login.password],
        |row| Ok(Session { token: row.get(0)?, role: row.get(1)? }),
    );
    session.optional()?.map(Json).ok_or(Error::Unauthorized)
}
