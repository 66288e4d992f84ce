//! `harness.upstreams`: the services that the app calls, for which mocks stand in.

use std::collections::BTreeMap;

use runbook_core::document::Field;

use crate::words::is_kebab_case;

/// An entry of `harness.upstreams`.
#[derive(Debug, Clone)]
pub struct NamedUpstream {
    /// The variable from which the app reads the service's URL.
    pub url_env: Option<String>,
    /// Where the mock listens, for an app that all passes share. With none, a free port.
    pub port: Option<u16>,
}

pub(super) fn read(field: &Field<'_>) -> BTreeMap<String, NamedUpstream> {
    let mut upstreams = BTreeMap::<String, NamedUpstream>::new();
    for entry in field.entries() {
        if !is_kebab_case(entry.key()) {
            entry.problem("must be named in lowercase letters, digits and `-`");
        }
        entry.only(&["urlEnv", "port"]);
        let (variable, port) = (entry.get("urlEnv"), entry.get("port"));
        let upstream = NamedUpstream { url_env: variable.string(), port: port_number(&port) };
        for (name, other) in &upstreams {
            if upstream.port.is_some() && upstream.port == other.port {
                port.problem(format_args!(
                    "is also the port of {name}; give each upstream its own"
                ));
            }
            if upstream.url_env.is_some() && upstream.url_env == other.url_env {
                variable.problem(format_args!(
                    "is also the variable of {name}; give each upstream its own"
                ));
            }
        }
        upstreams.insert(entry.key().to_owned(), upstream);
    }
    upstreams
}

pub(super) fn port_number(field: &Field<'_>) -> Option<u16> {
    let port = u16::try_from(field.positive()?);
    if port.is_err() {
        field.problem("is above 65535");
    }
    port.ok()
}
