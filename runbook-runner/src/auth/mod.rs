//! How an account proves who it is: its credentials, its cookies and its login.

mod account;
mod credentials;
mod from_variables;
mod login;

pub(crate) use account::Account;
pub use credentials::Credentials;
pub(crate) use credentials::Signature;
pub(crate) use from_variables::from_variables;
pub(crate) use login::LoginAttempt;
