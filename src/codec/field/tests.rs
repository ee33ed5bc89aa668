use proptest::prelude::*;

use super::*;
use crate::copybook::layout_of;

struct Field(Dialect, Class, usize);

fn field(clauses: &str, codepage: &str, floats: Floats) -> Field {
    let layout = layout_of(&format!("01 F {clauses} ."));
    Field(
        Dialect { codepage: codepage.parse().unwrap(), floats },
        layout[0].class.clone(),
        layout.len,
    )
}

impl Field {
    fn write(&self, text: &str) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0xEE; self.2];
        self.0.write(&self.1, text, Notation::Plain, &mut bytes, &mut Vec::new()).map(|()| bytes)
    }

    fn read(&self, bytes: &[u8]) -> Option<String> {
        let mut text = Vec::new();
        self.0.read(&self.1, bytes, &mut text)?.append_number(&mut text);
        Some(String::from_utf8(text).unwrap())
    }

    #[track_caller]
    fn holds(&self, text: &str, bytes: &[u8]) {
        assert_eq!(self.write(text).unwrap(), bytes, "{text} as {:?}", self.1);
        assert_eq!(self.read(bytes).as_deref(), Some(text), "{:?}", self.1);
    }
}

#[test]
fn edited_pictures_follow_the_editing_rules() {
    let cases = [
        ("ZZ,ZZ9.99", "1234.50", " 1,234.50"),
        ("ZZ,ZZ9.99", "0.05", "     0.05"),
        ("ZZZ.ZZ", "0.05", "   .05"),
        ("ZZZ.ZZ", "0.00", "      "),
        ("**,***.**", "0.00", "******.**"),
        ("$**,**9.99", "12.00", "$****12.00"),
        ("$$,$$9.99CR", "-123.45", "  $123.45CR"),
        ("$$,$$9.99DB", "1234.00", "$1,234.00  "),
        ("$$$$.99", "0.12", "   $.12"),
        ("+++,++9", "-1234", " -1,234"),
        ("+++,++9", "123", "   +123"),
        ("----9", "12", "   12"),
        ("--.--", "-0.01", " -.01"),
        ("+9(3)", "-7", "-007"),
        ("Z(3)VZZ-", "-0.07", "   07-"),
        ("99/99B00", "1231", "12/31 00"),
        ("ZZ9PP", "1200", " 12"),
        ("999 BLANK WHEN ZERO", "0", "   "),
        ("S99.99", "-12.31", "12.3J"),
        ("+9.99E+99", "-0.00125", "-1.25E-03"),
        ("-99V9E-99", "1250.0", " 125E 02"),
    ];
    for (picture, value, shown) in cases {
        field(&format!("PIC {picture}"), "ascii", Floats::Hex).holds(value, shown.as_bytes());
    }
}

#[test]
fn a_character_out_of_place_spoils_an_edited_number() {
    let field = field("PIC Z,ZZ9.99CR", "ascii", Floats::Hex);
    for shown in
        ["1, 34.00  ", "   12,00  ", "   12.00C ", "  -12.00  ", "   1 .00  ", "  A12.00  "]
    {
        assert_eq!(field.read(shown.as_bytes()), None, "{shown}");
    }
    assert_eq!(field.read(b"0,012.00CR").as_deref(), Some("-12.00"));
    assert_eq!(field.read(&[b' '; 10]).as_deref(), Some(""));
}

#[test]
fn floats_are_hexadecimal_unless_ieee_is_asked_for() {
    let hex = |usage| field(usage, "037", Floats::Hex);
    hex("COMP-1").holds("4.5", b"\x41\x48\x00\x00");
    hex("COMP-1").holds("-3.75", b"\xC1\x3C\x00\x00");
    hex("COMP-1").holds("0.0", &[0; 4]);
    hex("COMP-2").holds("0.03125", b"\x3F\x80\0\0\0\0\0\0");
    assert_eq!(hex("COMP-1").write("0.1").unwrap(), b"\x40\x19\x99\x9A");
    assert_eq!(hex("COMP-1").write("15.9999999").unwrap(), b"\x42\x10\x00\x00");
    assert!(hex("COMP-2").write("1e76").is_err() && hex("COMP-1").write("1e-100").is_err());
    field("COMP-1", "037", Floats::Ieee).holds("4.5", b"\x40\x90\x00\x00");
    assert_eq!(field("COMP-2", "037", Floats::Ieee).read(&[0xFF; 8]), None);
}

#[test]
fn wide_and_justified_fields_are_padded_with_their_own_spaces() {
    let holds =
        |clauses, codepage, text, bytes| field(clauses, codepage, Floats::Hex).holds(text, bytes);
    holds("PIC N(3)", "037", "é日", b"\x00\xE9\x65\xE5\x00\x20");
    holds("PIC N(2)", "037", "😀", b"\xD8\x3D\xDE\x00");
    holds("PIC S9V9 NATIONAL LEADING SEPARATE", "037", "-1.5", b"\x00-\x001\x005");
    holds("PIC Z9 NATIONAL", "037", "7", b"\x00 \x007");
    holds("PIC G(3) DISPLAY-1", "930", "日本", b"\x45\x62\x45\x66\x40\x40");
    holds("PIC X(3) JUST", "037", " AB", b"\x40\xC1\xC2");
    holds("POINTER", "037", "4294967295", &[0xFF; 4]);
    holds("PIC SVPP9(5) COMP-3", "037", "0.0006547", b"\x06\x54\x7C");
    holds("PIC 999PP", "037", "12300", b"\xF1\xF2\xF3");
    holds("PIC S99", "ascii,microfocus", "-15", b"1u");
    assert_eq!(field("PIC X(3) JUST", "037", Floats::Hex).write("AB").unwrap(), b"\x40\xC1\xC2");
    assert_eq!(field("PIC N", "037", Floats::Hex).read(b"\xD8\x3D"), None);
}

proptest! {
    #[test]
    fn edited_numbers_survive_a_round_trip(
        picture in prop::sample::select(&["ZZ,ZZZ.ZZ-", "$$$,$$9.99CR", "+++,+++.++", "-**,***.99", "+Z(5)VZZ", "99B999.99DB"][..]),
        units in (0..8_u32).prop_flat_map(|digits| -(10_i128.pow(digits)) + 1..10_i128.pow(digits)),
    ) {
        let field = field(&format!("PIC {picture}"), "037", Floats::Hex);
        let text = Decimal { units, scale: 2 }.to_string();
        prop_assert_eq!(field.read(&field.write(&text).unwrap()), Some(text));
    }

    #[test]
    fn normalised_floats_survive_a_round_trip(head: u8, fraction in 0x10_0000_u32..0x100_0000, ieee: bool) {
        let field = field("COMP-1", "037", if ieee { Floats::Ieee } else { Floats::Hex });
        let bytes = (u32::from(head) << 24 | fraction).to_be_bytes();
        if let Some(text) = field.read(&bytes) {
            prop_assert_eq!(field.write(&text).unwrap(), bytes);
        }
    }

    #[test]
    fn doubles_survive_a_round_trip(mantissa in -1.0..1.0_f64, exponent in -60..70_i32) {
        let field = field("COMP-2", "037", Floats::Hex);
        let text = format!("{:?}", mantissa * 10_f64.powi(exponent));
        prop_assert_eq!(field.read(&field.write(&text).unwrap()), Some(text));
    }

    #[test]
    fn text_survives_a_round_trip(
        (clauses, codepage) in prop::sample::select(&[("PIC X(40)", "930"), ("PIC X(40)", "939"), ("PIC X(40)", "shift_jis"), ("PIC X(40)", "utf-8"), ("PIC N(9)", "037")][..]),
        text in "[A-Z 0-9あ-ん日本語ｱ-ﾝ]{0,8}[A語]",
    ) {
        let field = field(clauses, codepage, Floats::Hex);
        prop_assert_eq!(field.read(&field.write(&text).unwrap()), Some(text));
    }
}
