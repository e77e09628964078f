//! Turns a file's bytes into UTF-8: decompresses and transcodes, both chosen by content.

use std::io::{self, BufRead, BufReader, Cursor, Read};

type Stream<'a> = Box<dyn Read + 'a>;

/// Never valid in UTF-8, so a unit that we cannot transcode surfaces later as an encoding error with its line.
const UNDECODABLE: u8 = 0xFF;

pub fn decode<'a>(raw: impl Read + 'a) -> io::Result<Stream<'a>> {
    let (head, stream) = peek(Box::new(raw), 4)?;
    let stream: Stream = match head[..] {
        [0x1F, 0x8B, ..] => Box::new(flate2::read::MultiGzDecoder::new(stream)),
        [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => Box::new(zstd::Decoder::new(stream)?),
        _ => stream,
    };
    let (head, stream) = peek(stream, 4)?;
    let (unit_bytes, big_endian) = match head[..] {
        [0xFF, 0xFE, 0, 0] | [1..=0x7F, 0, 0, 0] => (4, false),
        [0, 0, 0xFE, 0xFF] | [0, 0, 0, 1..=0x7F] => (4, true),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0] => (2, false),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F] => (2, true),
        _ => return Ok(stream),
    };
    Ok(Box::new(Wide { inner: BufReader::new(stream), unit_bytes, big_endian, ready: Cursor::default() }))
}

/// Up to `count` bytes from the start, and a stream that still begins with them.
pub fn peek(mut stream: Stream<'_>, count: u64) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::with_capacity(count as usize);
    (&mut stream).take(count).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// UTF-16 or UTF-32 as UTF-8. The usual crates put U+FFFD for a bad unit, which would be a silent misread.
struct Wide<R> {
    inner: R,
    unit_bytes: usize,
    big_endian: bool,
    ready: Cursor<Vec<u8>>,
}

impl<R: BufRead> Wide<R> {
    fn unit(&mut self) -> io::Result<Option<u32>> {
        if self.inner.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let bytes = &mut [0; 4][..self.unit_bytes];
        match self.inner.read_exact(bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(Some(u32::MAX)),
            other => other?,
        }
        if !self.big_endian {
            bytes.reverse();
        }
        Ok(Some(bytes.iter().fold(0, |unit, &byte| unit << 8 | u32::from(byte))))
    }

    fn refill(&mut self) -> io::Result<()> {
        let mut text = Vec::new();
        while text.len() < 1 << 16
            && let Some(mut point) = self.unit()?
        {
            if (0xD800..0xDC00).contains(&point) {
                match self.unit()? {
                    Some(low @ 0xDC00..=0xDFFF) => point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00),
                    next => {
                        text.push(UNDECODABLE);
                        point = next.unwrap_or(u32::MAX);
                    }
                }
            }
            match char::from_u32(point) {
                Some(character) => text.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
                None => text.push(UNDECODABLE),
            }
        }
        self.ready = Cursor::new(text);
        Ok(())
    }
}

impl<R: BufRead> Read for Wide<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            self.refill()?;
        }
        self.ready.read(buffer)
    }
}
