//! The words that start a clause, and so cannot be names.

use super::class::Usage;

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
