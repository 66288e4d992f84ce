//! Finds the phrase that an unknown sentence most likely meant.

use runbook_core::spelling::near_miss;

use super::entry::{Entry, Topic};
use super::table::entries;
use crate::text::code_span;

/// Words that tell no two phrases apart.
const FILLERS: [&str; 12] =
    ["a", "an", "the", "of", "to", "and", "or", "it", "should", "must", "will", "this"];

/// The example of the nearest phrase, with the subject of `claim` where both start with a path.
pub(crate) fn nearest(claim: &str) -> Option<String> {
    let claimed = words(claim);
    let phrases: Vec<_> =
        entries().map(|entry| (entry, words(entry.example), words(entry.guesses))).collect();
    // The fewer phrases have a word, the more it says.
    let weight = |word: &str| {
        let has_it = |words: &[String]| words.iter().any(|it| it == word);
        1.0 / phrases.iter().filter(|(_, own, guessed)| has_it(own) || has_it(guessed)).count()
            as f64
    };
    let subject = code_span(claim).map(|(subject, _)| subject);
    let mut best: Option<(f64, &Entry)> = None;
    for (entry, own, guessed) in &phrases {
        let known = || own.iter().chain(guessed).map(String::as_str);
        let mut score = 0.0;
        for word in &claimed {
            score += known()
                .find(|it| it == word)
                .or_else(|| near_miss(word, known()))
                .map_or(0.0, weight);
        }
        let unsaid = own.iter().filter(|word| !claimed.contains(word)).count();
        let starts_alike = subject.is_some() == entry.example.starts_with('`');
        let is_only_a_subject = subject.is_some() && entry.topic == Topic::Subjects;
        let ranked = score - 0.02 * unsaid as f64 + if starts_alike { 0.05 } else { 0.0 };
        // Without a subject, one common word is most likely chance.
        let is_near = score > if subject.is_some() { 0.0 } else { 0.2 };
        if is_near && !is_only_a_subject && best.is_none_or(|(most, _)| ranked > most) {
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
            if !word.is_empty() && !FILLERS.contains(&word) && !words.iter().any(|it| it == word) {
                words.push(word.to_owned());
            }
        }
    }
    words
}
