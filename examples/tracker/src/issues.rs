//! The handlers of `/issues`.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query, query_as};

use crate::App;
use crate::error::{Error, Result};
use crate::user::{Role, User};

#[derive(Serialize)]
pub(crate) struct Issue {
    id: i64,
    author: String,
    title: String,
    closed: bool,
}

impl FromRow<'_, PgRow> for Issue {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            author: row.try_get("author")?,
            title: row.try_get("title")?,
            closed: row.try_get("closed")?,
        })
    }
}

#[derive(Deserialize)]
pub(crate) struct Form {
    title: String,
}

impl Form {
    fn checked_title(&self) -> Result<&str> {
        let title = self.title.trim();
        if title.is_empty() { Err(Error::EmptyTitle) } else { Ok(title) }
    }
}

/// Another tenant's issue is not found, so that its id gives nothing away.
async fn find(app: &App, user: &User, id: i64) -> Result<Issue> {
    let sql = "SELECT * FROM issues WHERE id = $1 AND tenant = $2";
    Ok(query_as(sql).bind(id).bind(&user.tenant).fetch_one(&app.pool).await?)
}

/// A member changes their own issues, and an admin any of the tenant's.
async fn check_may_change(app: &App, user: &User, id: i64) -> Result<()> {
    let issue = find(app, user, id).await?;
    user.require(if issue.author == user.name { Role::Member } else { Role::Admin })
}

pub(crate) async fn list(State(app): State<App>, user: User) -> Result<Json<Vec<Issue>>> {
    let sql = "SELECT * FROM issues WHERE tenant = $1 ORDER BY id";
    Ok(Json(query_as(sql).bind(&user.tenant).fetch_all(&app.pool).await?))
}

pub(crate) async fn open(
    State(app): State<App>,
    user: User,
    Json(form): Json<Form>,
) -> Result<(StatusCode, Json<Issue>)> {
    user.require(Role::Member)?;
    let sql = "INSERT INTO issues (tenant, author, title) VALUES ($1, $2, $3) RETURNING *";
    let insert = query_as(sql).bind(&user.tenant).bind(&user.name).bind(form.checked_title()?);
    Ok((StatusCode::CREATED, Json(insert.fetch_one(&app.pool).await?)))
}

pub(crate) async fn show(
    State(app): State<App>,
    user: User,
    Path(id): Path<i64>,
) -> Result<Json<Issue>> {
    Ok(Json(find(&app, &user, id).await?))
}

pub(crate) async fn rename(
    State(app): State<App>,
    user: User,
    Path(id): Path<i64>,
    Json(form): Json<Form>,
) -> Result<Json<Issue>> {
    check_may_change(&app, &user, id).await?;
    let sql = "UPDATE issues SET title = $2 WHERE id = $1 RETURNING *";
    Ok(Json(query_as(sql).bind(id).bind(form.checked_title()?).fetch_one(&app.pool).await?))
}

pub(crate) async fn close(
    State(app): State<App>,
    user: User,
    Path(id): Path<i64>,
) -> Result<Json<Issue>> {
    check_may_change(&app, &user, id).await?;
    let sql = "UPDATE issues SET closed = true WHERE id = $1 AND NOT closed RETURNING *";
    let issue = query_as(sql).bind(id).fetch_optional(&app.pool).await?;
    let issue: Issue = issue.ok_or(Error::AlreadyClosed)?;
    app.webhook.send(&json!({ "event": "issue.closed", "tenant": user.tenant, "issue": issue }));
    Ok(Json(issue))
}

pub(crate) async fn delete(
    State(app): State<App>,
    user: User,
    Path(id): Path<i64>,
) -> Result<StatusCode> {
    find(&app, &user, id).await?;
    user.require(Role::Admin)?;
    query("DELETE FROM issues WHERE id = $1").bind(id).execute(&app.pool).await?;
    Ok(StatusCode::NO_CONTENT)
}
