//! Reads what another command printed with `--json`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::error::hinted;
use crate::ingest::decode;

/// A file may hold the output of several runs of `command`, one after another. There is at least one.
pub fn outputs_of<Output: DeserializeOwned>(command: &str, path: &Path) -> Result<Vec<Output>> {
    let refusal = |cause: String| {
        let message = format!("{} is not the output of `{command} --json`: {cause}", path.display());
        hinted(message, format!("save it with `caseforge {command} … --json > FILE`"))
    };
    let mut bytes = Vec::new();
    let read = decode(fs_err::File::open(path)?).and_then(|mut stream| stream.read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let outputs: Result<Vec<Output>, _> = serde_json::Deserializer::from_slice(json).into_iter().collect();
    let outputs = outputs.map_err(|error| refusal(error.to_string()))?;
    if outputs.is_empty() {
        return Err(refusal("it is empty".into()));
    }
    Ok(outputs)
}
