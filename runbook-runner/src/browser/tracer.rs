//! Keeps the trace of one ui step as it runs.

use std::time::{Duration, Instant};

use runbook_browser::{Page, Snapshot};
use runbook_core::diagnostic::Span;

use super::screenshot;
use crate::pass::PassState;
use crate::results::{Trace, TracedRequest, TracedSentence};

/// The most pictures of one step. The last ones are kept.
const KEPT_PICTURES: usize = 20;

pub(crate) struct Tracer<'a> {
    page: &'a Page,
    pass: &'a PassState,
    start: Instant,
    sentences: Vec<TracedSentence>,
    /// Each with the first sentence after which the page was so.
    snapshots: Vec<(usize, Snapshot)>,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(page: &'a Page, pass: &'a PassState) -> Self {
        page.start_anew();
        Self { page, pass, start: Instant::now(), sentences: Vec::new(), snapshots: Vec::new() }
    }

    /// Starts the sentence at `span`, which counts as failed until it ends well.
    pub(crate) async fn begin(&mut self, label: &str, span: Span) {
        if let Some(last) = self.sentences.len().checked_sub(1)
            && let Ok(Some(snapshot)) = self.page.snapshot(self.snapshots.is_empty()).await
        {
            if self.snapshots.len() == KEPT_PICTURES {
                self.snapshots.remove(0);
            }
            self.snapshots.push((last, snapshot));
        }
        let (source, span) = self.pass.context.runbook.source.locate(span);
        let text = format!("{label}{}", source.text.get(span.range()).unwrap_or_default());
        let at = seconds(self.start.elapsed());
        self.sentences.push(TracedSentence { text, at, seconds: 0.0, failed: true, picture: None });
    }

    pub(crate) fn end(&mut self, has_passed: bool) {
        if let Some(sentence) = self.sentences.last_mut() {
            sentence.seconds =
                seconds(self.start.elapsed().saturating_sub(Duration::from_secs_f64(sentence.at)));
            sentence.failed = !has_passed;
        }
    }

    /// Hands the trace to the transcript. The picture of a failed step's end is its screenshot.
    pub(crate) async fn finish(mut self, has_passed: bool) {
        let mut trace = Trace::default();
        if has_passed {
            // A role line may have been tried before the Actions, too early.
            self.sentences.retain(|sentence| !sentence.failed);
        } else {
            trace.console = self.page.messages();
            for request in self.page.requests() {
                trace.requests.push(TracedRequest {
                    line: format!("{} {}", request.method, request.url),
                    at: seconds(request.sent_at.saturating_duration_since(self.start)),
                    seconds: request.took.map(seconds),
                    status: request.status,
                    failure: request.failure,
                });
            }
            self.draw().await;
        }
        self.pass.transcript.set_trace(Trace { sentences: self.sentences, ..trace });
    }

    async fn draw(&mut self) {
        let (context, mut end) = (&self.pass.context, self.sentences.len().saturating_sub(1));
        let secrets = &context.environment.secrets;
        // If the page is still as in the last copy, that needs no drawing.
        let mut is_current =
            !self.snapshots.is_empty() && matches!(self.page.snapshot(false).await, Ok(None));
        let mut easel = None;
        for (first, snapshot) in self.snapshots.iter().rev() {
            if !is_current && easel.is_none() {
                let Ok(opened) = self.page.easel().await else { return };
                easel = Some(opened);
            }
            let image = match &easel {
                Some(easel) => easel.draw(snapshot, secrets).await,
                None => self.page.screenshot(secrets).await,
            };
            let suffix = format!("-{}", first + 1);
            let file = image.ok().and_then(|image| screenshot::save(context, &suffix, &image).ok());
            for sentence in &mut self.sentences[*first..end] {
                sentence.picture.clone_from(&file);
            }
            (end, is_current) = (*first, false);
        }
        if let Some(easel) = easel {
            easel.close().await;
        }
    }
}

/// To the millisecond.
fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}
