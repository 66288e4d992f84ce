//! The settings of a connection: TLS, and the version of HTTP.

use runbook_core::document::Field;

/// How requests reach a server. Each path starts at the project's root.
#[derive(Debug, Clone, Default)]
pub struct Wire {
    /// `harness.caFile`: a PEM file of certificate authorities to trust.
    pub ca_file: Option<String>,
    /// `harness.clientCertificate`.
    pub client_certificate: Option<ClientCertificate>,
    /// `harness.httpVersion`. With none, TLS negotiates it.
    pub http_version: Option<HttpVersion>,
}

/// What the harness shows to a server that asks for a certificate.
#[derive(Debug, Clone)]
pub struct ClientCertificate {
    /// A PEM file of the certificate and its chain.
    pub cert_file: String,
    /// A PEM file of its private key. It may be the same file.
    pub key_file: String,
}

/// The only version of HTTP to speak to the app.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HttpVersion {
    /// `"1.1"`.
    Http1,
    /// `"2"`.
    Http2,
}

impl Wire {
    pub(super) fn read(harness: &Field<'_>) -> Self {
        Self {
            ca_file: harness.get("caFile").string(),
            client_certificate: client_certificate(&harness.get("clientCertificate")),
            http_version: http_version(&harness.get("httpVersion")),
        }
    }
}

fn client_certificate(field: &Field<'_>) -> Option<ClientCertificate> {
    if !field.is_set() {
        return None;
    }
    field.only(&["certFile", "keyFile"]);
    let cert_file = field.require("certFile").string()?;
    let key_file = field.get("keyFile").string().unwrap_or_else(|| cert_file.clone());
    Some(ClientCertificate { cert_file, key_file })
}

fn http_version(field: &Field<'_>) -> Option<HttpVersion> {
    match field.json()?.text().trim() {
        "1.1" => Some(HttpVersion::Http1),
        "2" => Some(HttpVersion::Http2),
        _ => {
            field.problem(r#"must be "1.1" or "2""#);
            None
        }
    }
}
