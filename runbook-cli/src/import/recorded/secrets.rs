//! The secrets of a recording. A draft is committed, so this takes more for a secret than a run
//! does: a value that is wrongly taken for one only costs a variable.

use runbook_core::json::Node;
use runbook_core::secrets::Secrets;
use runbook_format::pattern::Type;
use runbook_format::varying::{has_a_random_part, last_word};
use runbook_runner::check::is_of_type;

use super::exchange::{Exchange, Payload, VARIABLE_MARK};

const SHORT_SECRETS: [&str; 8] = ["pw", "psw", "pwd", "pass", "pin", "cvv", "cvc", "sig"];

pub(super) struct RecordedSecrets {
    pub(super) found: Secrets,
    /// The names of the password fields of its pages.
    password_fields: Vec<String>,
}

impl RecordedSecrets {
    pub(super) fn of(exchanges: &[Exchange]) -> Self {
        let (found, mut password_fields) = (Secrets::default(), Vec::new());
        // A shell's variable is no secret, whatever it stands for.
        let without_variables =
            |text: &str| text.split(VARIABLE_MARK).step_by(2).collect::<String>();
        let in_text = |text: &str| found.find_in_text(&without_variables(text));
        for exchange in exchanges {
            in_text(exchange.url.as_str());
            let of_reply = exchange.reply.iter().flat_map(|reply| &reply.headers);
            for (name, value) in exchange.headers.iter().chain(of_reply) {
                found.find_in_header(name, &without_variables(value));
            }
            match &exchange.body {
                Payload::Text(text) => in_text(text),
                Payload::Fields(fields) => {
                    for (name, value) in fields {
                        in_text(&serde_json::json!({ name: value }).to_string());
                    }
                }
                Payload::None | Payload::File => {}
            }
            if let Some(reply) = &exchange.reply {
                in_text(&reply.body);
                password_fields
                    .extend(reply.body.split("<input").skip(1).filter_map(password_field));
            }
        }
        Self { found, password_fields }
    }

    /// Takes in `value`, which a request sends under `key` and no reply gave, if it may be a secret.
    pub(super) fn consider(&self, key: &str, value: &str) {
        let quoted = runbook_core::json::quote(value);
        let is_a_uuid = Node::parse(&quoted).is_ok_and(|node| is_of_type(Type::Uuid, node));
        let is_random =
            has_a_random_part(value) && !is_a_uuid && !value.contains(char::is_whitespace);
        let is_typed_in = self.password_fields.iter().any(|name| name == key)
            || SHORT_SECRETS.contains(&last_word(key).as_str());
        if (is_random || is_typed_in) && !value.contains(VARIABLE_MARK) {
            self.found.add(value);
        }
    }
}

/// The `name` of the input whose attributes `tag` starts with, if it is one for a password.
fn password_field(tag: &str) -> Option<String> {
    let attributes = tag.split('>').next()?.replace(['"', '\''], "");
    let mut words = attributes.split_whitespace();
    words.clone().find(|word| word.eq_ignore_ascii_case("type=password"))?;
    words.find_map(|word| word.strip_prefix("name=")).map(String::from)
}
