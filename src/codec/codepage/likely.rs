//! Guesses which EBCDIC page a file is in. The pages share their letters and digits, so only
//! national characters and brackets say anything.

use super::double_byte::{DoubleBytes, SETS, SHIFT_IN, SHIFT_OUT};
use super::page::CodePage;

/// The pages under which `bytes` read best, if that is clearly better than under 037.
pub fn likely_pages(bytes: &[u8]) -> Vec<String> {
    let fits = |set: &DoubleBytes, run: &[u8]| {
        let pairs = run
            .split(|&byte| byte == SHIFT_IN)
            .next()
            .filter(|pairs| pairs.len() < run.len())
            .unwrap_or_default();
        let (pairs, odd) = pairs.as_chunks();
        pairs.len() > 1 && odd.is_empty() && pairs.iter().all(|&pair| set.text(pair).is_some())
    };
    let shifted: Vec<_> = bytes.split(|&byte| byte == SHIFT_OUT).skip(1).collect();
    let fitting = SETS
        .iter()
        .filter(|set| 2 * shifted.iter().filter(|run| fits(set, run)).count() > shifted.len());
    let mut pages: Vec<_> = fitting.flat_map(|set| set.pages).collect();
    pages.sort();
    if !pages.is_empty() {
        return pages.into_iter().map(u16::to_string).collect();
    }
    let single_byte = CodePage::ebcdic_names()
        .filter(|name| name.parse().ok().and_then(DoubleBytes::of).is_none());
    let scored: Vec<_> =
        single_byte.filter_map(|name| Some((score(&name.parse().ok()?, bytes), name))).collect();
    let usual = scored[0].0;
    let best = scored.iter().map(|(score, _)| *score).max().unwrap_or(0);
    scored
        .into_iter()
        .filter(|(score, _)| *score == best && best > usual + usual / 2 + 1)
        .map(|(_, name)| name)
        .collect()
}

/// Counts what looks like language: whole words with a national letter, and closed brackets.
fn score(page: &CodePage, bytes: &[u8]) -> usize {
    let text: String = bytes.iter().map(|&byte| page.character(byte).unwrap_or('\0')).collect();
    let is_word = |word: &&str| {
        let letters = word.chars().count();
        let national = word.chars().filter(|c| !c.is_ascii()).count();
        let other_script = word.chars().all(|c| c >= '\u{370}');
        let rest = || word.chars().skip(1);
        let one_case = rest().all(char::is_lowercase) || word.chars().all(char::is_uppercase);
        letters >= 4
            && national > 0
            && word.chars().all(char::is_alphabetic)
            && one_case
            && (other_script || 2 * national < letters)
    };
    let is_bracketed = |after: &&str| {
        after.split_once(']').is_some_and(|(inside, _)| {
            (1..40).contains(&inside.len())
                && inside.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ')
        })
    };
    let words = text
        .split(' ')
        .map(|word| word.trim_matches(|c: char| c.is_ascii_digit() || ".,-".contains(c)));
    words.filter(is_word).count() + text.split('[').skip(1).filter(is_bracketed).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_suggested_only_if_it_is_clearly_better() {
        // "Müller " in 273, which is "M}ller " in 037; and "Renée ", which is the same in both.
        let german = b"\xD4\xD0\x93\x93\x85\x99\x40";
        let either = b"\xD9\x85\x95\x51\x85\x40";
        let is_suggested = |words: usize| {
            likely_pages(&[german.repeat(words), either.repeat(10)].concat())
                .contains(&"273".into())
        };
        assert_eq!([0, 6, 7].map(is_suggested), [false, false, true]);
    }
}
