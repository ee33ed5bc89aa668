//! Records one by one, and their fields.

use keyroll::{Decimal, Error, FieldValue, FileFormat, Floats, Recfm, RecordType};

use super::refusal;
use crate::bytes::{ebcdic, unhex};
use crate::sandbox::Sandbox;

fn record_type(copybook: &str, describe: impl FnOnce(&mut FileFormat)) -> RecordType {
    let sandbox = Sandbox::with_copybook(copybook);
    let mut format = FileFormat::new(sandbox.path("c.cpy"));
    describe(&mut format);
    format.record_type().unwrap()
}

fn decimal(units: i128, scale: i32) -> FieldValue {
    FieldValue::Decimal(Decimal { units, scale })
}

fn text(text: &str) -> FieldValue {
    FieldValue::Text(text.into())
}

#[test]
fn each_kind_of_field_has_its_kind_of_value() {
    let copybook = "01 R. 05 T PIC X(3). 05 P PIC S9(29)V99 COMP-3. 05 B PIC S9(4) COMP.
        05 S COMP-1. 05 D COMP-2. 05 EMPTY PIC 99. 05 BAD PIC 99.";
    let bytes = "C1C240 1234567890123456789012345678901D FFFE 3FC00000 C004000000000000 4040 F1C1";
    let record = record_type(copybook, |format| format.floats = Floats::Ieee)
        .record(unhex(&bytes.replace(' ', "")));
    let expected = [
        ("T", text("AB")),
        ("P", decimal(-1_234_567_890_123_456_789_012_345_678_901, 2)),
        ("B", decimal(-2, 0)),
        ("S", FieldValue::Single(1.5)),
        ("D", FieldValue::Double(-2.5)),
        ("EMPTY", FieldValue::Blank),
    ];
    for ((name, value), field) in expected.iter().zip(record.fields()) {
        assert_eq!(record.get(&name.to_lowercase()).unwrap(), *value);
        assert_eq!((&*field.name, &field.value), (*name, value));
    }
    let spoilt = record.record_type().record([&record.bytes()[..35], &[0x4B, 0xF1]].concat());
    assert_eq!(spoilt.get("BAD").unwrap(), FieldValue::Invalid);
}

#[test]
fn a_name_follows_its_field_past_a_table_that_is_not_full() {
    let copybook = "01 R. 05 N PIC 9. 05 E OCCURS 0 TO 3 DEPENDING ON N. 10 C PIC X OCCURS 2.
        05 G. 10 X PIC X. 05 H. 10 X PIC X.";
    let record = record_type(copybook, |_| {}).record(ebcdic("2abcdGH"));
    assert_eq!(record.get("C(2,1)").unwrap(), text("c"));
    assert_eq!(record.get("C(3,1)").unwrap(), FieldValue::Absent);
    assert_eq!(record.get("X OF G").unwrap(), text("G"));
    assert_eq!(record.get("H.X").unwrap(), text("H"));
    for name in ["C", "C(1)", "C(0,1)", "C(4,1)", "C(1,1,1)"] {
        assert!(refusal(record.get(name)).ends_with("the subscripts (1 to 3, 1 to 2)"), "{name}");
    }
    assert_eq!(refusal(record.get("X")), "several fields are named `X`");
    assert_eq!(refusal(record.get("G")), "`G` is not an elementary field");
    assert_eq!(refusal(record.get("NONE")), "the copybook has no field `NONE`");
}

#[test]
fn a_branch_that_is_not_picked_and_a_field_beyond_the_end_are_absent() {
    let copybook = "01 R. 05 K PIC X. 05 A PIC X. 05 B REDEFINES A PIC 9. 05 Z PIC X.";
    let rules = vec!["K=A:A".to_owned(), "K=B:B".to_owned()];
    let record = record_type(copybook, |format| format.when = rules).record(ebcdic("B7"));
    let values = ["A", "B", "Z"].map(|name| record.get(name).unwrap());
    assert_eq!(values, [FieldValue::Absent, decimal(7, 0), FieldValue::Absent]);
}

#[test]
fn every_listed_name_finds_its_own_field() {
    let record = record_type("01 R. 05 A PIC X. 05 A PIC X.", |_| {}).record(ebcdic("12"));
    let values: Vec<_> =
        record.fields().iter().map(|field| record.get(&field.name).unwrap()).collect();
    assert_eq!(values, [text("1"), text("2")]);
}

#[test]
fn a_value_is_set_whole_or_not_at_all() {
    let record_type = record_type("01 R. 05 T PIC XX. 05 P PIC S9V99 COMP-3.", |_| {});
    let mut record = record_type.blank();
    record.set("T", "A").unwrap();
    record.set("P", Decimal { units: -15, scale: 1 }).unwrap();
    assert!(refusal(record.set("T", "ABC")).contains("the field has 2"));
    assert!(refusal(record.set("P", 10)).contains("too many digits"));
    assert!(refusal(record.set("P", "1.005")).contains("more decimals"));
    assert!(refusal(record.set("R", "A")).contains("group"));
    assert!(refusal(record_type.record([0xC1]).set("P", 1)).contains("the record ends"));
    assert_eq!(record.bytes(), unhex("C140150D"));
}

#[test]
fn a_file_gives_its_data_records_with_their_places_and_then_its_error() {
    let sandbox = Sandbox::with_copybook("01 R. 05 T PIC XX.");
    sandbox.write(
        "v.dat",
        unhex("00050000C8 00060000C1C2 00050000C3 00090000C4".replace(' ', "").as_str()),
    );
    let mut format = FileFormat::new(sandbox.path("c.cpy"));
    format.recfm = Recfm::V;
    format.skip_header = 1;
    let mut records = format.records(sandbox.path("v.dat")).unwrap();
    for (value, number, offset) in [("AB", 2, 9), ("C", 3, 15)] {
        let record = records.next().unwrap().unwrap();
        let position = record.position().unwrap();
        assert_eq!(record.get("T").unwrap(), text(value));
        assert_eq!((position.number, position.offset), (number, offset));
    }
    assert!(matches!(records.next(), Some(Err(Error::Data(_)))));
    assert!(records.next().is_none());
}
