//! What a run tells its caller.

use crate::results::CellResult;
use crate::selection::Job;

/// Something that happened in a run. Events come in order, on the thread that started the run.
pub enum Event {
    /// Always the first.
    RunStarted {
        /// How many passes will run.
        passes: usize,
        /// How many cells they will report.
        cells: usize,
    },
    /// The app's command was started, and is ready. A later run uses it as it is.
    AppStarted {
        /// Where it listens.
        base_url: String,
    },
    /// A pass has been given its turn.
    PassStarted(Job),
    /// A pass has ended, and so has its Cleanup.
    PassFinished(PassResult),
    /// The last, unless the run gives an error.
    RunFinished {
        /// Whether it was cancelled. The cells that had not ended by then are blocked.
        cancelled: bool,
    },
}

/// What came of a [`Job`]. Its cells come together, since only the end of a pass shows all the
/// secrets that their text must hide.
pub struct PassResult {
    /// What was asked for.
    pub job: Job,
    /// One for each selected cell, in the same order.
    pub cells: Vec<CellResult>,
    /// The cells that were not selected, but ran and blocked one that was.
    pub failed_ancestors: Vec<CellResult>,
    /// Each as the terminal shows it.
    pub cleanup_failures: Vec<String>,
}
