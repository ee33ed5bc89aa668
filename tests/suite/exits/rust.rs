//! An exit of each kind in Rust.

use std::sync::{Arc, Mutex};

use keyroll::exit::{
    Action, Call, Code, Exit, Exits, IdentifyExit, LookupExit, SourceExit, WriteExit,
};
use keyroll::{Date, Report, Repository, Roll, Settings};

use super::{THROUGH_X, exported, with_exit};
use crate::bytes::{ebcdic, from_ebcdic};
use crate::sandbox::Sandbox;

/// Any kind of exit, from a function.
#[derive(Clone)]
struct Calls<F>(F);

trait Answer: FnMut(&mut Call) -> Code + Send {}
impl<F: FnMut(&mut Call) -> Code + Send> Answer for F {}
impl<F: Answer> Exit for Calls<F> {}

impl<F: Answer> SourceExit for Calls<F> {
    fn read(&mut self, call: &mut Call) -> Code {
        self.0(call)
    }
    fn add(&mut self, call: &mut Call) -> Code {
        self.0(call)
    }
}

impl<F: Answer> IdentifyExit for Calls<F> {
    fn identify(&mut self, call: &mut Call) -> Code {
        self.0(call)
    }
}

impl<F: Answer> LookupExit for Calls<F> {
    fn lookup(&mut self, call: &mut Call) -> Code {
        self.0(call)
    }
}

impl<F: Answer> WriteExit for Calls<F> {
    fn write(&mut self, call: &mut Call) -> Code {
        self.0(call)
    }
}

/// Rolls `p` on four threads, with a range for each key.
fn roll(sandbox: &Sandbox, register: impl FnOnce(&mut Exits)) -> keyroll::Result<Report> {
    let mut settings = Settings::default();
    (settings.threads, settings.range_bytes) = (4, 1);
    register(&mut settings.exits);
    let roll = Roll::new(Date::new(2026, 3, 2).unwrap()).feed("posting", sandbox.path("p"));
    Ok(Repository::open(sandbox.path("."), settings)?.roll(&roll)?.report)
}

#[test]
fn an_identify_exit_skips_changes_routes_and_turns_deletions() {
    let tables = "feed.identify = 'x'\n[exit.x]\nkind = 'identify'\nentities = ['account']";
    let sandbox = with_exit(tables, "");
    sandbox.write("p", ebcdic("001A010001S000002C001003X000004Y000"));
    let identify = |call: &mut Call| {
        let text = from_ebcdic(call.record);
        let mut account = |state, action| {
            (*call.record, call.action) = (ebcdic(&format!("{}{state}", &text[..3])), action);
            call.entity = "account".into();
        };
        match &text[3..4] {
            "S" => return Code::Skip,
            "X" => account("A", Action::Delete),
            "Y" => account("D", Action::Update),
            "C" => call.record[6] = 0xF9,
            _ => {}
        }
        Code::GoOn
    };
    let report = roll(&sandbox, |exits| exits.identify("x", move || Calls(identify))).unwrap();
    assert_eq!(exported(&sandbox, "posting"), "001A010002C009");
    assert_eq!(exported(&sandbox, "account --tier weekly"), "003D004 ");
    assert_eq!(report.exits["x"], 5);
}

#[test]
fn a_routed_record_may_be_rejected_and_an_entity_that_gets_none_has_no_feed() {
    let sandbox = with_exit(
        "feed = { identify = 'x', max_rejects = 1 }\n[exit.x]\nkind = 'identify'\nentities = ['account']",
        "",
    );
    sandbox.write("p", ebcdic("X01A010"));
    let identify = |call: &mut Call| {
        call.record.truncate(4);
        call.entity = "account".into();
        Code::GoOn
    };
    let report = roll(&sandbox, |exits| exits.identify("x", move || Calls(identify))).unwrap();
    assert_eq!(sandbox.read(&report.rejects["posting"].path), ebcdic("X01A010"));
    assert!(!report.feeds.contains_key("account"));
}

#[test]
fn a_source_exit_adds_to_each_full_buffer() {
    let sandbox =
        with_exit("[exit.x]\nkind = 'source'\nreads = ['posting']\nentities = ['account']", "");
    let add = |call: &mut Call| {
        let count = (0..).take_while(|&at| call.get("posting", at).is_some()).count();
        let number = from_ebcdic(&call.get("posting", 0).unwrap()[..3]);
        call.insert("account", &ebcdic(&format!("{number}{count}")));
        Code::GoOn
    };
    roll(&sandbox, |exits| exits.source("x", move || Calls(add))).unwrap();
    assert_eq!(exported(&sandbox, "account"), "00120021");
}

#[test]
fn what_a_source_exit_delivers_must_be_in_order() {
    let sandbox = with_exit("[exit.x]\nkind = 'source'\ndelivers = 'account'", "");
    let make = || {
        let mut records = ["002A", "001A"].into_iter();
        Calls(move |call: &mut Call| {
            records
                .next()
                .map(|next| *call.record = ebcdic(next))
                .map_or(Code::Skip, |()| Code::GoOn)
        })
    };
    let message = roll(&sandbox, |exits| exits.source("x", make)).unwrap_err().to_string();
    assert!(
        message.starts_with("what the exit `x` delivered, record 2: out of order"),
        "{message}"
    );
}

#[test]
fn a_lookup_exit_answers_or_misses() {
    let views = "VIEW v READS posting FROM FEED LOOKUP u IN x KEY({KIND}) COLUMN N PIC 999 = {u.ITEMS} ENDVIEW";
    let sandbox =
        with_exit("[exit.x]\nkind = 'lookup'\ncopybook = 'USAGE.cpy'\nkey = ['KIND']", views);
    let lookup = |call: &mut Call| match from_ebcdic(call.record).as_str() {
        "A000" => {
            *call.record = ebcdic("A123");
            Code::GoOn
        }
        _ => Code::NOT_FOUND,
    };
    let other_key = |call: &mut Call| {
        call.record[0] = 0xE9;
        Code::GoOn
    };
    let error = roll(&sandbox, |exits| exits.lookup("x", move || Calls(other_key))).unwrap_err();
    assert!(
        error.to_string().ends_with(r#"it was asked for KIND "A", and gave KIND "Z""#),
        "{error}"
    );
    let report = roll(&sandbox, |exits| exits.lookup("x", move || Calls(lookup))).unwrap();
    assert_eq!(from_ebcdic(&sandbox.read("out/2026-03-02/v.dat")), "123000123");
    assert_eq!(report.views["v"].lookups["u"].missed, 1);
}

#[test]
fn an_exit_of_one_thread_is_opened_called_in_key_order_and_closed() {
    struct Diary(Arc<Mutex<Vec<String>>>, std::thread::ThreadId);
    impl Exit for Diary {
        fn open(&mut self, parameter: &str) -> Result<(), String> {
            self.0.lock().unwrap().push(parameter.into());
            Ok(())
        }
        fn close(&mut self) -> Result<(), String> {
            self.0.lock().unwrap().push("closed".into());
            Err("the disk is full".into())
        }
    }
    impl WriteExit for Diary {
        fn write(&mut self, call: &mut Call) -> Code {
            assert_eq!(std::thread::current().id(), self.1);
            self.0.lock().unwrap().push(from_ebcdic(call.record));
            Code::GoOn
        }
    }
    let sandbox = with_exit("[exit.x]\nkind = 'write'\nparameter = 'opened'", THROUGH_X);
    let records: Vec<_> = (0..900).map(|key| format!("{key:03}A001")).collect();
    sandbox.write("p", ebcdic(&records.concat()));
    let seen = Arc::<Mutex<Vec<String>>>::default();
    let shared = Arc::clone(&seen);
    let make = move || Diary(Arc::clone(&shared), std::thread::current().id());
    let error = roll(&sandbox, |exits| exits.write("x", make)).unwrap_err();
    assert_eq!(error.to_string(), "the exit `x` failed: when closed: the disk is full");
    assert_eq!(
        *seen.lock().unwrap(),
        [vec!["opened".into()], records, vec!["closed".into()]].concat()
    );
    assert_eq!(exported(&sandbox, "posting"), "");
}

#[test]
fn a_panic_in_an_exit_commits_nothing() {
    let sandbox = with_exit("[exit.x]\nkind = 'write'\nthreads = 'many'", THROUGH_X);
    let error =
        roll(&sandbox, |exits| exits.write("x", || Calls(|_: &mut Call| panic!("on purpose"))));
    assert_eq!(error.unwrap_err().exit_code(), 16);
    assert_eq!(exported(&sandbox, "posting"), "");
}
