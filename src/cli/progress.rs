//! The progress bar. It is drawn only when standard error is a terminal.

use std::io::Write;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

use crate::Settings;

/// A bar that wipes itself off the terminal when a pass ends, and when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::no_length())
    }

    /// Has jobs report their progress to the bar, and write their traces above it.
    pub fn attach(&self, settings: &mut Settings) {
        let bar = self.0.clone();
        settings.trace =
            Some(Arc::new(move |bytes| drop(bar.suspend(|| std::io::stderr().write_all(bytes)))));
        let bar = self.0.clone();
        settings.progress = Some(Arc::new(move |done, total| {
            if total.is_some_and(|total| done >= total) {
                return bar.finish_and_clear();
            }
            if bar.is_finished() || bar.position() == 0 || done < bar.position() {
                let template = match total {
                    Some(_) => "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
                    None => "{spinner} {bytes}, {bytes_per_sec}",
                };
                bar.set_style(
                    ProgressStyle::with_template(template).expect("the template is valid"),
                );
                bar.reset();
            }
            bar.update(|state| {
                state.set_len(total.unwrap_or(done));
                state.set_pos(done);
            });
        }));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
