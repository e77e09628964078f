//! `splits.lock`: the options of a deal, and the split that each case, label and piece of code is pinned to.

use std::borrow::Cow;
use std::fmt::Write as _;

use super::options::Options;
use super::pin_table::{NewPins, PinTable};
use crate::digest::Digest;
use crate::record::{LabelKind, Tier};
use crate::select::Rules;

/// Names the rules by which records are linked: `record::Links`, `code::Fingerprint` and this module's similarity.
/// Datasets and locks record it. A change to those rules takes a new number, and `released` keeps the old ones.
pub const LINK_RULES_VERSION: u32 = 2;

/// A lock is written in format 1 unless it has rules, which only format 2 holds.
const FORMAT_VERSIONS: [&str; 2] = ["1", "2"];
const TITLE: &str = "# Pins cases to splits. Written by caseforge; an edit makes it invalid.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PinKind {
    Case,
    Code,
    Contract,
    Family,
    Field,
    Group,
}

const KINDS: [(PinKind, &str); 6] = [
    (PinKind::Case, "case"),
    (PinKind::Code, "code"),
    (PinKind::Contract, "contract"),
    (PinKind::Family, "family"),
    (PinKind::Field, "field"),
    (PinKind::Group, "group"),
];

impl PinKind {
    pub fn of_label(kind: LabelKind) -> Self {
        match kind {
            // A group is named for its first case.
            LabelKind::Case | LabelKind::EarlierGroup => Self::Case,
            LabelKind::Field => Self::Field,
            LabelKind::Contract => Self::Contract,
            LabelKind::Family => Self::Family,
            LabelKind::EvaluationGroup => Self::Group,
        }
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        KINDS.into_iter().map(|(kind, _)| kind)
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
    pub pins: PinTable,
}

impl Lock {
    pub(super) fn new(options: Options) -> Self {
        Self { options, link_rules_version: LINK_RULES_VERSION, pins: PinTable::default() }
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
        let differing =
            differing.map(|(flag, _, locked, given)| format!("{flag} {locked}, but this build has {given}"));
        differing.chain(self.difference_of_rules(&options.rules)).collect()
    }

    /// A filter moves no case, so it may change. A published lock may lack the value of a condition.
    fn difference_of_rules(&self, given: &Rules) -> Option<String> {
        let [locked, mut given] =
            [&self.options.rules, given].map(|rules| Rules { filters: Vec::new(), ..rules.clone() });
        let words = |rules: &Rules| match &rules.flags()[..] {
            [] => "no --assign, --splits-from or --group-by".to_owned(),
            flags => flags.iter().map(|(name, value)| format!("--{name} {value}")).collect::<Vec<_>>().join(" "),
        };
        let message = format!("{}, but this build has {}", words(&locked), words(&given));
        for (condition, own) in given.conditions_mut().zip(locked.conditions()) {
            if !own.has_value() {
                *condition = condition.without_value();
            }
        }
        if locked.flags() == given.flags() { None } else { Some(message) }
    }

    /// The text of the lock as `tier` may see it.
    pub fn render(&self, tier: Tier) -> String {
        let Options { weights, seed, similarity, rules } = &self.options;
        let format = FORMAT_VERSIONS[usize::from(!rules.is_empty())];
        let mut text = format!("{TITLE}\nformat {format}\nlink-rules {}\n", self.link_rules_version);
        _ = write!(text, "seed {seed}\nsimilarity {similarity}\nsplits {weights}\n");
        for (name, value) in rules.shown_in(tier).flags() {
            _ = writeln!(text, "{name} {}", serde_json::Value::from(value));
        }
        text.push('\n');
        for (kind, name, pin) in self.pins.iter().filter(|(.., pin)| pin.is_public || tier == Tier::Member) {
            _ = write!(text, "{} {} {}", kind.word(), serde_json::Value::from(name), self.split_name(&pin));
            if let Some(fingerprint) = pin.fingerprint {
                _ = write!(text, " {fingerprint:016x}");
            }
            text.push_str(if pin.is_public { "\n" } else { " withheld\n" });
        }
        let checksum = Digest::of(&text);
        _ = write!(text, "\nsha256 {checksum}\n");
        text
    }

    /// Whether the bytes are, or once were, a lock.
    pub fn is_ours(bytes: &[u8]) -> bool {
        bytes.trim_ascii().is_empty() || memchr::memmem::find(bytes, &TITLE.as_bytes()[..22]).is_some()
    }

    /// Accepts the line ends and byte order mark that a checkout may add, and no other change.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}');
        let text = if text.contains('\r') { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) };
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
        if !FORMAT_VERSIONS.contains(&format) {
            return Err(format!(
                "its format is {format}, and this caseforge reads formats {}",
                FORMAT_VERSIONS.join(" and ")
            ));
        }
        let link_rules_version = setting("link-rules")?.parse().map_err(|_| "its `link-rules` is not a number")?;
        let seed = setting("seed")?.parse().map_err(|_| "its `seed` is not a number")?;
        let (similarity, weights) = (setting("similarity")?.parse()?, setting("splits")?.parse()?);
        let options = Options { seed, similarity, weights, rules: Rules::default() };
        let (body, checksum) =
            text.trim_end().rsplit_once("\nsha256 ").ok_or("it is cut off: its last line is missing")?;
        let mut lock = Self { options, link_rules_version, pins: PinTable::default() };
        let mut pins = NewPins::default();
        for (line, number) in lines.take_while(|(line, _)| !line.starts_with("sha256 ")) {
            if pins.is_empty() && lock.add_rule(line).is_some() {
                continue;
            }
            let ((kind, name), pin) = lock.parse_pin(line).ok_or_else(|| format!("line {number} is not a pin"))?;
            pins.push(kind, &name, pin);
        }
        if let Some(name) = lock.pins.add(pins) {
            return Err(format!("it pins {name:?} twice"));
        }
        if Digest::of(body).to_string() != checksum {
            return Err("its content does not match the checksum on its last line".into());
        }
        Ok(lock)
    }

    fn add_rule(&mut self, line: &str) -> Option<()> {
        let (name, value) = line.split_once(' ')?;
        self.options.rules.add_flag(name, &serde_json::from_str::<String>(value).ok()?)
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
