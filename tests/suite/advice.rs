//! An error names the flag or the setting that cures it, and the cure gives the right records.

use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

const DEFINITION: &str = "[repository]
views = ['post.view']

[entity.policy]
copybook = 'POLICY.cpy'
kind = 'current'
key = ['POLICY-NO']

[entity.txn]
copybook = 'TXN.cpy'
kind = 'event'
key = ['POLICY-NO']

[entity.txn.feed]
";
const POST: &str = "VIEW post READS txn FROM FEED
  LOOKUP old IN policy
  RECORD policy FROM old
  SET PAID = {old.PAID} + {AMOUNT}
  WRITE(SOURCE=DATA, DEST=ENTITY={policy})
ENDVIEW";
const TRANSACTIONS: [&str; 3] = ["P0010010", "P0020020", "P0030030"];
const POSTED: &str = "POLICY-NO,PAID\nP001,11\nP002,22\nP003,33\n";
const ROLL: &str = "roll --date 2026-03-03 --feed txn=feed";

fn empty_books() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("keyroll.toml", DEFINITION).write("post.view", POST);
    sandbox.write("POLICY.cpy", "01 POLICY. 05 POLICY-NO PIC X(4). 05 PAID PIC 9(4).");
    sandbox.write("TXN.cpy", "01 TXN. 05 POLICY-NO PIC X(4). 05 AMOUNT PIC 9(4).");
    sandbox.write("master", ebcdic("P0010001P0020002P0030003"));
    sandbox.write("feed", ebcdic(&TRANSACTIONS.concat())).ok("init");
    sandbox
}

fn books() -> Sandbox {
    let sandbox = empty_books();
    sandbox.ok("load policy master --tier history --date 2026-03-02");
    sandbox
}

fn policies(sandbox: &Sandbox) -> String {
    sandbox.ok("export policy --format csv").text().to_owned()
}

/// The text in `message` between `before` and `after`.
#[track_caller]
fn between<'m>(message: &'m str, before: &str, after: &str) -> &'m str {
    let found = message.split_once(before).and_then(|(_, rest)| rest.split_once(after));
    found.unwrap_or_else(|| panic!("{before}…{after} is not in: {message}")).0
}

#[test]
fn a_feed_in_another_form_is_cured_by_the_settings_that_its_error_spells() {
    let each = |form: &dyn Fn(&str) -> Vec<u8>| TRANSACTIONS.map(form).concat();
    for feed in [
        each(&|record| [vec![0, 12, 0, 0], ebcdic(record)].concat()),
        each(&|record| ebcdic(&format!("{record:24}"))),
        each(&|record| ebcdic(&format!("{record:10}"))),
    ] {
        let sandbox = books();
        let message = sandbox.write("feed", feed).fails(8, ROLL);
        let settings = between(&message, "write `", "` under [entity.txn.feed]");
        let settings = settings.replace("` and `", "\n");
        sandbox.write("keyroll.toml", format!("{DEFINITION}{settings}")).ok(ROLL);
        assert_eq!(policies(&sandbox), POSTED, "{message}");
    }
}

#[test]
fn a_feed_with_odd_length_words_is_cured_by_decoding_it_first() {
    let sandbox = books();
    let with_word = |record| [vec![12, 0, 0, 0], ebcdic(record)].concat();
    let message = sandbox.write("feed", TRANSACTIONS.map(with_word).concat()).fails(8, ROLL);
    assert!(message.contains("decode the file to JSON Lines"), "{message}");
    sandbox.ok(&format!(
        "decode feed --copybook TXN.cpy {} -o feed.jsonl",
        between(&message, "try ", "\n")
    ));
    sandbox.ok(&format!("{ROLL}.jsonl"));
    assert_eq!(policies(&sandbox), POSTED);
}

#[test]
fn a_header_and_a_trailer_are_named_as_settings() {
    let sandbox = books();
    let feed = ebcdic(&format!("HEADER  {}TRAILER ", TRANSACTIONS.concat()));
    sandbox.write("feed", feed).write("C.cpy", "01 C PIC X(8).");
    let message = sandbox.fails(8, ROLL);
    assert!(message.contains("define `header` and `trailer` under [entity.txn.feed]"), "{message}");
    let settings = "header.copybook = 'C.cpy'\ntrailer.copybook = 'C.cpy'";
    sandbox.write("keyroll.toml", format!("{DEFINITION}{settings}")).ok(ROLL);
    assert_eq!(policies(&sandbox), POSTED);
}

#[test]
fn a_master_in_ascii_is_refused_until_its_code_page_is_given() {
    let sandbox = empty_books();
    let master: String = (1..10).map(|number| format!("P00{number}000{number}")).collect();
    let load = "load policy master --tier history";
    let message = sandbox.write("master", master).fails(8, load);
    sandbox.ok(&format!("{load} {}", between(&message, "try ", "\n")));
    assert!(policies(&sandbox).starts_with("POLICY-NO,PAID\nP001,1\nP002,2\n"));
}

#[test]
fn a_wrong_feed_of_an_earlier_date_is_replaced_and_not_added_to() {
    let sandbox = books();
    sandbox.write("wrong", ebcdic("P0019000")).ok("roll --date 2026-03-03 --feed txn=wrong");
    sandbox.ok("roll --date 2026-03-04");
    let message = sandbox.fails(12, ROLL);
    sandbox.ok(&format!("{ROLL} {}", between(&message, "that was wrong, pass ", "\n")));
    assert_eq!(policies(&sandbox), POSTED);
}

#[test]
fn a_feed_that_was_corrected_in_place_is_taken_with_instead() {
    let sandbox = books();
    sandbox.write("feed", ebcdic("P0019000")).ok(ROLL);
    sandbox.write("feed", ebcdic(&TRANSACTIONS.concat())).ok("roll --date 2026-03-04");
    let message = sandbox.fails(12, &format!("{ROLL} --late"));
    sandbox.ok(&format!("{ROLL} {}", between(&message, "its own date with ", "\n")));
    assert_eq!(policies(&sandbox), POSTED);
}

#[test]
fn a_mistyped_year_is_warned_of_and_can_be_undone() {
    let sandbox = books();
    let warning = sandbox.ok(&ROLL.replace("2026", "2062")).stderr;
    assert!(warning.contains("13150 days after 2026-03-02"), "{warning}");
    sandbox.ok(between(&sandbox.fails(12, ROLL), "`keyroll ", "`"));
    sandbox.ok(ROLL);
    assert_eq!(policies(&sandbox), POSTED);
}

#[test]
fn old_events_are_stored_after_the_first_roll_without_being_posted() {
    let sandbox = books();
    sandbox.write("FILE", ebcdic("P0019000")).ok(ROLL);
    let message = sandbox.fails(12, "load txn FILE --tier history");
    sandbox.ok(between(&message, "without running any view, use `keyroll ", "`"));
    assert_eq!(policies(&sandbox), POSTED);
    assert!(sandbox.ok("export txn --format csv").text().contains("P001,9000\n"));
}

#[test]
fn an_earlier_state_of_a_current_entity_is_known_on_its_day() {
    let sandbox = books();
    sandbox.ok(ROLL);
    sandbox.write("next", ebcdic("P0010500")).ok("roll --date 2026-03-04 --feed txn=next");
    let message = sandbox.fails(12, "export policy --as-of 2026-03-03");
    let flag = between(&message, "or pass ", " for those");
    assert_eq!(sandbox.ok(&format!("export policy --format csv {flag}")).text(), POSTED);
}

#[test]
fn a_blank_amount_becomes_a_reject_with_the_named_settings() {
    let sandbox = books();
    let message = sandbox.write("feed", ebcdic("P0010010P002    P0030030")).fails(8, ROLL);
    assert!(message.contains("`check_numerics` and `max_rejects`"), "{message}");
    sandbox.write("keyroll.toml", format!("{DEFINITION}check_numerics = true\nmax_rejects = 1"));
    sandbox.run(ROLL).exits(4);
    assert_eq!(policies(&sandbox), POSTED.replace("P002,22", "P002,2"));
}

#[test]
fn a_setting_in_the_wrong_section_is_sent_to_its_own() {
    let sandbox = books();
    for (setting, help) in [
        ("keep = 3", "`keep` belongs under [repository]"),
        ("retain = '7 years'", "`retain` belongs under [entity.NAME]"),
        ("codepage =\u{A0}'037'", "no-break space"),
    ] {
        let message =
            sandbox.write("keyroll.toml", format!("{DEFINITION}{setting}")).fails(12, "check");
        assert!(message.contains(help), "{message}");
    }
}

#[test]
fn a_view_that_would_post_every_stored_event_again_is_warned_of() {
    let sandbox = books();
    assert_eq!(sandbox.ok("check").stderr, "");
    let warning = sandbox.edit("post.view", "FROM FEED", "FROM ALL").ok("check").stderr;
    assert!(warning.contains("post all the stored events again; FROM FEED"), "{warning}");
    assert_eq!(sandbox.edit("post.view", "FROM ALL", "FROM ALL ONDEMAND").ok("check").stderr, "");
}

#[test]
fn a_list_of_keys_may_have_them_in_any_column_that_its_heading_names() {
    let sandbox = books();
    sandbox
        .write("keys.csv", "sep=;\r\nWHY;policy-no\r\nP001;P002\r\n")
        .ok("erase --keys keys.csv");
    assert_eq!(policies(&sandbox), "POLICY-NO,PAID\nP001,1\nP003,3\n");
}

#[test]
fn a_character_that_a_guessed_encoding_made_is_blamed_on_the_guess() {
    let sandbox = Sandbox::with_copybook("01 R. 05 NAME PIC X(4).");
    let turkish = b"NAME\nAy\xFEe\n";
    let message = sandbox.convert("encode --codepage 1026", turkish).exits(8).stderr;
    assert!(message.contains("--encoding"), "{message}");
    let cured = sandbox.convert("encode --codepage 1026 --encoding windows-1254", turkish);
    assert_eq!(cured.exits(0).stdout, [0xC1, 0xA8, 0x6A, 0x85]);
}

#[test]
fn a_commands_example_comes_before_its_flags_on_one_line() {
    let help = Sandbox::new().ok("merge --help").text().to_owned();
    let example = between(&help, "Example: ", "\n");
    assert!(example.ends_with("-o all.dat") && help.find(example) < help.find("--recfm"), "{help}");
    let message = Sandbox::new().fails(2, "roll --date 2026-03-03 TXN.DAILY");
    assert!(message.contains("--feed policy=POLICY.DAILY"), "{message}");
}

#[test]
fn a_date_for_a_number_is_stored_with_the_named_flag() {
    let sandbox = Sandbox::with_copybook("01 R. 05 OPENED PIC 9(8).");
    let csv = "OPENED\n2026-01-31\n";
    let message = sandbox.convert("encode", csv).exits(8).stderr;
    let cured = sandbox.convert(&format!("encode {}", between(&message, "as in ", "\n")), csv);
    assert_eq!(cured.exits(0).stdout, ebcdic("20260131"));

    let stream = sandbox.convert("decode --format arrow", ebcdic("20260131")).exits(0).stdout;
    assert!(sandbox.convert("decode", stream).exits(8).stderr.contains("an Arrow stream"));
}

/// Books of one entity whose fields are all text, and twelve of its records with `padding` after each.
fn books_of_text(padding: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with_copybook("01 T. 05 ID PIC X(4). 05 NAME PIC X(8).");
    sandbox.ok("init --copybook c.cpy --key ID --entity txn");
    (sandbox, (1001..1013).map(|id| format!("{id}NAME{:<4}{padding}", id % 7)).collect())
}

#[test]
fn disorder_in_a_file_of_text_is_first_blamed_on_its_length_or_its_trailer() {
    let (sandbox, padded) = books_of_text("   ");
    let message = sandbox.write("feed", ebcdic(&padded)).fails(8, ROLL);
    assert!(message.contains("write `lrecl = 15` under [entity.txn.feed]"), "{message}");

    let (sandbox, records) = books_of_text("");
    let message = sandbox.write("feed", ebcdic(&format!("{records}TRL000000012"))).fails(8, ROLL);
    assert!(message.contains("define `trailer` under [entity.txn.feed]"), "{message}");
    let message = sandbox
        .write("sound", ebcdic(&records))
        .fails(8, "merge sound feed --copybook c.cpy --key ID -o out");
    assert!(message.contains("--skip-trailer 1") && message.contains("all the files"), "{message}");

    let swapped = records.replace("1005", "1099");
    let message = sandbox.write("feed", ebcdic(&swapped)).fails(8, ROLL);
    assert_eq!(message.matches("help:").count(), 1, "{message}");
}

#[test]
fn csv_under_another_name_is_called_csv() {
    let (sandbox, _) = books_of_text("");
    let csv = "ID,NAME\n1002,Bob\n1001,Ann\n";
    assert!(sandbox.write("feed", csv).fails(8, ROLL).contains("the ending .csv"));
    assert!(sandbox.fails(8, "decode feed --copybook c.cpy").contains("`keyroll encode`"));

    sandbox.write("feed.csv", csv).write("q.view", "VIEW q READS txn FROM FEED ENDVIEW");
    let query = "query q.view --feed txn=feed.csv";
    let flag = between(&sandbox.fails(8, query), "or pass ", "\n").to_owned();
    assert_eq!(sandbox.ok(&format!("{query} {flag}")).text(), "ID,NAME\n1001,Ann\n1002,Bob\n");
}

#[test]
fn an_output_length_that_would_be_ignored_is_warned_of() {
    let sandbox = books();
    sandbox.write("post.view", "VIEW post READS txn FROM FEED ENDVIEW");
    sandbox.write("keyroll.toml", format!("{DEFINITION}[output.post]\nlrecl = 80"));
    assert!(sandbox.ok("check").stderr.contains("`lrecl` has no effect without a `copybook`"));
}
