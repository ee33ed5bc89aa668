//! `init --copybook`: from a user's own file to a working definition.

use insta::assert_snapshot;

use crate::bytes::{ebcdic, unhex};
use crate::sandbox::Sandbox;

const ITEM: &str = "01 ITEM. 05 ID PIC 99. 05 DAY PIC 9(8). 05 NOTE PIC X.";

#[test]
fn three_commands_lead_to_a_first_roll() {
    let sandbox = Sandbox::new();
    sandbox.write("copy/Item\"s.v2.cpy", ITEM).write("old", ebcdic("0120250101A0220250101B"));
    sandbox.write("new", [unhex("000F0000"), ebcdic("0200000000C")].concat());
    let init = "-C books init --copybook copy/Item\"s.v2.cpy --key id --effective DAY --recfm v";
    let said = sandbox.ok(init).transcript() + &sandbox.text("books/keyroll.toml");
    assert_snapshot!(said + &sandbox.ok(init).transcript());
    sandbox.ok("-C books load item-s-v2 old --tier history");
    sandbox.ok("-C books roll --date 2026-01-02 --feed item-s-v2=new");
    let stored = sandbox.ok("-C books export item-s-v2").stdout;
    assert_eq!(stored, ebcdic("0120250101A0220250101B0220260102C"));
}

#[test]
fn full_feeds_need_no_editing() {
    let sandbox = Sandbox::new();
    sandbox.write("PROD.COPYLIB(ITEM)", ITEM);
    sandbox.ok("init --copybook PROD.COPYLIB(ITEM) --key ID --ignore DAY --deleted NOTE=D --full");
    sandbox.write("f", ebcdic("0120250101A0220250101B")).ok("load item f --tier history");
    sandbox
        .write("f", ebcdic("0220260102B"))
        .ok("roll --date 2026-01-02 --feed item=f --allow-deletes");
    assert_eq!(sandbox.ok("export item").stdout, ebcdic("0220250101B"));
}

#[test]
fn a_first_load_that_fails_says_what_to_do() {
    let sandbox = Sandbox::with_copybook(ITEM);
    sandbox.ok("init --copybook c.cpy --key NOTE --effective DAY");
    let undated = sandbox.write("f", ebcdic("0100000000A")).fails(8, "load c f --tier history");
    assert!(undated.contains("which stamps them"), "{undated}");
    sandbox.write("f", "0120250101A\n0220250101B\n0320250101C\n");
    let ascii = sandbox.fails(8, "load c f --tier history --recfm text");
    assert!(ascii.contains("ascii") && !ascii.contains("lrecl"), "{ascii}");
}

#[test]
fn the_flags_that_read_the_copybook_are_kept() {
    let sandbox = Sandbox::with_copybook("01 OTHER PIC X. 01 R. COPY PART.");
    sandbox.write("lib/PART.cpy", "05 :P:-A PIC 9. 05 :P:-B PIC X.").write("f", "1x  ");
    sandbox.ok("init");
    sandbox.ok("init --copybook c.cpy --key K-A,K-B --record R -I lib --replace :P:=K --lrecl 4 --codepage ascii --kind event --source-format free --tables fixed");
    sandbox.ok("roll --date 2026-01-02 --feed c=f");
    assert_eq!(sandbox.ok("export c --format csv").text(), "K-A,K-B\n1,x\n");
}

#[test]
fn a_second_entity_is_added_and_a_mistake_writes_nothing() {
    let sandbox = Sandbox::with_copybook(ITEM);
    let refused = |flags: &str| sandbox.fails(12, &format!("init --copybook c.cpy {flags}"));
    let mut said = refused("--key IDD");
    said += &refused("--key ID --effective NOTE");
    sandbox.ok("init --copybook c.cpy --key ID");
    said += &(refused("--key DAY") + &refused("--key ID --codepage ascii"));
    assert_snapshot!(said + &refused("--key NOTE --entity d") + &refused("--key ID --entity ../d"));

    let before = sandbox.text("keyroll.toml") + "# mine";
    sandbox.write("keyroll.toml", &before).ok("init --copybook c.cpy --key ID,DAY --entity d");
    assert!(sandbox.text("keyroll.toml").starts_with(&before));
    assert!(sandbox.ok("check").text().contains("d       current      11  ID, DAY"));
    for flags in ["--key ID", "--record R", "--copybook c.cpy"] {
        sandbox.fails(2, &format!("init {flags}"));
    }
}
