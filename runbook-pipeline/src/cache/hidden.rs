//! An output that holds a secret. No file may show it, and no replay may give a mask for it.
//!
//! A secret that came from the input, the config or the environment is stored as the name of that
//! place, and put back from there. An output with any other is never replayed.

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Credential, Digest, canonical, map_text};
use serde::{Deserialize, Serialize};

/// What it takes to make a stored output whole.
#[derive(Serialize, Deserialize)]
pub(super) struct Needs {
    places: Vec<String>,
    /// Of the whole output, since a variable may have another value by now.
    digest: Digest,
}

pub(super) enum Hidden {
    Whole(Json, Option<Needs>),
    Lossy(Json),
}

fn stand_in(credential: &Credential) -> String {
    format!("<secret of {}>", credential.place)
}

fn digest(output: &Json) -> Digest {
    Digest::of([canonical(output.node())])
}

pub(super) fn hide(output: &Json, at_hand: &[&Credential], secrets: &Secrets) -> Hidden {
    let (mut hidden, mut places) = (output.clone(), Vec::new());
    let mut longest_first = at_hand.to_vec();
    longest_first.sort_by_key(|credential| std::cmp::Reverse(credential.value.len()));
    for credential in longest_first {
        let without =
            map_text(hidden.node(), &|text| text.replace(&credential.value, &stand_in(credential)));
        if without != hidden {
            hidden = without;
            places.push(credential.place.clone());
        }
    }
    let hidden = secrets.mask_json(hidden.node());
    let needs = (!places.is_empty()).then(|| Needs { places, digest: digest(output) });
    match restore(&hidden, needs.as_ref(), at_hand) {
        Ok(restored) if restored == *output => Hidden::Whole(hidden, needs),
        _ => Hidden::Lossy(hidden),
    }
}

pub(super) fn restore(
    hidden: &Json,
    needs: Option<&Needs>,
    at_hand: &[&Credential],
) -> Result<Json, String> {
    let Some(needs) = needs else { return Ok(hidden.clone()) };
    let output = needs.places.iter().rev().try_fold(hidden.clone(), |output, place| {
        let credential = at_hand.iter().find(|own| own.place == *place)?;
        Some(map_text(output.node(), &|text| {
            text.replace(&stand_in(credential), &credential.value)
        }))
    });
    output.filter(|output| digest(output) == needs.digest).ok_or_else(|| {
        format!(
            "the output repeats the secret of {}, which is unset or another now",
            needs.places.join(" and ")
        )
    })
}
