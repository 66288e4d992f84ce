//! Waiting until conditions hold, and for as long as the page could still take them back.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::page::{
    AddScriptToEvaluateOnNewDocumentParams, RemoveScriptToEvaluateOnNewDocumentParams,
};
use runbook_core::lock;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::frames::ForeignFrame;
use crate::library::HANDLE;
use crate::page::{READ_TIME, pause};
use crate::{Condition, ControlState, Error, Page, Result};

/// A page that is never quiet is watched for this long.
const LONGEST_WATCH: Duration = Duration::from_secs(32);

/// What goes this soon after a reply went because of it.
const DRAW_TIME: Duration = Duration::from_millis(300);

/// For how long a condition must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// It comes true, and no reply that is still due takes it back.
    PastReplies,
    /// It comes true, and is so once the page is quiet.
    WhenQuiet,
    /// It is true from the start of the watch until the page is quiet.
    Throughout,
}

/// Where a watch begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WatchFrom {
    /// With the page as it is.
    Now,
    /// With the next page that loads.
    NextPage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Look {
    why: Option<String>,
    /// Whether an absence fails because the thing is there, and not because its region is missing.
    is_present: bool,
    frames: Vec<ForeignFrame>,
    seen: HashMap<String, String>,
    is_busy: bool,
    is_quiet: bool,
    /// Whether a request of the last Action is open.
    awaits_action: bool,
    /// In milliseconds.
    since_reply: f64,
}

impl Page {
    /// Notes from here on whether these absences ever fail to hold, for [`Hold::Throughout`]. It
    /// ends the watch before it.
    pub async fn watch(&self, absences: &[Condition], from: WatchFrom) -> Result {
        let earlier = {
            let mut watch = lock(&self.watch);
            watch.round += 1;
            watch.script.take()
        };
        self.events.log().sightings.clear();
        let start = |wanted: &Value| format!("!frameElement && {HANDLE}?.startLookout?.({wanted})");
        if let Some(script) = earlier {
            self.send(RemoveScriptToEvaluateOnNewDocumentParams::new(script)).await?;
            self.evaluate(&start(&json!([]))).await?.ok();
        }
        if absences.is_empty() {
            return Ok(());
        }
        let wanted = absences.iter().map(|it| json!([self.watch_key(it), it])).collect();
        let script = start(&wanted);
        let added = self.send(AddScriptToEvaluateOnNewDocumentParams::new(&script)).await?;
        lock(&self.watch).script = Some(added.identifier);
        if from == WatchFrom::Now {
            // It fails only if the page is leaving, and then the next one has the script.
            self.evaluate(&script).await?.ok();
            self.ask_foreign_frames::<Value>("startLookout", &json!([wanted])).await?;
        }
        Ok(())
    }

    /// Waits until all `conditions` hold, and then as `hold` says.
    pub async fn expect(&self, conditions: &[Condition], hold: Hold) -> Result {
        self.expect_within(conditions, hold, self.timeout()).await
    }

    /// Like [`Page::expect`], but gives them no more time to come true than open requests take.
    pub async fn expect_now(&self, conditions: &[Condition], hold: Hold) -> Result {
        self.expect_within(conditions, hold, Duration::ZERO).await
    }

    async fn expect_within(&self, conditions: &[Condition], hold: Hold, wait: Duration) -> Result {
        let start = Instant::now();
        let (mut held_at, mut was_taken_back) = (None::<Instant>, false);
        loop {
            let asked_at = Instant::now();
            let is_late = start.elapsed() >= wait;
            let script_age = if hold == Hold::PastReplies { READ_TIME } else { LONGEST_WATCH };
            let loads_script = self.events.log().network.loads_script(script_age);
            let look = self.look(conditions, hold, is_late).await?;
            self.check_bounds()?;
            let is_busy = (look.is_busy || loads_script) && start.elapsed() < LONGEST_WATCH;
            let is_quiet = (look.is_quiet && !loads_script) || start.elapsed() >= LONGEST_WATCH;
            if hold == Hold::Throughout {
                self.refuse_sightings(conditions, &look)?;
            }
            if let Some(why) = look.why {
                if let Some(held_at) = held_at.take() {
                    let since_reply = Duration::from_millis(look.since_reply as u64);
                    was_taken_back = since_reply < held_at.elapsed() + DRAW_TIME;
                    // A notice that goes by itself has been shown.
                    if !was_taken_back && conditions.iter().all(may_fade) {
                        return Ok(());
                    }
                }
                let is_present = hold == Hold::Throughout && look.is_present;
                if is_present || (is_late && !is_busy) {
                    let note = if was_taken_back {
                        "this held at first, but changed when a response arrived: "
                    } else {
                        ""
                    };
                    return Err(Error::Page(format!("{note}{why}")));
                }
            } else {
                held_at = Some(asked_at);
                let is_over = match hold {
                    Hold::PastReplies => {
                        !is_busy || look.awaits_action && conditions.iter().all(shows_progress)
                    }
                    Hold::WhenQuiet | Hold::Throughout => is_quiet,
                };
                if is_over {
                    return Ok(());
                }
            }
            pause(start).await;
        }
    }

    async fn look(&self, conditions: &[Condition], hold: Hold, explains: bool) -> Result<Look> {
        let mut look: Look = self.ask_now("look", json!([conditions, explains])).await?;
        // Only now has the page surely loaded.
        let has_absence =
            conditions.iter().any(|it| matches!(it, Condition::Lacks(..) | Condition::Missing(_)));
        let has_new_frame = look.frames.iter().any(|frame| frame.id.is_none());
        if has_new_frame {
            self.name_frames().await?;
        }
        if has_absence && self.reveal_closed_shadows().await? || has_new_frame {
            look = self.ask_now("look", json!([conditions, explains])).await?;
        }
        let mut frames = std::mem::take(&mut look.frames);
        while let Some(frame) = frames.pop().filter(|_| look.why.is_none()) {
            let in_frame = self.look_in_frame(frame).await?;
            let earlier = in_frame.seen.filter(|_| hold == Hold::Throughout);
            look.why = in_frame.why.or(earlier.map(at_some_time));
            look.is_present = look.why.is_some();
            look.is_quiet &= in_frame.is_quiet;
            frames.extend(in_frame.frames);
        }
        Ok(look)
    }

    fn refuse_sightings(&self, conditions: &[Condition], look: &Look) -> Result {
        for key in conditions.iter().map(|condition| self.watch_key(condition)) {
            let earlier = self.events.log().sightings.get(&key).cloned();
            if let Some(seen) = look.seen.get(&key).cloned().or(earlier) {
                return Err(Error::Page(match &look.why {
                    Some(why) if look.is_present => why.clone(),
                    _ => at_some_time(seen),
                }));
            }
        }
        Ok(())
    }

    fn watch_key(&self, condition: &Condition) -> String {
        format!("{} {}", lock(&self.watch).round, json!(condition))
    }
}

fn at_some_time(seen: String) -> String {
    format!("{seen} at some time in the step; if it only has to disappear, write \"no longer\"")
}

fn may_fade(condition: &Condition) -> bool {
    match condition {
        Condition::Shows(..) => true,
        Condition::Appears(control) => control.kind == crate::ControlKind::Any,
        _ => false,
    }
}

/// Whether it is the kind of thing that lasts only while a request does.
fn shows_progress(condition: &Condition) -> bool {
    match condition {
        Condition::Is(_, ControlState::Disabled, true) => true,
        Condition::Shows(text, _) => text.ends_with('…') || text.ends_with("..."),
        _ => false,
    }
}
