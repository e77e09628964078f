//! How we talk to a helper process. A message is a count, then that many parts, each after its length.

use std::io::{self, Read, Write};

pub fn send(to: &mut impl Write, parts: &[&[u8]]) -> io::Result<()> {
    to.write_all(&message(parts)?)
}

pub fn message(parts: &[&[u8]]) -> io::Result<Vec<u8>> {
    let mut message = (parts.len() as u32).to_le_bytes().to_vec();
    for part in parts {
        message.extend((part.len() as u32).to_le_bytes());
        message.extend(*part);
    }
    // A message may itself become a part, so the whole must fit a length too.
    if u32::try_from(message.len()).is_err() {
        return Err(io::Error::other("cannot send more than 4 GiB to another process at once"));
    }
    Ok(message)
}

pub fn receive(from: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    for _ in 0..read_number(from)? {
        let size = read_number(from)?;
        let mut part = Vec::new();
        if from.take(size).read_to_end(&mut part)? as u64 != size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        parts.push(part);
    }
    Ok(parts)
}

fn read_number(from: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 4];
    from.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes).into())
}
