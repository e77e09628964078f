//! From records to a dataset. One test binary, since each costs a link.

#[path = "../common/mod.rs"]
mod common;

mod code;
mod dataset;
mod failure_map;
mod files;
mod generated;
mod groups;
mod labels;
mod pins;
mod publish;
mod pyjson;
mod split_properties;
mod tiers;
mod variants;
mod verify;

/// Seeded, so that a failure repeats.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// What a Python script prints, given `input` as JSON on its standard input.
fn python(script: &str, input: &serde_json::Value) -> serde_json::Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input.to_string()).unwrap();
    let mut command = std::process::Command::new(&*common::PYTHON);
    common::Run::of(command.args(["-c", script]).stdin(file.reopen().unwrap()).output().unwrap()).exits(0).json()
}
