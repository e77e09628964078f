//! Runs Python programs. Knows no records.
