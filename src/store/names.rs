//! The names of the store's files, relative to the repository.

use jiff::civil::Date;

use super::Tier;

pub const PUBLISHED: &str = "out";
pub const DATA: &str = "data";
pub const GENERATIONS: &str = "data/generations";
pub const PARTITIONS: &str = "data/partitions";
pub const OUTPUTS: &str = "data/outputs";
pub const PLANS: &str = "data/plans";
/// The name that a file has while it is copied into a folder of `out/`.
pub const PARTIAL_OUTPUT: &str = ".keyroll-partial";
pub const LOCK: &str = "data/LOCK";
pub const PROGRESS: &str = "data/PROGRESS";
pub const POINTER: &str = "data/CURRENT";
pub const NEXT_POINTER: &str = "data/CURRENT.next";

pub fn manifest(generation: u64) -> String {
    format!("{GENERATIONS}/{generation:06}.json")
}

/// The partition and its checksum file.
pub fn partition(entity: &str, tier: Tier, label: &str, generation: u64) -> [String; 2] {
    let dot = if label.is_empty() { "" } else { "." };
    ["dat", "sum"]
        .map(|ending| format!("{PARTITIONS}/{entity}.{tier}{dot}{label}.{generation:06}.{ending}"))
}

/// The folder for the outputs of a date's roll, or of one of its supplements.
pub fn published(date: Date, supplement: usize) -> String {
    match supplement {
        0 => format!("{PUBLISHED}/{date}"),
        number => format!("{PUBLISHED}/{date}/supplement-{number}"),
    }
}

/// Where the output `NAME.ENDING` waits to be published.
pub fn output(file: &str, generation: u64) -> String {
    let (name, ending) = file.rsplit_once('.').unwrap_or((file, ""));
    format!("{OUTPUTS}/{name}.{generation:06}.{ending}")
}

/// The marker file that exists from before a rollback's commit until all that it undid is gone.
pub fn withdrawal(generation: u64) -> String {
    output("rollback.unfinished", generation)
}

/// The generation that wrote `path`, if keyroll gives files exactly that name.
pub fn generation_of(path: &str) -> Option<u64> {
    let parts: Vec<_> = path.rsplit('/').next()?.split('.').collect();
    let generation = parts.iter().rev().nth(1)?.parse().ok()?;
    let ours = match parts[..] {
        [.., digits, _] if path.starts_with(OUTPUTS) => digits == format!("{generation:06}"),
        [entity, tier, ref label @ .., _, _] if label.len() <= 1 => {
            partition(entity, tier.parse().ok()?, &label.concat(), generation)
                .iter()
                .any(|name| name == path)
        }
        _ => manifest(generation) == path,
    };
    ours.then_some(generation)
}

/// The pointer repeats the manifest's checksum, so that a damaged digit cannot lead to another.
pub fn pointer(generation: u64, checksum: u64) -> String {
    format!("{} {checksum:016x}\n", manifest(generation))
}

pub fn pointed_generation(pointer: &[u8]) -> Option<u64> {
    generation_of(str::from_utf8(pointer).ok()?.split_once(' ')?.0)
}
