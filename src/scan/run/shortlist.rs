//! Chooses the few cases that a function could be an answer to: it must fit their call and its types, and share their rarer words.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::candidates::{Candidate, Shape, arity, candidates, kinds_of, parameter_count};
use super::kinds::Kinds;
use crate::case::{Case, SubjectKind};
use crate::code::imported_modules;
use crate::language::Language;
use crate::scan::tokens::{Token, View, hash_of, tokens_of};

/// How many cases a function is run against. Compiling costs a hundred times as much as Python's start.
const TRIED_IN_PYTHON: usize = 12;
const TRIED_IF_COMPILED: usize = 3;

/// Beyond the cases that can all be tried, less than this likeness is no reason to run anything.
const LEAST_LIKENESS: f32 = 0.04;
/// What is left of a likeness for each argument or result that seems to be of another kind. It is only a guess.
const FOR_ANOTHER_KIND: f32 = 0.3;

/// A word of more cases than this tells them apart too little to be worth its list.
const MOST_CASES_OF_A_WORD: usize = 2000;
/// Words are compared by their start, so that `sorted` meets `sorting`.
const STEM_BYTES: usize = 5;

/// What an answer to a small problem imports. Code that needs any other module is tried only on cases that do too.
const USUAL_MODULES: &str = "__future__ array bisect calendar cmath collections copy dataclasses datetime decimal enum \
    fractions functools hashlib heapq itertools json math numbers operator random re statistics string sys textwrap typing \
    unicodedata";

/// What the shortlist knows of a case.
pub struct Profile {
    language: &'static Language,
    shape: Shape,
    kinds: Kinds,
    entry_point: String,
    modules: Vec<String>,
    words: BTreeSet<u32>,
}

/// Some code of a document, made into an answer to a case.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub case: u32,
    pub answer: String,
    pub likeness: f32,
    /// The bytes of the document that it comes from.
    pub span: Range<usize>,
}

/// Which of a text's functions to try, and on which cases.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub name: Option<&'a str>,
    pub case: &'a dyn Fn(u32) -> bool,
}

pub struct Shortlist {
    /// By case.
    profiles: Vec<Profile>,
    lengths: Vec<f32>,
    /// By word: how rare it is, and the cases that have it.
    words: HashMap<u32, (f32, Vec<u32>)>,
    languages: Vec<&'static Language>,
}

impl Profile {
    pub fn of(case: &Case) -> Self {
        let language = case.parts.language;
        let code: Vec<_> = case
            .stages
            .iter()
            .map(|it| if language.is_python() { it.code_text() } else { it.module.source.into() })
            .collect();
        let modules = code
            .iter()
            .filter(|_| language.is_python())
            .flat_map(|code| imported_modules(code))
            .map(str::to_owned)
            .collect();
        let entry_point = case.subjects.first().map_or(case.entry_point.as_str(), |subject| subject.name).to_owned();
        let kinds = case.stages.last().and_then(|it| Some(kinds_of(&it.module, it.definition_of(&entry_point)?)));
        let words = code.iter().map(String::as_str).chain([case.contract]).flat_map(words_of).collect();
        Self {
            language,
            shape: shape_of(case, &entry_point),
            kinds: kinds.unwrap_or_default(),
            entry_point,
            modules,
            words,
        }
    }

    fn fits(&self, candidate: &Candidate, modules: &[&str]) -> bool {
        let has_shape = match (&self.shape, &candidate.shape) {
            (Shape::Function(own), Shape::Function(other)) => own.start() <= other.end() && other.start() <= own.end(),
            (own, other) => own == other,
        };
        self.language == candidate.language
            && has_shape
            && modules.iter().all(|module| self.modules.iter().any(|it| it == module))
    }
}

fn shape_of(case: &Case, entry_point: &str) -> Shape {
    if case.parts.is_program() {
        return Shape::Program;
    }
    if case.subjects.first().is_some_and(|subject| subject.kind == SubjectKind::Class)
        && case.parts.language.is_python()
    {
        return Shape::Class;
    }
    let counts = case.stages.last().and_then(|stage| match case.parts.language.read(stage.module.source) {
        Some(source) => parameter_count(&source, source.definition(entry_point)?).map(|count| count..=count),
        None => Some(arity(stage.module.header(stage.definition_of(entry_point)?), 0)),
    });
    Shape::Function(counts.unwrap_or(0..=usize::MAX))
}

/// Each word's stem, also of the parts of `camelCase`, and each pair of numbers in a row, which examples keep.
fn words_of(text: &str) -> BTreeSet<u32> {
    let tokens = tokens_of(text, View::Words);
    let is_number = |token: &Token| text.as_bytes()[token.start as usize].is_ascii_digit();
    let pairs = tokens.windows(2).filter(|pair| pair.iter().all(is_number));
    let mut words: BTreeSet<_> = pairs.map(|pair| pair[0].hash.rotate_left(7) ^ pair[1].hash).collect();
    for token in &tokens {
        let word = &text.as_bytes()[token.start as usize..token.end as usize];
        for part in word.chunk_by(|left, right| !(left.is_ascii_lowercase() && right.is_ascii_uppercase())) {
            words.insert(hash_of(part.iter().take(STEM_BYTES).map(u8::to_ascii_lowercase)));
        }
    }
    words
}

impl Shortlist {
    pub fn new(mut profiles: Vec<Profile>) -> Self {
        let mut words: HashMap<u32, (f32, Vec<u32>)> = HashMap::new();
        let mut languages = Vec::new();
        for (profile, case) in profiles.iter().zip(0..) {
            profile.words.iter().for_each(|word| words.entry(*word).or_default().1.push(case));
            if !languages.contains(&profile.language) {
                languages.push(profile.language);
            }
        }
        words.retain(|_, (_, cases)| cases.len() <= MOST_CASES_OF_A_WORD);
        for (rarity, cases) in words.values_mut() {
            *rarity = ((profiles.len() + 1) as f32 / cases.len() as f32).ln();
        }
        let length = |profile: &mut Profile| {
            std::mem::take(&mut profile.words)
                .iter()
                .filter_map(|word| words.get(word))
                .map(|it| it.0 * it.0)
                .sum::<f32>()
                .sqrt()
        };
        Self { lengths: profiles.iter_mut().map(length).collect(), profiles, words, languages }
    }

    pub fn attempts(&self, text: &str, extension: &str, wanted: Wanted) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        let mut seen = HashSet::new();
        for candidate in candidates(text, extension, &self.languages) {
            if candidate.shape != Shape::Program && wanted.name.is_some_and(|name| name != candidate.name) {
                continue;
            }
            let mut modules =
                if candidate.language.is_python() { imported_modules(&candidate.code) } else { Vec::new() };
            modules.retain(|module| !USUAL_MODULES.split(' ').any(|usual| usual == *module));
            let mut ranked = self.likenesses(&text[candidate.span.clone()]);
            ranked.retain(|&(case, _)| self.profiles[case as usize].fits(&candidate, &modules) && (wanted.case)(case));
            for (case, likeness) in &mut ranked {
                *likeness *= FOR_ANOTHER_KIND.powi(self.profiles[*case as usize].kinds.disagreements(&candidate.kinds));
            }
            ranked.sort_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0)));
            let most = if candidate.language.is_python() { TRIED_IN_PYTHON } else { TRIED_IF_COMPILED };
            let is_likely = |&(_, likeness): &(u32, f32)| likeness >= LEAST_LIKENESS || self.profiles.len() <= most;
            for (case, likeness) in ranked.into_iter().take(most).filter(is_likely) {
                let answer = candidate.named(&self.profiles[case as usize].entry_point);
                if seen.insert((case, answer.clone())) {
                    attempts.push(Attempt { case, answer, likeness, span: candidate.span.clone() });
                }
            }
        }
        attempts
    }

    /// The cosine of the text's words and each case's. A word that no case has counts as one of middling rarity.
    fn likenesses(&self, text: &str) -> Vec<(u32, f32)> {
        let unknown = ((self.profiles.len() + 1) as f32).ln() / 2.0;
        let (mut shared, mut square_sum) = (HashMap::<u32, f32>::new(), 0.0);
        for word in words_of(text) {
            let (rarity, cases) = self.words.get(&word).map_or((unknown, &[][..]), |(rarity, cases)| (*rarity, cases));
            square_sum += rarity * rarity;
            cases.iter().for_each(|&case| *shared.entry(case).or_default() += rarity * rarity);
        }
        shared.into_iter().map(|(case, sum)| (case, sum / (square_sum.sqrt() * self.lengths[case as usize]))).collect()
    }
}
