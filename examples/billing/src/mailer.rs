use std::sync::{Arc, Mutex, PoisonError};

/// Keeps the mail that a real one would send.
#[derive(Clone, Default)]
pub struct Mailer(Arc<Mutex<Vec<Mail>>>);

#[derive(Debug, Clone, PartialEq)]
pub struct Mail {
    pub to: String,
    pub subject: String,
}

impl Mailer {
    pub(crate) fn send(&self, to: &str, subject: String) {
        let mail = Mail { to: to.to_owned(), subject };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(mail);
    }

    /// Everything sent since the last call.
    pub fn take(&self) -> Vec<Mail> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
