//! A step's result as text: sections of lines, each line a row of `NAME=value` cells.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::convert::{Inspected, inspect};
use crate::error::{Hex, IoContext, Result};
use crate::repository::Repository;
use crate::update::Report;
use crate::view::{Medium, Shape};

pub const SECTION: &str = "== ";

pub fn snapshot(
    repository: &Repository,
    store_root: &Path,
    outcome: &Result<Option<Report>>,
) -> Result<String> {
    let (mut text, catalog) = (String::new(), &repository.definition.views.catalog);
    let mut section = |title: String, body: String| {
        text += &format!("{}{SECTION}{title}\n{body}", if text.is_empty() { "" } else { "\n" });
    };
    let read = |name: &str| fs::read(store_root.join(name)).or_cannot("read", Path::new(name));
    let report = outcome
        .as_ref()
        .map_err(|error| section(format!("exit code {}", error.exit_code()), format!("{error}\n")));
    let report = report.ok().and_then(Option::as_ref);
    report.iter().for_each(|report| section("report".into(), counts(report)));
    let (manifest, ()) = repository.read(|_| Ok(()))?;
    for entity in &repository.definition.entities {
        for (tier, entry) in manifest.entities[&entity.name].partitions() {
            let title = format!("{} in {tier} {}", entity.name, entry.split);
            section(title.trim_end().to_owned(), records(&entity.shape, &read(&entry.path)?));
        }
    }
    for (name, output) in report.iter().flat_map(|report| &report.outputs) {
        let is_it = |&dataset: &_| {
            catalog.medium(dataset) == Some(Medium::Output) && catalog.name(dataset) == name
        };
        let shape = catalog.datasets().find(is_it).and_then(|output| catalog.shape(output));
        section(
            format!("output {name}"),
            records(shape.expect("it was written"), &read(&output.path)?),
        );
    }
    for (name, rejects) in report.iter().flat_map(|report| &report.rejects) {
        let reasons = read(&rejects.reasons)?;
        let lines = serde_json::Deserializer::from_slice(&reasons).into_iter::<Value>().flatten();
        section(
            format!("rejects of {name}"),
            lines.map(|reject| cells(&reject).join("  ") + "\n").collect(),
        );
    }
    Ok(text)
}

/// The plain values of an object that are not zero.
fn cells(object: &Value) -> Vec<String> {
    let plain = object.as_object().into_iter().flatten().filter(|(_, value)| match value {
        Value::Number(count) => count.as_u64() != Some(0),
        other => other.is_string() || *other == true,
    });
    plain.map(|(name, value)| format!("{name}={value}")).collect()
}

/// Without paths, hashes and workers.
fn counts(report: &Report) -> String {
    let mut text = String::new();
    let mut line = |name: String, object: Value| {
        text += &([vec![name], cells(&object)].concat().join("  ") + "\n")
    };
    line(
        format!("date={}", report.date),
        json!({ "moved_into": report.moved_into, "feeds_into": report.feeds_into, "supplement": report.supplement }),
    );
    report.entities.iter().for_each(|(name, counts)| line(format!("entity={name}"), json!(counts)));
    for (name, view) in &report.views {
        line(format!("view={name}"), json!(view));
        view.lookups
            .iter()
            .for_each(|(alias, counts)| line(format!("lookup={name}.{alias}"), json!(counts)));
    }
    for (kind, carriers) in [("pipe", &report.pipes), ("token", &report.tokens)] {
        carriers.iter().for_each(|(name, counts)| line(format!("{kind}={name}"), json!(counts)));
    }
    report
        .exits
        .iter()
        .for_each(|(name, calls)| line(format!("exit={name}"), json!({ "calls": calls })));
    text
}

/// Hex follows any value that does not tell its bytes, so two records that differ never look alike.
fn records(shape: &Shape, bytes: &[u8]) -> String {
    let cell = |field: Inspected| {
        let (is_usual, hex) =
            (field.is_spelled_as_usual(&shape.schema), format!("X'{}'", Hex(field.bytes)));
        let is_blank = field.bytes.iter().all(|&byte| byte == shape.codepage().space());
        let value = match field.value {
            _ if field.is_filler && is_blank => return None,
            Some(_) if is_usual => field.quoted(),
            Some(_) if !field.is_filler => format!("{}/{hex}", field.quoted()),
            _ => hex,
        };
        Some(format!("{}={value}", field.name))
    };
    let line = |record| {
        inspect(&shape.schema, record).into_iter().filter_map(cell).collect::<Vec<_>>().join("  ")
            + "\n"
    };
    bytes.chunks(shape.len()).map(line).collect()
}
