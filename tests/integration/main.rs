//! Every integration test. They are one binary, since each binary costs a link.

mod audit;
mod build;
mod common;
mod diff;
mod exec;
mod folders;
mod generated;
mod import;
mod layers;
mod released_formats;
mod report;
mod score;
