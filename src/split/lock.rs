//! `splits.lock`: the options of a deal, and the split that each case, label and piece of code is pinned to.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use super::options::Options;
use crate::digest::Digest;
use crate::record::{LabelKind, Tier};

/// Names the rules by which records are linked: `record::Links`, `code::Fingerprint` and this module's similarity.
/// Datasets and locks record it. A change to those rules takes a new number, and `released` keeps the old ones.
pub const LINK_RULES_VERSION: u32 = 2;

const FORMAT_VERSION: u32 = 1;
const TITLE: &str = "# Pins cases to splits. Written by caseforge; an edit makes it invalid.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PinKind {
    Case,
    Code,
    Contract,
    Family,
    Group,
}

const KINDS: [(PinKind, &str); 5] = [
    (PinKind::Case, "case"),
    (PinKind::Code, "code"),
    (PinKind::Contract, "contract"),
    (PinKind::Family, "family"),
    (PinKind::Group, "group"),
];

impl PinKind {
    pub fn of_label(kind: LabelKind) -> Self {
        match kind {
            LabelKind::Case => Self::Case,
            LabelKind::Contract => Self::Contract,
            LabelKind::Family => Self::Family,
            LabelKind::EvaluationGroup => Self::Group,
        }
    }

    pub fn word(self) -> &'static str {
        KINDS[self as usize].1
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pin {
    /// An index into the lock's weights.
    pub split: usize,
    /// For a case: of its links, to tell an edited record from an unchanged one.
    pub fingerprint: Option<u64>,
    /// Whether a public dataset's lock may hold it.
    pub is_public: bool,
}

#[derive(Clone, Debug)]
pub struct Lock {
    pub options: Options,
    pub link_rules_version: u32,
    pub pins: BTreeMap<(PinKind, String), Pin>,
}

impl Lock {
    pub(super) fn new(options: Options) -> Self {
        Self { options, link_rules_version: LINK_RULES_VERSION, pins: BTreeMap::new() }
    }

    pub fn split_name(&self, pin: &Pin) -> &str {
        &self.options.weights.splits()[pin.split].name
    }

    /// Each way in which `options` would deal differently, as "the lock has …, this build …".
    pub fn differences(&self, options: &Options) -> Vec<String> {
        let own = &self.options;
        let compared = [
            (
                "--splits",
                own.weights.is_equivalent(&options.weights),
                own.weights.to_string(),
                options.weights.to_string(),
            ),
            ("--seed", own.seed == options.seed, own.seed.to_string(), options.seed.to_string()),
            (
                "--similarity",
                own.similarity == options.similarity,
                own.similarity.to_string(),
                options.similarity.to_string(),
            ),
        ];
        let differing = compared.into_iter().filter(|(_, is_same, _, _)| !is_same);
        differing.map(|(flag, _, locked, given)| format!("{flag} {locked}, but this build has {given}")).collect()
    }

    /// The text of the lock as `tier` may see it.
    pub fn render(&self, tier: Tier) -> String {
        let Options { weights, seed, similarity } = &self.options;
        let mut text = format!("{TITLE}\nformat {FORMAT_VERSION}\nlink-rules {}\n", self.link_rules_version);
        _ = write!(text, "seed {seed}\nsimilarity {similarity}\nsplits {weights}\n\n");
        for ((kind, name), pin) in self.pins.iter().filter(|(_, pin)| pin.is_public || tier == Tier::Member) {
            _ = write!(text, "{} {} {}", kind.word(), serde_json::Value::from(name.as_str()), self.split_name(pin));
            if let Some(fingerprint) = pin.fingerprint {
                _ = write!(text, " {fingerprint:016x}");
            }
            text.push_str(if pin.is_public { "\n" } else { " withheld\n" });
        }
        format!("{text}\nsha256 {}\n", Digest::of(&text))
    }

    /// Whether the bytes are, or once were, a lock.
    pub fn is_ours(bytes: &[u8]) -> bool {
        bytes.trim_ascii().is_empty() || memchr::memmem::find(bytes, &TITLE.as_bytes()[..22]).is_some()
    }

    /// Accepts the line ends and byte order mark that a checkout may add, and no other change.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(format!("line {} starts an unresolved merge conflict", line + 1));
        }
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let mut setting = |name: &str| {
            let (line, number) = lines.next().ok_or_else(|| format!("it ends before `{name}`"))?;
            let value = line.strip_prefix(name).and_then(|rest| rest.strip_prefix(' '));
            value.ok_or_else(|| format!("line {number} should give `{name}`"))
        };
        let format = setting("format")?;
        if format != FORMAT_VERSION.to_string() {
            return Err(format!("its format is {format}, and this caseforge reads format {FORMAT_VERSION}"));
        }
        let link_rules_version = setting("link-rules")?.parse().map_err(|_| "its `link-rules` is not a number")?;
        let seed = setting("seed")?.parse().map_err(|_| "its `seed` is not a number")?;
        let options =
            Options { seed, similarity: setting("similarity")?.parse()?, weights: setting("splits")?.parse()? };
        let (body, checksum) =
            text.trim_end().rsplit_once("\nsha256 ").ok_or("it is cut off: its last line is missing")?;
        let mut lock = Self { options, link_rules_version, pins: BTreeMap::new() };
        for (line, number) in lines.take_while(|(line, _)| !line.starts_with("sha256 ")) {
            let (key, pin) = lock.parse_pin(line).ok_or_else(|| format!("line {number} is not a pin"))?;
            if lock.pins.insert(key, pin).is_some() {
                return Err(format!("line {number} pins the same thing again"));
            }
        }
        if Digest::of(body).to_string() != checksum {
            return Err("its content does not match the checksum on its last line".into());
        }
        Ok(lock)
    }

    fn parse_pin(&self, line: &str) -> Option<((PinKind, String), Pin)> {
        let (word, rest) = line.split_once(' ')?;
        let kind = KINDS.iter().find(|(_, known)| *known == word)?.0;
        let (name, rest) = rest.split_at(rest.rfind('"')? + 1);
        let mut words = rest.split_whitespace();
        let split = self.options.weights.position(words.next()?)?;
        let fingerprint = if kind == PinKind::Case { Some(u64::from_str_radix(words.next()?, 16).ok()?) } else { None };
        let is_public = match words.collect::<Vec<_>>()[..] {
            [] => true,
            ["withheld"] => false,
            _ => return None,
        };
        Some(((kind, serde_json::from_str(name).ok()?), Pin { split, fingerprint, is_public }))
    }
}
