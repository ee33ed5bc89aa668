//! Takes the constants out, those of level 78 and of `CONSTANT AS`, and puts their values where they are named.

use std::collections::HashMap;

use super::lexer::{Token, TokenKind};

/// A value is copied wherever it is named, so this bounds the memory.
const MAX_VALUE_BYTES: usize = 256;

/// Each constant's value, by its name in capitals.
type Constants = HashMap<String, Token>;

/// A constant whose value cannot be worked out stays unknown, so only an entry that uses it is refused.
pub fn substitute(tokens: &[Token]) -> Vec<Token> {
    let (mut constants, mut kept) = (Constants::new(), Vec::new());
    for sentence in tokens.split_inclusive(|token| token.kind == TokenKind::Period) {
        let mut sentence: Vec<_> = sentence
            .iter()
            .enumerate()
            .map(|(at, token)| if at > 1 { valued(token, &constants) } else { token.clone() })
            .collect();
        // With a picture after it, an entry has lost its period, which the parser reports.
        let has_picture = sentence.iter().any(|token| token.is("PIC") || token.is("PICTURE"));
        match &sentence[..] {
            [level, name, word, rest @ ..]
                if !has_picture && (level.is("78") && word.is("VALUE") || word.is("CONSTANT")) =>
            {
                let is_value = |token: &&Token| {
                    token.kind != TokenKind::Period
                        && !["IS", "AS", "GLOBAL"].iter().any(|word| token.is(word))
                };
                let value = evaluate(&rest.iter().filter(is_value).collect::<Vec<_>>());
                constants.extend(value.map(|value| (name.text.to_uppercase(), value)));
            }
            _ => kept.append(&mut sentence),
        }
    }
    kept
}

/// `token`, with any constant replaced that is all of it, or that stands in a picture's parentheses.
fn valued(token: &Token, constants: &Constants) -> Token {
    if token.kind != TokenKind::Word || constants.is_empty() {
        return token.clone();
    } else if let Some(value) = constants.get(&token.text.to_uppercase()) {
        return Token { kind: value.kind, text: value.text.clone(), ..token.clone() };
    }
    let piece = |piece: &str| {
        let value = piece.strip_suffix(')').and_then(|name| constants.get(&name.to_uppercase()));
        let count = value.filter(|value| value.kind == TokenKind::Word && value.text.len() <= 9);
        count.map_or(piece.to_owned(), |count| format!("{})", count.text))
    };
    Token { text: token.text.split_inclusive(['(', ')']).map(piece).collect(), ..token.clone() }
}

/// One literal, or whole numbers with operators between them. Compilers differ on whether `*` and `/` come before an
/// earlier `+` or `-`, so that has no value.
fn evaluate(tokens: &[&Token]) -> Option<Token> {
    let (&first, rest) = tokens.split_first()?;
    if rest.is_empty() {
        return Some(first.clone()).filter(|value| value.text.len() <= MAX_VALUE_BYTES);
    }
    let (steps, []) = rest.as_chunks() else { return None };
    let (mut value, mut has_added) = (first.text.parse::<i64>().ok()?, false);
    for [operator, operand] in steps {
        let operand = operand.text.parse().ok()?;
        has_added |= operator.is("+") || operator.is("-");
        value = match &*operator.text {
            "+" => value.checked_add(operand),
            "-" => value.checked_sub(operand),
            "*" if !has_added => value.checked_mul(operand),
            "/" if !has_added => value.checked_div(operand),
            _ => None,
        }?;
    }
    Some(Token { text: value.to_string(), ..first.clone() })
}
