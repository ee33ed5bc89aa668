//! `--where` and `query`.

use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

fn loaded() -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 R. 05 K PIC X. 88 EARLY VALUE 'A' 'B'. 05 N PIC 9.");
    sandbox.write("keyroll.toml", "entity.e = { copybook = 'c.cpy', kind = 'event', key = ['K'] }");
    sandbox.write("in", ebcdic("A1A7B9C8")).ok("init");
    sandbox.ok("load e in --tier history");
    sandbox
}

#[test]
fn every_command_picks_the_same_records() {
    let sandbox = loaded();
    let picked =
        |command: &str, test: &str| sandbox.shell(&format!("keyroll {command} --where '{test}'"));
    let raw = ["export e", "sort in --copybook c.cpy --key K", "merge in --copybook c.cpy --key K"];
    for command in raw {
        assert_eq!(picked(command, "{EARLY} AND {N} > 1").exits(0).stdout, ebcdic("A7B9"));
    }
    let open = ["export e --format csv", "decode in --copybook c.cpy"];
    for command in open {
        assert_eq!(picked(command, "{EARLY} AND {N} > 1").exits(0).text(), "K,N\nA,7\nB,9\n");
    }
    for command in raw.into_iter().chain(open) {
        assert!(picked(command, "{M} > 1").exits(12).stderr.contains("--where"));
        assert!(picked(command, "1 / ({N} - 9) > 0").exits(8).stderr.contains("record 3"));
    }
}

#[test]
fn a_query_prints_its_one_output_and_stores_nothing() {
    let sandbox = loaded();
    let view = "VIEW q READS e FROM ALL SKIPIF({K} = PARAM(\"k\"))\r
        COLUMN K PIC X GROUP = {K} COLUMN N PIC 99 SUM = {N} ORDER BY N DESC ENDVIEW";
    let before = sandbox.write("q.view", view).files(".");
    assert_eq!(sandbox.ok("query q.view --param k=C").text(), "K,N\nB,9\nA,8\n");
    assert_eq!(sandbox.ok("query q.view --param k=A --format raw").stdout, ebcdic("B09C08"));
    assert!(sandbox.files(".") == before);
    sandbox.fails(12, "query q.view --param k=C -o q.view");
    sandbox.write("two.view", "VIEW a READS e FROM ALL ENDVIEW VIEW b READS e FROM ALL ENDVIEW");
    assert!(sandbox.fails(12, "query two.view").contains("one output"));
    sandbox.fails(12, "run --out -");
}
