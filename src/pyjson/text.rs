//! Python's `str`, which unlike Rust's may hold lone surrogates.

use std::borrow::Cow;
use std::fmt::Write as _;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text {
    Unicode(String),
    /// Code points, of which at least one is a surrogate.
    WithSurrogates(Vec<u32>),
}

impl Text {
    /// The text, if it is valid Unicode.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Unicode(text) => Some(text),
            Self::WithSurrogates(_) => None,
        }
    }

    /// The text with each surrogate written as Python's `backslashreplace` does.
    pub fn escaped(&self) -> Cow<'_, str> {
        match self {
            Self::Unicode(text) => Cow::Borrowed(text),
            Self::WithSurrogates(points) => {
                let mut text = String::new();
                for &point in points {
                    match char::from_u32(point) {
                        Some(character) => text.push(character),
                        None => _ = write!(text, "\\u{point:04x}"),
                    }
                }
                Cow::Owned(text)
            }
        }
    }

    #[inline]
    pub(super) fn push_str(&mut self, more: &str) {
        match self {
            Self::Unicode(text) => text.push_str(more),
            Self::WithSurrogates(points) => points.extend(more.chars().map(u32::from)),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, point: u32) {
        match (&mut *self, char::from_u32(point)) {
            (Self::Unicode(text), Some(character)) => text.push(character),
            (Self::Unicode(_), None) => {
                *self = Self::WithSurrogates(self.points().into_iter().chain([point]).collect())
            }
            (Self::WithSurrogates(points), _) => points.push(point),
        }
    }

    fn points(&self) -> Vec<u32> {
        match self {
            Self::Unicode(text) => text.chars().map(u32::from).collect(),
            Self::WithSurrogates(points) => points.clone(),
        }
    }
}

/// By code point, as Python sorts.
impl Ord for Text {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Unicode(left), Self::Unicode(right)) => left.cmp(right),
            _ => self.points().cmp(&other.points()),
        }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Unicode(text.to_owned())
    }
}

/// What `bytes.decode("utf-8", "backslashreplace")` gives.
pub fn backslashreplace(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}
