//! Executions as bytes, for the cache and for a cluster.

use super::execution::{Execution, Limit};

const LIMITS: [Option<Limit>; 4] = [None, Some(Limit::Time), Some(Limit::Memory), Some(Limit::Output)];
/// The bit of the first byte that says whose execution it is. The others give the limit.
const OF_BUILD: u8 = 0x80;

pub fn encode(execution: &Execution) -> Vec<u8> {
    let limit = LIMITS.iter().position(|limit| *limit == execution.limit).expect("every limit is listed");
    [
        &[limit as u8 | if execution.is_of_build { OF_BUILD } else { 0 }][..],
        &(execution.exit_code as i16).to_le_bytes(),
        &execution.elapsed_ms.to_le_bytes(),
        &(execution.stdout.len() as u32).to_le_bytes(),
        &execution.stdout,
        &execution.stderr,
    ]
    .concat()
}

pub fn decode(bytes: &[u8]) -> Option<Execution> {
    let (limit, bytes) = bytes.split_first()?;
    let (exit_code, bytes) = bytes.split_first_chunk()?;
    let (elapsed_ms, bytes) = bytes.split_first_chunk()?;
    let (length, bytes) = bytes.split_first_chunk()?;
    let (stdout, stderr) = bytes.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    Some(Execution {
        limit: *LIMITS.get(usize::from(limit & !OF_BUILD))?,
        is_of_build: limit & OF_BUILD != 0,
        exit_code: i16::from_le_bytes(*exit_code).into(),
        stdout: stdout.to_vec(),
        stderr: stderr.to_vec(),
        elapsed_ms: f64::from_le_bytes(*elapsed_ms),
    })
}
