//! Turns ids into file names.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::digest::Digest;

const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Leaves room for an extension within the usual limit of 255 bytes.
const LONGEST: usize = 180;

/// A different stem for each id, which is never a path, a hidden file or a command-line option.
pub fn file_stem(id: &str) -> String {
    let mut stem = utf8_percent_encode(id, UNSAFE).to_string();
    if stem.starts_with(['.', '-']) {
        stem = format!("%{:02X}{}", stem.as_bytes()[0], &stem[1..]);
    }
    if stem.len() > LONGEST {
        stem = format!("{}~{}", &stem[..LONGEST - 33], &Digest::of(id).to_string()[..32]);
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::file_stem;

    #[test]
    fn ids_stay_inside_their_folder() {
        let stems = ["FA-1.v2", "Python/0", "../x", "-rf", "a%2Fb", "é\n"].map(file_stem);
        assert_eq!(stems, ["FA-1.v2", "Python%2F0", "%2E.%2Fx", "%2Drf", "a%252Fb", "%C3%A9%0A"]);
    }

    #[test]
    fn long_ids_stay_short_and_distinct() {
        let [first, second] = ["a", "b"].map(|end| file_stem(&format!("{}{end}", "x".repeat(400))));
        assert_eq!(first.len(), 180);
        assert_ne!(first, second);
    }
}
