//! Puts a record into ASCII in place, as GnuCOBOL has its DISPLAY fields, and back again.
//!
//! Unlike a move, this loses nothing: every byte that is not changed in between comes back as it was.

use super::placement::Placement;
use super::row::Row;
use super::schema::Schema;
use crate::codec::{CodePage, number};
use crate::copybook::{Class, Number, Sign, Storage};

/// ISO 8859-1, with a minus sign written as `p` to `y`.
const ASCII_PAGE: &str = "latin1,microfocus";

/// One direction.
#[derive(Debug)]
struct Direction {
    /// The schema of the records that it starts from.
    schema: Schema,
    to: CodePage,
    /// What each byte of text becomes.
    table: [u8; 256],
}

#[derive(Debug)]
pub struct Transcoder {
    into_ascii: Direction,
    back: Direction,
}

impl Transcoder {
    pub fn new(schema: &Schema) -> Self {
        let own = &schema.dialect.codepage;
        let ascii: CodePage = ASCII_PAGE.parse().expect("it is built in");
        // Bytes with no character in ASCII take the codes that are left, so no two share one.
        let mut codes = [None; 256];
        let mut inverse = [None; 256];
        for byte in 0..=255 {
            let code = own.character(byte).and_then(|character| ascii.byte(character));
            if let Some(code) = code.filter(|&code| inverse[usize::from(code)].is_none()) {
                codes[usize::from(byte)] = Some(code);
                inverse[usize::from(code)] = Some(byte);
            }
        }
        let mut unused = (0..=255).filter(|&code| inverse[usize::from(code)].is_none());
        let table = codes.map(|code| code.or_else(|| unused.next()).expect("both have 256"));
        let mut back = [0; 256];
        (0..=255).for_each(|byte| back[usize::from(table[usize::from(byte)])] = byte);
        let mut in_ascii = schema.clone();
        in_ascii.dialect.codepage = ascii.clone();
        Self {
            into_ascii: Direction { schema: schema.clone(), to: ascii, table },
            back: Direction { schema: in_ascii, to: own.clone(), table: back },
        }
    }

    /// `record` in ASCII. The error is the name of a field that another branch reads as text.
    pub fn to_ascii(&self, record: &[u8]) -> Result<Vec<u8>, String> {
        self.into_ascii.apply(record)
    }

    /// `record` in its own code page again. It was made from `original`, if that is not empty.
    pub fn back(&self, record: &[u8], original: &[u8]) -> Result<Vec<u8>, String> {
        let mut back = self.back.apply(record)?;
        // A sign has more spellings in the original than survive the way there and back.
        let unchanged = self.to_ascii(original).and_then(|given| self.back.apply(&given))?;
        let schema = &self.into_ascii.schema;
        let mut placements = [Placement::default(), Placement::default()];
        let [old, new] = &mut placements;
        let old = Row::new(schema, original, old).placement;
        let new = Row::new(schema, &back, new).placement.clone();
        for cell in
            schema.cells.iter().filter(|cell| signed_zoned(schema.class(cell.item)).is_some())
        {
            let bytes = |placement: &Placement| {
                placement.offset(cell.slot).map(|at| at..at + schema.layout[cell.item].entry_len)
            };
            if let Some((from, to)) = bytes(old).zip(bytes(&new))
                && unchanged.get(from.clone()).is_some_and(|was| Some(was) == back.get(to.clone()))
            {
                back[to].copy_from_slice(&original[from]);
            }
        }
        Ok(back)
    }
}

/// The form of a zoned number whose sign shares a byte with a digit.
fn signed_zoned(class: &Class) -> Option<&Number> {
    match class {
        Class::Number(
            kind @ Number {
                storage: Storage::Zoned(Sign { separate: false, .. }),
                signed: true,
                ..
            },
        ) => Some(kind),
        _ => None,
    }
}

/// Whether a field of this class has the same bytes in every code page.
fn has_no_page(class: &Class) -> bool {
    matches!(
        class,
        Class::Float
            | Class::National(_)
            | Class::Graphic { .. }
            | Class::Utf8 { .. }
            | Class::Number(Number {
                storage: Storage::Packed | Storage::Binary | Storage::Coded(_),
                ..
            })
    )
}

impl Direction {
    fn apply(&self, record: &[u8]) -> Result<Vec<u8>, String> {
        let schema = &self.schema;
        let mut out: Vec<_> = record.iter().map(|&byte| self.table[usize::from(byte)]).collect();
        let mut placement = Placement::default();
        let row = Row::new(schema, record, &mut placement);
        let fields = || {
            schema.cells.iter().filter_map(|&cell| {
                let start = row.placement.offset(cell.slot)?;
                let bytes = start..start + schema.layout[cell.item].entry_len;
                (bytes.end <= record.len()).then_some((cell, bytes))
            })
        };
        let mut is_text = vec![false; record.len()];
        for (cell, bytes) in fields().filter(|(cell, _)| !has_no_page(schema.class(cell.item))) {
            is_text[bytes].fill(schema.layout[cell.item].name.is_some());
        }
        for (cell, bytes) in fields() {
            let class = schema.class(cell.item);
            if has_no_page(class)
                && schema.facts[cell.item].lenient
                && is_text[bytes.clone()].contains(&true)
            {
                return Err(schema.name(cell));
            } else if has_no_page(class) {
                out[bytes.clone()].copy_from_slice(&record[bytes]);
            } else if let Some(kind) = signed_zoned(class)
                && let Some(units) =
                    number::read(kind, &record[bytes.clone()], schema.dialect.codepage.digits())
            {
                number::write(kind, units, self.to.digits(), &mut out[bytes]);
            }
        }
        Ok(out)
    }
}
