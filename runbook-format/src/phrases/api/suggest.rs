//! Finds the phrase that an unknown sentence most likely meant.

use runbook_core::spelling::near_miss;

use super::entry::{Entry, Topic};
use super::table::entries;
use crate::text::{code_span, strip_any_case};

/// Words that tell no two phrases apart, or stand in an example only by chance.
const FILLERS: &str = "a an the of to and or it should must will this does as admin";

const PARTS_OF_A_REPLY: &str = "body response reply header headers cookie link redirect redirects ms seconds bytes events item items key";

/// A shorter word is a slip away from too many others.
const SHORTEST_SLIP: usize = 5;

/// The example of the nearest phrase, with the subject of `claim` where both start with a path.
pub(crate) fn nearest(claim: &str) -> Option<String> {
    let speaks_of_a_reply =
        words(claim).iter().any(|word| PARTS_OF_A_REPLY.split(' ').any(|it| it == word));
    // "The `total` is …" starts with a path, and "The `sid` cookie is …" does not.
    let after_the = strip_any_case(claim, "the ").filter(|_| !speaks_of_a_reply);
    let subject = code_span(after_the.unwrap_or(claim)).map(|(subject, _)| subject);
    let mut phrases = Vec::new();
    for entry in entries() {
        let starts_with_path = entry.example.starts_with('`');
        // With a path, the subject is known. With no backticks at all, no path is meant.
        if subject.is_some() && entry.topic == Topic::Subjects
            || starts_with_path && !claim.contains('`')
        {
            continue;
        }
        phrases.push((entry, words(entry.example), words(entry.guesses)));
    }
    // The fewer phrases have a word, the more it says.
    let weight = |word: &str| {
        let has_it = |words: &[String]| words.iter().any(|it| it == word);
        let count =
            phrases.iter().filter(|(_, own, guessed)| has_it(own) || has_it(guessed)).count();
        1.0 / count as f64
    };
    let mut claimed = words(claim);
    if subject.is_none() {
        claimed.retain(|word| {
            !["is", "has", "are", "no", "not", "with", "for"].contains(&word.as_str())
        });
    }
    // Such prose is about the app, and any word that it shares with a phrase is chance.
    if subject.is_none() && !speaks_of_a_reply {
        return None;
    }
    let mut best: Option<(f64, &Entry)> = None;
    for (entry, own, guessed) in &phrases {
        let known = || own.iter().chain(guessed).map(String::as_str);
        let mut score = 0.0;
        for word in &claimed {
            let slip = || near_miss(word, known()).filter(|_| word.len() >= SHORTEST_SLIP);
            score += known().find(|it| it == word).or_else(slip).map_or(0.0, weight);
        }
        let unsaid = own.iter().filter(|word| !claimed.contains(word)).count();
        let starts_alike = subject.is_some() == entry.example.starts_with('`');
        let ranked = score - 0.02 * unsaid as f64 + if starts_alike { 0.3 } else { 0.0 };
        if score > 0.0 && best.is_none_or(|(most, _)| ranked > most) {
            best = Some((ranked, entry));
        }
    }
    let example = best?.1.example;
    Some(match subject.zip(code_span(example)) {
        Some((subject, (_, rest))) if !subject.contains('`') => format!("`{subject}`{rest}"),
        _ => example.to_owned(),
    })
}

/// The words and the signs of comparison outside backticks, in small letters.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for prose in text.to_lowercase().replace("n't", " not").split('`').step_by(2) {
        for word in prose.split(|c: char| !c.is_alphabetic() && !"<>=!".contains(c)) {
            if !word.is_empty()
                && !FILLERS.split(' ').any(|it| it == word)
                && !words.iter().any(|it| it == word)
            {
                words.push(word.to_owned());
            }
        }
    }
    words
}
