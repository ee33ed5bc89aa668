//! Rolls that succeed.

use insta::assert_snapshot;

use crate::bytes::unhex;
use crate::ledger::{accounts, balances, ledger, partitions, postings};
use crate::sandbox::Sandbox;

fn loaded() -> Sandbox {
    let ledger = ledger();
    ledger.write(
        "a",
        accounts(&[(-5, "20240101AMina00"), (1, "20240101AAda 00"), (2, "20240101ABert00")]),
    );
    ledger.write("b", balances(&[(1, 100, "A"), (2, -20, "A")]));
    ledger.write("p", postings(&[(1, "aa", 1), (1, "AA", 2), (1, "11", 3)]));
    for load in ["account a", "balance b", "posting p"] {
        ledger.ok(&format!("load {load} --tier history --date 2025-11-20"));
    }
    ledger
}

const ALL_FEEDS: &str = "--feed account=a --feed balance=b --feed posting=p";

#[test]
fn tiers_move_at_week_month_and_year_ends() {
    let ledger = loaded();
    let mut story = String::new();
    let mut roll = |why: &str, options: &str| {
        ledger.ok(&format!("roll {options}"));
        story += &format!("== {why}\n{}\n", partitions(&ledger));
    };
    ledger.write(
        "a",
        accounts(&[(1, "        AAda 21"), (2, "        ABo  21"), (3, "        ACy  21")]),
    );
    ledger.write("b", balances(&[(1, 100, "A"), (2, 5, "A")]));
    ledger.write("p", postings(&[(-5, "AA", 4), (1, "AA", 5)]));
    roll("Friday: 1 is unchanged, 2 changes, 3 is new", &format!("--date 2025-11-21 {ALL_FEEDS}"));
    ledger.write("a", accounts(&[(2, "        ABert24"), (3, "        DCy  24")]));
    ledger.write("b", balances(&[(1, 0, "D")]));
    ledger.write("p", postings(&[(1, "AA", 6), (1, "AA", 7)]));
    roll(
        "a new week: 2 changes back, 3 and a balance are deleted",
        &format!("--date 2025-11-24 {ALL_FEEDS}"),
    );
    roll("a new month, with no feeds", "--date 2025-12-01");
    ledger.write("a", accounts(&[(3, "        ACy  02")]));
    roll("a new year: 3 returns", "--date 2026-01-02 --feed account=a");
    assert_snapshot!(story);
    assert_snapshot!(
        "get",
        ledger.ok("get 2").transcript()
            + &ledger.ok("get -5").transcript()
            + &ledger.ok("get 9").transcript()
    );

    let in_force = |date: &str| ledger.ok(&format!("export account --as-of {date}")).stdout;
    assert_eq!(in_force("2023-12-31"), b"");
    let others = [(-5, "20240101AMina00"), (1, "20240101AAda 00")];
    assert_eq!(
        in_force("2025-11-23"),
        accounts(&[&others[..], &[(2, "20251121ABo  21"), (3, "20251121ACy  21")]].concat())
    );
    assert_eq!(
        in_force("2025-11-24"),
        accounts(&[&others[..], &[(2, "20251124ABert24")]].concat())
    );
}

#[test]
fn the_report_is_text_and_json() {
    let ledger = loaded();
    ledger.write(
        "a",
        accounts(&[(3, "        ACy  21"), (1, "        AAda 21"), (2, "        DBert21")]),
    );
    ledger.write("b", balances(&[(1, 0, "D"), (2, 5, "A")]));
    let run = ledger.ok(&format!(
        "roll --date 2025-11-21 {ALL_FEEDS} --into history --sort-feeds --again --report r.json"
    ));
    let json = ledger.text("r.json");
    let (timeless, _) = json.split_once("\"workers\"").unwrap();
    assert_snapshot!(run.transcript() + &ledger.ok("status").transcript() + timeless);
}

#[test]
fn a_tier_that_receives_nothing_keeps_its_file() {
    let ledger = loaded();
    ledger.write("b", balances(&[(7, 1, "A")])).ok("roll --date 2025-11-20 --feed balance=b");
    let before = ledger.files("data/partitions");
    let report =
        ledger.ok("roll --date 2025-11-21 --feed account=a --feed balance=b --report -").json();
    assert_eq!(
        (&report["entities"]["account"]["unchanged"], &report["entities"]["balance"]["unchanged"]),
        (&3.into(), &1.into())
    );
    assert_eq!(ledger.files("data/partitions"), before);
}

#[test]
fn a_dry_run_reports_the_same_counts_and_changes_no_file() {
    let ledger = loaded();
    let (roll, before) =
        (format!("roll --date 2026-01-02 {ALL_FEEDS} --again --report -"), ledger.files("."));
    let dry = ledger.ok(&format!("{roll} --dry-run")).json();
    assert_eq!(ledger.files("."), before);
    assert!(dry["generation"].is_null());
    assert_eq!(dry["entities"], ledger.ok(&roll).json()["entities"]);
}

#[test]
fn a_feed_may_be_standard_input() {
    let ledger = ledger();
    let feed = postings(&(0..30_000).flat_map(|number| [(number, "AA", 1); 4]).collect::<Vec<_>>());
    ledger.pipe("roll --date 2026-01-02 --feed posting=-", &feed).exits(0);
    assert_eq!(ledger.ok("export posting").stdout, feed);
    ledger.fails(12, "roll --date 2026-01-03 --feed posting=- --feed balance=-");
}

#[test]
fn keys_compare_by_value_and_keep_their_bytes() {
    let ledger = ledger();
    ledger
        .write("old", unhex("00001C 000C C1  00001C 123C C1"))
        .ok("load balance old --tier history");
    ledger
        .write("new", unhex("00001C 000D C1  00002C 123F C1"))
        .ok("roll --date 2026-01-02 --feed balance=new");
    assert_eq!(ledger.ok("export balance").stdout, unhex("00001C 000C C1  00002C 123F C1"));
}

#[test]
fn a_million_records_fit_under_one_key_and_the_limit_can_be_set() {
    let ledger = ledger();
    let feed = [
        postings(&[(1, "AA", 1)]),
        postings(&[(2, "AA", 2)]).repeat(1_000_000),
        postings(&[(3, "AA", 3)]),
    ]
    .concat();
    ledger.write("p", &feed).edit(
        "keyroll.toml",
        "[entity",
        "[repository]\nmax_buffer_records = 999_999\n[entity",
    );
    assert_snapshot!(ledger.fails(12, "roll --date 2026-01-02 --feed posting=p"));
    ledger
        .edit("keyroll.toml", "max_buffer_records = 999_999", "")
        .ok("roll --date 2026-01-02 --feed posting=p");
    ledger.ok("roll --date 2027-01-02");
    assert!(ledger.ok("export posting --tier history").stdout == feed);
}

#[test]
fn a_full_feed_may_delete_only_its_share_of_the_keys() {
    let ledger = loaded();
    ledger.edit(
        "keyroll.toml",
        "[entity.posting]",
        "[entity.balance.feed]\ncontents = 'full'\nrequired = true\n[entity.posting]",
    );
    ledger.write("b", balances(&[(2, -20, "A")]));
    let roll = "roll --date 2025-11-21 --feed balance=b";
    assert_snapshot!(ledger.fails(12, roll) + &ledger.fails(12, "roll --date 2025-11-21"));
    ledger.ok(&format!("{roll} --allow-deletes"));
    assert_eq!(ledger.ok("export balance --tier weekly").stdout, balances(&[(1, 100, "D")]));
}

#[test]
fn only_the_generations_of_kept_dates_stay_on_disk() {
    let ledger = ledger();
    ledger.edit("keyroll.toml", "[entity", "[repository]\nkeep = 2\ncalendar = 'manual'\n[entity");
    ledger
        .write("data/partitions/notes.txt", "mine")
        .write("data/partitions/balance.weekly.000001.dat.bak", "mine");
    for day in 1..=5 {
        ledger
            .write("b", balances(&[(1, day, "A")]))
            .ok(&format!("roll --date 2026-0{day}-01 --feed balance=b"));
    }
    assert_snapshot!(ledger.files("data").into_keys().collect::<Vec<_>>().join("\n"));
}

#[test]
fn an_output_never_replaces_a_file_of_the_repository() {
    let ledger = loaded();
    for path in ["data/CURRENT", "data/partitions/../new", "keyroll.toml", "ACCOUNT.cpy"] {
        ledger.fails(12, &format!("export account -o {path}"));
    }
    ledger.fails(12, "roll --date 2025-11-21 --feed account=a --report a");
    ledger.fails(16, "roll --date 2025-11-21 --feed account=a --report a/r.json");
    ledger.fails(16, "export account -o absent/../keyroll.toml");
}

#[test]
fn feeds_and_exports_may_be_in_open_formats_and_other_framings() {
    let ledger = ledger();
    ledger.edit(
        "keyroll.toml",
        "[entity.posting]",
        "[entity.balance.feed]\nrecfm = 'v'\n[entity.posting]",
    );
    ledger.write(
        "a.CSV",
        "Accounts\r\nholder;account_no;state;sent_at\r\nBo;2;A;21\r\nAda;1;A;21\r\n",
    );
    ledger
        .write("p.jsonl", r#"{"BOOK":"AA","AMOUNT":-7,"ACCOUNT-NO":1}"#)
        .write("b", unhex("0009 0000 00005C 001C"));
    let run = ledger.ok("roll --date 2026-03-02 --feed account=a.CSV --feed posting=p.jsonl --feed balance=b --sort-feeds");
    assert_eq!(
        run.stderr,
        "note: a.CSV: the header is on line 2; the text above it was passed over\n"
    );
    assert_eq!(
        ledger.ok("export account").stdout,
        accounts(&[(1, "20260302AAda 21"), (2, "20260302ABo  21")])
    );
    assert_eq!(ledger.ok("export balance --recfm v").stdout, unhex("000A 0000 00005C 001C 40"));
    assert_eq!(
        ledger.ok("export posting --format jsonl").text(),
        "{\"BOOK\":\"AA\",\"AMOUNT\":-7,\"ACCOUNT-NO\":1}\n"
    );
    ledger.ok("export account --fields HOLDER,SINCE --limit 1 -o a.csv");
    assert_eq!(ledger.read("a.csv"), b"HOLDER,SINCE\nAda,20260302\n");
    ledger.write("p.csv", "BOOK,AMOUNT,ACCOUNT-NO\nAA,1,1\nAA,123456,2\n");
    assert!(
        ledger
            .fails(8, "roll --date 2026-03-03 --feed posting=p.csv")
            .contains("p.csv, line 3, column 2, field AMOUNT")
    );
}
