//! Makes the index of a dataset's cases: cuts their traces into passages, weighs those, and files their n-grams.

use std::collections::{HashMap, HashSet};

use super::evidence::can_be_judged;
use super::findings::Reason;
use super::index::{ByHash, Index, IndexedTrace, Seed};
use super::passage::{MOST_TOKENS, Passage, gram_hash, gram_length};
use super::tokens::{Class, Token, View, tokens_of};
use super::traces::{Trace, TraceText};
use super::weights::weight;
use crate::digest::Digest;

/// An n-gram of more passages than this finds none of them, unless one has too few others.
const MOST_SEEDS_OF_A_GRAM: u32 = 200;
const FEWEST_SEEDS_OF_A_PASSAGE: usize = 8;

/// The share of its n-grams that a lightly edited copy of some code still has. Each edit spoils up to five.
const SURVIVING_SHARE: f32 = 0.3;

#[derive(Default)]
pub struct IndexBuilder {
    passages: Vec<Passage>,
    /// By passage: the group of the first case that has it.
    groups: Vec<u32>,
    known_passages: HashMap<(View, Digest), u32>,
    traces: Vec<IndexedTrace>,
    known_traces: HashMap<(Reason, Vec<u32>), usize>,
}

/// How widely one n-gram is used in the dataset.
#[derive(Default)]
struct Spread {
    passages: u32,
    groups: u32,
    last_group: Option<u32>,
}

/// The passages of one text. Reading them takes most of the time, and needs no builder.
pub fn passages_of(view: View, TraceText { text, header, .. }: &TraceText) -> Vec<Passage> {
    let tokens = tokens_of(text, view);
    let header = tokens.partition_point(|token| (token.start as usize) < *header);
    let length = tokens.len().div_ceil(tokens.len().div_ceil(MOST_TOKENS).max(1)).max(1);
    let mut passages = Vec::new();
    for (number, chunk) in tokens.chunks(length).enumerate() {
        let start = text[..chunk[0].start as usize].trim_end_matches([' ', '\t']).len();
        let end = chunk[chunk.len() - 1].end as usize;
        let end = end + text[end..].bytes().take_while(|byte| b")]};:,".contains(byte)).count();
        let shifted =
            |token: &Token| Token { start: token.start - start as u32, end: token.end - start as u32, ..*token };
        let header = header.saturating_sub(number * length);
        if chunk.len() >= gram_length(view) && header < chunk.len() {
            let weights = chunk.iter().map(|token| weight(token, text, view)).collect();
            let tokens = chunk.iter().map(shifted).collect();
            passages.push(Passage { view, text: text[start..end].into(), tokens, weights, header, seeds_needed: 0 });
        }
    }
    passages
}

impl IndexBuilder {
    /// `passages` are those of the trace's texts. Cases that have the same trace, as variants do, share it.
    pub fn add(&mut self, case: u32, group: u32, trace: &Trace, passages: Vec<Passage>) {
        let mut numbers = Vec::new();
        for passage in passages {
            let words = Digest::of_parts(passage.tokens.iter().map(|token| token.hash.to_le_bytes()));
            numbers.push(*self.known_passages.entry((passage.view, words)).or_insert_with(|| {
                self.passages.push(passage);
                self.groups.push(group);
                self.passages.len() as u32 - 1
            }));
        }
        numbers.dedup();
        if numbers.is_empty() {
            return;
        }
        let known = *self.known_traces.entry((trace.reason, numbers.clone())).or_insert_with(|| {
            self.traces.push(IndexedTrace { reason: trace.reason, passages: numbers, cases: Vec::new() });
            self.traces.len() - 1
        });
        if self.traces[known].cases.last() != Some(&case) {
            self.traces[known].cases.push(case);
        }
    }

    pub fn finish(mut self, group_count: usize) -> Index {
        let spreads = self.spreads();
        let mut index = Index::default();
        for (number, passage) in self.passages.iter_mut().enumerate() {
            let own = &spreads[&passage.view];
            let grams: Vec<_> = passage.tokens.windows(gram_length(passage.view)).map(gram_hash).collect();
            discount_the_usual(passage, &grams, own, group_count);
            let seeds = seeds_of(passage, &grams, own);
            passage.seeds_needed = seeds_needed(passage, &seeds);
            let filed = index.seeds_mut(passage.view);
            for position in seeds {
                filed
                    .entry(grams[position])
                    .or_default()
                    .push(Seed { passage: number as u32, position: position as u8 });
            }
        }
        index.traces_of = vec![Vec::new(); self.passages.len()];
        for (number, trace) in self.traces.iter().enumerate() {
            trace.passages.iter().for_each(|&passage| index.traces_of[passage as usize].push(number as u32));
            let passages: Vec<_> = trace.passages.iter().map(|&passage| &self.passages[passage as usize]).collect();
            if can_be_judged(trace.reason, &passages) {
                index.judged.extend(trace.cases.iter().map(|&case| (case, trace.reason)));
            }
        }
        Index { passages: self.passages, traces: self.traces, ..index }
    }

    fn spreads(&self) -> HashMap<View, ByHash<Spread>> {
        let mut order: Vec<_> = (0..self.passages.len()).collect();
        order.sort_by_key(|&number| self.groups[number]);
        let mut spreads: HashMap<View, ByHash<Spread>> = HashMap::new();
        for number in order {
            let (passage, group) = (&self.passages[number], Some(self.groups[number]));
            let of_view = spreads.entry(passage.view).or_default();
            for gram in passage.tokens.windows(gram_length(passage.view)) {
                let spread = of_view.entry(gram_hash(gram)).or_default();
                spread.passages += 1;
                spread.groups += u32::from(std::mem::replace(&mut spread.last_group, group) != group);
            }
        }
        spreads
    }
}

/// What unrelated cases share is an idiom or boilerplate, and what a passage repeats tells nothing new.
fn discount_the_usual(passage: &mut Passage, grams: &[u64], spreads: &ByHash<Spread>, group_count: usize) {
    let length = gram_length(passage.view);
    let mut factors = vec![1.0f32; passage.tokens.len()];
    for (position, gram) in grams.iter().enumerate() {
        let (groups, last) = (spreads[gram].groups as f32, position + length - 1);
        if groups >= 3.0 && matches!(passage.view, View::Code(_)) {
            let all = group_count as f32 + 1.0;
            factors[last] = ((all / groups).ln() / all.min(200.0).ln()).clamp(0.2, 1.0);
        } else if groups >= (group_count as f32 / 500.0).max(3.0) {
            factors[position..=last].iter_mut().for_each(|factor| *factor = factor.min(0.1));
        }
        if grams[..position].contains(gram) {
            factors[last] = factors[last].min(0.3);
        }
    }
    for (position, token) in passage.tokens.iter().enumerate() {
        let earlier = &passage.tokens[..position];
        let is_new_name = token.class == Class::Name && !earlier.iter().any(|it| it.hash == token.hash);
        // Any name would match a first use, and counting up or down is no secret.
        let is_guessable = is_new_name || passage.counts_on(position);
        passage.weights[position] *= factors[position] * if is_guessable { 0.4 } else { 1.0 };
    }
}

/// The positions of the n-grams that a search starts from: each once, and none that any text is full of.
fn seeds_of(passage: &Passage, grams: &[u64], spreads: &ByHash<Spread>) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut seeds: Vec<_> = (0..grams.len()).filter(|&position| seen.insert(grams[position])).collect();
    let is_usual = |position: usize| {
        let gram = &passage.tokens[position..position + gram_length(passage.view)];
        let weight: f32 = passage.weights[position..position + gram.len()].iter().sum();
        let is_all_names = gram.iter().filter(|token| token.class != Class::Name).count() < 2;
        spreads[&grams[position]].passages > MOST_SEEDS_OF_A_GRAM || is_all_names || weight < 1.2
    };
    seeds.sort_by_key(|&position| (is_usual(position), spreads[&grams[position]].passages));
    seeds.truncate(seeds.partition_point(|&position| !is_usual(position)).max(FEWEST_SEEDS_OF_A_PASSAGE));
    seeds
}

fn seeds_needed(passage: &Passage, seeds: &[usize]) -> u32 {
    let in_body = seeds.iter().filter(|&&position| position >= passage.header).count() as f32;
    let share = (SURVIVING_SHARE * in_body).ceil() as u32;
    match passage.view {
        // Short code is a finding only if nearly all of it is there.
        View::Code(_) => share.max(4).min(in_body as u32).max(1),
        View::Words | View::Literals(_) => share.clamp(1, 6),
    }
}
