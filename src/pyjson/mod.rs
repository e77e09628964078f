//! Python's JSON, read and written exactly: `NaN`, infinities, `-0.0`, huge integers and lone surrogates.
//! No crate accepts all of these. Knows no records.

mod deserialize;
mod read;
mod text;
mod value;
mod write;

pub use read::{Error, ErrorKind, MAX_DEPTH, Rules, parse, plain_length};
pub use text::{Text, backslashreplace};
pub use value::{Object, Value};
pub use write::{Style, dumps};
