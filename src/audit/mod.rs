//! Proves a dataset, and compares two.
