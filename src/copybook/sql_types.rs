//! Spells out each `USAGE SQL TYPE IS` as Db2's precompiler does.

use super::lexer::{Token, TokenKind};

/// The type's clauses, or else the entries that follow the item's own. `name` is the item's.
fn spelled(name: &str, sql_type: &str) -> Option<String> {
    let (kind, size) = sql_type.split_once('(').unwrap_or((sql_type, ""));
    let size = || {
        let size = size.strip_suffix(')')?;
        let (digits, shift) = [("K", 10), ("M", 20), ("G", 30), ("", 0)]
            .into_iter()
            .find_map(|(unit, shift)| Some((size.strip_suffix(unit)?, shift)))?;
        digits.parse::<u64>().ok()?.checked_mul(1 << shift)
    };
    let varying = |len| format!(". 49 {name}-LEN PIC S9(4) COMP-5 . 49 {name}-TEXT PIC X({len})");
    let large =
        |picture| format!(". 49 {name}-LENGTH PIC S9(9) COMP-5 . 49 {name}-DATA PIC {picture}");
    Some(match kind {
        "BLOB-LOCATOR" | "CLOB-LOCATOR" | "DBCLOB-LOCATOR" => "PIC S9(9) COMP-5".to_owned(),
        "BINARY" => format!("PIC X({})", size()?),
        "VARBINARY" => varying(size()?),
        "ROWID" => varying(40),
        "BLOB" | "CLOB" => large(format!("X({})", size()?)),
        "DBCLOB" => large(format!("G({}) DISPLAY-1", size()?)),
        _ => return None,
    })
}

/// `sentence` with its SQL type spelled out, if it has one of the known types and no other clause.
pub fn expand(sentence: &[Token]) -> Option<Vec<Token>> {
    let [level, name, clause @ .., period] = sentence else { return None };
    let mut words = clause.iter().filter(|word| !word.is("USAGE") && !word.is("IS"));
    let sql = words.next().filter(|word| word.is("SQL") && period.kind == TokenKind::Period)?;
    words.next().filter(|word| word.is("TYPE"))?;
    let sql_type: String = words.map(|word| word.text.to_ascii_uppercase()).collect();
    let token = |text: &str| {
        let kind = if text == "." { TokenKind::Period } else { TokenKind::Word };
        Token { kind, text: text.to_owned(), ..sql.clone() }
    };
    let spelled = spelled(&name.text, sql_type.strip_prefix("XMLAS").unwrap_or(&sql_type))?;
    let head = [level.clone(), name.clone()];
    Some(head.into_iter().chain(spelled.split(' ').map(token)).chain([period.clone()]).collect())
}
