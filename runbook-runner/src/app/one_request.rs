//! A look at an app outside any run, for setting a project up.

use std::time::Duration;

use runbook_format::Error;

use crate::http::{BaseUrl, Client};

/// Refuses a base URL that no run would take, such as one with a password in it.
pub fn check_base_url(url: &str) -> Result<(), Error> {
    BaseUrl::parse(url).map(drop).map_err(Error::new)
}

/// The status that an app gives to one `GET`, or why it gives none. Fails for a URL that is no use.
pub fn status_of(base_url: &str, path: &str) -> Result<crate::Result<u16>, Error> {
    let base = BaseUrl::parse(base_url).map_err(Error::new)?;
    let client = Client::new(&base, Duration::from_secs(5)).map_err(Error::new)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { Ok(client.get(&base, path).await?.status()) }))
}
