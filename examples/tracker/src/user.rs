//! Who asks. An identity provider signs the tokens, and the tracker only verifies them.

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use jsonwebtoken::Validation;
use serde::Deserialize;

use crate::App;
use crate::error::{Error, Result};

/// Each may do all that those before it may.
#[derive(Clone, Copy, Deserialize, PartialEq, PartialOrd)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Viewer,
    Member,
    Admin,
}

/// The claims of a token.
#[derive(Deserialize)]
pub(crate) struct User {
    #[serde(rename = "sub")]
    pub(crate) name: String,
    pub(crate) tenant: String,
    role: Role,
}

impl User {
    pub(crate) fn require(&self, role: Role) -> Result<()> {
        if self.role >= role { Ok(()) } else { Err(Error::Forbidden) }
    }
}

impl FromRequestParts<App> for User {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self> {
        let header = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let token = header.and_then(|header| header.strip_prefix("Bearer "));
        let token = token.ok_or(Error::Unauthorized)?;
        let verified = jsonwebtoken::decode(token, &app.token_key, &Validation::default());
        Ok(verified.map_err(|_| Error::Unauthorized)?.claims)
    }
}
