//! From records to a dataset.

mod code;
mod dataset;
mod failure_map;
mod files;
mod groups;
mod labels;
mod lexer;
mod pins;
mod publish;
mod pyjson;
mod rebuild;
mod split_properties;
mod tasks;
mod tiers;
mod variants;
mod verify;
