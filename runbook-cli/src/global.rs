//! The options that every command takes.

use std::path::PathBuf;

use runbook_format::Project;

use crate::exit::Result;

// Not a doc comment, which clap would take for the program's description.
#[derive(clap::Args)]
#[command(next_help_heading = "For every command")]
pub(crate) struct Global {
    /// The project's root [default: the nearest folder with docs/runbooks/runbooks.config.json]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) root: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Global {
    /// The project's root, as an absolute path.
    pub(crate) fn root(&self) -> Result<PathBuf> {
        match &self.root {
            Some(root) => Ok(std::path::absolute(root)?),
            None => Ok(Project::find_root(&std::env::current_dir()?)?.to_owned()),
        }
    }

    /// Reads the project's config and roles.
    pub(crate) fn project(&self) -> Result<Project> {
        Project::load(&self.root()?)
    }
}
