//! The rows of a batch that one view still works on.

use super::plan::BAD;

/// The state of a batch's rows, as one view goes through its statements.
#[derive(Default)]
pub struct BatchRows {
    /// The rows that are still selected.
    pub live: Vec<u32>,
    /// The offset of each one's summary row.
    pub groups: Vec<usize>,
    /// The rows left to the machine, each with the statement to go on from.
    pub left: Vec<(u32, usize)>,
}

impl BatchRows {
    /// Keeps the rows that `verdict` gives 1, and leaves those that it gives [`BAD`] to the machine.
    /// Returns how many it gave 0.
    #[inline(always)]
    pub fn retain_by(&mut self, statement: usize, verdict: impl Fn(usize) -> i64) -> u64 {
        let before = self.live.len() + self.left.len();
        let mut kept = 0;
        for at in 0..self.live.len() {
            let row = self.live[at];
            let verdict = verdict(row as usize);
            if verdict == BAD {
                self.left.push((row, statement));
            }
            self.live[kept] = row;
            kept += usize::from(verdict == 1);
        }
        self.live.truncate(kept);
        (before - kept - self.left.len()) as u64
    }
}
