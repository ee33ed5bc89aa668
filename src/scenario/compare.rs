//! How two snapshots differ, field by field.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::render::SECTION;

/// The most differing lines that are shown of one section.
const MAX_LINES: usize = 40;

fn sections(text: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut sections = BTreeMap::<_, Vec<_>>::new();
    let mut title = "";
    for line in text.lines().filter(|line| !line.is_empty()) {
        title = line.strip_prefix(SECTION).unwrap_or(title);
        sections
            .entry(title)
            .or_default()
            .extend(Some(line).filter(|line| !line.starts_with(SECTION)));
    }
    sections
}

/// A line's names and values. They are parted by two spaces outside quotes.
fn cells(line: &str) -> Vec<(&str, &str)> {
    let mut cells = Vec::new();
    let mut start = 0;
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (at, character) in line.char_indices() {
        if !is_quoted && at >= start && line[at..].starts_with("  ") {
            cells.push(&line[std::mem::replace(&mut start, at + 2)..at]);
        }
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
    cells.push(&line[start..]);
    cells.into_iter().map(|cell| cell.split_once('=').unwrap_or((cell, ""))).collect()
}

pub fn differences(old: &str, new: &str) -> String {
    let old = sections(old);
    let new = sections(new);
    let mut text = String::new();
    for title in old.keys().chain(new.keys().filter(|title| !old.contains_key(*title))) {
        let [was, is] = [&old, &new].map(|sections| sections.get(title));
        if was == is {
            continue;
        }
        let lines = changed_lines(was.map_or(&[], Vec::as_slice), is.map_or(&[], Vec::as_slice));
        let remark = if was.is_none() {
            ", which is new"
        } else if is.is_none() {
            ", which is gone"
        } else {
            ""
        };
        text += &format!("  {title}{remark}\n");
        text.extend(lines.iter().take(MAX_LINES).map(|line| format!("    {line}\n")));
        text.extend(
            (lines.len() > MAX_LINES)
                .then(|| format!("    and {} more\n", lines.len() - MAX_LINES)),
        );
    }
    text
}

/// A line that went and one that came are taken for one record if they have most cells in common,
/// or the first.
fn changed_lines(old: &[&str], new: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for (tag, gone, come) in
        capture_diff_slices(Algorithm::Myers, old, new).iter().map(|step| step.as_tag_tuple())
    {
        if tag == DiffTag::Equal {
            continue;
        }
        let mut come: Vec<_> = new[come].iter().map(|&line| (line, cells(line))).collect();
        for at in gone {
            let was = cells(old[at]);
            let is_like = |is: &[_]| {
                was[0] == is[0]
                    || 2 * was.iter().filter(|cell| is.contains(cell)).count() > was.len()
            };
            lines.push(match come.iter().take(MAX_LINES).position(|(_, is)| is_like(is)) {
                Some(like) => format!(
                    "line {}, {}={}: {}",
                    at + 1,
                    was[0].0,
                    was[0].1,
                    changed_cells(&was, &come.remove(like).1)
                ),
                None => format!("removed {}", old[at]),
            });
        }
        lines.extend(come.iter().map(|(line, _)| format!("added {line}")));
    }
    lines
}

fn changed_cells(old: &[(&str, &str)], new: &[(&str, &str)]) -> String {
    let [mut gone, mut come] = [(old, new), (new, old)]
        .map(|(own, other)| own.iter().filter(|cell| !other.contains(cell)).collect::<Vec<_>>());
    let mut changes: Vec<_> = gone
        .drain(..)
        .map(|(name, was)| {
            let is = come
                .iter()
                .position(|(other, _)| other == name)
                .map_or("none", |at| come.remove(at).1);
            format!("{name} {was} -> {is}")
        })
        .collect();
    changes.extend(come.iter().map(|(name, is)| format!("{name} none -> {is}")));
    changes.join(", ")
}
