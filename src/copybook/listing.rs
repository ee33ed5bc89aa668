//! A layout as a copybook again: one file in fixed format, with every COPY expanded.

use super::condition::Condition;
use super::layout::Layout;

const AREA_A: usize = 7;
const AREA_B: usize = 11;
const CLAUSE_COLUMN: usize = 39;
const LINE_LEN: usize = 72;
const MAX_INDENT: usize = 23;

impl Layout {
    pub fn listing(&self) -> String {
        if self.appended > 0 {
            return self.listing_with_appended();
        }
        let mut text = String::new();
        for (id, item) in self.items.iter().enumerate() {
            let depth = self.lineage(id).skip(1).count() + usize::from(!self.in_record(id));
            sentence(&mut text, depth, item.level, item.label(), &item.clauses);
            for condition in &item.conditions {
                // A literal that no line holds would need continuation lines. It takes no storage.
                let words = value_words(condition);
                if words.iter().all(|word| AREA_B + word.chars().count() < LINE_LEN) {
                    sentence(&mut text, depth + 1, 88, &condition.name, &words);
                }
            }
        }
        text
    }

    /// Appended fields are in no record of the copybook, so they get a further one.
    fn listing_with_appended(&self) -> String {
        let mut text = String::new();
        if !self.in_record(0) {
            sentence(&mut text, 0, 1, "FILLER", &[]);
        }
        text += &self.without_appended().listing();
        sentence(&mut text, 0, 1, "KEYROLL-FIELDS", &[]);
        let picture = format!("X({})", self.spare_bytes(self.len).end);
        sentence(&mut text, 1, 5, "FILLER", &["PIC".to_owned(), picture]);
        for &id in self.split_top().1 {
            sentence(&mut text, 1, 5, self[id].label(), &self[id].clauses);
        }
        text
    }

    fn in_record(&self, id: usize) -> bool {
        self.lineage(id).any(|group| self[group].is_record())
    }
}

fn value_words(condition: &Condition) -> Vec<String> {
    let mut words = vec!["VALUE".to_owned()];
    for range in &condition.values {
        words.push(range.first.to_string());
        words.extend(range.last.iter().flat_map(|last| ["THRU".to_owned(), last.to_string()]));
    }
    words
}

fn sentence(text: &mut String, depth: usize, level: u8, name: &str, clauses: &[String]) {
    let mut line = format!("{:1$}{level:02} ", "", (AREA_A + 4 * depth).min(MAX_INDENT));
    for (at, word) in std::iter::once(name).chain(clauses.iter().map(String::as_str)).enumerate() {
        let len = line.chars().count();
        let word_len = word.chars().count();
        let mut start = if at == 1 { CLAUSE_COLUMN.max(len + 1) } else { len + 1 };
        if start + word_len >= LINE_LEN {
            *text += line.trim_end();
            text.push('\n');
            line.clear();
            start = if CLAUSE_COLUMN + word_len < LINE_LEN { CLAUSE_COLUMN } else { AREA_B };
        }
        line = format!("{line:start$}{word}");
    }
    *text += &line;
    *text += ".\n";
}

#[cfg(test)]
mod tests {
    use crate::copybook::{Layout, layout_of};

    #[test]
    fn a_listing_describes_the_same_layout() {
        let facts = |layout: &Layout| {
            let items = layout.items.iter().map(|item| {
                let conditions = format!("{:?}", item.conditions);
                (item.name.clone(), item.offset, item.len(), item.class.clone(), conditions)
            });
            items.collect::<Vec<_>>()
        };
        for source in [
            include_str!("../../fixtures/fuzz/copybook/every-clause"),
            include_str!("../../copybooks/TERM.cpy"),
            "05 A PIC X. 88 B VALUE 'I''M' SPACE THRU X'F1' ALL 'ab'. 05 C PIC S9 COMP SYNC.",
        ] {
            let layout = layout_of(source);
            let listing = layout.listing();
            assert!(listing.lines().all(|line| line.len() <= 72), "{listing}");
            assert_eq!(facts(&layout_of(&listing)), facts(&layout), "{listing}");
        }
    }
}
