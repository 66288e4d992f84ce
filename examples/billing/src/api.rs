//! The routes, and who may use them.

use std::collections::BTreeMap;

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Billing;
use crate::error::{Error, Result};
use crate::invoices::{self, Invoice, Status};
use crate::users::{self, Role, User};

impl Billing {
    pub fn router(&self) -> Router {
        Router::new()
            .route("/health", get(async || Json(json!({ "status": "ok" }))))
            .route("/invoices", get(list).post(create))
            .route("/invoices/{id}", get(show).patch(edit).delete(delete))
            .route("/invoices/{id}/issue", post(issue))
            .route("/invoices/{id}/payments", post(pay))
            .route("/sessions", post(users::sign_in))
            .route("/receivables", get(receivables))
            .with_state(self.clone())
    }
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Draft {
    client: String,
    email: String,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    quantity: u16,
    price: u32,
}

#[derive(Deserialize)]
struct Filter {
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Payment {
    amount: i64,
}

/// Each rule is whether it holds, its field, and what to say if not.
fn validate<const N: usize>(rules: [(bool, &'static str, &'static str); N]) -> Result<()> {
    let broken: BTreeMap<_, _> =
        rules.into_iter().filter(|rule| !rule.0).map(|rule| (rule.1, rule.2)).collect();
    if broken.is_empty() { Ok(()) } else { Err(Error::Invalid(broken)) }
}

async fn create(
    State(app): State<Billing>,
    user: User,
    Json(draft): Json<Draft>,
) -> Result<impl IntoResponse> {
    user.require(Role::Clerk)?;
    let total =
        draft.lines.iter().map(|line| i64::from(line.quantity) * i64::from(line.price)).sum();
    validate([
        (!draft.client.trim().is_empty(), "client", "is required"),
        (draft.email.contains('@'), "email", "is not an address"),
        (total > 0, "lines", "must add up to more than 0"),
    ])?;
    let invoice =
        invoices::create(&app.database(), &user.name, &draft.client, &draft.email, total)?;
    Ok((
        StatusCode::CREATED,
        [(header::LOCATION, format!("/invoices/{}", invoice.id))],
        Json(invoice),
    ))
}

async fn list(
    State(app): State<Billing>,
    user: User,
    Query(filter): Query<Filter>,
) -> Result<impl IntoResponse> {
    let mut all = invoices::newest_first(&app.database())?;
    all.retain(|invoice| {
        can_see(&user, invoice) && filter.status.is_none_or(|only| invoice.status == only)
    });
    Ok(([("x-total-count", all.len().to_string())], Json(all)))
}

async fn show(
    State(app): State<Billing>,
    user: User,
    Path(id): Path<i64>,
) -> Result<Json<Invoice>> {
    let invoice = invoices::find(&app.database(), id)?;
    if can_see(&user, &invoice) { Ok(Json(invoice)) } else { Err(Error::NotFound) }
}

fn can_see(user: &User, invoice: &Invoice) -> bool {
    invoice.status != Status::Draft || user.role >= Role::Clerk
}

/// A clerk changes only a draft of their own.
fn draft_to_change(database: &Connection, user: &User, id: i64) -> Result<Invoice> {
    let invoice = invoices::find(database, id)?;
    user.require(if invoice.owner == user.name { Role::Clerk } else { Role::Admin })?;
    if invoice.status == Status::Draft {
        Ok(invoice)
    } else {
        Err(Error::Conflict("already issued"))
    }
}

async fn edit(
    State(app): State<Billing>,
    user: User,
    Path(id): Path<i64>,
    Json(change): Json<Draft>,
) -> Result<Json<Invoice>> {
    let database = app.database();
    let invoice = draft_to_change(&database, &user, id)?;
    validate([(!change.client.trim().is_empty(), "client", "is required")])?;
    invoices::rename(&database, invoice, change.client).map(Json)
}

async fn delete(State(app): State<Billing>, user: User, Path(id): Path<i64>) -> Result<StatusCode> {
    let database = app.database();
    draft_to_change(&database, &user, id)?;
    invoices::delete(&database, id).map(|()| StatusCode::NO_CONTENT)
}

async fn issue(
    State(app): State<Billing>,
    user: User,
    Path(id): Path<i64>,
) -> Result<Json<Invoice>> {
    let database = app.database();
    draft_to_change(&database, &user, id)?;
    let invoice = invoices::issue(&database, id)?;
    let subject = format!("Invoice {}", invoice.number.as_deref().unwrap_or_default());
    app.mailer.send(&invoice.email, subject);
    Ok(Json(invoice))
}

async fn pay(
    State(app): State<Billing>,
    user: User,
    Path(id): Path<i64>,
    Json(payment): Json<Payment>,
) -> Result<impl IntoResponse> {
    user.require(Role::Admin)?;
    let database = app.database();
    let invoice = invoices::find(&database, id)?;
    if invoice.status != Status::Issued {
        return Err(Error::Conflict("not open for payment"));
    }
    validate([(
        (1..=invoice.due).contains(&payment.amount),
        "amount",
        "must be from 1 to what is due",
    )])?;
    Ok((StatusCode::CREATED, Json(invoices::pay(&database, id, payment.amount)?)))
}

async fn receivables(State(app): State<Billing>, user: User) -> Result<Json<Value>> {
    user.require(Role::Admin)?;
    let mut open = invoices::newest_first(&app.database())?;
    open.retain(|invoice| invoice.status == Status::Issued);
    Ok(Json(
        json!({ "invoices": open.len(), "due": open.iter().map(|invoice| invoice.due).sum::<i64>() }),
    ))
}
