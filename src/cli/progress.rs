//! The progress bar. It is drawn only when standard error is a terminal.

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

use crate::merge::Progress;

/// Wipes itself off the terminal when a pass ends, and when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template(
            "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
        );
        Self(ProgressBar::no_length().with_style(style.expect("the template is valid")))
    }

    pub fn callback(&self) -> Arc<Progress> {
        let bar = self.0.clone();
        Arc::new(move |done, total| {
            if done >= total {
                return bar.finish_and_clear();
            }
            if bar.is_finished() {
                bar.reset();
            }
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
        })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
