//! The statistics of one field.

use std::collections::HashMap;

use crate::codec::{MomentFormat, Value};
use crate::convert::shaping::can_hold;
use crate::copybook::{ItemId, Layout};

const MAX_DISTINCT: usize = 1000;
const COMMONEST: usize = 3;
/// The patterns that are proposed. One that orders its day and month another way must be the only one that fits.
const PATTERNS: [&str; 13] = [
    "CCYY-MM-DD-HH.MI.SS.FFFFFF",
    "CCYY-MM-DD HH:MI:SS.FFFFFF",
    "CCYY-MM-DD HH:MI:SS",
    "CCYYMMDDHHMISS",
    "CCYY-MM-DD",
    "CCYY/MM/DD",
    "MM/DD/CCYY",
    "DD/MM/CCYY",
    "DD.MM.CCYY",
    "CCYYMMDD",
    "MMDDCCYY",
    "DDMMCCYY",
    "CCYYDDD",
];

/// What one field holds.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FieldProfile {
    /// Its column's name.
    pub name: String,
    /// How often it is there.
    pub count: u64,
    /// How often it has only spaces or low-values.
    pub blanks: u64,
    /// How often it is invalid.
    pub invalid: u64,
    /// Its least and its greatest value, unless it has none.
    pub range: Option<(String, String)>,
    /// Its commonest values, with their counts. Only its first 1,000 distinct values are counted.
    pub commonest: Vec<(String, u64)>,
}

/// A value, with what orders it: a number's size, or else its text.
type Ranked = (f64, Vec<u8>);

#[derive(Default)]
pub struct FieldStatistics {
    counts: FieldProfile,
    range: Option<[Ranked; 2]>,
    values: HashMap<Vec<u8>, u64>,
    /// The patterns that every value so far fits.
    patterns: Vec<(&'static str, MomentFormat)>,
    has_date: bool,
}

impl FieldStatistics {
    pub fn new(layout: &Layout, id: ItemId) -> Self {
        let patterns = PATTERNS
            .into_iter()
            .map(|pattern| (pattern, pattern.parse().expect("it is a pattern")));
        Self {
            patterns: patterns.filter(|(_, format)| can_hold(layout, id, format)).collect(),
            ..Self::default()
        }
    }

    /// Counts a value, which is `None` if it is invalid. `text` has it if it is text.
    pub fn add(&mut self, value: Option<Value>, text: &mut Vec<u8>) {
        self.counts.count += 1;
        let Some(value) = value else { return self.counts.invalid += 1 };
        let is_number = !matches!(value, Value::Text { .. });
        value.append_number(text);
        if text.is_empty() {
            return self.counts.blanks += 1;
        } else if let Some(count) = self.values.get_mut(text) {
            return *count += 1;
        } else if self.values.len() < MAX_DISTINCT {
            self.values.insert(text.clone(), 1);
        }
        let size = str::from_utf8(text)
            .ok()
            .filter(|_| is_number)
            .and_then(|digits| digits.parse().ok())
            .unwrap_or(0.0);
        let ranked = (size, text.clone());
        let [least, most] = self.range.get_or_insert_with(|| [ranked.clone(), ranked.clone()]);
        if ranked < *least {
            *least = ranked;
        } else if ranked > *most {
            *most = ranked;
        }
        self.patterns.retain(|(_, format)| match format.read_field(value, text) {
            Some(Some(moment)) => {
                self.has_date = true;
                matches!(moment.year(), 1850..=2200 | 9999)
            }
            Some(None) => true,
            None => false,
        });
    }

    pub fn date_pattern(&self) -> Option<&'static str> {
        let (first, _) =
            self.patterns.first().filter(|_| self.has_date && self.counts.invalid == 0)?;
        Some(*first).filter(|first| first.starts_with("CC") || self.patterns.len() == 1)
    }

    pub fn summary(&self, name: &str) -> FieldProfile {
        let shown = |text: &[u8]| String::from_utf8_lossy(text).into_owned();
        let mut commonest: Vec<_> =
            self.values.iter().map(|(text, &count)| (shown(text), count)).collect();
        commonest.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        commonest.truncate(COMMONEST);
        let range = self.range.as_ref().map(|[least, most]| (shown(&least.1), shown(&most.1)));
        FieldProfile { name: name.to_owned(), range, commonest, ..self.counts.clone() }
    }
}
