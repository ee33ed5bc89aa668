//! The names of the store's files, relative to the repository.

use jiff::civil::Date;

use super::Tier;

pub const PUBLISHED: &str = "out";
pub const DATA: &str = "data";
pub const GENERATIONS: &str = "data/generations";
pub const PARTITIONS: &str = "data/partitions";
pub const OUTPUTS: &str = "data/outputs";
pub const FEEDS: &str = "data/feeds";
pub const ERASED: &str = "data/erased";
/// The folders whose files each belong to a generation.
pub const FOLDERS: [&str; 5] = [PARTITIONS, OUTPUTS, FEEDS, ERASED, GENERATIONS];
pub const PLANS: &str = "data/plans";
pub const JOURNAL: &str = "data/log";
/// The name that a file has while it is copied into a folder of `out/`.
pub const PARTIAL_OUTPUT: &str = ".keyroll-partial";
pub const LOCK: &str = "data/LOCK";
pub const PROGRESS: &str = "data/PROGRESS";
pub const POINTER: &str = "data/CURRENT";
pub const NEXT_POINTER: &str = "data/CURRENT.next";

pub fn manifest(generation: u64) -> String {
    format!("{GENERATIONS}/{generation:06}.json")
}

/// The manifest of `generation` as the erasure that is generation `erasure` has rewritten it.
pub fn edition(generation: u64, erasure: u64) -> String {
    format!("{GENERATIONS}/{generation:06}.{erasure:06}.json")
}

pub fn journal_entry(generation: u64) -> String {
    format!("{JOURNAL}/{generation:06}.json")
}

/// A file of the hashes of keys.
pub fn erased(name: &str, generation: u64) -> String {
    format!("{ERASED}/{name}.{generation:06}.sha256")
}

/// Where the writer of `generation` puts a file that a rename is to put in the place of another.
pub fn draft(generation: u64) -> String {
    format!("{GENERATIONS}/{generation:06}.draft")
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

/// The compressed copy of a roll's file number `number`, which was read for `name`.
pub fn copy(name: &str, number: usize, generation: u64) -> String {
    format!("{FEEDS}/{name}.{number}.{generation:06}.zst")
}

/// The marker file that says that the generations from this one on are a replay's, and count only
/// once the pointer names the last of them.
pub fn replay(generation: u64) -> String {
    output("replay.uncommitted", generation)
}

/// The marker file that exists from before the commit of a rollback or a replay until all the
/// outputs that it withdraws are gone.
pub fn withdrawal(generation: u64) -> String {
    output("rollback.unfinished", generation)
}

/// The generation that wrote `path`, if keyroll gives files exactly that name.
pub fn generation_of(path: &str) -> Option<u64> {
    let parts: Vec<_> = path.rsplit('/').next()?.split('.').collect();
    let generation = parts.iter().rev().nth(1)?.parse().ok()?;
    let ours = match parts[..] {
        [.., digits, _] if path.starts_with(OUTPUTS) => digits == format!("{generation:06}"),
        [name, number, _, _] if path.starts_with(FEEDS) => {
            copy(name, number.parse().ok()?, generation) == path
        }
        [name, _, _] if path.starts_with(ERASED) => erased(name, generation) == path,
        [earlier, _, _] => edition(earlier.parse().ok()?, generation) == path,
        [entity, tier, ref label @ .., _, _] if label.len() <= 1 => {
            partition(entity, tier.parse().ok()?, &label.concat(), generation)
                .iter()
                .any(|name| name == path)
        }
        _ => manifest(generation) == path || draft(generation) == path,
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
