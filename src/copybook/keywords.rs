//! Which words can be names. Those that start a clause cannot.

use super::class::Usage;

const MAX_NAME_CHARS: usize = 100;

/// The words with which Panvalet and Librarian include a member.
pub const LIBRARIAN_WORDS: [&str; 2] = ["++INCLUDE", "-INC"];

#[rustfmt::skip]
pub const CLAUSE_WORDS: &[&str] = &[
    "PIC", "PICTURE", "USAGE", "VALUE", "VALUES", "OCCURS", "REDEFINES", "RENAMES", "SIGN",
    "LEADING", "TRAILING", "SYNC", "SYNCHRONIZED", "SYNCHRONISED", "JUST", "JUSTIFIED", "BLANK",
    "EXTERNAL", "GLOBAL", "VOLATILE", "GROUP-USAGE", "IS", "INDEXED", "ASCENDING", "DESCENDING",
    "DEPENDING",
];

pub fn is_clause_word(word: &str) -> bool {
    CLAUSE_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
        || Usage::named(word).is_some()
}

pub fn is_name(word: &str) -> bool {
    word.chars().count() <= MAX_NAME_CHARS
        && word.chars().any(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphanumeric() || "-_:#@$".contains(c))
}
