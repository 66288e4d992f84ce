//! An output that holds a secret. No file may show it, and no replay may give a mask for it.
//!
//! A secret that came from the input, the config or the environment is stored as the name of that
//! place, and put back from there. An output with any other is never replayed.

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Credential, map_text, masked};

pub(super) struct Hidden {
    pub(super) output: Json,
    /// The places whose secrets it needs. `None` if it cannot be made whole.
    pub(super) needs: Option<Vec<String>>,
}

fn stand_in(credential: &Credential) -> String {
    format!("<secret of {}>", credential.place)
}

pub(super) fn hide(output: &Json, at_hand: &[&Credential], secrets: &Secrets) -> Hidden {
    let (mut hidden, mut needs) = (output.clone(), Vec::new());
    let mut longest_first = at_hand.to_vec();
    longest_first.sort_by_key(|credential| std::cmp::Reverse(credential.value.len()));
    for credential in longest_first {
        let without =
            map_text(hidden.node(), &|text| text.replace(&credential.value, &stand_in(credential)));
        if without != hidden {
            hidden = without;
            needs.push(credential.place.clone());
        }
    }
    let hidden = masked(hidden.node(), secrets);
    let is_whole = restore(&hidden, &needs, at_hand).is_ok_and(|restored| restored == *output);
    Hidden { output: hidden, needs: is_whole.then_some(needs) }
}

/// The error is a place that has no secret now.
pub(super) fn restore<'n>(
    hidden: &Json,
    needs: &'n [String],
    at_hand: &[&Credential],
) -> Result<Json, &'n str> {
    needs.iter().rev().try_fold(hidden.clone(), |output, place| {
        let credential = at_hand.iter().find(|own| own.place == *place).ok_or(place.as_str())?;
        Ok(map_text(output.node(), &|text| text.replace(&stand_in(credential), &credential.value)))
    })
}
