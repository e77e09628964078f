//! Grades model repairs.
