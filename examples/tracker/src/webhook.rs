//! Tells another service what has happened.

use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Webhook {
    client: reqwest::Client,
    url: String,
}

impl Webhook {
    pub(crate) fn new(base_url: &str) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(10));
        Ok(Self { client: client.build()?, url: format!("{base_url}/events") })
    }

    /// Posts in the background, so that a receiver that is down fails no request.
    pub(crate) fn send(&self, event: &Value) {
        let request = self.client.post(&self.url).json(event);
        tokio::spawn(async {
            if let Err(error) = request.send().await.and_then(|reply| reply.error_for_status()) {
                tracing::warn!("an event was not delivered: {error}");
            }
        });
    }
}
