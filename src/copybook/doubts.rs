//! Collects what a copybook may mean otherwise than it is read.

use crate::source::{Diagnostic, Diagnostics};

const MAX_WARNINGS: usize = 20;

#[derive(Default)]
pub struct Doubts {
    likely: Vec<Diagnostic>,
    certain: Vec<Diagnostic>,
}

impl Doubts {
    pub fn add(&mut self, doubt: Diagnostic) {
        self.likely.push(doubt);
    }

    /// Adds something that no compiler would read as keyroll does.
    pub fn add_certain(&mut self, doubt: Diagnostic) {
        self.certain.push(doubt);
    }

    /// Returns the warnings. What is certain goes to `errors` instead, unless `only_warns`.
    pub fn settle(mut self, only_warns: bool, errors: &mut Diagnostics) -> Vec<String> {
        if !only_warns {
            errors.extend(self.certain.drain(..));
        }
        let all = self.certain.iter().chain(&self.likely);
        all.take(MAX_WARNINGS).map(Diagnostic::as_warning).collect()
    }
}
