//! Finds the name that a misspelt word was probably meant to be.

/// "did you mean `X`?", for the candidate nearest to `word`, if one is near.
pub fn suggest<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    const MAX_WORD_BYTES: usize = 128;
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let fold = |text: &str| text.to_ascii_lowercase().replace('_', "-");
    let word = fold(word);
    let (distance, nearest) = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &fold(candidate.as_ref())), candidate))
        .min_by_key(|(distance, _)| *distance)?;
    (distance <= word.len().div_ceil(3)).then(|| format!("did you mean `{}`?", nearest.as_ref()))
}
