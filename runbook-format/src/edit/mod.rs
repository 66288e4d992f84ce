//! Commands that rewrite runbooks. Each gives a [`Change`], which writes nothing until told to.

mod cases;
mod cells;
mod change;
mod registry;

pub use cases::{delete_case, delete_context, rename_case};
pub use cells::{mark_outdated, outdating, rename_role_cells};
pub use change::{Change, FileChange};

pub use crate::record::Edit;
