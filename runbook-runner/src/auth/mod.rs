//! How an account proves who it is: its credentials, its cookies and its login.

mod account;
mod credentials;
mod distinct;
mod from_variables;
mod known;
mod login;
mod made_up;

pub(crate) use account::Account;
pub use credentials::Credentials;
pub(crate) use credentials::Signature;
pub(crate) use distinct::{refuse_shared_sign_ins, same_credentials};
pub(crate) use from_variables::from_variables;
pub(crate) use known::{Knowledge, KnownAccounts};
pub(crate) use login::LoginAttempt;
pub(crate) use made_up::make_up_cookies;
