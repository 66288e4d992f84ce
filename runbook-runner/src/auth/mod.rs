//! How an account proves who it is: its credentials, its cookies and its login.

mod account;
mod credentials;
mod distinct;
mod form_input;
mod from_variables;
mod known;
mod login;
mod made_up;
mod request;
pub(crate) mod sign_up;

pub(crate) use account::Account;
pub use credentials::Credentials;
pub(crate) use credentials::Signature;
pub(crate) use distinct::{login_fingerprint, refuse_shared_sign_ins, same_credentials};
pub(crate) use from_variables::from_variables;
pub(crate) use known::{Knowledge, KnownAccounts, Session, SharedLogin};
pub(crate) use login::LoginReply;
pub(crate) use made_up::Forgery;
pub(crate) use request::{Masking, RequestFiller};
pub(crate) use sign_up::{Profile, Profiles};
