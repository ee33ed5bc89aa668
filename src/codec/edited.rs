//! Numbers laid out for print, by COBOL's editing rules.

use std::str::Chars;

use crate::copybook::{Edited, Scientific, Symbol};

/// The characters for `units`, if the picture can show them.
pub fn write(picture: &Edited, units: i128) -> Option<String> {
    let negative = units < 0;
    let count = usize::from(picture.digits);
    let digits = format!("{:0count$}", units.unsigned_abs());
    if digits.len() > count || negative && !picture.signed() {
        return None;
    }
    let starred = picture.symbols.contains(&Symbol::Suppressed('*'));
    if units == 0 && (picture.blank_when_zero || !picture.symbols.contains(&Symbol::Digit)) {
        let fill = |symbol: &Symbol| match symbol {
            _ if !starred => ' ',
            Symbol::Point(point) => *point,
            _ => '*',
        };
        return Some(picture.symbols.iter().map(fill).collect());
    }

    let whole_digits = count.saturating_sub(picture.scale.max(0) as usize);
    let mut digits = digits.chars().enumerate();
    let mut text: Vec<char> = Vec::new();
    // The character that stands for leading zeros, once their run has begun.
    let mut fill = None;
    // The sign that will go just before the first significant digit.
    let mut floating = None;
    let mut significant = false;
    for &symbol in &picture.symbols {
        let digit = symbol.holds_digit().then(|| digits.next()).flatten();
        let ends_suppression = matches!(symbol, Symbol::Digit | Symbol::Point(_))
            || digit.is_some_and(|(at, digit)| digit != '0' || at >= whole_digits);
        if ends_suppression && !significant {
            significant = true;
            if let (Some(sign), Some(last)) = (floating, text.last_mut()) {
                *last = sign;
            }
        }
        text.push(match (symbol, digit) {
            (_, Some((_, digit))) if significant => digit,
            (Symbol::Suppressed(character), _) => *fill.insert(character),
            (Symbol::Floating { sign, .. }, _) => {
                floating = Some(match (sign, negative) {
                    ('+' | '-', true) => '-',
                    ('-', false) => ' ',
                    _ => sign,
                });
                *fill.insert(' ')
            }
            (Symbol::Sign { plus, minus }, _) => {
                if negative {
                    minus
                } else {
                    plus
                }
            }
            (Symbol::Insertion(character) | Symbol::Point(character), _) => {
                fill.filter(|_| !significant).unwrap_or(character)
            }
            (Symbol::Digit, _) => unreachable!("a 9 is always significant"),
        });
    }
    Some(text.into_iter().collect())
}

/// The units that `text` shows. Each character must be one that its position can hold, but
/// leading zeros that the picture would suppress, and a `+` where it has only `-`, are accepted.
pub fn read(picture: &Edited, text: &str) -> Option<i128> {
    if write(picture, 0).as_deref() == Some(text) {
        return Some(0);
    }
    let mut units = 0_i128;
    let mut minuses = 0;
    let mut pluses = 0;
    let mut significant = false;
    let mut floating = None;
    let mut fill = None;
    for (&symbol, character) in picture.symbols.iter().zip(text.chars()) {
        match symbol {
            Symbol::Floating { sign, .. } => {
                floating = Some(sign);
                fill = Some(' ');
            }
            Symbol::Suppressed(shown) => fill = Some(shown),
            _ => {}
        }
        match (symbol, character.to_digit(10)) {
            (_, Some(digit)) if symbol.holds_digit() => {
                units = units * 10 + i128::from(digit);
                significant = true;
            }
            (Symbol::Sign { minus, .. }, _) if character == minus => minuses += 1,
            (Symbol::Sign { .. }, _) if matches!(character, ' ' | '+') => pluses += 1,
            (Symbol::Point(point), _) if character == point => significant = true,
            (Symbol::Insertion(inserted), _) if character == inserted => {}
            (Symbol::Digit | Symbol::Sign { .. } | Symbol::Point(_), _) => return None,
            _ if significant => return None,
            _ if character == '-' && matches!(floating, Some('+' | '-')) => minuses += 1,
            _ if Some(character) == fill
                || Some(character) == floating
                || character == '+' && floating == Some('-') => {}
            _ => return None,
        }
    }
    // Half of a CR is no sign.
    (significant && (minuses == 0 || pluses == 0)).then_some(if minuses > 0 {
        -units
    } else {
        units
    })
}

pub fn write_scientific(form: &Scientific, value: f64) -> Option<String> {
    let Scientific { whole_digits, decimals, point, plus } = *form;
    let normal = format!("{:.*e}", whole_digits + decimals - 1, value.abs());
    let (digits, exponent) = normal.split_once('e')?;
    let exponent =
        if value == 0.0 { 0 } else { exponent.parse::<i32>().ok()? + 1 - whole_digits as i32 };
    let digits = digits.replace('.', "");
    let (whole, fraction) = digits.split_at(whole_digits);
    let sign = |negative, plus| if negative { '-' } else { plus };
    let point = point.map(String::from).unwrap_or_default();
    let exponent_sign = sign(exponent < 0, plus[1]);
    (exponent.abs() < 100).then(|| {
        format!(
            "{}{whole}{point}{fraction}E{exponent_sign}{:02}",
            sign(value < 0.0, plus[0]),
            exponent.abs()
        )
    })
}

pub fn read_scientific(form: &Scientific, text: &str) -> Option<f64> {
    fn sign(text: &mut Chars) -> Option<char> {
        text.next()
            .filter(|sign| "+- ".contains(*sign))
            .map(|sign| if sign == '-' { '-' } else { '+' })
    }
    fn digits(text: &mut Chars, count: usize) -> Option<String> {
        (0..count).map(|_| text.next().filter(char::is_ascii_digit)).collect()
    }
    let text = &mut text.chars();
    let mantissa_sign = sign(text)?;
    let whole = digits(text, form.whole_digits)?;
    form.point.is_none_or(|point| text.next() == Some(point)).then_some(())?;
    let fraction = digits(text, form.decimals)?;
    text.next().filter(|letter| *letter == 'E')?;
    format!("{mantissa_sign}0{whole}.{fraction}0e{}{}", sign(text)?, digits(text, 2)?).parse().ok()
}
