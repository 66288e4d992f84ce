//! Holds the app's exchanges against the document in `harness.openapi`.

mod breach;
mod checks;
mod fetch;
mod known_wrong;

pub(crate) use breach::Breach;
pub(crate) use checks::Contract;
