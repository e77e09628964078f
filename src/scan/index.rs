//! Finds the cases that a text holds. Its size follows from the dataset alone.
//!
//! Each n-gram of the text is looked up. Where enough of one passage's lie close together, the two are aligned, and
//! `evidence` judges each trace by all of its passages.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use super::evidence::judge;
use super::findings::Reason;
use super::lines::whole_lines;
use super::passage::{Overlap, Passage, gram_hash, gram_length};
use super::tokens::{Family, Token, View, literals, tokens_of};

/// How much longer than a passage its copy may be: by half, and by this many tokens.
const SLACK_TOKENS: usize = 16;

/// For keys that are hashes or small numbers, and that a document cannot choose.
pub type ByHash<V> = HashMap<u64, V, BuildHasherDefault<Multiplying>>;

#[derive(Default)]
pub struct Multiplying(u64);

impl Hasher for Multiplying {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
}

/// Where an n-gram is.
pub struct Seed {
    pub passage: u32,
    pub position: u8,
}

pub struct IndexedTrace {
    pub reason: Reason,
    pub passages: Vec<u32>,
    pub cases: Vec<u32>,
}

#[derive(Default)]
pub struct Index {
    pub(super) passages: Vec<Passage>,
    pub(super) traces: Vec<IndexedTrace>,
    /// By passage.
    pub(super) traces_of: Vec<Vec<u32>>,
    pub(super) seeds: Vec<(View, ByHash<Vec<Seed>>)>,
    /// Each case with each reason for which it could be found.
    pub(super) judged: HashSet<(u32, Reason)>,
}

pub struct Match<'i> {
    pub case: u32,
    pub reason: Reason,
    pub similarity: f32,
    /// The case's side of its largest part, and the bytes of the text that match it.
    pub case_text: &'i str,
    pub span: Range<usize>,
}

/// The n-grams of one passage that were seen lately.
#[derive(Default)]
struct Run {
    start: usize,
    positions: u128,
    /// Before this token the passage has been aligned already.
    aligned_until: usize,
}

impl Index {
    pub(super) fn seeds_mut(&mut self, view: View) -> &mut ByHash<Vec<Seed>> {
        let position = self.seeds.iter().position(|(own, _)| *own == view).unwrap_or_else(|| {
            self.seeds.push((view, ByHash::default()));
            self.seeds.len() - 1
        });
        &mut self.seeds[position].1
    }

    pub fn can_find(&self, case: u32, reason: Reason) -> bool {
        self.judged.contains(&(case, reason))
    }

    /// The best match of each case that has one, in the order of the cases.
    pub fn find(&self, text: &str) -> Vec<Match<'_>> {
        let mut overlaps = ByHash::default();
        let mut code: HashMap<Family, Vec<Token>> = HashMap::new();
        for (view, seeds) in &self.seeds {
            let (View::Code(family) | View::Literals(family)) = *view else {
                self.align_all(*view, seeds, &tokens_of(text, *view), text, &mut overlaps);
                continue;
            };
            let tokens = code.entry(family).or_insert_with(|| tokens_of(text, View::Code(family)));
            match view {
                View::Literals(_) => self.align_all(*view, seeds, &literals(tokens), text, &mut overlaps),
                _ => self.align_all(*view, seeds, tokens, text, &mut overlaps),
            }
        }
        let touched: BTreeSet<_> = overlaps.keys().flat_map(|&passage| &self.traces_of[passage as usize]).collect();
        let mut best: BTreeMap<u32, Match> = BTreeMap::new();
        for trace in touched.into_iter().map(|&trace| &self.traces[trace as usize]) {
            let passages: Vec<_> = trace.passages.iter().map(|&passage| &self.passages[passage as usize]).collect();
            let own: Vec<_> = trace.passages.iter().map(|&passage| overlaps.get(&u64::from(passage))).collect();
            let Some((reason, similarity)) = judge(trace.reason, &passages, &own) else { continue };
            let parts = passages.iter().zip(own).filter_map(|(passage, overlap)| Some((passage, overlap?)));
            let Some((passage, overlap)) = parts.max_by(|a, b| a.1.matched.total_cmp(&b.1.matched)) else { continue };
            let case_text = &passage.text[whole_lines(&passage.text, overlap.own_span.clone())];
            for &case in &trace.cases {
                if best.get(&case).is_none_or(|known| (reason, -similarity) < (known.reason, -known.similarity)) {
                    best.insert(case, Match { case, reason, similarity, case_text, span: overlap.span.clone() });
                }
            }
        }
        best.into_values().collect()
    }

    /// Keeps the best overlap of each passage.
    fn align_all(
        &self,
        view: View,
        seeds: &ByHash<Vec<Seed>>,
        tokens: &[Token],
        text: &str,
        overlaps: &mut ByHash<Overlap>,
    ) {
        let mut runs: ByHash<Run> = ByHash::default();
        for (at, gram) in tokens.windows(gram_length(view)).enumerate() {
            for seed in seeds.get(&gram_hash(gram)).into_iter().flatten() {
                let passage = &self.passages[seed.passage as usize];
                let (length, position) = (passage.tokens.len(), usize::from(seed.position));
                let slack = length / 2 + SLACK_TOKENS;
                let run = runs.entry(seed.passage.into()).or_default();
                if at < run.aligned_until {
                    continue;
                }
                // A run that began too long ago for this place in the passage is of other code.
                if run.positions == 0 || at - run.start > position + slack {
                    (run.start, run.positions) = (at, 0);
                }
                run.positions |= 1 << position;
                if run.positions.count_ones() < passage.seeds_needed {
                    continue;
                }
                let start = at.saturating_sub(position + slack);
                let end = tokens.len().min(at + length - position + slack);
                (run.positions, run.aligned_until) = (0, (at + length - position).saturating_sub(SLACK_TOKENS));
                let Some(overlap) = passage.overlap(&tokens[start..end], text) else { continue };
                let merit = |it: &Overlap| it.matched + it.bonus - it.inserted as f32;
                if overlaps.get(&seed.passage.into()).is_none_or(|known| merit(known) < merit(&overlap)) {
                    overlaps.insert(seed.passage.into(), overlap);
                }
            }
        }
    }
}
