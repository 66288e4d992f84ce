//! The one rule for names: what the last word of a name says about its value.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::cues;
use super::words::{ends_with, is_number, is_one_of};

/// What a name says about its value, from the weakest claim to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NameKind {
    /// Nothing: `title`, `secretary`, `sort_key`.
    Plain,
    /// It describes a secret, or only now and then holds one: `token_type`, `refresh`.
    Description,
    /// `key` or `stripe_key`, which may also be a mere identifier.
    Key,
    /// A secret word stands in it, but not as its last: `TOKEN_ADMIN`. Also `tokens` and `reset_link`.
    Mention,
    /// A word that has harmless meanings too: `token`, `pass`, `session`.
    Token,
    /// A code that may be a few digits: `otp`, `pin`, `reset_code`.
    Code,
    /// A list of cookies.
    Cookie,
    /// `password`, `client_secret`, `access_token`, `api_key`.
    Password,
    /// A scheme and its credentials.
    Authorization,
}

/// These end a secret's name also when joined to another word, as in `csrfmiddlewaretoken`.
const SECRET_WORDS: &str = "token secret password passwords passwd passphrase passcode authorization \
    apikey accesskey secretkey privatekey";
const AMBIGUOUS_WORDS: &str = "pass pwd pw psw jwt csrf xsrf auth credential credentials bearer";
/// Before `code`, these name one that signs someone in.
const SECRET_CODES: &str =
    "recovery backup reset otp totp pass mfa sms invite invitation verify verification activation";
/// The same before `link` or `url`.
const SECRET_LINKS: &str = "recovery reset invite invitation verify verification activation magic";
/// Before `pin`, these name one that is no `map_pin` or `gpio_pin`.
const SECRET_PINS: &str = "card security login account user old new current";
const SESSION_WORDS: &str = "session sid";

/// These say in what form a value is, so the word before them decides: `password_confirmation`.
const FORM_WORDS: &str = "value string text plain raw data hash digest base hex pem b \
    confirm confirmation again repeat old new current";
const DESCRIBING_WORDS: &str = "id ids name names type kind count length size limit usage url uri \
    endpoint path file at in on ttl expiry expires expiration lifetime timeout policy required \
    enabled status scope method format label title description hint error errors message";

const SECRET_KEYS: &str = "api access private secret signing encryption master license auth \
    session subscription webhook hmac";
const HARMLESS_KEYS: &str = "sort primary foreign partition public publishable cache idempotency \
    object issue project";
const COUNTED_TOKENS: &str = "max min num total input output prompt completion cached reasoning";

/// Before `token`, these name a place in a list, which lets no one in.
const CURSOR_TOKENS: &str = "page paging pagination next prev previous continuation cursor";

const MAX_REMEMBERED_NAMES: usize = 256;
const LONGEST_REMEMBERED_NAME: usize = 64;

thread_local! {
    /// The kinds of recent names, since a long reply repeats the same few.
    static REMEMBERED: RefCell<BTreeMap<String, NameKind>> = const { RefCell::new(BTreeMap::new()) };
}

/// Whether a name says that its value is a secret: `DB_PASSWORD`, `apiKey`, `session id`.
///
/// The last word decides, so `token_count` and `secretary` do not.
pub fn is_secret_name(name: &str) -> bool {
    NameKind::of(name) >= NameKind::Key
}

impl NameKind {
    pub(super) fn of(name: &str) -> Self {
        if let Some(kind) = REMEMBERED.with_borrow(|kinds| kinds.get(name).copied()) {
            return kind;
        }
        if !cues::any_in(name) {
            return Self::Plain;
        }
        let kind = Self::of_words(name);
        if name.len() <= LONGEST_REMEMBERED_NAME {
            REMEMBERED.with_borrow_mut(|kinds| {
                if kinds.len() == MAX_REMEMBERED_NAMES {
                    kinds.clear();
                }
                kinds.insert(name.to_owned(), kind);
            });
        }
        kind
    }

    fn of_words(name: &str) -> Self {
        let mut words = split_words(name);
        words.retain(|word| !is_number(word));
        while words.pop_if(|word| is_one_of(word, FORM_WORDS)).is_some() {}
        let kind = match Self::of_last_word(&words) {
            kind @ (Self::Plain | Self::Description) => kind.max(Self::of_earlier_words(&words)),
            kind => kind,
        };
        // A path such as `etc/db_password` mostly names a file, and the value is its mode or size.
        if name.contains('/') { kind.min(Self::Mention) } else { kind }
    }

    /// What the member `name` inherits from an object that stands under `parent`, a name of this kind.
    pub(super) fn passed_on(self, parent: &str, name: &str) -> Self {
        if self < Self::Mention {
            Self::Plain
        } else if ends_with(parent, "session") {
            // The rest of a session is ordinary data, such as its user.
            if name.eq_ignore_ascii_case("id") { Self::Token } else { Self::Plain }
        } else if is_one_of(name, FORM_WORDS) {
            self
        } else if is_one_of(split_words(name).last().unwrap_or(&""), DESCRIBING_WORDS) {
            Self::Description
        } else if is_one_of(parent, "secrets passwords") {
            Self::Password
        } else {
            Self::Mention
        }
    }

    fn of_last_word(words: &[&str]) -> Self {
        let (before, last) = match words {
            [] => return Self::Plain,
            [last] => ("", *last),
            [.., before, last] => (*before, *last),
        };
        let is = |list: &str| is_one_of(last, list);
        let ends_in = |list: &str| list.split_ascii_whitespace().any(|end| ends_with(last, end));
        let is_session_id = ends_in("sessionid sessid") || is("id") && ends_with(before, "session");
        if ends_in("authorization") {
            Self::Authorization
        } else if ends_in("cookie cookies") {
            Self::Cookie
        } else if is("token") && is_one_of(before, CURSOR_TOKENS) {
            Self::Plain
        } else if is("token") && before.is_empty() {
            Self::Token
        } else if ends_in(SECRET_WORDS)
            || is("secrets") && before.is_empty()
            || is("key keys") && is_one_of(before, SECRET_KEYS)
            || is("word phrase") && before.eq_ignore_ascii_case("pass")
        {
            Self::Password
        } else if is(AMBIGUOUS_WORDS) || is(SESSION_WORDS) || is_session_id || ends_in("secrets") {
            Self::Token
        } else if is("otp totp")
            || is("pin") && (before.is_empty() || is_one_of(before, SECRET_PINS))
            || is("code codes") && is_one_of(before, SECRET_CODES)
        {
            Self::Code
        } else if is("access refresh")
            || is("signature") && (before.is_empty() || is_one_of(before, "amz goog oauth"))
        {
            Self::Description
        } else if ends_in("tokens apikeys") && !is_one_of(before, COUNTED_TOKENS)
            || is("link url") && is_one_of(before, SECRET_LINKS)
        {
            Self::Mention
        } else if is("key") && !is_one_of(before, HARMLESS_KEYS) {
            Self::Key
        } else if !is("key") && ["KEY", "PASS", "PWD"].iter().any(|end| last.ends_with(end)) {
            // Capitals do not show where a word starts: `APPKEY`, `DBPASS`.
            Self::Key
        } else {
            Self::Plain
        }
    }

    fn of_earlier_words(words: &[&str]) -> Self {
        let Some((last, earlier)) = words.split_last() else { return Self::Plain };
        let mentions_a_secret = (1..=earlier.len()).any(|count| {
            Self::of_last_word(&earlier[..count]) >= Self::Password
                || earlier[count - 1].eq_ignore_ascii_case("token")
        });
        if !mentions_a_secret {
            Self::Plain
        } else if is_one_of(last, DESCRIBING_WORDS) {
            Self::Description
        } else {
            Self::Mention
        }
    }
}

/// `X-APIKey2` has the words `X`, `API`, `Key` and `2`.
pub(super) fn split_words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for piece in super::words::pieces(name) {
        let bytes = piece.as_bytes();
        let mut start = 0;
        for at in 1..bytes.len() {
            let (before, here) = (bytes[at - 1], bytes[at]);
            let starts_a_capitalized_word = here.is_ascii_uppercase()
                && (before.is_ascii_lowercase()
                    || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase));
            if starts_a_capitalized_word || before.is_ascii_digit() != here.is_ascii_digit() {
                words.push(&piece[start..at]);
                start = at;
            }
        }
        words.push(&piece[start..]);
    }
    words
}
