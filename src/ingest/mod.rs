//! Reads files and folders into an archive: one small entry a record, with the records themselves spooled to disk.
//! Runs nothing.

pub mod folder;

mod archive;
mod csv;
mod decode;
mod entry;
mod expand;
mod file;
mod flood;
mod frame;
mod legacy;
mod maker;
mod page;
mod read;
mod repeats;
mod sniff;
mod stored;
mod table;
mod walk;
mod window;

pub use archive::{Archive, SourceFile};
pub use decode::{decode, peek};
pub use entry::{Entry, Place, ReadOptions, State};
pub use file::read_values;
pub use maker::Visitor;
pub use sniff::{LFS_POINTER, extension, is_named_json};
pub use stored::{DatasetReader, StoredCase, StoredFile};
pub use table::{SavedTable, Shape, read_table};
pub use walk::{OUTPUT_MARKER, is_dataset};
