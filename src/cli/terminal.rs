//! All printing. Results go to standard output; progress and messages go to standard error.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::progress::Progress;

const WITH_TOTAL: &str = "{msg:>10} {wide_bar} {human_pos}/{human_len}, {eta} left";
const WITHOUT_TOTAL: &str = "{msg:>10} {spinner} {human_pos}";

pub struct Terminal {
    wants_json: bool,
    has_colour: bool,
    bar: Mutex<ProgressBar>,
    /// The first failure to write a result, other than a closed pipe.
    failure: Mutex<Option<io::Error>>,
}

impl Terminal {
    pub fn new(wants_json: bool) -> Self {
        let has_colour =
            io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { wants_json, has_colour, bar: Mutex::new(ProgressBar::hidden()), failure: Mutex::new(None) }
    }

    pub fn error(&self, message: &str, hint: Option<&str>) {
        self.end_step();
        self.labelled("error", "1;31", message);
        hint.into_iter().for_each(|hint| self.hint(hint));
    }

    pub fn hint(&self, hint: &str) {
        self.labelled("hint", "1;36", hint);
    }

    /// A line that continues the last message.
    pub fn detail(&self, line: &str) {
        self.message(&format!("  {}", printable(line)));
    }

    /// A line of the log that `--verbose` asks for.
    pub fn log(&self, line: &str) {
        self.message(&printable(line));
    }

    /// A line of the result, for people. With `--json` it goes to standard error, beside the other messages.
    pub fn say(&self, line: &str) {
        self.end_step();
        if self.wants_json {
            self.message(&printable(line));
        } else {
            self.write(format!("{}\n", printable(line)).as_bytes());
        }
    }

    /// Lines of users' code, on standard output. Of all control characters, only its line ends and tabs stay.
    pub fn say_code(&self, text: &str) {
        self.end_step();
        let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
        self.write(text.split_terminator('\n').map(line).collect::<String>().as_bytes());
    }

    /// As [`Self::say`], in columns: the first aligned left, and the others right.
    pub fn table(&self, rows: &[Vec<String>]) {
        let width =
            |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in rows {
            let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
                if column == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") }
            };
            self.say(row.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end());
        }
    }

    pub fn wants_json(&self) -> bool {
        self.wants_json
    }

    /// The result for programs, if `--json` asks for it.
    pub fn json(&self, result: &impl Serialize) -> Result<()> {
        if self.wants_json {
            self.end_step();
            self.write((serde_json::to_string(result)? + "\n").as_bytes());
        }
        Ok(())
    }

    pub fn write(&self, bytes: &[u8]) {
        if let Some(error) =
            io::stdout().write_all(bytes).err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
        {
            locked(&self.failure).get_or_insert(error);
        }
    }

    pub fn finish(&self) -> Result<()> {
        self.end_step();
        locked(&self.failure).take().map_or(Ok(()), Err).context("cannot write to standard output")
    }

    fn end_step(&self) {
        std::mem::replace(&mut *locked(&self.bar), ProgressBar::hidden()).finish_and_clear();
    }

    fn labelled(&self, label: &str, colour: &str, message: &str) {
        let label = if self.has_colour { format!("\x1b[{colour}m{label}:\x1b[0m") } else { format!("{label}:") };
        self.message(&format!("{label} {}", printable(message)));
    }

    fn message(&self, line: &str) {
        locked(&self.bar).suspend(|| _ = io::stderr().write_all(format!("{line}\n").as_bytes()));
    }
}

impl Progress for Terminal {
    /// The bar draws only on a terminal.
    fn begin(&self, step: &'static str, total: Option<usize>) {
        self.end_step();
        let style = ProgressStyle::with_template(if total.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL });
        let bar = total.map_or_else(ProgressBar::no_length, |total| ProgressBar::new(total as u64));
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message(step);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        *locked(&self.bar) = bar;
    }

    fn advance(&self, items: usize) {
        locked(&self.bar).inc(items as u64);
    }

    fn note(&self, message: &str) {
        self.labelled("note", "1", message);
    }

    fn warn(&self, message: &str) {
        self.labelled("warning", "1;33", message);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records' text must not move the cursor, reorder a line or forge one of ours.
fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |character: char| {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|character| if is_active(character) { character.escape_default().to_string() } else { character.into() })
        .collect()
}
