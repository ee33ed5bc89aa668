//! `sniff --profile`, as text.

use super::table::table;
use crate::common::{counted, grouped};
use crate::{FieldProfile, Profile};

/// A timestamp fits.
const VALUE_WIDTH: usize = 26;

fn row(field: &FieldProfile) -> Vec<String> {
    let shown = |value: &str| {
        let start =
            value.chars().take(VALUE_WIDTH).map(|own| if own.is_control() { '.' } else { own });
        start.chain(value.chars().nth(VALUE_WIDTH).map(|_| '…')).collect::<String>()
    };
    let (least, most) = field.range.clone().unwrap_or_default();
    let repeated = field.commonest.iter().filter(|(_, count)| *count > 1);
    let commonest: Vec<_> =
        repeated.map(|(value, count)| format!("{} ({})", shown(value), grouped(*count))).collect();
    let counts = [field.count, field.blanks, field.invalid].map(grouped);
    [field.name.clone()]
        .into_iter()
        .chain(counts)
        .chain([shown(&least), shown(&most), commonest.join(", ")])
        .collect()
}

pub fn render(profile: &Profile) -> String {
    let headings = ["field", ">count", ">blank", ">invalid", "least", "most", "commonest"];
    let mut text = format!(
        "{}\n{}\n",
        table(&headings, profile.fields.iter().map(row)),
        counted(profile.records, "record")
    );
    let flags = profile
        .when
        .iter()
        .map(|rule| ("when", rule))
        .chain(profile.as_date.iter().map(|rule| ("as-date", rule)));
    let flags: String = flags
        .map(|(flag, rule)| format!("  --{flag} '{}'\n", rule.replace('\'', "'\\''")))
        .collect();
    if !flags.is_empty() {
        text += &format!(
            "\nThese flags fit every record; check that they mean what the file does:\n{flags}"
        );
    }
    text
}
