//! Keeps text from running as a formula when a spreadsheet opens a CSV file.

/// Whether `text` is written with one more `'` in front.
///
/// Apostrophes already there are looked past, so that removing one restores any text exactly.
#[inline]
pub fn needs_guard(text: &[u8]) -> bool {
    match text {
        [b'\'', ..] => needs_guard(&text[text.iter().take_while(|&&byte| byte == b'\'').count()..]),
        [b'=' | b'@', ..] => true,
        [b'\t' | b'\r', ..] => needs_guard(text.trim_ascii_start()),
        [b'+' | b'-', rest @ ..] => {
            let is_phone_number =
                rest.iter().all(|byte| byte.is_ascii_digit() || b" ().,-".contains(byte));
            let is_number = || {
                rest.last().is_some_and(u8::is_ascii_digit)
                    && String::from_utf8_lossy(text).parse::<f64>().is_ok()
            };
            !is_phone_number && !is_number()
        }
        _ => false,
    }
}

#[inline]
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest.as_bytes())).unwrap_or(text)
}
