//! One request to an OpenAI-compatible endpoint.

use std::env::var;

use runbook_pipeline::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    role: String,
    content: String,
}

impl Message {
    pub(crate) fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into() }
    }
}

/// The endpoint and its key are not here: they do not change an answer, and CI has neither.
#[derive(Serialize)]
pub struct Settings {
    model: String,
    max_tokens: u32,
}

pub fn model() -> Unit<Vec<Message>, String, Settings> {
    let model = var("TRIAGE_MODEL").unwrap_or("HuggingFaceTB/SmolLM2-135M-Instruct".into());
    unit!("model", Settings { model, max_tokens: 24 }, complete).kind(Kind::Llm)
}

async fn complete(messages: Vec<Message>, cx: &Ctx<Settings>) -> Result<String> {
    let Settings { model, max_tokens } = cx.config();
    let base = var("OPENAI_BASE_URL").unwrap_or("http://127.0.0.1:8000/v1".into());
    let body =
        json!({ "model": model, "messages": messages, "max_tokens": max_tokens, "temperature": 0 });
    // The error only says that TLS is set up already.
    #[allow(deprecated, reason = "ring lacks post-quantum keys, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut request =
        reqwest::Client::new().post(format!("{}/chat/completions", base.trim_end_matches('/')));
    if let Ok(key) = var("OPENAI_API_KEY") {
        request = request.bearer_auth(key);
    }
    let response =
        request.header("content-type", "application/json").body(body.to_string()).send().await?;
    let reply: Value = serde_json::from_slice(&response.error_for_status()?.bytes().await?)?;

    let count = |key: &str| reply["usage"][key].as_u64().unwrap_or_default();
    cx.report(
        Telemetry::new().model(model).tokens(count("prompt_tokens"), count("completion_tokens")),
    );
    Ok(reply["choices"][0]["message"]["content"].as_str().ok_or("the reply has no message")?.into())
}
