//! Shows the audit's progress on stderr, if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kernsmith_binary::model::Progress;

use super::text::escape_hidden;

/// A progress bar that clears itself when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Bar {
        Bar(ProgressBar::new(0).with_finish(ProgressFinish::AndClear))
    }

    /// Shows a spinner, for work whose amount is not known.
    pub fn spin(&self, what: &str) {
        self.show("{spinner} {wide_msg}", what);
    }

    fn show(&self, template: &str, what: &str) {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.0.set_style(style.progress_chars("=> "));
        self.0.set_message(escape_hidden(what));
        if !self.0.is_hidden() {
            self.0.enable_steady_tick(Duration::from_millis(100));
        }
    }
}

impl Progress for Bar {
    fn start(&self, what: &str, total_bytes: u64) {
        self.0.reset();
        self.0.set_length(total_bytes);
        self.show("[{bar:30}] {percent:>3}% {elapsed} {wide_msg}", what);
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
