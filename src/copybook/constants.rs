//! Takes the constants out, those of level 78 and of `CONSTANT AS`, and puts their values where they are named.

use std::collections::HashMap;
use std::str::SplitWhitespace;

use super::condition::Literal;
use super::keywords::{is_clause_word, is_name};
use super::lexer::{Token, TokenKind};
use crate::error::shortened;

/// A value is copied wherever it is named, so this bounds the memory.
const MAX_VALUE_BYTES: usize = 256;

/// Each constant's value, by its name in capitals.
type Constants = HashMap<String, Token>;

/// A constant whose value cannot be worked out stays unknown, so only an entry that uses it is refused.
pub fn substitute(tokens: &[Token]) -> Vec<Token> {
    let mut constants = Constants::new();
    let mut kept = Vec::new();
    for sentence in tokens.split_inclusive(|token| token.kind == TokenKind::Period) {
        let with_value = |(at, token): (usize, &Token)| match &sentence[..at] {
            [] | [_] => token.clone(),
            [.., last] if is_picture_word(last) => in_parentheses(token, &constants),
            [.., before, last] if is_picture_word(before) && last.is("IS") => {
                in_parentheses(token, &constants)
            }
            _ => valued(token, &constants),
        };
        let mut sentence: Vec<_> = sentence.iter().enumerate().map(with_value).collect();
        // With a picture after it, an entry has lost its period, which the parser reports.
        let has_picture = sentence.iter().any(is_picture_word);
        match &sentence[..] {
            [level, name, word, rest @ ..]
                if !has_picture && (level.is("78") && word.is("VALUE") || word.is("CONSTANT")) =>
            {
                let is_value = |token: &&Token| {
                    token.kind != TokenKind::Period
                        && !["IS", "AS", "GLOBAL"].iter().any(|word| token.is(word))
                };
                let value = evaluate(&rest.iter().filter(is_value).collect::<Vec<_>>(), &constants);
                // `--replace` may have put a number in the place of the name.
                let value = value.filter(|_| is_name(&name.text));
                constants.extend(value.map(|value| (name.text.to_uppercase(), value)));
            }
            _ => kept.append(&mut sentence),
        }
    }
    kept
}

/// What to do if `word` is a name where a number must stand.
pub fn advice(word: &str) -> Option<String> {
    let name = shortened(word);
    (is_name(word) && !is_clause_word(word) && !word.eq_ignore_ascii_case("TIMES")).then(|| {
        format!(
            "`{name}` is no constant whose value keyroll can work out; give it with --replace {name}=NUMBER, or under `replace` in keyroll.toml"
        )
    })
}

fn is_picture_word(token: &Token) -> bool {
    token.is("PIC") || token.is("PICTURE")
}

/// `token`, with any constant replaced that is all of it, or that stands in parentheses.
fn valued(token: &Token, constants: &Constants) -> Token {
    match constants.get(&token.text.to_uppercase()).filter(|_| token.kind == TokenKind::Word) {
        Some(value) => Token { kind: value.kind, text: value.text.clone(), ..token.clone() },
        None => in_parentheses(token, constants),
    }
}

fn in_parentheses(token: &Token, constants: &Constants) -> Token {
    if token.kind != TokenKind::Word || constants.is_empty() {
        return token.clone();
    }
    let piece = |piece: &str| {
        let value = piece.strip_suffix(')').and_then(|name| constants.get(&name.to_uppercase()));
        let count = value.filter(|value| value.kind == TokenKind::Word && value.text.len() <= 9);
        count.map_or(piece.to_owned(), |count| format!("{})", count.text))
    };
    Token { text: token.text.split_inclusive(['(', ')']).map(piece).collect(), ..token.clone() }
}

/// The value of one literal, or of an expression of whole numbers.
fn evaluate(tokens: &[&Token], constants: &Constants) -> Option<Token> {
    let first = *tokens.first()?;
    let words: Vec<_> = tokens.iter().map(|token| &*token.text).collect();
    let text = Some(words.join(" ")).filter(|text| text.len() <= MAX_VALUE_BYTES)?;
    let value = match tokens {
        [only] if Literal::of(only, false).is_some() => return Some(first.clone()),
        [base, digits] if base.is("H") && digits.kind == TokenKind::Literal => {
            i64::from_str_radix(&digits.text, 16).ok()?
        }
        _ if tokens.iter().any(|token| token.kind != TokenKind::Word) => return None,
        _ => {
            let spaced =
                ["(", ")", "*", "/"].into_iter().fold(text.replace("**", "^"), |text, sign| {
                    text.replace(sign, &format!(" {sign} "))
                });
            let mut words = spaced.split_whitespace();
            expression(&mut words, None, constants)?
        }
    };
    Some(Token { text: value.to_string(), ..first.clone() })
}

/// Takes operands and operators from `words`, up to `end`. Some compilers work from left to right, and
/// others do `*` before an earlier `+`. An expression for which that could matter has no value.
fn expression(
    words: &mut SplitWhitespace,
    end: Option<&str>,
    constants: &Constants,
) -> Option<i64> {
    let operand = |words: &mut SplitWhitespace| match words.next()? {
        "(" => expression(words, Some(")"), constants),
        word => constants.get(&word.to_uppercase()).map_or(word, |value| &value.text).parse().ok(),
    };
    let mut value = operand(words)?;
    let mut weakest = u8::MAX;
    loop {
        let operator = words.next();
        if operator == end {
            return Some(value);
        }
        let right = operand(words)?;
        let (strength, result) = match operator? {
            "+" => (0, value.checked_add(right)),
            "-" => (0, value.checked_sub(right)),
            "*" => (1, value.checked_mul(right)),
            "/" => (1, value.checked_div(right)),
            "^" => (2, value.checked_pow(right.try_into().ok()?)),
            _ => return None,
        };
        value = result.filter(|_| strength <= weakest)?;
        weakest = strength;
    }
}
