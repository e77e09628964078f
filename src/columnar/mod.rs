//! Reads Parquet and Arrow files of any schema, as rows of JSON, and copies them without some rows. Knows no dataset.

mod copy;
mod counts;
mod read;
mod typed;
mod values;

pub use counts::check_counts;
pub use read::{Columnar, contained, open, read_parquet};
pub use typed::typed_row;
