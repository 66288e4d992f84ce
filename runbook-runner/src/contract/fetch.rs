//! Gets the document from the app.

use reqwest::{Method, Url};
use runbook_format::Role;
use runbook_openapi::{Document, Loader};

use crate::http::{BaseUrl, Client};
use crate::{Error, Request, Response, Result};

/// `path` follows the base URL. If nothing is there, it is tried from the root of the origin.
pub(super) async fn from_app(client: &Client, base: &BaseUrl, path: &str) -> Result<Document> {
    let mut url = base.join(path)?;
    let mut response = get(client, &url).await?;
    if !response.is_success()
        && let Ok(from_root) = base.url().join(path)
        && from_root != url
        && from_root.origin() == url.origin()
    {
        let second = get(client, &from_root).await?;
        if second.is_success() {
            (url, response) = (from_root, second);
        }
    }
    let help = "the document is fetched without credentials; if the app needs them, save the document \
         and set `harness.openapi` to that file";
    let text = text_of(&url, &response).map_err(|error| error.help(help))?;
    let mut loader = Loader::new(url, path, text)?;
    while let Some(url) = loader.next_wanted()? {
        let text = get(client, &url).await.and_then(|response| text_of(&url, &response));
        loader.add(url, text.map_err(|error| error.to_string()))?;
    }
    Ok(loader.finish()?)
}

/// It follows no redirect, since one could lead to another origin.
async fn get(client: &Client, url: &Url) -> Result<Response> {
    client.send(&Request::new(Role::anonymous(), Method::GET, url.clone())).await
}

fn text_of(url: &Url, response: &Response) -> Result<String> {
    if !response.is_success() {
        return Err(Error::blocked(format!("GET {} got {}", url.path(), response.status())));
    }
    Ok(response.text()?.to_owned())
}
