//! Shows `tracing` events on standard error, for `-v` and `-vv`.

use std::io::{self, Write};
use std::sync::Arc;

use tracing::Level;

use super::terminal::Terminal;

/// Each line gives the level, the spans that it happened in with their fields, and the event.
pub fn start(verbosity: u8, terminal: &Arc<Terminal>) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let terminal = terminal.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .without_time()
        .with_writer(move || LogLine { terminal: terminal.clone(), text: Vec::new() })
        .finish();
    // This fails only if the process has a subscriber already, which then gets the events.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Gathers one event, so that the terminal can print it whole, as plain text, above the progress bar.
struct LogLine {
    terminal: Arc<Terminal>,
    text: Vec<u8>,
}

impl Write for LogLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        self.terminal.log(String::from_utf8_lossy(&self.text).trim());
    }
}
