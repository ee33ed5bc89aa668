//! A step's result as text: sections of lines, each line a row of `NAME=value` cells.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{Hex, IoContext};
use crate::{
    EntityKind, EntityStatus, Field, FieldValue, FileStatus, RecordType, Report, Repository,
    Result, Tier,
};

pub const SECTION: &str = "== ";

pub fn snapshot(
    repository: &Repository,
    store_root: &Path,
    outcome: &Result<Option<Report>>,
) -> Result<String> {
    let mut text = String::new();
    let mut section = |title: String, body: String| {
        text += &format!("{}{SECTION}{title}\n{body}", if text.is_empty() { "" } else { "\n" });
    };
    let read = |name: &str| fs::read(store_root.join(name)).or_cannot("read", Path::new(name));
    match outcome {
        Ok(Some(report)) => section("report".into(), counts(report)),
        Ok(None) => {}
        Err(error) => section(format!("exit code {}", error.exit_code()), format!("{error}\n")),
    }
    for (name, entity) in &repository.status()?.entities {
        let record_type = repository.record_type(name)?;
        for (tier, file) in files(entity) {
            let title = format!("{name} in {tier} {}", file.split);
            section(title.trim_end().to_owned(), records(&record_type, &read(&file.path)?));
        }
    }
    let Ok(Some(report)) = outcome else { return Ok(text) };
    for (name, output) in &report.outputs {
        let record_type = repository.output_record_type(name)?;
        section(format!("output {name}"), records(&record_type, &read(&output.path)?));
    }
    for (name, rejects) in &report.rejects {
        let reasons = read(&rejects.reasons)?;
        let lines = serde_json::Deserializer::from_slice(&reasons).into_iter::<Value>().flatten();
        section(
            format!("rejects of {name}"),
            lines.map(|reject| cells(&reject).join("  ") + "\n").collect(),
        );
    }
    Ok(text)
}

/// An entity's files, oldest tier first. Those of events go by their `split_by` value before that.
fn files(entity: &EntityStatus) -> Vec<(Tier, &FileStatus)> {
    let tiers = entity.tiers.iter();
    let mut files: Vec<_> =
        tiers.flat_map(|(&tier, files)| files.iter().map(move |file| (tier, file))).collect();
    if entity.kind == EntityKind::Event {
        files.sort_by_key(|(_, file)| &file.split);
    }
    files
}

/// The plain values of an object that are not zero.
fn cells(object: &Value) -> Vec<String> {
    let plain = object.as_object().into_iter().flatten().filter(|(_, value)| match value {
        Value::Number(count) => count.as_u64() != Some(0),
        other => other.is_string() || *other == true,
    });
    plain.map(|(name, value)| format!("{name}={value}")).collect()
}

/// The report's counts, without paths, hashes and workers.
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

/// A line for each record. Hex follows any value that does not tell its bytes, so that two
/// records that differ never look alike.
fn records(record_type: &RecordType, bytes: &[u8]) -> String {
    let space = record_type.codepage().space();
    let cell = |field: Field| {
        if field.is_filler && field.bytes.iter().all(|&byte| byte == space) {
            return None;
        }
        let Field { name, value, .. } = &field;
        let hex = Hex(field.bytes);
        Some(if field.is_canonical() {
            format!("{name}={value}")
        } else if field.is_filler || *value == FieldValue::Invalid {
            format!("{name}=X'{hex}'")
        } else {
            format!("{name}={value}/X'{hex}'")
        })
    };
    let line = |bytes: &[u8]| {
        let record = record_type.record(bytes);
        record.fields().into_iter().filter_map(cell).collect::<Vec<_>>().join("  ") + "\n"
    };
    bytes.chunks(record_type.record_length()).map(line).collect()
}
