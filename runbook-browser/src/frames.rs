//! Asks the frames of other origins, which the top document cannot read.

use chromiumoxide::cdp::browser_protocol::dom::GetFrameOwnerParams;
use chromiumoxide::cdp::browser_protocol::page::FrameId;
use runbook_core::text::is_below;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::library::HANDLE;
use crate::{Error, Page, Result};

/// A frame that is shown in the region of an absence.
#[derive(Deserialize)]
pub(crate) struct ForeignFrame {
    /// `None` until we have told the library.
    pub(crate) id: Option<String>,
    url: String,
    absence: Value,
}

/// What such a frame has of its absence. By default, that is not known yet.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FrameLook {
    pub(crate) why: Option<String>,
    /// What it showed at some time during the watch.
    pub(crate) seen: Option<String>,
    pub(crate) is_quiet: bool,
    pub(crate) frames: Vec<ForeignFrame>,
}

impl Page {
    pub(crate) async fn look_in_frame(&self, frame: ForeignFrame) -> Result<FrameLook> {
        let origins = &self.options.origins;
        let is_left_empty =
            frame.url.starts_with("http") && !origins.iter().any(|it| is_below(&frame.url, it));
        // A stranger's frame, such as a video, is no part of the app. One on the app's own site is.
        if is_left_empty && origins.iter().any(|origin| site_of(origin) == site_of(&frame.url)) {
            let why = format!(
                "this absence proves nothing, as the frame {} was left empty; add its origin to \
                 `harness.browser.origins`",
                frame.url
            );
            return Ok(FrameLook { why: Some(why), ..FrameLook::default() });
        }
        if is_left_empty {
            return Ok(FrameLook { is_quiet: true, ..FrameLook::default() });
        }
        let Some(id) = frame.id else {
            self.name_frames().await?;
            return Ok(FrameLook::default());
        };
        let look = self.ask_frame(FrameId::new(id), "lookInFrame", &json!([frame.absence])).await?;
        Ok(look.unwrap_or_default())
    }

    /// The answers of the frames of other origins, less those that are `null`.
    pub(crate) async fn ask_foreign_frames<T: DeserializeOwned>(
        &self,
        question: &str,
        arguments: &Value,
    ) -> Result<Vec<T>> {
        let mut answers = Vec::new();
        for frame in self.inner_frames().await? {
            answers.extend(self.ask_frame(frame, question, arguments).await?);
        }
        Ok(answers)
    }

    /// The same, after the answer of the top document.
    pub(crate) async fn ask_all_frames<T: DeserializeOwned>(
        &self,
        question: &str,
        arguments: &Value,
    ) -> Result<Vec<T>> {
        let of_top: Value = self.eval(&call(question, arguments)).await?;
        let mut answers = Vec::from_iter(read::<T>(of_top)?);
        answers.extend(self.ask_foreign_frames(question, arguments).await?);
        Ok(answers)
    }

    /// `None` from a frame that is gone or between two documents, or that its parent can read.
    async fn ask_frame<T: DeserializeOwned>(
        &self,
        frame: FrameId,
        question: &str,
        arguments: &Value,
    ) -> Result<Option<T>> {
        let Ok(Some(context)) = self.inner.frame_execution_context(frame).await else {
            return Ok(None);
        };
        let script = format!("frameElement ? null : {}", call(question, arguments));
        read(self.evaluate_in(Some(context), &script).await?.unwrap_or_default())
    }

    /// Tells the library which frame each `<iframe>` has.
    pub(crate) async fn name_frames(&self) -> Result {
        for frame in self.inner_frames().await? {
            let note = format!("{HANDLE}?.frameIds.set(this, {})", json!(frame.as_ref()));
            // The frame may be gone by now.
            if let Ok(owner) = self.send(GetFrameOwnerParams::new(frame)).await {
                let _ = self.run_on_node(owner.backend_node_id, &note).await;
            }
        }
        Ok(())
    }

    async fn inner_frames(&self) -> Result<Vec<FrameId>> {
        let frames = self.browser.call(self.patience(), self.inner.frames()).await?;
        let mut frames = frames.unwrap_or_default();
        frames.retain(|frame| frame.as_ref() != self.inner.target_id().as_ref());
        Ok(frames)
    }
}

/// The last two labels of the URL's host.
fn site_of(url: &str) -> Vec<&str> {
    let host = url.split(['/', '?', '#']).nth(2).and_then(|it| it.split(':').next());
    let host = host.map(|host| if host == "127.0.0.1" { "localhost" } else { host });
    host.unwrap_or_default().rsplit('.').take(2).collect()
}

fn call(question: &str, arguments: &Value) -> String {
    format!("{HANDLE}?.askAtOnce?.({}, {arguments})", json!(question))
}

fn read<T: DeserializeOwned>(answer: Value) -> Result<Option<T>> {
    serde_json::from_value(answer).map_err(|error| Error::Page(error.to_string()))
}
