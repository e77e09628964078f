//! Writes a static site about a dataset.
