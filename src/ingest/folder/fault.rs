//! Why a folder gives no record.

use std::io;

use crate::record::{Defect, Reason};

#[derive(Debug)]
pub enum Fault {
    /// The folder is at fault, and its record is rejected. `line` is in `case.toml`.
    Rejected { line: u64, defect: Defect },
    /// The operating system failed us, which ends the command.
    Io(io::Error),
}

impl From<Defect> for Fault {
    fn from(defect: Defect) -> Self {
        Self::Rejected { line: 1, defect }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) fn malformed(message: impl Into<String>, hint: impl Into<String>) -> Defect {
    Defect::new(Reason::MalformedFolder, message).hint(hint)
}
