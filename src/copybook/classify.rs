//! Works out an elementary item's class and length from its picture and usage.

use super::class::{Class, Code, Number, Sign, Storage, Usage};
use super::constants;
use super::doubts::Doubts;
use super::edited::Symbol;
use super::layout::MAX_RECORD_BYTES;
use super::parser::Entry;
use super::picture::{self, Picture};
use crate::source::Diagnostic;

const COMMA_FLAG: &str = "--decimal-point-is-comma (`decimal_point_is_comma` in keyroll.toml)";

/// The clauses that a group hands down to the items in it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Inherited {
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    pub synchronized: bool,
}

impl Inherited {
    pub fn with(self, entry: &Entry) -> Self {
        Self {
            usage: entry.clauses.usage.or(self.usage),
            sign: entry.clauses.sign.or(self.sign),
            synchronized: entry.clauses.synchronized || self.synchronized,
        }
    }
}

/// The class and length of an elementary item, under the clauses `in_force`.
pub fn classify(
    entry: &Entry,
    in_force: Inherited,
    point: char,
) -> Result<(Class, usize), Diagnostic> {
    let clauses = &entry.clauses;
    let Some(token) = &clauses.picture else {
        return match in_force.usage {
            Some(Usage::Float(len)) => Ok((Class::Float, len)),
            Some(Usage::Pointer(len)) => {
                let digits = if len == 4 { 9 } else { 18 };
                Ok((
                    Class::Number(Number {
                        storage: Storage::Binary,
                        digits,
                        scale: 0,
                        signed: false,
                    }),
                    len,
                ))
            }
            _ => Err(entry.span.error("this item has no PICTURE and no items under it")),
        };
    };
    let picture =
        picture::parse(&token.text, point, clauses.blank_when_zero).map_err(|problem| {
            let other = if point == '.' { ',' } else { '.' };
            let way = if point == '.' {
                "if the program says DECIMAL-POINT IS COMMA, pass"
            } else {
                "if the period is its decimal point, leave out"
            };
            let is_cured = picture::parse(&token.text, other, clauses.blank_when_zero).is_ok();
            token.span.error(problem).help(is_cured.then(|| format!("{way} {COMMA_FLAG}")).or_else(
                || {
                    let counts = token.text.split(['(', ')']).skip(1).step_by(2);
                    counts.filter_map(constants::advice).next()
                },
            ))
        })?;
    if let Some(len) = clauses.byte_length
        && (picture != Picture::Utf8 { characters: 1 } || !(1..=MAX_RECORD_BYTES).contains(&len))
    {
        return Err(token.span.error("BYTE-LENGTH goes with one U, and must fit a record"));
    }
    let usage = in_force.usage.unwrap_or(Usage::Display);
    let justified = clauses.justified;
    let in_characters = matches!(usage, Usage::Display | Usage::National);
    if clauses.sign.is_some() && !(in_characters && matches!(picture, Picture::Numeric { .. })) {
        return Err(entry.span.error("SIGN applies only to a zoned number"));
    }
    let (class, len) = match (picture, usage) {
        (Picture::Numeric { digits, scale, signed }, _)
            if in_characters
                || matches!(
                    usage,
                    Usage::Binary | Usage::NativeBinary | Usage::Packed | Usage::Coded(_)
                ) =>
        {
            let signed = signed || clauses.sign.is_some();
            let storage = match usage {
                Usage::Binary | Usage::NativeBinary => Storage::Binary,
                Usage::Packed => Storage::Packed,
                Usage::Coded(Code::Bcd) if signed => Storage::Packed,
                Usage::Coded(Code::SortableBinary) if !signed => {
                    return Err(token
                        .span
                        .error("SORTABLE-BINARY has a sign")
                        .help("begin the picture with S".to_owned()));
                }
                Usage::Coded(code) => Storage::Coded(code),
                _ => Storage::Zoned(in_force.sign.filter(|_| signed).unwrap_or_default()),
            };
            let number = Number { storage, digits, scale, signed };
            (Class::Number(number), number.byte_len())
        }
        (
            Picture::Text { positions: len @ ..=8 },
            Usage::NativeBinary | Usage::Coded(Code::Compact),
        ) => {
            let digits = (1_u128 << (8 * len)).ilog10() as u8;
            let storage = Storage::Coded(Code::Compact);
            (Class::Number(Number { storage, digits, scale: 0, signed: false }), len)
        }
        (Picture::Utf8 { characters }, Usage::Display | Usage::Utf8) => {
            let len = clauses.byte_length.unwrap_or(4 * characters);
            (Class::Utf8 { characters: clauses.byte_length.unwrap_or(characters), justified }, len)
        }
        (Picture::Text { positions }, Usage::Display) => (Class::Text { justified }, positions),
        (Picture::Wide { positions, graphic: false }, Usage::Display | Usage::National) => {
            return Ok((Class::National(Box::new(Class::Text { justified })), 2 * positions));
        }
        (Picture::Wide { positions, .. }, Usage::Display | Usage::Graphic) => {
            (Class::Graphic { justified }, 2 * positions)
        }
        (Picture::Pointed { digits, scale }, Usage::Display) => {
            let number =
                Number { storage: Storage::Zoned(Sign::default()), digits, scale, signed: true };
            (Class::Pointed(number, point), number.byte_len() + 1)
        }
        (Picture::Edited(edited), _) if in_characters => {
            (Class::Edited(edited.clone()), edited.symbols.len())
        }
        (Picture::Scientific(form), _) if in_characters => {
            (Class::Scientific(form), form.positions())
        }
        _ => return Err(token.span.error("this picture does not go with the item's usage")),
    };
    Ok(if usage == Usage::National {
        (Class::National(Box::new(class)), 2 * len)
    } else {
        (class, len)
    })
}

/// Looks for an edited picture that was written for the other decimal point.
pub fn check_point(entry: &Entry, class: &Class, point: char, doubts: &mut Doubts) {
    let (Class::Edited(edited), Some(token), '.') = (class, &entry.clauses.picture, point) else {
        return;
    };
    let last = |wanted| edited.symbols.iter().rposition(|symbol| *symbol == wanted);
    let Some(comma) = last(Symbol::Insertion(',')) else { return };
    let after_comma = edited.symbols[comma..].iter().filter(|symbol| symbol.holds_digit()).count();
    let doubt = |message| {
        let help = format!("if the comma is its decimal point, pass {COMMA_FLAG}");
        token.span.error(message).help(help)
    };
    match last(Symbol::Point('.')) {
        Some(period) if period < comma => {
            let decimals = &edited.symbols[period..];
            let is_suppressed = |symbol: &Symbol| symbol.holds_digit() && *symbol != Symbol::Digit;
            // COBOL suppresses zeros after the point only if it suppresses them all.
            if decimals.iter().any(is_suppressed) && decimals.contains(&Symbol::Digit) {
                doubts.add_certain(doubt("with a period as its decimal point, this is no picture"));
            } else {
                doubts.add(doubt("this picture has a comma among its decimals"));
            }
        }
        None if after_comma != 3 && edited.scale == 0 => {
            doubts.add(doubt("this picture is read as a whole number"));
        }
        _ => {}
    }
}
