//! Uploads and downloads.

use std::fs;
use std::path::PathBuf;

use chromiumoxide::cdp::browser_protocol::dom::SetFileInputFilesParams;
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde_json::{Value, json};

use crate::library::HANDLE;
use crate::{Control, Error, Page, Result};

/// The most of a download that is searched.
const MAX_BYTES: u64 = 64 << 20;

impl Page {
    /// Gives a file of this name and content to a file field, or to a button that asks for one.
    pub async fn upload(&self, control: &Control, name: &str, content: &[u8]) -> Result {
        if let Some(point) = self.ask("upload", json!([control])).await? {
            self.click_at(point).await?;
            self.ask::<Value>("chooser", json!([control])).await?;
        }
        // The page may read it much later, so no other upload replaces it.
        let folder = self.browser.new_folder();
        let file = folder.join(name);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&file, content))
            .map_err(|error| Error::Browser(format!("cannot write {}: {error}", file.display())))?;
        let field = self.send(EvaluateParams::new(format!("{HANDLE}.chooser"))).await?;
        let files = SetFileInputFilesParams::new(vec![file.display().to_string()]);
        self.send(SetFileInputFilesParams { object_id: field.result.object_id, ..files }).await?;
        self.settle().await
    }

    /// Waits until a file of this name has been downloaded, since [`Page::start_anew`].
    pub async fn expect_download(&self, name: &str) -> Result {
        self.until(|| {
            let files = self.downloads()?;
            let names: Vec<_> =
                files.iter().filter_map(|file| file.file_name()?.to_str()).collect();
            if names.contains(&name) {
                return Ok(());
            }
            Err(format!("the page downloaded \"{}\"", names.join("\", \"")))
        })
        .await
    }

    /// Waits until the newest download contains this text.
    pub async fn expect_in_download(&self, text: &str) -> Result {
        if text.is_empty() {
            return Err(Error::Page("the text to look for is empty".into()));
        }
        self.until(|| self.downloads().map(drop)).await?;
        let file = self.downloads().map_err(Error::Page)?.pop().unwrap_or_default();
        if file.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            let limit = MAX_BYTES >> 20;
            return Err(Error::Page(format!(
                "the download is larger than the limit of {limit} MiB"
            )));
        }
        let bytes = fs::read(&file).map_err(|error| Error::Browser(error.to_string()))?;
        let content = String::from_utf8_lossy(&bytes);
        if content.contains(text) {
            return Ok(());
        }
        Err(Error::Page(format!("the download does not contain \"{text}\"; it has: {content}")))
    }

    /// The files, oldest first, once there is one and all are complete.
    fn downloads(&self) -> std::result::Result<Vec<PathBuf>, String> {
        let entries = fs::read_dir(self.folder.join("downloads")).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        let is_partial = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".crdownload") || name.starts_with('.')
        };
        if files.is_empty() {
            return Err("nothing was downloaded".into());
        }
        if files.iter().any(is_partial) {
            return Err("a download has not finished".into());
        }
        files.sort_by_key(|file| file.metadata().and_then(|file| file.modified()).ok());
        Ok(files)
    }
}
