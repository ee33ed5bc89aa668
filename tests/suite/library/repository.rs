//! The jobs on a repository.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use keyroll::exit::{Call, Code, Exit, IdentifyExit};
use keyroll::{
    Date, Export, Format, Load, Recfm, Repository, Roll, Run, Settings, StoreReader, Tier,
};

use super::refusal;
use crate::sandbox::{Sandbox, eventually};

const DEFINITION: &str = "repository.codepage = 'ascii'
entity.e = { copybook = 'c.cpy', kind = 'current', key = ['K'] }\n";

fn repository(definition: &str, settings: Settings) -> (Sandbox, Repository) {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC 9(6). 05 V PIC X.");
    sandbox.write("keyroll.toml", definition);
    let repository = Repository::open(sandbox.path("."), settings).unwrap();
    repository.init().unwrap();
    (sandbox, repository)
}

/// A roll on a day of March 2026, whose feed is `records`.
fn roll(sandbox: &Sandbox, day: i8, records: &str) -> Roll {
    sandbox.write("feed", records);
    Roll::new(Date::new(2026, 3, day).unwrap()).feed("e", sandbox.path("feed"))
}

fn exported(repository: &Repository, request: &Export) -> String {
    let mut bytes = Vec::new();
    repository.export(request, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn settings_at_their_extremes_change_no_result() {
    for number in [0, usize::MAX] {
        let mut settings = Settings::default();
        settings.threads = number;
        settings.range_bytes = number;
        settings.sort_memory_bytes = number;
        let (sandbox, books) = repository(DEFINITION, settings);
        let mut request = roll(&sandbox, 2, "000002b000001a");
        request.sort_feeds = true;
        books.roll(&request).unwrap();
        let mut export = Export::new("e");
        export.format = Some(Format::Csv);
        assert_eq!(exported(&books, &export), "K,V\n1,a\n2,b\n");
    }
}

#[test]
fn requests_that_no_flags_could_make_are_refused() {
    let (sandbox, books) = repository(DEFINITION, Settings::default());
    let mut request = roll(&sandbox, 2, "000001a");
    assert_eq!(refusal(books.plan(&request, 0)), "a plan needs at least one shard");
    assert!(refusal(books.plan(&request, usize::MAX)).contains("at most 10000 shards"));

    request.date = Date::MIN;
    let mut load = Load::new("e", sandbox.path("feed"), Tier::History);
    load.date = Some(Date::MIN);
    let mut run = Run::new(sandbox.path("reports"));
    run.date = Some(Date::MIN);
    for reason in
        [refusal(books.roll(&request)), refusal(books.load(&load)), refusal(books.run(&run))]
    {
        assert!(reason.ends_with("is before the year 1"), "{reason}");
    }

    let mut export = Export::new("e");
    export.recfm = Recfm::Vb;
    export.blksize = Some(0);
    assert!(refusal(books.export(&export, Vec::new())).starts_with("a block has"));
    assert!(refusal(books.get(&[""; 0])).starts_with("give one value"));
    assert_eq!(books.status().unwrap().generation, 0);
}

#[test]
fn a_reader_keeps_to_its_generation_and_outlives_its_repository() {
    let mut settings = Settings::default();
    settings.range_bytes = 700;
    let (sandbox, books) = repository(DEFINITION, settings);
    let all = |value: char| (0..5000).map(|key| format!("{key:06}{value}")).collect::<String>();
    books.roll(&roll(&sandbox, 2, &all('a'))).unwrap();
    let reader = books.records(&Export::new("e")).unwrap();
    books.roll(&roll(&sandbox, 3, &all('b'))).unwrap();
    drop(books);
    let bytes: Vec<u8> = reader.flat_map(|record| record.unwrap().bytes().to_vec()).collect();
    assert!(bytes == all('a').as_bytes());
}

#[test]
fn an_interrupted_roll_commits_nothing_and_can_be_made_again() {
    let (sandbox, books) = repository(DEFINITION, Settings::default());
    let request = roll(&sandbox, 2, "000001a");
    books.settings().interrupted.store(true, Ordering::SeqCst);
    assert_eq!(books.roll(&request).unwrap_err().exit_code(), 16);
    books.settings().interrupted.store(false, Ordering::SeqCst);
    assert_eq!(exported(&books, &Export::new("e")), "");
    books.roll(&request).unwrap();
    assert_eq!(exported(&books, &Export::new("e")), "000001a");
}

/// An exit that stands still until the monitor has complained.
struct Stuck(Arc<OnceLock<String>>);

impl Exit for Stuck {}

impl IdentifyExit for Stuck {
    fn identify(&mut self, _: &mut Call) -> Code {
        eventually(|| self.0.get().is_some());
        Code::GoOn
    }
}

#[test]
fn a_monitor_announces_a_roll_and_names_the_exit_that_stalls() {
    let complaint = Arc::new(OnceLock::new());
    let shared = Arc::clone(&complaint);
    let mut settings = Settings::default();
    settings.exits.identify("stuck", move || Stuck(Arc::clone(&shared)));
    let definition = DEFINITION.replace(" }", ", feed.identify = 'stuck' }")
        + "repository.stall_seconds = 1\nexit.stuck.kind = 'identify'";
    let (sandbox, books) = repository(&definition, settings);
    let request = roll(&sandbox, 2, "000001a");
    let mut announced = None;
    let rolled = books.monitor(
        || books.roll(&request),
        |monitor| {
            monitor.announce(request.date);
            if let Some(error) = monitor.trouble() {
                announced = books.status().unwrap().running.map(|running| running.date);
                complaint.get_or_init(|| error.to_string());
            }
        },
    );
    assert_eq!(rolled.unwrap().report.generation, Some(1));
    assert!(complaint.get().unwrap().starts_with("the exit `stuck` at record 1: no progress"));
    assert_eq!(announced, Some(request.date));
    assert!(books.status().unwrap().running.is_none());
}

#[test]
fn a_broken_definition_still_gives_its_notify_command_and_its_store() {
    let (sandbox, books) = repository(DEFINITION, Settings::default());
    books.roll(&roll(&sandbox, 2, "000001a")).unwrap();
    sandbox.write("keyroll.toml", "repository = { notify = ['page', 'me'], kep = 1 }");
    let opened = Repository::open_with_notify(sandbox.path("."), Settings::default());
    assert!(opened.repository.is_err());
    assert_eq!(opened.notify, ["page", "me"]);
    let store = StoreReader::open(sandbox.path("."), Settings::default()).unwrap();
    let verified = store.verify().unwrap();
    assert_eq!((verified.records, verified.damage.len()), (1, 0));
    assert_eq!(store.log().unwrap()[0].stored_records, 1);
}
