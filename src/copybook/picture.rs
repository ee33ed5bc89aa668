//! Reads a picture string: what kind of item it describes, and how many positions it takes.

use super::layout::MAX_RECORD_BYTES;

const MAX_DIGITS: usize = 38;

#[derive(Debug, PartialEq, Eq)]
pub enum Picture {
    /// `X` and `A`, perhaps with insertions.
    Text { positions: usize },
    /// `9`, `S`, `V` and `P`. The value is the digits times ten to the power of minus `scale`.
    Numeric { digits: u8, scale: i8, signed: bool },
}

/// A symbol and how often it repeats.
type Run = (char, usize);

pub fn parse(text: &str) -> Result<Picture, String> {
    let runs = runs(&text.to_ascii_uppercase())?;
    let only = |symbols: &str| runs.iter().all(|(symbol, _)| symbols.contains(*symbol));
    if only("9SVP") {
        numeric(&runs)
    } else if only("XA9B0/") || only("9VPZ*+-$.,B0/CRD") {
        Ok(Picture::Text { positions: count(&runs, |symbol| !"VP".contains(symbol)) })
    } else {
        Err("these symbols do not make a picture".into())
    }
}

fn count(runs: &[Run], wanted: impl Fn(char) -> bool) -> usize {
    runs.iter().filter(|(symbol, _)| wanted(*symbol)).map(|(_, count)| count).sum()
}

fn runs(text: &str) -> Result<Vec<Run>, String> {
    let mut runs: Vec<Run> = Vec::new();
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

fn numeric(runs: &[Run]) -> Result<Picture, String> {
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
