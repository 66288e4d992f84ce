//! Screenshots, copies of a page to draw later, and the comparison of two pictures.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::cdp::browser_protocol::page::CaptureScreenshotParams;
use runbook_core::secrets::Secrets;
use serde_json::{Value, json};

use crate::events::Purpose;
use crate::{Error, Page, Result};

const DIFFERENCE: &str = include_str!("js/difference.js");

/// A page as it was at some moment, less its frames and canvases. It costs far less than a screenshot.
#[derive(Debug, Clone, serde::Deserialize)]
pub struct Snapshot {
    url: String,
    /// JSON, or empty for a page that was too large.
    copy: String,
}

/// How two pictures differ.
#[derive(Debug, Clone)]
pub struct Difference {
    /// The share of the pixels, from 0 to 1.
    pub share: f64,
    /// A PNG that marks them.
    pub picture: Vec<u8>,
}

/// A tab for making pictures. It has no cookies, and runs no script of the app.
pub struct Easel(Page);

impl Page {
    /// The viewport as a PNG. The texts and fields that hold any part of a secret are left blank in it.
    pub async fn screenshot(&self, secrets: &Secrets) -> Result<Vec<u8>> {
        self.reveal_closed_shadows().await?;
        let texts = self.ask_all_frames::<Vec<String>>("texts", &json!([])).await?.concat();
        let secret = secrets.pieces_with_secrets(&texts);
        if !secret.is_empty() {
            self.ask_all_frames::<Value>("cover", &json!([secret])).await?;
        }
        let shot = self.send(CaptureScreenshotParams::default()).await;
        if !secret.is_empty() {
            self.ask_all_frames::<Value>("uncover", &json!([])).await?;
        }
        decode(shot?.data.as_ref())
    }

    /// The page as it is now, or `None` if it is as in the last snapshot, unless this `is_first`.
    pub async fn snapshot(&self, is_first: bool) -> Result<Option<Snapshot>> {
        self.ask_now("snapshot", json!([is_first])).await
    }

    /// A new tab of this one's size.
    pub async fn easel(&self) -> Result<Easel> {
        Page::for_purpose(&self.browser, self.options.clone(), Purpose::Drawing).await.map(Easel)
    }
}

impl Easel {
    /// The snapshot as a PNG, as [`Page::screenshot`] gives it.
    pub async fn draw(&self, snapshot: &Snapshot, secrets: &Secrets) -> Result<Vec<u8>> {
        if snapshot.copy.is_empty() || !snapshot.url.starts_with("http") {
            return Err(Error::Page("there is no copy of this page".into()));
        }
        self.0.open(&snapshot.url).await?;
        self.0.ask_now::<Value>("restore", json!([snapshot.copy])).await?;
        self.0.screenshot(secrets).await
    }

    /// Compares a PNG with an image of the media type `kind`, which is scaled to its width.
    pub async fn compare(
        &self,
        screenshot: &[u8],
        design: &[u8],
        kind: &str,
    ) -> Result<Difference> {
        let url = |kind, image| json!(format!("data:{kind};base64,{}", STANDARD.encode(image)));
        let script =
            format!("({DIFFERENCE})({}, {})", url("image/png", screenshot), url(kind, design));
        let (share, picture): (f64, String) = self.0.eval(&script).await?;
        Ok(Difference { share, picture: decode(&picture)? })
    }

    /// Closes the tab.
    pub async fn close(self) {
        self.0.close().await;
    }
}

fn decode(base64: &str) -> Result<Vec<u8>> {
    STANDARD.decode(base64).map_err(|error| Error::Browser(error.to_string()))
}
