//! `init`, and what to do after it.

use std::path::Path;

use super::render::{command_for, quoted};
use super::{Done, after_commit, args, print};
use crate::error::Result;
use crate::merge::Kind;
use crate::record::Recfm;
use crate::repository::{NewEntity, Repository};
use crate::settings::Settings;

pub fn init(folder: &Path, args: args::Init, settings: Settings) -> Result<Done> {
    let [definition, store] = ["keyroll.toml", "data"].map(|name| folder.join(name));
    let [definition, store] = [&definition, &store].map(|path| path.display());
    let (before, after) = match args.entity() {
        Some(entity) => {
            let verb = if entity.add_to(folder)? { "now defines" } else { "already defines" };
            let (name, kind) = (&entity.name, entity.kind);
            (
                format!("{definition} {verb} the {kind} entity `{name}`.\n{}", meaning(&entity)),
                next_steps(folder, &entity),
            )
        }
        None if Repository::write_template(folder)? => (
            String::new(),
            format!("Describe your entities in {definition}, then run `keyroll check`.\n"),
        ),
        None => Default::default(),
    };
    let created = match Repository::open(folder, settings)?.init()? {
        true => format!("Created an empty store in {store}.\n"),
        false => format!("{store} is a store already, and is left as it is.\n"),
    };
    Ok(after_commit([print(&[before, created, after].concat()).err()]))
}

/// What is hard to change once there are records, and easy to overlook.
fn meaning(entity: &NewEntity) -> String {
    let kept = match entity.kind {
        Kind::Snapshot => "Every version of a key is kept.",
        Kind::Current => "Only a key's newest record is kept; --effective would keep its history.",
        Kind::Event | Kind::Virtual => return "  Every record is kept.\n".into(),
    };
    let missing = if entity.is_full { "is deleted" } else { "stays; --full would delete it" };
    format!("  {kept}\n  A key that a feed lacks {missing}.\n")
}

fn next_steps(folder: &Path, entity: &NewEntity) -> String {
    let (keyroll, name) = (command_for(folder), quoted(&entity.name));
    let recfm = match entity.recfm {
        Recfm::F => String::new(),
        other => format!(" --recfm {other:?}").to_lowercase(),
    };
    format!(
        "\nNext, adopt the file that you have, and roll a day's feed into it:\n\n  \
         {keyroll} load {name} MASTER-FILE --tier history{recfm}\n  \
         {keyroll} roll --date YYYY-MM-DD --feed {name}=DAILY-FILE\n"
    )
}
