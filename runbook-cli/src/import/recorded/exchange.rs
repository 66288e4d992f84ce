//! A request that was sent, from a HAR file or a curl command.

use url::Url;

/// What a step's request and status are made from.
pub(super) struct Exchange {
    pub(super) method: String,
    pub(super) url: Url,
    /// With the names in small letters.
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Payload,
    pub(super) follows_redirects: bool,
    /// `None` if it is not known.
    pub(super) reply: Option<Reply>,
}

#[derive(Default)]
pub(super) enum Payload {
    #[default]
    None,
    Text(String),
    /// The fields of a multipart form, of which none is a file.
    Fields(Vec<(String, String)>),
    /// It is, or holds, the content of a file.
    File,
}

pub(super) struct Reply {
    pub(super) status: u16,
    /// With the names in small letters.
    pub(super) headers: Vec<(String, String)>,
    /// Empty if it is no text.
    pub(super) body: String,
}

/// Stands on both sides of the name of a shell's variable. No URL or header holds it.
pub(super) const VARIABLE_MARK: &str = "zzSHELLzz";

pub(super) fn header<'h>(headers: &'h [(String, String)], name: &str) -> Option<&'h str> {
    headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
}

impl Exchange {
    pub(super) fn is_form(&self) -> bool {
        header(&self.headers, "content-type").is_some_and(|it| it.contains("urlencoded"))
    }

    pub(super) fn is_a_login(&self) -> bool {
        let path = self.url.path().to_lowercase();
        ["login", "session", "token", "sign", "auth"].iter().any(|word| path.contains(word))
            || matches!(&self.body, Payload::Text(text) if text.to_lowercase().contains("passw"))
    }

    /// The method and the path. The query may hold a secret.
    pub(super) fn line(&self) -> String {
        format!("{} {}", self.method, self.url.path())
    }
}

/// Refuses what would not be read as the method of a request line.
pub(super) fn method(text: &str) -> Option<String> {
    (!text.is_empty() && text.len() < 20 && text.chars().all(|c| c.is_ascii_alphabetic()))
        .then(|| text.to_ascii_uppercase())
}
