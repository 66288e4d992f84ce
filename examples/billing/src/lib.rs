//! A small invoicing API: axum, SQLite, bearer tokens and a fake mailer. Amounts are in cents.

mod api;
mod desk;
mod error;
mod invoices;
mod mailer;
mod users;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;

pub use desk::desk;
pub use mailer::{Mail, Mailer};

/// One running app. Its clones share the database and the mailer.
#[derive(Clone)]
pub struct Billing {
    database: Arc<Mutex<Connection>>,
    pub mailer: Mailer,
}

impl Billing {
    /// An app with its users and no invoices, in memory.
    pub fn open() -> rusqlite::Result<Self> {
        let database = Connection::open_in_memory()?;
        database.execute_batch(include_str!("schema.sql"))?;
        Ok(Self { database: Arc::new(Mutex::new(database)), mailer: Mailer::default() })
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
