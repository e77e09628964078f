//! Passes over plain data in brackets. Fixtures are most of a source, so this is where reading one spends its time.

use super::strings::{is_name_byte, plain_end};

/// Bytes that are judged at once. Their kinds add up in one number, with four bits for each count.
const STEP: usize = 8;
const OPENS: u16 = 1;
const CLOSES: u16 = 1 << 4;
const OTHER: u16 = 1 << 8;

/// By byte; 0 for those of numbers and what separates them. A table, since branches on such data cannot be predicted.
const KINDS: [u16; 256] = {
    let mut table = [OTHER; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'0'..=b'9' | b',' | b' ' | b'.' | b'-' | b'+' | b':' | b'\n' | b'\r' | b'\t' => 0,
            b'(' | b'[' | b'{' => OPENS,
            b')' | b']' | b'}' => CLOSES,
            _ => OTHER,
        };
        byte += 1;
    }
    table
};

/// Where the bracket at `start` closes, if it holds only numbers, plain strings and constants and is itself a whole item.
pub fn data_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start + 1, 1);
    loop {
        while let Some(step) = bytes.get(at..at + STEP) {
            let sum: u16 = step.iter().map(|&byte| KINDS[usize::from(byte)]).sum();
            let closes = usize::from(sum / CLOSES);
            if sum >= OTHER || closes >= depth {
                break;
            }
            depth = depth + usize::from(sum % CLOSES) - closes;
            at += STEP;
        }
        let step_end = at + STEP;
        while at < step_end {
            let kind = KINDS[usize::from(*bytes.get(at)?)];
            if kind == OTHER {
                at = word_end(bytes, at)?;
                break;
            }
            depth = depth + usize::from(kind == OPENS) - usize::from(kind == CLOSES);
            at += 1;
            if depth == 0 {
                let next = bytes[at..].iter().find(|byte| !byte.is_ascii_whitespace())?;
                return b",)]}".contains(next).then_some(at);
            }
        }
    }
}

/// The end of a string, a constant or a number's `e`. `None` for anything else.
fn word_end(bytes: &[u8], at: usize) -> Option<usize> {
    if matches!(bytes[at], b'"' | b'\'') {
        return Some(plain_end(bytes, at).unwrap_or_else(|end| end));
    }
    let end = at + bytes[at..].iter().take_while(|&&byte| is_name_byte(byte)).count();
    let is_exponent = matches!(bytes[at - 1..], [b'0'..=b'9', b'e', b'-' | b'+', b'0'..=b'9', ..]);
    if is_exponent || matches!(&bytes[at..end], b"True" | b"False" | b"None") { Some(end) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_is_found_wherever_a_step_starts() {
        for padding in 0..2 * STEP {
            let digits = "1".repeat(padding);
            for item in ["[#]", "[[[[[[[[[[#]]]]]]]]]]", "(#, [1e-5, None], {']': True})", "[[], [], [], [], [#]]"] {
                let item = item.replace('#', &digits);
                assert_eq!(data_end(format!("{item}, [[[[[[[[[[2").as_bytes(), 0), Some(item.len()), "{item}");
                assert_eq!(data_end(format!("{item}[0], 1, 2, 3, 4]").as_bytes(), 0), None, "{item}");
            }
            for item in ["[#, name, 1, 2, 3, 4], ", "[# * 2, 1, 2, 3, 4], ", "[[#, 1, 2, 3, 4], "] {
                assert_eq!(data_end(item.replace('#', &digits).as_bytes(), 0), None, "{item}");
            }
        }
    }
}
