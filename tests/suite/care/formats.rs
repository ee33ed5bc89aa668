//! Stores that other releases wrote.

use crate::sandbox::Sandbox;

/// `fixtures/store-1` must never be written anew: users have stores like it.
#[test]
fn a_store_of_format_1_opens_rolls_migrates_and_rolls_back() {
    let sandbox = Sandbox::with_fixture("store-1");
    let exports = || {
        ["account", "posting"].map(|name| sandbox.ok(&format!("export {name}")).text().to_owned())
    };
    let stored = ["120251230UKA220251230USA220260102UKA320260102USD", "1010102020303040"];
    assert_eq!(exports(), stored);
    sandbox.ok("verify");
    assert!(sandbox.ok("log").text().contains("roll of 2026-01-02"));
    assert!(
        sandbox
            .ok("roll --date 2026-01-02 --feed account=a2 --feed posting=p2")
            .stderr
            .contains("nothing was done")
    );
    assert!(
        sandbox.fails(12, "roll --date 2026-01-05 --feed posting=p2").contains("already applied")
    );

    sandbox.write("a", "100000000UKA300000000USA").ok("roll --date 2027-01-04 --feed account=a");
    assert_eq!(exports()[0], format!("{}320270104USA", stored[0]));
    sandbox.edit("POSTING.cpy", "999", "9(4)").ok("migrate");
    assert_eq!(exports()[1], "10010100202003030040");
    sandbox.edit("POSTING.cpy", "9(4)", "999").ok("rollback --before 2026-01-02");
    assert_eq!(exports(), ["120251230UKA220251230USA", "10102030"]);
}

#[test]
fn a_newer_format_is_refused_by_every_command() {
    let sandbox = Sandbox::with_fixture("store-1");
    let pointer = sandbox.text("data/CURRENT");
    let (path, _) = pointer.split_once(' ').unwrap();
    let body = "  \"format\": 2\n}\n";
    let checksum = crc_fast::crc64_nvme(body.as_bytes());
    sandbox.write(path, format!("{{\n  \"checksum\": \"{checksum:016x}\",\n{body}"));
    sandbox.write("data/CURRENT", format!("{path} {checksum:016x}\n"));
    for line in [
        "init",
        "check",
        "status",
        "log",
        "verify",
        "export account",
        "roll --date 2026-02-02",
        "rollback",
        "migrate",
    ] {
        assert!(sandbox.fails(12, line).contains("the store has format 2"), "{line}");
    }
}
