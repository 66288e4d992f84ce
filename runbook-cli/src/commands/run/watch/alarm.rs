//! Says when to look at the files again.
//!
//! An event only wakes us: the files themselves tell what has changed. So it does not matter how an
//! editor saves, and an event that is lost or never sent, as on a network drive, only costs time.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::output;

/// How often to look without an event.
const POLL: Duration = Duration::from_millis(500);
/// One save may be several writes and renames. It counts as done after this long without one.
const QUIET: Duration = Duration::from_millis(30);

pub(super) struct Alarm {
    sender: SyncSender<()>,
    rings: Receiver<()>,
    _watcher: Option<RecommendedWatcher>,
}

impl Alarm {
    pub(super) fn new() -> Self {
        let (sender, rings) = mpsc::sync_channel(1);
        Self { sender, rings, _watcher: None }
    }

    /// Gives a function that ends the wait, from any thread.
    pub(super) fn bell(&self) -> impl Fn() + Send + use<> {
        let sender = self.sender.clone();
        // A full channel has rung already.
        move || _ = sender.try_send(())
    }

    /// From now on, rings for each write in `folder`, and in no other.
    pub(super) fn listen_to(&mut self, folder: &Path) {
        let ring = self.bell();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            // Our own reading is an event too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                ring();
            }
        });
        let watcher = watcher.and_then(|mut watcher| {
            watcher.watch(folder, RecursiveMode::Recursive).map(|()| watcher)
        });
        if let Err(error) = &watcher {
            output::warning(format_args!("a save may take {POLL:?} to be noticed: {error}"));
        }
        self._watcher = watcher.ok();
    }

    pub(super) fn wait(&self) {
        if self.rings.recv_timeout(POLL).is_ok() {
            let start = Instant::now();
            while self.rings.recv_timeout(QUIET).is_ok() && start.elapsed() < POLL {}
        }
    }
}
