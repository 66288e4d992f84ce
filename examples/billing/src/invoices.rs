//! Invoices in the database.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::error::Result;

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Draft,
    Issued,
    Paid,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Invoice {
    pub(crate) id: i64,
    pub(crate) status: Status,
    pub(crate) number: Option<String>,
    pub(crate) owner: String,
    pub(crate) client: String,
    pub(crate) email: String,
    pub(crate) total: i64,
    pub(crate) due: i64,
    created_at: String,
}

fn from_row(row: &Row<'_>) -> rusqlite::Result<Invoice> {
    let number: Option<String> = row.get("number")?;
    let total = row.get("total")?;
    let due = total - row.get::<_, i64>("paid")?;
    let status = match (&number, due) {
        (None, _) => Status::Draft,
        (_, 0) => Status::Paid,
        _ => Status::Issued,
    };
    let (id, owner, client, email) =
        (row.get("id")?, row.get("owner")?, row.get("client")?, row.get("email")?);
    Ok(Invoice {
        id,
        status,
        number,
        owner,
        client,
        email,
        total,
        due,
        created_at: row.get("created_at")?,
    })
}

pub(crate) fn find(database: &Connection, id: i64) -> Result<Invoice> {
    Ok(database.query_one("SELECT * FROM invoices WHERE id = ?", [id], from_row)?)
}

pub(crate) fn newest_first(database: &Connection) -> Result<Vec<Invoice>> {
    let mut query = database.prepare("SELECT * FROM invoices ORDER BY id DESC")?;
    Ok(query.query_map([], from_row)?.collect::<rusqlite::Result<_>>()?)
}

pub(crate) fn create(
    database: &Connection,
    owner: &str,
    client: &str,
    email: &str,
    total: i64,
) -> Result<Invoice> {
    let insert =
        "INSERT INTO invoices (owner, client, email, total) VALUES (?, ?, ?, ?) RETURNING *";
    Ok(database.query_one(insert, params![owner, client, email, total], from_row)?)
}

pub(crate) fn rename(database: &Connection, invoice: Invoice, client: String) -> Result<Invoice> {
    database.execute("UPDATE invoices SET client = ? WHERE id = ?", params![client, invoice.id])?;
    Ok(Invoice { client, ..invoice })
}

/// Numbers follow the order of issue, with no gaps.
pub(crate) fn issue(database: &Connection, id: i64) -> Result<Invoice> {
    let update =
        "UPDATE invoices SET number = (SELECT printf('INV-%04d', count(number) + 1) FROM invoices)
        WHERE id = ? RETURNING *";
    Ok(database.query_one(update, [id], from_row)?)
}

pub(crate) fn pay(database: &Connection, id: i64, amount: i64) -> Result<Invoice> {
    Ok(database.query_one(
        "UPDATE invoices SET paid = paid + ? WHERE id = ? RETURNING *",
        [amount, id],
        from_row,
    )?)
}

pub(crate) fn delete(database: &Connection, id: i64) -> Result<()> {
    database.execute("DELETE FROM invoices WHERE id = ?", [id])?;
    Ok(())
}
