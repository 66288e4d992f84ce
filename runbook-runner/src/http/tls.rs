//! The authorities that a client trusts, and the certificate that it shows.

use std::path::Path;

use reqwest::ClientBuilder;
use runbook_format::config::Wire;

use super::BaseUrl;

#[cfg(not(any(feature = "tls-aws-lc", feature = "tls-ring", feature = "native-tls")))]
pub(super) fn configure(
    builder: ClientBuilder,
    base: Option<&BaseUrl>,
    _wire: &Wire,
    _root: &Path,
) -> Result<ClientBuilder, String> {
    if base.is_some_and(BaseUrl::is_https) {
        return Err("an https URL needs one of these features of runbook-harness: \
                    `tls-aws-lc`, `tls-ring` or `native-tls`; take the one that your app uses"
            .into());
    }
    Ok(builder)
}

/// For requests to `base`. With none, they go to loopback in plain text.
#[cfg(any(feature = "tls-aws-lc", feature = "tls-ring", feature = "native-tls"))]
pub(super) fn configure(
    mut builder: ClientBuilder,
    base: Option<&BaseUrl>,
    wire: &Wire,
    root: &Path,
) -> Result<ClientBuilder, String> {
    // This fails only where the program has chosen a provider already, which then serves.
    #[cfg(all(feature = "tls-ring", not(feature = "tls-aws-lc")))]
    #[allow(deprecated, reason = "for lacking post-quantum keys, which whoever picks ring accepts")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    if !base.is_some_and(BaseUrl::is_https) {
        // Reading the system's authorities takes longer than a short run does.
        return Ok(builder.tls_certs_only([]));
    }
    let read = |setting: &str, file: &str| {
        let path = root.join(file);
        std::fs::read(&path)
            .map_err(|error| format!("harness.{setting}: {}: {error}", path.display()))
    };
    if let Some(file) = &wire.ca_file {
        let authorities = reqwest::Certificate::from_pem_bundle(&read("caFile", file)?);
        let Some(authorities) = authorities.ok().filter(|all| !all.is_empty()) else {
            let path = root.join(file);
            return Err(format!("harness.caFile: {}: it holds no PEM certificate", path.display()));
        };
        builder = builder.tls_certs_merge(authorities);
    }
    if let Some(files) = &wire.client_certificate {
        let certificate = read("clientCertificate.certFile", &files.cert_file)?;
        let key = read("clientCertificate.keyFile", &files.key_file)?;
        let pem = if files.cert_file == files.key_file { &[][..] } else { &certificate };
        builder = with_identity(builder, pem, &key).map_err(|_| {
            let (certificate, key) = (&files.cert_file, &files.key_file);
            format!(
                "harness.clientCertificate: {certificate} must hold a PEM certificate, and {key} its private key, as PKCS #8 with no password"
            )
        })?;
    }
    Ok(builder)
}

/// `certificate` is empty where the key's file holds it too. An identity fits one backend, and the
/// user's own crate may have turned on the other, so the backend is named.
#[cfg(any(feature = "tls-aws-lc", feature = "tls-ring"))]
fn with_identity(
    builder: ClientBuilder,
    certificate: &[u8],
    key: &[u8],
) -> reqwest::Result<ClientBuilder> {
    let identity = reqwest::Identity::from_pem(&[certificate, b"\n", key].concat())?;
    Ok(builder.tls_backend_rustls().identity(identity))
}

#[cfg(all(feature = "native-tls", not(any(feature = "tls-aws-lc", feature = "tls-ring"))))]
fn with_identity(
    builder: ClientBuilder,
    certificate: &[u8],
    key: &[u8],
) -> reqwest::Result<ClientBuilder> {
    const KEY_START: &[u8] = b"-----BEGIN PRIVATE KEY-----";
    let certificate = if certificate.is_empty() { key } else { certificate };
    // native-tls takes a key only if nothing stands before it.
    let start = key.windows(KEY_START.len()).position(|window| window == KEY_START);
    let identity = reqwest::Identity::from_pkcs8_pem(certificate, &key[start.unwrap_or(0)..])?;
    Ok(builder.tls_backend_native().identity(identity))
}
