//! Inspect AI's logs: one JSON object with a list `samples`, or a zip archive (`.eval`) with a file for each sample.

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use super::reply::{Reply, items_at, text_at};
use crate::error::hinted;
use crate::pyjson::{self, Object, Rules, Value};

/// Every sample has this key, and nothing around the samples does.
pub const SAMPLE_MARKER: &str = "epoch";
/// A sample holds its whole transcript, but an archive must not unpack without end.
const MOST_SAMPLE_BYTES: u64 = 256 << 20;
const NO_SAMPLES: &str = "run the evaluation with its samples logged, which is Inspect's default";

/// Whether a JSON file starts as a log does.
pub fn starts_log(head: &[u8]) -> bool {
    let start: Vec<u8> = head.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(100).collect();
    start.starts_with(br#"{"version":"#) && memmem::find(&start, br#","eval":{"#).is_some()
}

/// The samples of a log that was read whole. `None` for anything else.
pub fn samples_of_log(value: &Value) -> Option<Result<&[Value]>> {
    value.get("version")?;
    value.get("eval")?.get("task")?;
    Some(match items_at(value, "samples") {
        [] => Err(hinted("this Inspect log holds no samples", NO_SAMPLES)),
        samples => Ok(samples),
    })
}

/// Hands each sample of an `.eval` file to `visit`, with its number.
pub fn read_archive(path: &Path, mut visit: impl FnMut(u64, Value) -> Result<()>) -> Result<()> {
    let damaged = |error: anyhow::Error| {
        hinted(
            format!("cannot read {}: {error:#}", path.display()),
            "the archive is damaged or cut off; fetch it again",
        )
    };
    let file = BufReader::new(fs_err::File::open(path)?);
    let mut archive = zip::ZipArchive::new(file).map_err(|error| damaged(error.into()))?;
    let names: Result<Vec<String>, _> = archive.file_names().map(|name| name.map(String::from)).collect();
    let mut names = names.map_err(|error| damaged(error.into()))?;
    names.retain(|name| name.starts_with("samples/") && name.ends_with(".json"));
    if names.is_empty() {
        let message = format!("{} is a zip archive without the samples of an Inspect log", path.display());
        return Err(hinted(message, format!("unpack it, or if it is a log, {NO_SAMPLES}")));
    }
    for (name, number) in names.iter().zip(1..) {
        let sample = archive.by_name(name).map_err(anyhow::Error::from).and_then(parse_member);
        visit(number, sample.with_context(|| name.clone()).map_err(damaged)?)?;
    }
    Ok(())
}

fn parse_member(member: impl Read) -> Result<Value> {
    let mut text = String::new();
    let length = member.take(MOST_SAMPLE_BYTES).read_to_string(&mut text)?;
    ensure!((length as u64) < MOST_SAMPLE_BYTES, "it is larger than {} MiB", MOST_SAMPLE_BYTES >> 20);
    Ok(pyjson::parse(&text, Rules::Python)?)
}

pub fn is_sample(row: &Object) -> bool {
    row.has_key(SAMPLE_MARKER) && row.get("output").and_then(Value::as_object).is_some()
}

/// What Inspect's own scorers would grade.
pub fn reply(sample: &Object) -> Reply {
    let output = sample.get("output").unwrap_or(&Value::Null);
    let choice = items_at(output, "choices").first().unwrap_or(&Value::Null);
    let mut reply = Reply::new(text_at(output, "completion"));
    // Older logs have only the message.
    if reply.is_blank() {
        reply = Reply::of_message(choice.get("message").unwrap_or(&Value::Null));
    }
    if let (Some(key), Some(attachments)) = (reply.text.strip_prefix("attachment://"), sample.get("attachments")) {
        reply = Reply::new(text_at(attachments, key));
    }
    match sample.get("error") {
        // With a reply, the error came later, as from a scorer.
        Some(error) if reply.is_blank() => Reply::failed(&text_at(error, "message")),
        _ => reply.stopped_by(&text_at(choice, "stop_reason")),
    }
}
