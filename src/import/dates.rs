//! SAFR's date and time formats, and how a value gets from one into another. Like SAFR, that moves the parts
//! and does not check them.

use crate::common::shortened;

const PATTERNS: &str = "YMD=YYMMDD|Y/M/D=YY/MM/DD|Y-M-D=YY-MM-DD|CYMD=CCYYMMDD|CY/MD=CCYY/MM/DD|C-M-D=CCYY-MM-DD|\
DMY=DDMMYY|D/M/Y=DD/MM/YY|D-M-Y=DD-MM-YY|DMCY=DDMMCCYY|D/MCY=DD/MM/CCYY|D-M-C=DD-MM-CCYY|MDY=MMDDYY|MDCY=MMDDCCYY|\
MD/CY=MM/DD/CCYY|M-D-C=MM-DD-CCYY|YYDDD=YYDDD|Y/DDD=YY/DDD|Y-DD=YY-DDD|CYDDD=CCYYDDD|CY/DD=CCYY/DDD|CY-DD=CCYY-DDD|\
MMDD=MMDD|MM/DD=MM/DD|M-D=MM-DD|DD/MM=DD/MM|D-M=DD-MM|M=MM|DD=DD|YY=YY|CCYY=CCYY|CYM=CCYYMM|CY/M=CCYY/MM|CY-M=CCYY-MM|\
HHMM=HHNN|HH:MM=HH:NN|HMS=HHNNSS|H:M:S=HH:NN:SS|HMST=HHNNSSTT|H:MST=HH:NN:SS.TT|CYMDH=CCYYMMDDHHNNSS|\
CYMDT=CCYYMMDDHHNNSSTT|POSIX=CCYY-MM-DD HH:NN:SS.TT|POS2=CCYY/MM/DD HH:NN:SS.TT|CYAP=MMM DD CCYY HH:NN:SS.TT AP|\
USDAT=MMMMMMMMM DD, CCYY|EUDAT=DD MMMMMMMMM CCYY|DMOCY=DD-MMM-CCYY|MMMMY=MMMMMMMMM CCYY";

pub const PLAIN: &str = "CCYYMMDD";
/// The parts by which dates compare, the major one first.
const MAJOR_FIRST: [&str; 9] = ["CC", "YY", "MM", "DD", "DDD", "HH", "NN", "SS", "TT"];
const MONTHS: &str = "JANUARY  FEBRUARY MARCH    APRIL    MAY      JUNE     JULY     AUGUST   SEPTEMBEROCTOBER  NOVEMBER DECEMBER ";

fn patterns() -> impl Iterator<Item = (&'static str, &'static str)> {
    PATTERNS.split('|').filter_map(|pair| pair.split_once('='))
}

/// The pattern that a content code stands for.
pub fn pattern_of(code: &str) -> Result<Option<&'static str>, String> {
    match patterns().find(|(own, _)| *own == code) {
        None if !matches!(code, "" | "NONE") => {
            Err(format!("{:?} is no date format", shortened(code)))
        }
        found => Ok(found.map(|(_, pattern)| pattern)),
    }
}

/// The pattern that logic text names.
pub fn named(word: &str) -> Option<&'static str> {
    patterns().map(|(_, pattern)| pattern).find(|pattern| pattern.eq_ignore_ascii_case(word))
}

/// Each part and each separator, with its offset.
fn parts(pattern: &str) -> impl Iterator<Item = (usize, &str)> {
    let runs = pattern.as_bytes().chunk_by(|a, b| a == b || (*a, *b) == (b'A', b'P'));
    runs.scan(0, |end, run| {
        *end += run.len();
        Some((*end - run.len(), &pattern[*end - run.len()..*end]))
    })
}

fn offset(pattern: &str, part: &str) -> Option<usize> {
    parts(pattern).find(|(_, own)| *own == part).map(|(at, _)| at)
}

/// Whether `part` stands in `pattern`, or can be worked out from what does.
fn gives(pattern: &str, part: &str) -> bool {
    let has = |part| offset(pattern, part).is_some();
    match part {
        "HH" if has("AP") => false,
        "MM" | "DD" | "DDD" if has("YY") && (has("DDD") || has("MM") && has("DD")) => true,
        _ if part.starts_with("MM") => parts(pattern).any(|(_, own)| own.starts_with("MM")),
        _ => has(part),
    }
}

/// The pattern in which two dates are compared: what both have, the major part first.
pub fn shared(a: &str, b: &str) -> String {
    let mut shared: Vec<_> =
        MAJOR_FIRST.into_iter().filter(|part| gives(a, part) && gives(b, part)).collect();
    let is_by_day_of_year = offset(a, "DDD").is_some() && offset(b, "DDD").is_some();
    shared.retain(
        |&part| if is_by_day_of_year { part != "MM" && part != "DD" } else { part != "DDD" },
    );
    shared.concat()
}

/// A piece of a rearranged date.
enum Piece {
    Slice { start: usize, len: usize },
    Fixed(String),
    Worked(String),
}

/// An expression for the date `text`, which is written as `from`, written as `to`. If it is a `literal`, so is
/// the result as far as possible.
pub fn rearranged(
    text: &str,
    literal: Option<&str>,
    from: &str,
    to: &str,
) -> Result<String, String> {
    let slice = |start: usize, len: usize| match start {
        0 if len == from.len() => text.to_owned(),
        0 => format!("LEFT({text}, {len})"),
        _ => format!("SUBSTR({text}, {}, {len})", start + 1),
    };
    let mut pieces = Vec::new();
    for (_, part) in parts(to) {
        let piece = match offset(from, part) {
            _ if from == to => return Ok(text.to_owned()),
            _ if !part.starts_with(char::is_alphabetic) => Piece::Fixed(part.to_owned()),
            _ if !gives(from, part) || part == "AP" => {
                return Err(format!("a date as {to} is not worked out from one as {from}"));
            }
            Some(start) => Piece::Slice { start, len: part.len() },
            None => Piece::Worked(worked_out(part, from, &slice)),
        };
        let piece = match (piece, literal) {
            (Piece::Slice { start, len }, Some(literal))
                if literal.is_ascii() && literal.len() == from.len() =>
            {
                Piece::Fixed(literal[start..start + len].to_owned())
            }
            (piece, _) => piece,
        };
        match (pieces.last_mut(), piece) {
            (Some(Piece::Slice { start, len }), Piece::Slice { start: next, len: more })
                if *start + *len == next =>
            {
                *len += more
            }
            (Some(Piece::Fixed(text)), Piece::Fixed(more)) => *text += &more,
            (_, piece) => pieces.push(piece),
        }
    }
    let written = pieces.into_iter().map(|piece| match piece {
        Piece::Slice { start, len } => slice(start, len),
        Piece::Fixed(text) => format!("\"{text}\""),
        Piece::Worked(expression) => expression,
    });
    Ok(written.collect::<Vec<_>>().join(" & "))
}

/// An expression for a `part` that the pattern `from` has only in another form.
fn worked_out(part: &str, from: &str, slice: &dyn Fn(usize, usize) -> String) -> String {
    let month = parts(from).find(|(_, own)| own.starts_with("MM"));
    let by_calendar = |part: &str| {
        let date_len = parts(from)
            .filter(|(_, own)| own.starts_with(['C', 'Y', 'M', 'D']))
            .map(|(at, own)| at + own.len())
            .max();
        let date_len = date_len.unwrap_or_default();
        format!("DATETEXT(DATE({}, \"{}\"), \"{part}\")", slice(0, date_len), &from[..date_len])
    };
    let month_number = match month {
        _ if !part.starts_with("MM") => return by_calendar(part),
        None if part == "MM" => return by_calendar(part),
        None => format!("NUMBER({})", by_calendar("MM")),
        Some((at, "MM")) => format!("NUMBER({})", slice(at, 2)),
        Some((at, _)) => format!("(POSITION(UPPER({}), \"{MONTHS}\") + 8) / 9", slice(at, 3)),
    };
    match part {
        "MM" => format!("TEXT(TRUNC({month_number}), 2)"),
        _ => format!("SUBSTR(\"{MONTHS}\", TRUNC({month_number}) * 9 - 8, {})", part.len()),
    }
}
