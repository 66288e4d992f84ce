//! What a sign-up has made: the values that steps name as `<email of viewer>`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use runbook_core::json::{Json, Path, Shape};
use runbook_core::lock;
use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_format::Role;
use runbook_format::config::{LoginBody, SignUp};

use crate::Response;

/// An account that has signed up.
pub(crate) struct Profile {
    /// The `<unique>` that it signed up with. A shared account's is of another pass.
    pub(crate) unique: String,
    pub(crate) values: BTreeMap<String, Json>,
}

/// Of the accounts of one pass. A profile outlasts its account's credentials.
#[derive(Default)]
pub(crate) struct Profiles(Mutex<BTreeMap<Role, Arc<Profile>>>);

impl Profiles {
    pub(crate) fn get(&self, role: &Role) -> Option<Arc<Profile>> {
        lock(&self.0).get(role).cloned()
    }

    pub(crate) fn insert(&self, role: &Role, profile: Arc<Profile>) {
        lock(&self.0).insert(role.clone(), profile);
    }
}

/// Whether the sign-up gives its account a value of this name.
pub(crate) fn gives(sign_up: &SignUp, name: &str) -> bool {
    sign_up.keep.iter().any(|(kept, _)| kept == name)
        || fields(sign_up.request.body.as_ref()).contains_key(name)
}

/// The fields that were `sent`, and what `keep` names of the reply. An error says why the sign-up
/// has failed.
pub(crate) fn values(
    sign_up: &SignUp,
    sent: Option<&LoginBody>,
    response: &Response,
    secrets: &Secrets,
) -> Result<BTreeMap<String, Json>, String> {
    let status = u32::from(response.status());
    match sign_up.status {
        Some(wanted) if status != wanted => return Err(format!("returned {status}, not {wanted}")),
        None if status >= 400 => return Err(format!("returned {status}")),
        _ => {}
    }
    let mut values = fields(sent);
    for (name, path) in &sign_up.keep {
        let value = response.node().ok().and_then(|body| Path::dotted(path).first(body));
        let value = value.filter(|value| value.raw() != "null");
        let value = value.ok_or_else(|| format!("gave no value at `{path}`"))?;
        if is_secret_name(name) {
            secrets.add_json(value);
        }
        values.insert(name.clone(), value.to_json());
    }
    Ok(values)
}

/// Each by its own key, at any depth. Of two with one key, the outer one counts.
fn fields(body: Option<&LoginBody>) -> BTreeMap<String, Json> {
    let mut fields = BTreeMap::new();
    match body {
        None => {}
        Some(LoginBody::Form(pairs)) => {
            for (key, value) in pairs {
                // Rails and PHP nest a form's fields as `user[email]`.
                let own_key = key.trim_end_matches(']').rsplit('[').next().unwrap_or(key);
                fields.entry(own_key.to_owned()).or_insert_with(|| value.as_str().into());
            }
        }
        Some(LoginBody::Json(body)) => {
            let mut values = VecDeque::from([body.node()]);
            while let Some(value) = values.pop_front() {
                let Shape::Object(members) = value.shape() else { continue };
                for (key, member) in members {
                    if member.raw().starts_with('{') {
                        values.push_back(member);
                    } else {
                        fields.entry(key.text().into_owned()).or_insert_with(|| member.to_json());
                    }
                }
            }
        }
    }
    fields
}
