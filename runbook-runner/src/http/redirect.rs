//! `Follow redirects.`: from a redirect to the request that it asks for (RFC 9110, 15.4).

use reqwest::header::SET_COOKIE;
use reqwest::{Method, Url};

use super::target::has_same_origin;
use super::{Request, Response};
use crate::{Error, Result};

/// As in a browser.
const MAX_HOPS: usize = 20;

/// The redirects that one request has led through.
#[derive(Default)]
pub(crate) struct RedirectChain {
    hops: usize,
    /// Since the last cookie was set, after which a page may answer otherwise.
    visited: Vec<(Method, Url)>,
}

impl RedirectChain {
    /// `None` if `response` is no redirect. `request` is as it was before it was signed.
    pub(crate) fn next(
        &mut self,
        request: &Request,
        response: &Response,
    ) -> Result<Option<Request>> {
        let status = response.status();
        let (301..=303 | 307 | 308, Ok(location)) = (status, response.header("location")) else {
            return Ok(None);
        };
        let mut next = request.clone();
        next.url = destination(&location, &request.url)?;
        let becomes_get = status == 303 && request.method != Method::HEAD
            || status < 303 && request.method == Method::POST;
        if becomes_get {
            (next.method, next.body) = (Method::GET, None);
            for name in request.headers.keys().filter(|name| name.as_str().starts_with("content-"))
            {
                next.headers.remove(name);
            }
        }

        self.hops += 1;
        self.visited.push((request.method.clone(), request.url.clone()));
        if response.headers().contains_key(SET_COOKIE) {
            self.visited.clear();
        }
        if self.visited.iter().any(|(method, url)| *method == next.method && *url == next.url) {
            return Err(Error::failed(format!("the redirects go in a loop, back to {location}")));
        }
        if self.hops > MAX_HOPS {
            return Err(Error::failed(format!("there are more than {MAX_HOPS} redirects")));
        }
        Ok(Some(next))
    }
}

fn destination(location: &str, from: &Url) -> Result<Url> {
    let Some(mut url) = from.join(location).ok().filter(|url| has_same_origin(url, from)) else {
        let origin = from.origin().ascii_serialization();
        return Err(Error::failed(format!("the redirect to {location} leaves {origin}")).help(
            "following it would send the credentials to another origin; remove `Follow \
             redirects.`, and check the `Location` header",
        ));
    };
    url.set_fragment(None);
    Ok(url)
}
