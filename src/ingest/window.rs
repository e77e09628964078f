//! A sliding view of a stream that counts lines, and finds where a JSON value ends without parsing it.

use std::io::{self, Read};

use crate::pyjson::{MAX_DEPTH, plain_length};

/// The largest record that we read.
pub const MAX_VALUE_BYTES: usize = 64 << 20;

const READ_BYTES: usize = 64 << 10;

pub struct Window<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    /// The line at the start of the view, from 1.
    pub line: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// The value has this many bytes.
    Whole(usize),
    /// The value cannot go on at this offset.
    Broken(usize),
    CutOff,
    TooLarge,
    TooDeep,
}

pub struct Extent {
    pub ending: Ending,
    /// If the value lacks the marker key but holds a list of objects that have it: the offset of that list.
    pub wrapped_list: Option<usize>,
}

impl<R: Read> Window<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new(), start: 0, line: 1 }
    }

    pub fn view(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Reads on; false at the end of the stream.
    #[cold]
    pub fn grow(&mut self) -> io::Result<bool> {
        self.buffer.drain(..self.start);
        self.start = 0;
        // One read at a time, so that what precedes the damage in a compressed file is still seen.
        let filled = self.buffer.len();
        self.buffer.resize(filled + READ_BYTES, 0);
        let count = self.reader.read(&mut self.buffer[filled..]);
        self.buffer.truncate(filled + count.as_ref().map_or(0, |count| *count));
        Ok(count? > 0)
    }

    #[inline]
    pub fn byte(&mut self, offset: usize) -> io::Result<Option<u8>> {
        while offset >= self.view().len() && self.grow()? {}
        Ok(self.view().get(offset).copied())
    }

    pub fn consume(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.view()[..count]).count() as u64;
        self.start += count;
    }

    /// Puts text without line breaks back in front of the view.
    pub fn push_front(&mut self, text: &[u8]) {
        self.buffer.splice(self.start..self.start, text.iter().copied());
    }

    /// Consumes bytes while `skip` holds, up to `limit`. False if the limit stopped it.
    pub fn skip_while(&mut self, limit: usize, skip: impl Fn(u8) -> bool) -> io::Result<bool> {
        let mut skipped = 0;
        while skipped <= limit {
            let count = self.view().iter().take_while(|&&byte| skip(byte)).count();
            self.consume(count);
            skipped += count;
            if !self.view().is_empty() || !self.grow()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Measures the value at the start of the view. `marker` is a key, in its quotes, that every record has.
    pub fn measure(&mut self, marker: &[u8]) -> io::Result<Extent> {
        let mut open: Vec<(u8, usize)> = Vec::new();
        let (mut at, mut previous) = (0, b' ');
        let (mut after_marker, mut has_marker, mut wrapped_list) = (false, false, None);
        let ending = loop {
            if at > MAX_VALUE_BYTES {
                break Ending::TooLarge;
            }
            let Some(byte) = self.byte(at)? else {
                break if open.is_empty() { Ending::Whole(at) } else { Ending::CutOff };
            };
            let is_in_list = open.last().is_none_or(|(bracket, _)| *bracket == b'[');
            let start = at;
            at += 1;
            match byte {
                b',' | b']' | b'}' | b'\n' | b'[' | b'{' if open.is_empty() && start > 0 => break Ending::Whole(start),
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                b'{' | b'[' if start > 0 && previous != b':' && !(is_in_list && matches!(previous, b'[' | b',')) => {
                    break Ending::Broken(start);
                }
                b'{' | b'[' if open.len() == MAX_DEPTH => break Ending::TooDeep,
                b'{' | b'[' => open.push((byte, start)),
                b'}' | b']' => match open.pop() {
                    Some((bracket, _)) if (bracket == b'[') != (byte == b']') => break Ending::Broken(start),
                    None => break Ending::Broken(start),
                    Some(_) if open.is_empty() => break Ending::Whole(at),
                    Some(_) => {}
                },
                b'"' => match self.string_end(at)? {
                    Ok(end) => at = end,
                    Err(ending) => break ending,
                },
                b':' if after_marker => match open[..] {
                    [_] => has_marker = true,
                    [ref outer @ .., (b'[', list), _] if !outer.is_empty() && outer.iter().all(|it| it.0 == b'{') => {
                        wrapped_list.get_or_insert(list);
                    }
                    _ => {}
                },
                _ => {}
            }
            after_marker = byte == b'"' && self.view()[start..at] == *marker;
            previous = byte;
        };
        let ending =
            if matches!(ending, Ending::Whole(length) if length > MAX_VALUE_BYTES) { Ending::TooLarge } else { ending };
        Ok(Extent { ending, wrapped_list: wrapped_list.filter(|_| !has_marker) })
    }

    /// The offset after the closing quote of the string whose text starts at `at`.
    fn string_end(&mut self, mut at: usize) -> io::Result<Result<usize, Ending>> {
        while at <= MAX_VALUE_BYTES {
            if self.byte(at)?.is_none() {
                return Ok(Err(Ending::CutOff));
            }
            at += plain_length(&self.view()[at..]);
            let Some(&byte) = self.view().get(at) else { continue };
            at += 1;
            match byte {
                b'"' => return Ok(Ok(at)),
                b'\n' => return Ok(Err(Ending::Broken(at - 1))),
                b'\\' => at += usize::from(self.byte(at)? != Some(b'\n')),
                _ => {}
            }
        }
        Ok(Err(Ending::TooLarge))
    }
}
