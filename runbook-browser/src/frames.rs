//! Asks the frames of other origins, which the top document cannot read.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::library::HANDLE;
use crate::{Error, Page, Result};

impl Page {
    /// The answers of the frames of other origins, less those that are `null`.
    pub(crate) async fn ask_foreign_frames<T: DeserializeOwned>(
        &self,
        question: &str,
        arguments: &Value,
    ) -> Result<Vec<T>> {
        let script =
            format!("window === top || frameElement ? null : {}", call(question, arguments));
        let mut answers = Vec::new();
        let frames = self.browser.call(self.patience(), self.inner.frames()).await?;
        for frame in frames.unwrap_or_default() {
            if frame.as_ref() == self.inner.target_id().as_ref() {
                continue;
            }
            // A frame may be gone by now, and then shows nothing.
            let Ok(Some(context)) = self.inner.frame_execution_context(frame).await else {
                continue;
            };
            if let Ok(answer) = self.evaluate_in(Some(context), &script).await? {
                answers.extend(read::<T>(answer)?);
            }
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
}

fn call(question: &str, arguments: &Value) -> String {
    format!("{HANDLE}?.askAtOnce?.({}, {arguments})", json!(question))
}

fn read<T: DeserializeOwned>(answer: Value) -> Result<Option<T>> {
    serde_json::from_value(answer).map_err(|error| Error::Page(error.to_string()))
}
