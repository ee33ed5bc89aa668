//! History without a wrapper copybook, and which bytes make a change.

use crate::sandbox::Sandbox;

fn entity(copybook: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_copybook(copybook);
    let definition = format!(
        "repository.codepage = 'ascii'\n[entity.a]\ncopybook = 'c.cpy'\nkey = ['K']\n{keys}"
    );
    sandbox.write("keyroll.toml", definition).ok("init");
    sandbox
}

/// Rolls a day of March 2026, and returns how many records changed.
fn changes(sandbox: &Sandbox, day: u8, file: &str, contents: impl AsRef<[u8]>) -> u64 {
    let report = sandbox
        .write(file, contents)
        .ok(&format!("roll --date 2026-03-{day:02} --feed a={file} --report -"))
        .json();
    report["entities"]["a"]["changed"].as_u64().unwrap()
}

#[test]
fn any_copybook_gets_a_history_and_gives_each_days_file_back() {
    let copybooks = [
        "01 A. 03 K PIC 9. 03 P. 07 V PIC X. 07 FILLER PIC X. 03 Q REDEFINES P. 07 W PIC XX.",
        "01 A. 05 K PIC 9. 05 V PIC X. 01 B. 02 PIC XX. 02 W PIC X.",
        "01 A. 05 K PIC 9. 05 N PIC 9. 05 T PIC X OCCURS 0 TO 1 DEPENDING ON N.",
    ];
    for copybook in copybooks {
        let sandbox = Sandbox::with_copybook(copybook);
        sandbox
            .ok("init --copybook c.cpy --key K --kind snapshot --full --codepage ascii --entity a");
        let days = ["11a21a30 ", "11b30 ", "11b21a30 "];
        assert!(
            sandbox
                .write("old", days[0])
                .fails(12, "load a old --tier history")
                .contains("pass --date")
        );
        sandbox.ok("load a old --tier history --date 2026-03-01");
        sandbox.edit("keyroll.toml", "contents", "max_deletes = 1\ncontents");
        assert_eq!(
            [changes(&sandbox, 2, "f", days[1]), changes(&sandbox, 3, "f", days[2])],
            [1, 0]
        );
        for (day, file) in days.iter().enumerate() {
            assert_eq!(sandbox.ok(&format!("export a --as-of 2026-03-0{}", day + 1)).text(), *file);
        }
        let history = "11a20260301 11b20260302 21a20260301 21a20260302Y21a20260303 30 20260301 ";
        assert_eq!(sandbox.ok("export a").text(), history, "{copybook}");
    }
}

#[test]
fn bytes_past_a_tables_last_entry_are_no_change() {
    let sandbox = entity(
        "01 A. 05 K PIC 9. 05 N PIC 9. 05 T PIC X OCCURS 0 TO 3 DEPENDING ON N.",
        "kind = 'current'",
    );
    let feeds = [(2, "11abc"), (3, "11axy"), (4, "12axy"), (5, "12abq")];
    assert_eq!(feeds.map(|(day, feed)| changes(&sandbox, day, "f", feed)), [0, 0, 1, 1]);
}

#[test]
fn text_says_nothing_of_filler_or_of_the_choice_of_a_sign() {
    let copybook = "01 A. 05 K PIC 9. 05 FILLER PIC X. 05 N PIC S9 COMP-3.";
    let sandbox = entity(copybook, "kind = 'current'");
    changes(&sandbox, 2, "f", b"1x\x5F");
    assert_eq!(changes(&sandbox, 3, "f.csv", "K,N\n1,5\n"), 0);
    assert_eq!(changes(&sandbox, 4, "f", b"1y\x5F"), 1);
    assert_eq!(changes(&sandbox, 5, "f.jsonl", "{\"K\": 1, \"N\": -5}\n"), 1);

    let sandbox = entity(copybook, "kind = 'current'\nignore = ['FILLER']");
    assert_eq!(
        [changes(&sandbox, 2, "f", b"1x\x5C"), changes(&sandbox, 3, "f", b"1y\x5C")],
        [0, 0]
    );
}

#[test]
fn a_full_feed_deletes_only_within_what_it_covers() {
    let keys =
        "kind = 'current'\nfeed = { contents = 'full', covers = 'FIRM', max_deletes = '100%' }";
    let sandbox = entity("01 A. 05 K PIC 9. 05 FIRM PIC X.", keys);
    changes(&sandbox, 2, "f", "1A2B3A4B");
    changes(&sandbox, 3, "f", "3A");
    assert_eq!(sandbox.ok("export a").text(), "2B3A4B");
}

#[test]
fn pinned_settings_leave_nothing_of_a_csv_feed_to_a_guess() {
    let keys =
        "kind = 'current'\nfeed = { delimiter = ';', decimal = 'comma', encoding = 'utf-8' }";
    let sandbox = entity("01 A. 05 K PIC 9. 05 N PIC 9(4)V999. 05 T PIC X.", keys);
    changes(&sandbox, 2, "f.csv", "K;N;T\n1;1.000;a\n");
    assert_eq!(sandbox.ok("export a").text(), "11000000a");
    assert!(
        sandbox
            .write("g.csv", b"K;N;T\n1;1;\xE9\n")
            .fails(8, "roll --date 2026-03-03 --feed a=g.csv")
            .contains("UTF-8")
    );
}

#[test]
fn csv_that_is_not_what_it_seems_is_noticed() {
    let sandbox = Sandbox::with_copybook("01 A. 05 K PIC 9. 05 T PIC X(20).");
    sandbox.convert("encode", "K,T\n1,\"Al\n2,x\n3,\"Bo\"\n").exits(8);
    assert!(sandbox.convert("encode", "K,T\n1,Al\n2,B").exits(0).stderr.contains("line"));
    let french = sandbox.convert("encode --codepage latin1", b"K,T\r\n1,H\xE9l\xE8ne\r\n").exits(0);
    assert!(french.stdout.starts_with(b"1H\xE9l\xE8ne "));
}

#[test]
fn events_with_one_key_go_by_the_value_that_they_are_split_by() {
    let sandbox =
        entity("01 A. 05 K PIC 9. 05 CO PIC S999 COMP-3.", "kind = 'event'\nsplit_by = 'CO'");
    changes(&sandbox, 2, "f.csv", "K,CO\n1,10\n1,-1\n1,9\n");
    changes(&sandbox, 9, "f.csv", "K,CO\n1,2\n1,-5\n");
    assert_eq!(sandbox.ok("export a --format csv").text(), "K,CO\n1,-5\n1,-1\n1,2\n1,9\n1,10\n");

    // The new values would fit in their own tier, but not with the others at the week's end.
    let many: String = (100..196).map(|value| format!("2,{value}\n")).collect();
    let refusal = sandbox
        .write("f.csv", format!("K,CO\n{many}"))
        .fails(12, "roll --date 2026-03-16 --feed a=f.csv");
    assert!(refusal.contains("more than 100 values"));
}

#[test]
fn a_field_is_ignored_only_in_the_records_that_have_its_branch() {
    let copybook =
        "01 A. 05 K PIC 9. 05 T PIC X. 05 P. 10 NOTE PIC XX. 05 Q REDEFINES P. 10 OWED PIC 99.";
    let sandbox =
        entity(copybook, "kind = 'current'\nignore = ['NOTE']\nwhen = ['T=P:P', 'T=Q:Q']");
    let feeds = [(2, "1Pab2Q12"), (3, "1Pcd2Q12"), (4, "1Pcd2Q13")];
    assert_eq!(feeds.map(|(day, feed)| changes(&sandbox, day, "f", feed)), [0, 0, 1]);
}
