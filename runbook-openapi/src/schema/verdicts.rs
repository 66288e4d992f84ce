//! Remembers which nested values a schema accepts, for the length of one check.
//!
//! Each choice of a `oneOf` may ask about the same nested value. In a recursive schema, that would
//! double the work at each level.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

thread_local! {
    /// By the addresses of the schema and the value, which stay put while the outermost check runs.
    static VERDICTS: RefCell<Option<HashMap<(usize, usize), bool>>> = const { RefCell::new(None) };
}

/// Ends the outermost check, also if the validator panics.
struct Outermost;

impl Drop for Outermost {
    fn drop(&mut self) {
        VERDICTS.set(None);
    }
}

/// What `judge` says of `value`, unless it was asked about `schema` and this very value already.
pub(super) fn remembered<S>(schema: &S, value: &Value, judge: impl FnOnce() -> bool) -> bool {
    // The validator makes short-lived strings of keys, and their addresses are used again.
    if !value.is_object() && !value.is_array() {
        return judge();
    }
    let key = (ptr::from_ref(schema).addr(), ptr::from_ref(value).addr());
    match VERDICTS.with_borrow(|known| Some(known.as_ref()?.get(&key).copied())) {
        Some(Some(verdict)) => verdict,
        Some(None) => {
            let verdict = judge();
            VERDICTS
                .with_borrow_mut(|known| known.as_mut().map(|known| known.insert(key, verdict)));
            verdict
        }
        None => {
            VERDICTS.set(Some(HashMap::new()));
            let _outermost = Outermost;
            judge()
        }
    }
}
