//! Reads a corpus as documents, and writes it again without some. Knows no case.

mod clean;
mod listing;
mod notebook;
mod reading;
mod rows;

pub use clean::Cleaning;
pub use listing::{CorpusFile, list};
pub use notebook::with_plain_cells;
pub use reading::{Opened, Piece, open};
pub use rows::text_of;
