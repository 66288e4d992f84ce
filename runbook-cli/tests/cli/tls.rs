//! Authorities, client certificates and HTTP/2, against a real TLS server.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{Certificate, CertificateParams, CertifiedIssuer, KeyPair};
use runbook_tests::{Folder, Mock, Output, reply, step};
use rustls::server::WebPkiClientVerifier;
use serde_json::{Value, json};

use crate::{assert_cells, runbook};

struct Authority(CertifiedIssuer<'static, KeyPair>);

#[derive(PartialEq)]
enum Clients {
    Any,
    Certified,
}

impl Authority {
    fn new(name: &str) -> Self {
        let mut authority = CertificateParams::new([]).unwrap();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> (Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["127.0.0.1".into()]).unwrap();
        (names.signed_by(&key, &self.0).unwrap(), key)
    }

    /// Starts a server that answers with the request's version of HTTP, and gives its URL.
    fn serve(&self, clients: Clients, protocols: &[&str]) -> String {
        #[allow(deprecated, reason = "the provider that the command uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = rustls::ServerConfig::builder_with_provider(provider.clone());
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let builder = if clients == Clients::Certified {
            let mut roots = rustls::RootCertStore::empty();
            roots.add(self.0.der().clone()).unwrap();
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
            builder.with_client_cert_verifier(verifier.build().unwrap())
        } else {
            builder.with_no_client_auth()
        };
        let (certificate, key) = self.issue();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let mut config = builder.with_single_cert(vec![certificate.der().clone()], key).unwrap();
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        std::thread::spawn(move || {
            runtime.block_on(async {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(answer(acceptor.accept(stream).into_fallible()));
                }
            });
        });
        url
    }

    /// A project whose one step expects `version` from `target`.
    fn project(&self, target: &str, version: &str) -> Folder {
        let folder = Folder::project();
        let text = step("S01", &format!("GET {target}"), &format!("200. The body is `{version}`."));
        folder.write("ca.pem", self.0.pem()).runbook("shop.flow", "roles: [admin]", &text);
        folder
    }
}

async fn answer(handshake: tokio_rustls::FallibleAccept<tokio::net::TcpStream>) {
    let stream = match handshake.await {
        Ok(stream) => stream,
        // Closing with unread bytes would reset the connection, and the alert could be lost.
        Err((_, mut stream)) => {
            let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
            return;
        }
    };
    let service = service_fn(async |request: hyper::Request<_>| {
        Ok::<_, Infallible>(hyper::Response::new(format!("{:?}", request.version())))
    });
    let _ = if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        http2::Builder::new(TokioExecutor::new())
            .serve_connection(TokioIo::new(stream), service)
            .await
    } else {
        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await
    };
}

fn run(folder: &Folder, harness: Value, url: &str) -> Output {
    runbook(folder.configure(harness), &["run", "--json", "--base-url", url])
}

#[test]
fn https_trusts_a_private_authority_only_when_told_to() {
    let authority = Authority::new("Ours");
    let (url, folder) = (authority.serve(Clients::Any, &[]), authority.project("/", "HTTP/1.1"));
    run(&folder, json!({}), &url).exited(1).shows("harness.caFile");
    run(&folder, json!({ "caFile": "ca.pem" }), &url).succeeded();
    run(folder.write("ca.pem", "nothing"), json!({ "caFile": "ca.pem" }), &url)
        .exited(2)
        .shows("holds no PEM certificate");
}

#[test]
fn a_client_certificate_is_shown_to_a_server_that_asks() {
    let authority = Authority::new("Ours");
    let url = authority.serve(Clients::Certified, &[]);
    let folder = authority.project("/", "HTTP/1.1");
    let ((certificate, key), (foreign, foreign_key)) =
        (authority.issue(), Authority::new("Theirs").issue());
    folder.write("client.pem", certificate.pem()).write("client.key", key.serialize_pem());
    folder.write("both.pem", certificate.pem() + &key.serialize_pem());
    folder.write("foreign.pem", foreign.pem() + &foreign_key.serialize_pem());
    let with =
        |files| run(&folder, json!({ "caFile": "ca.pem", "clientCertificate": files }), &url);

    with(json!({ "certFile": "client.pem", "keyFile": "client.key" })).succeeded();
    with(json!({ "certFile": "both.pem" })).succeeded();
    let refused = ["blocked: the server refuses the client's certificate"];
    assert_cells(&with(json!({ "certFile": "foreign.pem" })), &refused);
    assert_cells(
        run(&folder, json!({ "caFile": "ca.pem" }), &url).shows("clientCertificate"),
        &refused,
    );
    with(json!({ "certFile": "client.pem" })).exited(2).shows("its private key");
    with(json!({ "certFile": "none.pem" })).exited(2).shows("clientCertificate.certFile");
    with(json!({ "certFile": "client.pem", "keyFile": "foreign.pem" }))
        .exited(2)
        .shows("clientCertificate");
}

#[test]
fn http_2_is_negotiated_unless_the_config_names_a_version() {
    let authority = Authority::new("Ours");
    let both = authority.serve(Clients::Any, &["h2", "http/1.1"]);
    let old = authority.serve(Clients::Any, &["http/1.1"]);
    let (wants_2, wants_1) =
        (authority.project("/", "HTTP/2.0"), authority.project("/", "HTTP/1.1"));
    let only = |version| json!({ "caFile": "ca.pem", "httpVersion": version });

    run(&wants_2, json!({ "caFile": "ca.pem" }), &both).succeeded();
    run(&wants_1, json!({ "caFile": "ca.pem" }), &old).succeeded();
    run(&wants_1, only("1.1"), &both).succeeded();
    let with_host = authority.project("/\nHost: shop.test", "HTTP/1.1");
    run(&with_host, json!({ "caFile": "ca.pem" }), &both).succeeded();
    run(&wants_2, only("2"), &both).succeeded();
    run(&wants_1, only("2"), &old).exited(1).shows("httpVersion");
    run(&wants_1, only("3"), &both).exited(2).shows("httpVersion");
}

#[test]
fn a_service_may_be_https_where_the_app_is_not() {
    let (authority, app) = (Authority::new("Ours"), Mock::new(|_| reply(500, "")));
    let billing = authority.serve(Clients::Any, &["h2"]);
    let harness = json!({ "caFile": "ca.pem", "services": { "billing": billing } });
    run(&authority.project("<billing>/", "HTTP/2.0"), harness, &app.url).succeeded();
}
