//! Bounds the memory that junk can take. Each rejection costs hundreds of bytes, and a line of junk as few as two.

use super::frame::{Frame, Framed};
use crate::record::{Defect, Reason};

/// Nothing shorter can hold an id and a stage.
const SHORTEST_RECORD_BYTES: usize = 40;
const MAX_FRAGMENTS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct FloodGuard {
    fragments: usize,
    last_refused_file: Option<usize>,
}

impl FloodGuard {
    /// Past the limit, one defect stands for all the further fragments of a file. Whatever may be a record is kept.
    pub fn admit(&mut self, file: usize, frame: Frame) -> Option<Frame> {
        let is_fragment = match &frame.content {
            Framed::Defect(_) => true,
            Framed::Value(text) => text.len() < SHORTEST_RECORD_BYTES,
            Framed::Wrapper(_) => false,
        };
        self.fragments += usize::from(is_fragment);
        if !is_fragment || self.fragments <= MAX_FRAGMENTS {
            return Some(frame);
        }
        if self.last_refused_file.replace(file) == Some(file) {
            return None;
        }
        let message = format!("more than {MAX_FRAGMENTS} values are not records; this file's others are not listed");
        let defect = Defect::new(Reason::TooLarge, message).hint("leave out the files that do not hold records");
        Some(Frame { line: frame.line, content: Framed::Defect(defect) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_each_file_gets_one_defect_and_keeps_its_records() {
        let value = |length| Frame { line: 1, content: Framed::Value(vec![b' '; length]) };
        let mut guard = FloodGuard { fragments: MAX_FRAGMENTS - 1, last_refused_file: None };
        let admitted = [(0, 2), (0, 2), (0, 2), (0, 100), (1, 2)].map(|(file, length)| {
            guard.admit(file, value(length)).map(|frame| matches!(frame.content, Framed::Defect(_)))
        });
        assert_eq!(admitted, [Some(false), Some(true), None, Some(false), Some(true)]);
    }
}
