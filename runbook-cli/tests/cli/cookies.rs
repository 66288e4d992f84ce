//! Cookies under a host name. The mock is the proxy, so the name is never looked up.

use runbook_tests::{Folder, Mock, Run, reply, step};

use crate::PROGRAM;

/// The `Cookie` header that follows one reply for each of `set`.
fn sent_after(set: &'static [&'static str]) -> Option<String> {
    let mock = Mock::new(move |seen| {
        let number: usize = seen.line.rsplit('/').next().unwrap().parse().unwrap();
        match set.get(number) {
            Some(cookie) => reply(200, "").header(&format!("Set-Cookie: {cookie}")),
            None => reply(200, ""),
        }
    });
    let steps = (0..=set.len()).map(|n| step(&format!("S{n:02}"), &format!("GET /{n}"), "200."));
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", &steps.collect::<String>());
    let mut command = folder.command(PROGRAM);
    command.env("HTTP_PROXY", &mock.url).env_remove("NO_PROXY").env_remove("no_proxy");
    command.args(["run", "--base-url", "http://api.shop.test"]).run().succeeded();
    mock.seen().pop().unwrap().header("cookie").map(String::from)
}

#[test]
fn a_cookie_is_deleted_only_under_its_own_domain() {
    const SESSION: &str = "sid=one; Domain=shop.test";
    assert_eq!(sent_after(&[SESSION, "sid=; Max-Age=0"]).unwrap(), "sid=one");
    assert_eq!(sent_after(&[SESSION, "sid=two"]).unwrap(), "sid=one; sid=two");
    assert_eq!(sent_after(&[SESSION, "sid=; Max-Age=0; Domain=.SHOP.test"]), None);
}

#[test]
fn a_value_goes_back_as_it_came() {
    assert_eq!(sent_after(&["a=\"x y\"", "b=%3D+é=="]).unwrap(), "a=\"x y\"; b=%3D+é==");
}

#[test]
fn a_secure_cookie_from_plain_http_is_dropped() {
    assert_eq!(sent_after(&["sid=one", "sid=two; Secure"]).unwrap(), "sid=one");
}
