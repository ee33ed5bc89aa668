use proptest::prelude::*;

use super::*;

fn page(name: &str) -> CodePage {
    name.parse().unwrap()
}

#[test]
fn pages_037_and_1047_differ_in_six_bytes() {
    let us = page("cp037");
    let open = page("IBM-1047");
    let differing: Vec<u8> =
        (0..=255).filter(|&byte| us.character(byte) != open.character(byte)).collect();
    assert_eq!(differing, [0x5F, 0xAD, 0xB0, 0xBA, 0xBB, 0xBD]);
}

#[test]
fn each_page_has_its_national_characters() {
    let cases: &[(&str, &str, &[u8])] = &[
        ("37", "[a1\u{85}\n", b"\xBA\x81\xF1\x15\x25"),
        ("1047,swaplfnl", "[a1\u{85}\n", b"\xAD\x81\xF1\x25\x15"),
        ("273", "ÄÖÜß", b"\x4A\xE0\x5A\xA1"),
        ("277", "ÆØÅ", b"\x7B\x7C\x5B"),
        ("278", "ÄÖÅ", b"\x7B\x7C\x5B"),
        ("280", "é£", b"\x5A\x7B"),
        ("284", "Ññ", b"\x7B\x6A"),
        ("285", "£$", b"\x5B\x4A"),
        ("297", "éè", b"\xC0\xD0"),
        ("500", "[]", b"\x4A\x5A"),
        ("871", "ÞÆ", b"\x4A\x5A"),
        ("875", "ΑΒ", b"\x41\x42"),
        ("1025", "ЮА", b"\xB8\xB9"),
        ("IBM01140", "€", b"\x9F"),
        ("1142", "€", b"\x5A"),
        ("930", "A日本1", b"\xC1\x0E\x45\x62\x45\x66\x0F\xF1"),
        ("939", "a日", b"\x81\x0E\x45\x62\x0F"),
        ("420", "\u{627}", b"\x56"),
        ("424", "\u{5D0}", b"\x41"),
        ("838", "\u{E01}\u{E48}", b"\x42\xED"),
        ("870", "Łł", b"\xBA\x9A"),
        ("924", "€Š", b"\x9F\x6A"),
        ("1026", "Ğİ", b"\x5A\x5B"),
        ("1153", "€", b"\x9F"),
        ("933", "가", b"\x0E\x88\x61\x0F"),
        ("1364", "가", b"\x0E\x88\x61\x0F"),
        ("935", "啊", b"\x0E\x48\xA0\x0F"),
        ("1388", "啊", b"\x0E\x48\xA0\x0F"),
        ("937", "一", b"\x0E\x4C\x41\x0F"),
        ("1399", "€\u{304B}\u{309A}", b"\xE1\x0E\xEC\xB5\x0F"),
        ("cp1252", "€é", b"\x80\xE9"),
        ("Shift_JIS", "a日", b"a\x93\xFA"),
        ("utf-8", "é", b"\xC3\xA9"),
    ];
    for &(name, text, bytes) in cases {
        let mut decoded = Vec::new();
        assert!(page(name).decode(bytes, &mut decoded).is_some(), "{name}");
        assert_eq!(str::from_utf8(&decoded).unwrap(), text, "{name}");
        assert_eq!(page(name).encode_padded(text, bytes.len()).unwrap(), bytes, "{name}");
    }
}

#[test]
fn every_single_byte_character_encodes_to_its_byte() {
    for page in CodePage::ebcdic_names().map(|name| page(&name)) {
        let mapped = (0..=255).filter_map(|byte| Some((byte, page.character(byte)?)));
        for (byte, character) in mapped.filter(|&(byte, _)| {
            !tables::ONE_WAY.contains(&(page.to_string().parse().unwrap(), byte))
        }) {
            assert_eq!(page.encode_padded(&character.to_string(), 1).unwrap(), [byte], "{page}");
        }
    }
}

#[test]
fn text_that_does_not_fit_or_map_is_an_error() {
    assert_eq!(page("037").encode_padded("€", 1).unwrap_err(), "code page 037 has no '€' (U+20AC)");
    assert!(page("037").encode_padded("AB", 1).unwrap_err().contains("2 bytes"));
    assert_eq!(page("037").encode_padded("e\u{301}", 1).unwrap(), [0x51]);
    assert_eq!(page("ascii").decode(b"\xE9", &mut Vec::new()), None);
    assert_eq!(page("930").decode(b"\x0E\x45", &mut Vec::new()), None);
}

proptest! {
    #[test]
    fn trimming_by_words_equals_trimming_by_bytes(bytes in prop::collection::vec(prop::sample::select(&[0x00_u8, 0x40, 0x40, 0x40, 0xC0][..]), 0..30)) {
        let kept = bytes.iter().rposition(|&byte| byte == 0xC0).map_or(0, |last| last + 1);
        prop_assert_eq!(page("037").trim(&bytes), &bytes[..kept]);
    }
}
