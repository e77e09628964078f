//! Lines of a text around some of its bytes.

use std::ops::Range;

/// A minified file is one line, of which only the part around a match is of use.
const MOST_BYTES_AROUND: usize = 200;

pub fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let earliest = text.floor_char_boundary(span.start.saturating_sub(MOST_BYTES_AROUND));
    let latest = text.floor_char_boundary(span.end + MOST_BYTES_AROUND);
    let start = text[earliest..span.start]
        .rfind('\n')
        .map_or(if earliest == 0 { 0 } else { span.start }, |at| earliest + at + 1);
    start..text[span.end..latest].find('\n').map_or(latest, |at| span.end + at)
}

/// How many line breaks come before this byte.
pub fn breaks_before(text: &str, offset: usize) -> u64 {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u64
}
