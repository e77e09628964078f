//! Scans the files of a corpus on this machine.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::corpus::{self, Opened, Piece};
use super::findings::{Evidence, Finding, Reason, Tally};
use super::lines::{breaks_before, whole_lines};
use super::run::{Attempt, Wanted};
use super::targets::Targets;
use crate::ingest::extension;
use crate::parallel;
use crate::text::excerpt;

/// Rows go to other threads in batches of about this size, or one by one where their code is run.
const BATCH_BYTES: usize = 256 << 10;
/// A longer text is matched in windows, which overlap by more than any one function or contract.
const WINDOW_BYTES: usize = 1 << 20;
const OVERLAP_BYTES: usize = 64 << 10;
const MOST_SHOWN_CHARACTERS: usize = 2000;

/// Code that is a finding if it passes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Suspect {
    pub attempt: Attempt,
    pub evidence: Evidence,
}

/// What some files gave.
#[derive(Default, Serialize, Deserialize)]
pub struct Scanned {
    pub tally: Tally,
    /// Each path with the line of every document that could not be read; 0 for the file as a whole.
    pub unread: BTreeSet<(String, u64)>,
}

impl Scanned {
    pub fn merge(&mut self, other: Self) {
        self.tally.merge(other.tally);
        self.unread.extend(other.unread);
    }

    pub fn add_unreadable(&mut self, path: &str, line: u64, message: String) {
        self.tally.add_unreadable(path, line, message);
        self.unread.insert((path.to_owned(), line));
    }
}

pub struct Scanner<'a> {
    pub targets: &'a Targets,
    pub fields: &'a [String],
    /// Whether a suspect passes. A worker of a cluster keeps them for its client instead.
    pub tries: &'a (dyn Fn(&Suspect) -> Result<bool> + Sync),
    /// Told of each document.
    pub advance: &'a (dyn Fn(usize) + Sync),
}

/// Where a text stands.
struct Place<'a> {
    path: &'a str,
    extension: &'a str,
    /// `None` in a file that is one document.
    row: Option<u64>,
    breaks_before: u64,
}

impl Scanner<'_> {
    /// `shown` is the path that findings give. With several `threads`, this one only reads.
    pub fn scan_file(&self, path: &Path, shown: &str, threads: usize) -> Result<Scanned> {
        let all = Mutex::new(Scanned::default());
        let merge = |part| all.lock().unwrap_or_else(PoisonError::into_inner).merge(part);
        let mut own = Scanned::default();
        let opened = corpus::open(path).unwrap_or_else(|error| {
            own.add_unreadable(shown, 0, format!("{error:#}"));
            Opened::Binary
        });
        match opened {
            Opened::Binary => own.tally.passed_over = 1 - own.tally.unreadable,
            Opened::Text(_) => {
                own.tally.documents = 1;
                (self.advance)(1);
            }
            _ => {}
        }
        let extension = extension(path);
        let scan_batch = |batch: Vec<Piece>| self.scan_pieces(batch, shown, &extension).map(merge);
        let produce = |send: &mut dyn FnMut(Vec<Piece>) -> bool| {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            let read = opened.read(path, &mut |piece| {
                bytes += match &piece {
                    Piece::Text(text, _) => text.len(),
                    Piece::Row(_, row) => row.len(),
                };
                batch.push(piece);
                if bytes < BATCH_BYTES && self.targets.running.is_none() {
                    return true;
                }
                bytes = 0;
                send(std::mem::take(&mut batch))
            });
            send(batch);
            if let Err(error) = read {
                own.add_unreadable(shown, 0, format!("the rest of it was not read: {error:#}"));
            }
            Ok(())
        };
        if threads > 1 {
            parallel::stream_in_order(threads, produce, scan_batch, Ok)?;
        } else {
            let mut outcome = Ok(());
            produce(&mut |batch| {
                if outcome.is_ok() {
                    outcome = scan_batch(batch);
                }
                outcome.is_ok()
            })?;
            outcome?;
        }
        merge(own);
        Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn scan_pieces(&self, pieces: Vec<Piece>, path: &str, extension: &str) -> Result<Scanned> {
        let mut scanned = Scanned::default();
        for piece in pieces {
            match piece {
                Piece::Text(text, breaks_before) => {
                    self.scan_text(&text, Place { path, extension, row: None, breaks_before }, &mut scanned)?;
                }
                Piece::Row(_, row) if row.trim_ascii().is_empty() => {}
                Piece::Row(line, row) => match corpus::text_of(&row, self.fields) {
                    Ok(text) => {
                        scanned.tally.documents += 1;
                        (self.advance)(1);
                        self.scan_text(
                            &text,
                            Place { path, extension: "", row: Some(line), breaks_before: 0 },
                            &mut scanned,
                        )?;
                    }
                    Err(cause) => scanned.add_unreadable(path, line, cause),
                },
            }
        }
        Ok(scanned)
    }

    fn scan_text(&self, text: &str, mut place: Place, scanned: &mut Scanned) -> Result<()> {
        scanned.tally.bytes += text.len() as u64;
        let text = corpus::with_plain_cells(text);
        let mut rest = &*text;
        while rest.len() > WINDOW_BYTES {
            self.scan_window(&rest[..rest.floor_char_boundary(WINDOW_BYTES)], &place, scanned)?;
            let next = rest.floor_char_boundary(WINDOW_BYTES - OVERLAP_BYTES);
            place.breaks_before += breaks_before(rest, next);
            rest = &rest[next..];
        }
        self.scan_window(rest, &place, scanned)
    }

    fn scan_window(&self, text: &str, place: &Place, scanned: &mut Scanned) -> Result<()> {
        let evidence = |case: u32, reason, similarity: f32, case_text: &str, span: Range<usize>| {
            let target = &self.targets.cases[case as usize];
            let text_line = place.breaks_before + breaks_before(text, span.start) + 1;
            let finding = Finding {
                id: target.id.clone(),
                split: target.split.clone(),
                path: place.path.to_owned(),
                line: place.row.unwrap_or(text_line),
                text_line,
                is_row: place.row.is_some(),
                reason,
                similarity: (f64::from(similarity) * 1000.0).round() / 1000.0,
            };
            let [case_text, document_text] =
                [case_text, &text[whole_lines(text, span)]].map(|it| excerpt(it, MOST_SHOWN_CHARACTERS).into_owned());
            Evidence { finding, case_text, document_text }
        };
        let mut found = BTreeSet::new();
        for matched in self.targets.index.find(text) {
            found.insert(matched.case);
            scanned.tally.add(evidence(
                matched.case,
                matched.reason,
                matched.similarity,
                matched.case_text,
                matched.span,
            ));
        }
        let attempts = self.targets.running.iter().flat_map(|(shortlist, _)| {
            shortlist.attempts(text, place.extension, Wanted { name: None, case: &|_| true })
        });
        for attempt in attempts {
            if found.contains(&attempt.case) {
                continue;
            }
            let suspect = Suspect {
                evidence: evidence(attempt.case, Reason::PassesTests, attempt.likeness, "", attempt.span.clone()),
                attempt,
            };
            if (self.tries)(&suspect)? {
                found.insert(suspect.attempt.case);
                scanned.tally.add(suspect.evidence);
            }
        }
        Ok(())
    }
}
