//! `load` takes a master file as it comes.

use crate::bytes::ebcdic;
use crate::sandbox::Sandbox;

fn with_controls() -> Sandbox {
    let sandbox = Sandbox::with_copybook("01 A. 05 K PIC XX. 05 V PIC X.");
    let definition = "repository.codepage = 'ascii'\n[entity.a]\ncopybook = 'c.cpy'\nkind = 'current'\nkey = ['K']
        feed.header = { copybook = 't.cpy', mark = { field = 'MARK', value = '00' } }
        feed.trailer = { copybook = 't.cpy', mark = { field = 'MARK', value = '99' }, count = 'N' }";
    sandbox
        .write("t.cpy", "01 T. 05 MARK PIC XX. 05 N PIC 9.")
        .write("keyroll.toml", definition)
        .ok("init");
    sandbox
}

#[test]
fn every_form_of_a_master_file_gives_the_same_records() {
    let forms = [
        ("m", "", b"01a02b".to_vec()),
        ("m", "", b"00 01a02b992".to_vec()),
        ("m", "--recfm text", b"00\n01a\n02b\n992\n".to_vec()),
        ("m", "--codepage 037", ebcdic("00 01a02b992")),
        ("m", "--skip-header 1 --skip-trailer 1", b"HDR01a02bEND".to_vec()),
        ("m", "--copybook own.cpy", b"a01b02".to_vec()),
        ("m.csv", "", b"V;K\r\na;01\r\nb;02\r\n".to_vec()),
    ];
    for (name, flags, contents) in forms {
        let sandbox = with_controls();
        let load = format!("load a {name} --tier history {flags}");
        sandbox.write("own.cpy", "01 O. 05 V PIC X. 05 K PIC XX.").write(name, contents).ok(&load);
        assert!(sandbox.ok(&load).stderr.contains("loaded before"), "{flags}");
        assert_eq!(sandbox.ok("export a").text(), "01a02b", "{flags}");
    }
}

#[test]
fn a_master_file_is_held_against_its_trailer() {
    let sandbox = with_controls();
    for (contents, flags) in [("00 01a993", ""), ("00 01a", ""), ("01a", "--controls required")] {
        sandbox.write("m", contents).fails(8, &format!("load a m --tier history {flags}"));
    }
    sandbox.write("m", "00 993").ok("load a m --tier history --controls none");
    assert_eq!(sandbox.ok("export a").text(), "00 993");
}
