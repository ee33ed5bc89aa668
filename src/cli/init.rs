//! `init`, and what to do after it.

use std::path::Path;

use super::args::{self, Choice};
use super::console::{Done, after_commit, print, tell_warnings};
use super::render::{command_for, quoted};
use crate::{EntityKind, NewEntity, Recfm, Repository, Result, Settings};

pub fn init(folder: &Path, args: args::Init, settings: Settings) -> Result<Done> {
    let [definition, store] = ["keyroll.toml", "data"].map(|name| folder.join(name));
    let [definition, store] = [&definition, &store].map(|path| path.display());
    let (before, after) = match args.entity() {
        Some(entity) => {
            let verb = if entity.add_to(folder)? { "now defines" } else { "already defines" };
            let NewEntity { name, kind, .. } = &entity;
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
    let repository = Repository::open(folder, settings)?;
    tell_warnings(&repository.warnings());
    let created = if repository.init()? {
        format!("Created an empty store in {store}.\n")
    } else {
        format!("{store} is a store already, and is left as it is.\n")
    };
    Ok(after_commit([print(&[before, created, after].concat()).err()]))
}

/// The choices that are hard to change once there are records, and easy to overlook.
fn meaning(entity: &NewEntity) -> String {
    let kept = match entity.kind {
        EntityKind::Snapshot => "Every version of a key is kept.",
        EntityKind::Current => {
            "Only a key's newest record is kept; --effective would keep its history."
        }
        _ => return "  Every record is kept.\n".into(),
    };
    let missing = if entity.full { "is deleted" } else { "stays; --full would delete it" };
    format!("  {kept}\n  A key that a feed lacks {missing}.\n")
}

fn next_steps(folder: &Path, entity: &NewEntity) -> String {
    let keyroll = command_for(folder);
    let name = quoted(&entity.name);
    let recfm = match entity.recfm.spelling() {
        Some(word) if entity.recfm != Recfm::F => format!(" --recfm {}", word.get_name()),
        _ => String::new(),
    };
    let has_no_date = entity.kind == EntityKind::Snapshot && entity.effective.is_none();
    let date = if has_no_date { " --date YYYY-MM-DD" } else { "" };
    format!(
        "\nNext, adopt the file that you have, and roll a day's feed into it:\n\n  \
         {keyroll} load {name} MASTER-FILE --tier history{date}{recfm}\n  \
         {keyroll} roll --date YYYY-MM-DD --feed {name}=DAILY-FILE\n"
    )
}
