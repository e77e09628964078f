//! Turns other benchmarks into records.
