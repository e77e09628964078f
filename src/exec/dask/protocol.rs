//! What caseforge says to its bridge and, through Dask, to the `caseforge worker` processes of the same version.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::exec::cache::Identity;
use crate::exec::python::Minor;
use crate::exec::{Execution, HashSeed, Limits, wire};

/// A message is a count, then that many parts, each after its length.
pub fn send(to: &mut impl Write, parts: &[&[u8]]) -> io::Result<()> {
    let mut message = (parts.len() as u32).to_le_bytes().to_vec();
    for part in parts {
        message.extend((part.len() as u32).to_le_bytes());
        message.extend(*part);
    }
    to.write_all(&message)
}

pub fn receive(from: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    fn number(from: &mut impl Read) -> io::Result<u64> {
        let mut bytes = [0; 4];
        from.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes).into())
    }
    let count = number(from)?;
    let part = |_| {
        let (size, mut part) = (number(from)?, Vec::new());
        let is_whole = from.take(size).read_to_end(&mut part)? as u64 == size;
        if is_whole { Ok(part) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    };
    (0..count).map(part).collect()
}

/// The settings that a worker takes from the client.
#[derive(Serialize, Deserialize)]
pub struct Conditions {
    pub sandbox: bool,
    pub limits: Limits,
}

#[derive(Serialize, Deserialize)]
pub struct Request<'a> {
    pub minor: Minor,
    /// The client's interpreter, which the worker uses if it has one at that path.
    pub executable: PathBuf,
    /// None at all, to learn only which interpreter would run them.
    pub programs: Vec<(Cow<'a, str>, HashSeed)>,
    pub is_pair: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    /// The message and the hint.
    pub error: Option<(String, Option<String>)>,
    pub warnings: Vec<String>,
    pub python_version: String,
    pub identity: Identity,
    #[serde(skip)]
    pub executions: Vec<Execution>,
}

impl Answer {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let parts: Vec<_> =
            [serde_json::to_vec(self)?].into_iter().chain(self.executions.iter().map(wire::encode)).collect();
        let mut bytes = Vec::new();
        send(&mut bytes, &parts.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        Ok(bytes)
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Result<Answer> {
        let parts = receive(&mut bytes)?;
        let (header, executions) = parts.split_first().context("it is empty")?;
        let executions = executions.iter().map(|part| wire::decode(part)).collect::<Option<_>>();
        Ok(Answer { executions: executions.context("it is cut short")?, ..serde_json::from_slice(header)? })
    }
}
