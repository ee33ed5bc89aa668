//! Makes the export's names and texts safe for files, copybooks and views.

use std::collections::HashMap;

/// It leaves room for a suffix within keyroll's 64.
const MAX_NAME_BYTES: usize = 48;

/// The words that a copybook or a view would not take as the name of a field.
const RESERVED: &str = "FILLER PIC PICTURE USAGE VALUE VALUES OCCURS REDEFINES RENAMES SIGN LEADING TRAILING SYNC \
SYNCHRONIZED SYNCHRONISED JUST JUSTIFIED BLANK EXTERNAL GLOBAL VOLATILE GROUP-USAGE IS INDEXED ASCENDING DESCENDING \
DEPENDING DISPLAY DISPLAY-1 BINARY PACKED-DECIMAL INDEX POINTER POINTER-32 FUNCTION-POINTER PROCEDURE-POINTER NATIONAL \
NATIVE SORTABLE-BINARY SORTABLE-PACKED DYNAMIC OBJECT COPY REPLACE EJECT SKIP1 SKIP2 SKIP3 TITLE OF IN INPUT ASC DESC";

/// Letters, digits and `joint`, beginning with a letter.
fn plain(text: &str, joint: &str) -> String {
    let words: Vec<_> = text
        .split(|own: char| !own.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let mut name = words.join(joint);
    if !name.starts_with(|own: char| own.is_ascii_alphabetic()) {
        name.insert(0, 'N');
    }
    name.truncate(MAX_NAME_BYTES);
    name.trim_end_matches(joint).to_owned()
}

/// The name of a view, a file or a lookup.
pub fn dataset_name(text: &str) -> String {
    plain(text, "_")
}

/// The name of a field or a column, as COBOL would have it.
pub fn field_name(text: &str) -> String {
    let name = plain(text, "-").to_ascii_uppercase();
    let is_usage = ["COMP", "COMPUTATIONAL"].iter().any(|word| {
        name.strip_prefix(word)
            .is_some_and(|rest| rest.is_empty() || rest.len() == 2 && rest.starts_with('-'))
    });
    if is_usage || RESERVED.split(' ').any(|word| word == name) { name + "-FIELD" } else { name }
}

/// A text that stays on one line.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ").trim_end().to_owned()
}

/// Names that must differ in more than their letter case.
#[derive(Default, Clone)]
pub struct Names {
    /// How often each has been asked for.
    asked: HashMap<String, usize>,
}

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.asked.contains_key(&name.to_ascii_uppercase())
    }

    /// `name`, with a number after it if it is taken.
    pub fn claim(&mut self, name: &str) -> String {
        let count = self.asked.entry(name.to_ascii_uppercase()).or_default();
        *count += 1;
        match *count {
            1 => name.to_owned(),
            number => self.claim(&format!("{name}-{number}")),
        }
    }
}
