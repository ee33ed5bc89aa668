//! Reads a picture string: what kind of item it describes, and how many positions it takes.

use super::edited::{Edited, Scientific, Symbol};
use super::layout::MAX_RECORD_BYTES;

const MAX_DIGITS: usize = 38;
const MAX_EDITED_POSITIONS: usize = 250;
const CURRENCIES: &str = "$£€¥";

#[derive(Debug, PartialEq, Eq)]
pub enum Picture {
    /// `X` and `A`, perhaps with insertions.
    Text {
        positions: usize,
    },
    /// `N` or `G`: two bytes a position.
    Wide {
        positions: usize,
        graphic: bool,
    },
    /// `U`: characters of UTF-8.
    Utf8 {
        characters: usize,
    },
    /// `9`, `S`, `V` and `P`. The value is the digits times ten to the power of minus `scale`.
    Numeric {
        digits: u8,
        scale: i8,
        signed: bool,
    },
    /// `S9(3).99`: not IBM's, but some tools write a zoned number with its point.
    Pointed {
        digits: u8,
        scale: i8,
    },
    Edited(Edited),
    Scientific(Scientific),
}

/// A symbol and how often it repeats.
type SymbolRun = (char, usize);

/// `point` is the decimal point: a period, or a comma under DECIMAL-POINT IS COMMA.
pub fn parse(text: &str, point: char, blank_when_zero: bool) -> Result<Picture, String> {
    let runs = runs(&text.to_ascii_uppercase())?;
    let only = |symbols: &str| runs.iter().all(|(symbol, _)| symbols.contains(*symbol));
    let has = |symbols: &str| runs.iter().any(|(symbol, _)| symbols.contains(*symbol));
    let positions = count(&runs, |_| true);
    if only("9SVP") && (has("S") || !blank_when_zero) {
        numeric(&runs)
    } else if let [('S', 1), ('9', whole), (mark, 1), ('9', decimals)] = runs[..]
        && mark == point
        && whole + decimals <= MAX_DIGITS
    {
        Ok(Picture::Pointed { digits: (whole + decimals) as u8, scale: decimals as i8 })
    } else if only("U") {
        Ok(Picture::Utf8 { characters: positions })
    } else if has("XA") && only("XA9B0/") {
        Ok(Picture::Text { positions })
    } else if has("N") && only("NB0/") || has("G") && only("GB") {
        Ok(Picture::Wide { positions, graphic: has("G") })
    } else if positions > MAX_EDITED_POSITIONS {
        Err(format!("an edited picture may have at most {MAX_EDITED_POSITIONS} symbols"))
    } else {
        let symbols: String =
            runs.iter().flat_map(|&(symbol, count)| std::iter::repeat_n(symbol, count)).collect();
        match symbols.split_once('E') {
            Some((mantissa, exponent)) => {
                scientific(mantissa, exponent, point).map(Picture::Scientific)
            }
            None => edited(&symbols, point, blank_when_zero)?.map(Picture::Edited),
        }
        .ok_or_else(|| "these symbols do not make a picture".into())
    }
}

fn count(runs: &[SymbolRun], wanted: impl Fn(char) -> bool) -> usize {
    runs.iter().filter(|(symbol, _)| wanted(*symbol)).map(|(_, count)| count).sum()
}

fn runs(text: &str) -> Result<Vec<SymbolRun>, String> {
    let mut runs: Vec<SymbolRun> = Vec::new();
    let mut rest = text;
    while let Some(symbol) = rest.chars().next() {
        rest = &rest[symbol.len_utf8()..];
        let mut count = 1;
        if let Some(inside) = rest.strip_prefix('(') {
            let (digits, after) = inside.split_once(')').ok_or("a `)` is missing")?;
            if !digits.bytes().all(|b| b.is_ascii_digit()) || digits.bytes().all(|b| b == b'0') {
                return Err("a count in parentheses must be a whole number from 1".into());
            }
            count = digits.parse().unwrap_or(usize::MAX);
            rest = after;
        }
        if count > MAX_RECORD_BYTES {
            return Err(format!("a record may have at most {MAX_RECORD_BYTES} bytes"));
        }
        match runs.last_mut() {
            Some((last, total)) if *last == symbol => *total += count,
            _ => runs.push((symbol, count)),
        }
    }
    Ok(runs)
}

fn numeric(runs: &[SymbolRun]) -> Result<Picture, String> {
    let (signed, runs) = match runs {
        [('S', 1), rest @ ..] => (true, rest),
        _ => (false, runs),
    };
    if count(runs, |symbol| symbol != 'V') > MAX_DIGITS {
        return Err(format!("a number may have at most {MAX_DIGITS} digits"));
    }
    let (digits, scale) = match *runs {
        [('9', whole)] | [('9', whole), ('V', 1)] => (whole, 0),
        [('V', 1), ('9', decimals)] => (decimals, decimals as i8),
        [('9', whole), ('V', 1), ('9', decimals)] => (whole + decimals, decimals as i8),
        [('9', whole), ('P', zeros)] | [('9', whole), ('P', zeros), ('V', 1)] => (whole, -(zeros as i8)),
        [('P', zeros), ('9', decimals)] | [('V', 1), ('P', zeros), ('9', decimals)] => {
            (decimals, (zeros + decimals) as i8)
        }
        _ => return Err("a number's picture is an optional S, then 9s with at most one V, and P only at one end".into()),
    };
    Ok(Picture::Numeric { digits: digits as u8, scale, signed })
}

fn scientific(mantissa: &str, exponent: &str, point: char) -> Option<Scientific> {
    let plus = |part: &str| {
        [('+', '+'), ('-', ' ')]
            .into_iter()
            .find(|(sign, _)| part.starts_with(*sign))
            .map(|(_, shown)| shown)
    };
    let plus = [plus(mantissa)?, plus(exponent)?];
    let (whole, decimals) = mantissa[1..].split_once([point, 'V'])?;
    let digits = format!("{whole}{decimals}");
    let valid = &exponent[1..] == "99"
        && (1..=16).contains(&digits.len())
        && digits.bytes().all(|b| b == b'9');
    let point = mantissa.contains(point).then_some(point);
    valid.then_some(Scientific { whole_digits: whole.len(), decimals: decimals.len(), point, plus })
}

/// The numeric-edited picture that `text` spells, if it is one.
fn edited(text: &str, point: char, blank_when_zero: bool) -> Result<Option<Edited>, String> {
    let credit = ["CR", "DB"].into_iter().find(|letters| text.ends_with(letters)).unwrap_or("");
    let body = &text[..text.len() - credit.len()];
    if body.matches([point, 'V']).count() > 1 {
        return Err(format!(
            "a picture can have one decimal point, which is `{point}` unless DECIMAL-POINT IS COMMA is set otherwise"
        ));
    }
    let mut symbols = Vec::new();
    let mut digits = 0;
    let mut scale = 0;
    let mut scaling = 0;
    let mut in_decimals = false;
    for (at, character) in body.char_indices() {
        let floats = body.matches(character).count() > 1;
        let symbol = match character {
            'V' | 'P' => {
                in_decimals |= character == 'V' || digits == 0;
                scaling += usize::from(character == 'P');
                scale += if character == 'V' {
                    0
                } else if in_decimals {
                    1
                } else {
                    -1
                };
                continue;
            }
            '9' => Symbol::Digit,
            'Z' => Symbol::Suppressed(' '),
            '*' => Symbol::Suppressed('*'),
            'B' => Symbol::Insertion(' '),
            _ if character == point => Symbol::Point(point),
            '0' | '/' | ',' | '.' => Symbol::Insertion(character),
            sign if floats && ("+-".contains(sign) || CURRENCIES.contains(sign)) => {
                Symbol::Floating { sign, holds_digit: body[..at].contains(sign) }
            }
            '+' => Symbol::Sign { plus: '+', minus: '-' },
            '-' => Symbol::Sign { plus: ' ', minus: '-' },
            _ if CURRENCIES.contains(character) => Symbol::Insertion(character),
            _ => return Ok(None),
        };
        in_decimals |= character == point;
        if symbol.holds_digit() {
            digits += 1;
            scale += i32::from(in_decimals);
        }
        symbols.push(symbol);
    }
    symbols.extend(credit.chars().map(|minus| Symbol::Sign { plus: ' ', minus }));
    if digits + scaling > MAX_DIGITS {
        return Err(format!("a number may have at most {MAX_DIGITS} digits"));
    }
    let signs = [body.contains('+'), body.contains('-'), !credit.is_empty()]
        .into_iter()
        .filter(|&has| has)
        .count();
    let floating_runs = symbols
        .iter()
        .filter(|symbol| matches!(symbol, Symbol::Floating { holds_digit: false, .. }))
        .count();
    let floats_first = symbols
        .iter()
        .rposition(|symbol| matches!(symbol, Symbol::Floating { .. }))
        .is_none_or(|last| {
            !symbols[..last]
                .iter()
                .any(|symbol| matches!(symbol, Symbol::Digit | Symbol::Suppressed(_)))
        });
    let valid = digits > 0 && signs <= 1 && floating_runs <= 1 && floats_first;
    Ok(valid.then_some(Edited {
        symbols,
        digits: digits as u8,
        scale: scale as i8,
        blank_when_zero,
    }))
}
