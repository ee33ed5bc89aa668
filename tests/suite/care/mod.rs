//! Looking after a repository: damage, real processes that fail, rollback, migration, scenarios.

mod damage;
mod formats;
mod late;
mod migrate;
mod processes;
mod repeats;
mod rollback;
mod scenarios;

use crate::sandbox::Sandbox;

/// The `current` entity `a` in ASCII, with the view `seen` of its feed.
fn books(copybook: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook(copybook);
    let entity = "[entity.a]\ncopybook = 'c.cpy'\nkind = 'current'\nkey = ['K']";
    let definition =
        format!("[repository]\ncodepage = 'ascii'\nviews = ['v']\nkeep = 3\n{entity}\n{keys}");
    sandbox
        .write("keyroll.toml", definition)
        .write("v", "VIEW seen READS a FROM FEED ENDVIEW")
        .ok("init");
    sandbox
}

const PLAIN: &str = "01 A. 05 K PIC 99. 05 V PIC X.";

/// Rolls a day of March 2026, with `records` as the file named after it.
fn roll(sandbox: &Sandbox, day: u8, records: &str) {
    sandbox
        .write(&format!("f{day}"), records)
        .ok(&format!("roll --date 2026-03-{day:02} --feed a=f{day}"));
}

fn exported(sandbox: &Sandbox) -> String {
    sandbox.ok("export a").text().to_owned()
}
