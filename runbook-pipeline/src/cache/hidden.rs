//! An output that holds a secret. No file may show it, and no replay may give a mask for it.
//!
//! A secret that came from the input, the config or the environment is stored as the name of that
//! place, and put back from there. An output with any other is never replayed.

use std::cmp::Reverse;

use runbook_core::json::Json;
use runbook_core::secrets::{Credential, Secrets};
use runbook_core::stored::{Digest, canonical, map_text, mask_json};
use serde::{Deserialize, Serialize};

/// How many ways to fill in an output's secrets are tried before it counts as changed.
const MAX_ATTEMPTS: usize = 256;

/// What it takes to make a stored output whole.
#[derive(Serialize, Deserialize)]
pub(super) struct NeededSecrets {
    places: Vec<String>,
    /// Of the whole output, since a variable may have another value by now.
    digest: Digest,
}

/// An output without its secrets.
pub(super) enum Hidden {
    /// A replay can put them all back.
    Restorable { output: Json, needs: Option<NeededSecrets> },
    /// At least one is only a mask now.
    Lossy(Json),
}

/// Where a call can get secrets from without running.
pub(super) struct SecretSources<'c> {
    /// Those that were found in the input, the config and the environment.
    pub(super) credentials: Vec<&'c Credential>,
    pub(super) input: &'c Json,
    pub(super) config: Option<&'c Json>,
}

impl SecretSources<'_> {
    /// What a recording may mean by `place`, the likeliest first. The release that wrote it may
    /// have counted the secrets of a string differently, or have taken the whole string for one.
    fn candidates(&self, place: &str) -> Vec<String> {
        let string = without_number(place);
        let mut found = self.credentials.clone();
        found.retain(|credential| without_number(&credential.place) == string);
        found.sort_by_key(|credential| credential.place != place);
        let mut candidates: Vec<String> =
            found.iter().map(|credential| credential.value.clone()).collect();
        if let Some(whole) = self.value_at(string)
            && !candidates.contains(&whole)
        {
            candidates.push(whole);
        }
        candidates
    }

    fn value_at(&self, place: &str) -> Option<String> {
        let value = if let Some(pointer) = place.strip_prefix("input") {
            self.input.node().pointer(pointer)?.text()
        } else if let Some(pointer) = place.strip_prefix("config") {
            self.config?.node().pointer(pointer)?.text()
        } else {
            std::env::var(place).ok()?.into()
        };
        Some(value.trim().to_owned())
    }
}

/// `input/url` for `input/url#2`.
fn without_number(place: &str) -> &str {
    match place.rsplit_once('#') {
        Some((string, number)) if number.parse::<usize>().is_ok() => string,
        _ => place,
    }
}

fn stand_in(place: &str) -> String {
    format!("<secret of {place}>")
}

fn digest(output: &Json) -> Digest {
    Digest::of([canonical(output.node())])
}

fn replace(json: &Json, from: &str, to: &str) -> Json {
    map_text(json.node(), &|text| text.replace(from, to))
}

pub(super) fn hide(output: &Json, sources: &SecretSources<'_>, secrets: &Secrets) -> Hidden {
    let mut hidden = output.clone();
    let mut places = Vec::new();
    let mut longest_first = sources.credentials.clone();
    longest_first.sort_by_key(|credential| Reverse(credential.value.len()));
    for credential in longest_first {
        let without = replace(&hidden, &credential.value, &stand_in(&credential.place));
        if without != hidden {
            hidden = without;
            places.push(credential.place.clone());
        }
    }
    let hidden = mask_json(hidden.node(), secrets);
    let needs = (!places.is_empty()).then(|| NeededSecrets { places, digest: digest(output) });
    match restore(&hidden, needs.as_ref(), sources) {
        Ok(restored) if restored == *output => Hidden::Restorable { output: hidden, needs },
        _ => Hidden::Lossy(hidden),
    }
}

/// The error says which secrets are missing.
pub(super) fn restore(
    hidden: &Json,
    needs: Option<&NeededSecrets>,
    sources: &SecretSources<'_>,
) -> Result<Json, String> {
    let Some(needs) = needs else { return Ok(hidden.clone()) };
    let candidates: Vec<_> = needs.places.iter().map(|place| sources.candidates(place)).collect();
    let combinations = candidates.iter().map(Vec::len).fold(1, usize::saturating_mul);
    for attempt in 0..combinations.min(MAX_ATTEMPTS) {
        let mut output = hidden.clone();
        // Each place takes one digit of `attempt`, in the base of its number of candidates.
        let mut digits = attempt;
        for (place, candidates) in needs.places.iter().zip(&candidates).rev() {
            output = replace(&output, &stand_in(place), &candidates[digits % candidates.len()]);
            digits /= candidates.len();
        }
        if digest(&output) == needs.digest {
            return Ok(output);
        }
    }
    let places = needs.places.join(" and ");
    Err(format!(
        "the output repeats the secret of {places}, which is now unset or has a different value"
    ))
}
