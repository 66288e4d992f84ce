//! "Did you mean".

/// The candidate that `word` is a near miss of, ignoring letter case.
///
/// A candidate allows one edit from 4 characters, and two from 8.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let word_length = word.chars().count();
    let mut near = Vec::new();
    for candidate in candidates {
        let length = candidate.chars().count();
        let allowed = (length / 4).min(2);
        if length.abs_diff(word_length) > allowed {
            continue;
        }
        let edits = strsim::osa_distance(&word, &candidate.to_lowercase());
        if edits <= allowed {
            near.push((edits, candidate));
        }
    }
    near.into_iter().min().map(|(_, candidate)| candidate)
}

/// The help for an unknown `word`: its near miss, else the choices.
pub fn suggest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let choices: Vec<&str> = choices.into_iter().collect();
    match near_miss(word, choices.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if choices.is_empty() => "there are none to choose from".into(),
        None if choices.len() > SHOWN => {
            format!(
                "choose from {} and {} more",
                choices[..SHOWN].join(", "),
                choices.len() - SHOWN
            )
        }
        None => format!("choose from {}", choices.join(", ")),
    }
}
