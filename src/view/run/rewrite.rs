//! UPPER, LOWER and REPLACE.

use super::frame::Frame;
use crate::view::access::{Slots, check_text_len, show_text};
use crate::view::fault::{FaultResult, bad_data};
use crate::view::program::Text;

impl Frame<'_> {
    /// A letter stays as it is unless the code page has its other case as one character.
    pub(super) fn append_cased<Cased: ExactSizeIterator<Item = char>>(
        &self,
        text: &[u8],
        change: fn(char) -> Cased,
        out: &mut Vec<u8>,
    ) -> FaultResult<()> {
        let codepage = self.codepage();
        let mut characters = self.buffers.borrow();
        if codepage.decode(text, &mut characters.bytes).is_none() {
            return Err(bad_data(format!(
                "{} is not text in code page {codepage}",
                show_text(text, codepage)
            )));
        }
        let changed = |letter| {
            let mut cased = change(letter);
            let is_one = cased.len() == 1;
            cased.next().filter(|&other| is_one && codepage.byte(other).is_some()).unwrap_or(letter)
        };
        let changed: String =
            String::from_utf8_lossy(&characters.bytes).chars().map(changed).collect();
        codepage.encode(&changed, out).map_err(bad_data)
    }

    pub(super) fn append_replaced(
        &self,
        [whole, old, new]: &[Text; 3],
        out: &mut Vec<u8>,
    ) -> FaultResult<()> {
        let whole = self.text(whole)?;
        let old_bytes = self.text(old)?;
        let new = self.text(new)?;
        let old = self.sought(old, &old_bytes);
        let mut done = 0;
        for start in memchr::memmem::find_iter(&whole, old).take_while(|_| !old.is_empty()) {
            out.extend_from_slice(&whole[done..start]);
            out.extend_from_slice(&new);
            check_text_len(out)?;
            done = start + old.len();
        }
        out.extend_from_slice(&whole[done..]);
        Ok(())
    }
}
