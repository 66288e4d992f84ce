//! One runbook file as a model, with the span of everything in it.
//!
//! [`Project::read`](crate::Project::read) builds it.

mod body;
mod frontmatter;
pub(crate) mod last_run;
mod reach;
mod runbook;

pub(crate) use body::limited_to;
pub use body::{Audience, Block, Bullet, Part, RoleLine, Step};
pub(crate) use frontmatter::FrontmatterSpans;
pub use frontmatter::{Frontmatter, Reason, Review};
pub use reach::{Reach, StepReach};
pub use runbook::{Checked, MAX_STEPS, Runbook};
