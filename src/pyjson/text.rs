//! Python's `str`, which unlike Rust's may hold lone surrogates.

use std::borrow::Cow;
use std::fmt::Write as _;

use compact_str::CompactString;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text {
    /// Most are keys, which are short enough to need no allocation.
    Unicode(CompactString),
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
            Self::Unicode(text) => Cow::Borrowed(text.as_str()),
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

    fn points(&self) -> Vec<u32> {
        match self {
            Self::Unicode(text) => text.chars().map(u32::from).collect(),
            Self::WithSurrogates(points) => points.clone(),
        }
    }
}

/// A [`Text`] that is being read.
pub(super) enum GrowingText {
    Unicode(String),
    WithSurrogates(Vec<u32>),
}

impl GrowingText {
    #[inline]
    pub fn push_str(&mut self, more: &str) {
        match self {
            Self::Unicode(text) => text.push_str(more),
            Self::WithSurrogates(points) => points.extend(more.chars().map(u32::from)),
        }
    }

    #[inline]
    pub fn push(&mut self, point: u32) {
        match (&mut *self, char::from_u32(point)) {
            (Self::Unicode(text), Some(character)) => text.push(character),
            (Self::Unicode(text), None) => {
                *self = Self::WithSurrogates(text.chars().map(u32::from).chain([point]).collect())
            }
            (Self::WithSurrogates(points), _) => points.push(point),
        }
    }

    pub fn finish(self) -> Text {
        match self {
            Self::Unicode(text) => Text::Unicode(text.into()),
            Self::WithSurrogates(points) => Text::WithSurrogates(points),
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
        Self::Unicode(text.into())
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
