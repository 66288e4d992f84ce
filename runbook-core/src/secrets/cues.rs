//! Finds the few places in a text where a secret could be, in one pass that allocates nothing.

/// What a stretch of text hints at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    /// Part of a name that may be a secret's.
    Name,
    /// `Bearer`.
    Bearer,
    /// `Basic` and a space.
    Basic,
    /// The start of a JSON Web Token.
    Jwt,
    /// The start of a key of a well-known service, and how many bytes that start has.
    Prefix(usize),
    /// The `://` of a URL with a user in it, and how many bytes it is written with.
    UrlUser(usize),
    /// The end of `-----BEGIN PRIVATE KEY-----`.
    PrivateKey,
}

/// Every secret's name holds one of these, in any letter case. JSON may also escape a letter.
const NAME_PARTS: [&str; 23] = [
    "token",
    "secret",
    "passw",
    "passphrase",
    "passcode",
    "recovery",
    "backup",
    "reset",
    "invit",
    "verif",
    "activation",
    "magic",
    "authorization",
    "session",
    "sessid",
    "cookie",
    "credential",
    "csrf",
    "xsrf",
    "jwt",
    "pwd",
    "\\u006",
    "\\u007",
];

/// These count only at the end of a word, which leaves out `author`, `passed` and `inside`.
const NAME_ENDINGS: [&str; 12] = [
    "key",
    "keys",
    "pass",
    "sid",
    "auth",
    "otp",
    "pin",
    "mfa",
    "sms",
    "access",
    "refresh",
    "signature",
];

/// How the keys of well-known services start.
const KEY_PREFIXES: [&str; 21] = [
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "sk-",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "npm_",
    "pypi-",
    "hf_",
    "AKIA",
    "AIza",
];

const BEARER: &str = "bearer";
pub(super) const BASIC: &str = "basic ";
const JWT_START: &str = "eyJ";
const URL_MARKS: [&str; 2] = ["://", r":\/\/"];
pub(super) const PRIVATE_KEY: &str = "PRIVATE KEY-----";

/// The low five bits of each of three bytes, which are the same in both letter cases.
const TRIGRAMS: usize = 1 << 15;

const fn shift_in(trigram: usize, byte: u8) -> usize {
    (trigram << 5 | (byte & 31) as usize) % TRIGRAMS
}

/// Whether a cue starts with this trigram.
static STARTS_A_CUE: [bool; TRIGRAMS] = {
    let lists: [&[&str]; 5] = [
        &NAME_PARTS,
        &NAME_ENDINGS,
        &KEY_PREFIXES,
        &URL_MARKS,
        &[BEARER, BASIC, JWT_START, PRIVATE_KEY],
    ];
    let mut table = [false; TRIGRAMS];
    let mut list = 0;
    while list < lists.len() {
        let mut index = 0;
        while index < lists[list].len() {
            let cue = lists[list][index].as_bytes();
            table[shift_in(shift_in(shift_in(0, cue[0]), cue[1]), cue[2])] = true;
            index += 1;
        }
        list += 1;
    }
    table
};

/// Whether `text` needs a closer look.
pub(super) fn any_in(text: &str) -> bool {
    next(text, 0).is_some()
}

/// The first cue that starts at `from` or later, and the byte at which it does.
pub(super) fn next(text: &str, from: usize) -> Option<(usize, Cue)> {
    let bytes = text.as_bytes();
    let mut trigram = 0;
    let mut at = from;
    // Every body passes through this loop, mostly in a debug build, where an iterator is slow.
    while at < bytes.len() {
        trigram = shift_in(trigram, bytes[at]);
        at += 1;
        if STARTS_A_CUE[trigram]
            && at >= from + 3
            && let Some(cue) = cue_at(&bytes[at - 3..])
        {
            return Some((at - 3, cue));
        }
    }
    None
}

fn cue_at(rest: &[u8]) -> Option<Cue> {
    let starts_in_any_case = |word: &str| {
        // The first byte rules out most words, at far less cost.
        rest[0] & 31 == word.as_bytes()[0] & 31
            && rest
                .get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    for part in NAME_PARTS {
        if starts_in_any_case(part) {
            return Some(Cue::Name);
        }
    }
    for ending in NAME_ENDINGS {
        if starts_in_any_case(ending) && !rest.get(ending.len()).is_some_and(u8::is_ascii_lowercase)
        {
            return Some(Cue::Name);
        }
    }
    for prefix in KEY_PREFIXES {
        if rest[0] == prefix.as_bytes()[0] && rest.starts_with(prefix.as_bytes()) {
            return Some(Cue::Prefix(prefix.len()));
        }
    }
    for mark in URL_MARKS {
        if let Some(after) = rest.strip_prefix(mark.as_bytes()) {
            return authority(after).contains(&b'@').then_some(Cue::UrlUser(mark.len()));
        }
    }
    if starts_in_any_case(BEARER) {
        Some(Cue::Bearer)
    } else if starts_in_any_case(BASIC) {
        Some(Cue::Basic)
    } else if rest.starts_with(JWT_START.as_bytes()) {
        Some(Cue::Jwt)
    } else if rest.starts_with(PRIVATE_KEY.as_bytes()) {
        Some(Cue::PrivateKey)
    } else {
        None
    }
}

/// The user, password and host at the start of `rest`, which follows a URL's `://`.
pub(super) fn authority(rest: &[u8]) -> &[u8] {
    let end = rest.iter().position(|byte| byte.is_ascii_whitespace() || b"/\"".contains(byte));
    &rest[..end.unwrap_or(rest.len())]
}
