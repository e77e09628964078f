//! Decides whether what a document shares with a trace of a case is more than an idiom.
//!
//! Evidence is the weight that matches, less what differs. A long text may so be edited and still be found, while a
//! short one must be there exactly, and the shortest cannot be told from chance at all.

use super::findings::Reason;
use super::passage::{Overlap, Passage};

/// The least evidence for each reason.
const FOR_CODE: f32 = 15.0;
const FOR_CONTRACT: f32 = 7.0;
const FOR_FIXTURES: f32 = 14.0;

/// What it adds that code is a whole function of the document, and no stretch that was picked from a longer one.
const OF_SAME_FUNCTION: f32 = 7.0;

/// A contract of this many words is a finding if it is quoted whole, however usual its words are.
const WORDS_OF_A_SENTENCE: usize = 9;

/// Likewise for fixtures: so many values in a row are found nowhere by chance, unless they only count or repeat.
const VALUES_OF_A_TABLE: usize = 16;

/// With this many times the least evidence, a part of the trace is enough.
const OVERWHELMING: f32 = 5.0;

fn least_evidence(reason: Reason) -> f32 {
    match reason {
        Reason::Contract => FOR_CONTRACT,
        Reason::Fixtures => FOR_FIXTURES,
        _ => FOR_CODE,
    }
}

/// Whether even a whole copy under other names would be a finding.
pub fn can_be_judged(reason: Reason, passages: &[&Passage]) -> bool {
    let weight: f32 = passages.iter().map(|passage| passage.body_weight() + passage.header_weight()).sum();
    let of_function = if passages.iter().any(|passage| passage.header > 0) { OF_SAME_FUNCTION } else { 0.0 };
    weight + of_function >= least_evidence(reason) || is_telling_if_whole(reason, passages)
}

fn is_telling_if_whole(reason: Reason, passages: &[&Passage]) -> bool {
    let count = |of: fn(&Passage) -> usize| passages.iter().map(|passage| of(passage)).sum::<usize>();
    match reason {
        Reason::Contract => count(Passage::body_length) >= WORDS_OF_A_SENTENCE,
        Reason::Fixtures => count(Passage::surprises) >= VALUES_OF_A_TABLE,
        _ => false,
    }
}

/// The reason and the similarity of the finding, if it is one. `overlaps` are by passage.
pub fn judge(reason: Reason, passages: &[&Passage], overlaps: &[Option<&Overlap>]) -> Option<(Reason, f32)> {
    let total: f32 = passages.iter().map(|passage| passage.body_weight()).sum();
    let is_verbatim = overlaps.iter().all(|overlap| overlap.is_some_and(|overlap| overlap.is_verbatim));
    let (mut matched, mut inserted, mut evidence) = (0.0, 0.0, 0.0);
    for (passage, overlap) in passages.iter().zip(overlaps) {
        let Some(overlap) = overlap else { continue };
        let (missing, added) = (passage.body_weight() - overlap.matched, overlap.inserted as f32);
        let own = match reason {
            // Prose and tests are often quoted in part, and tests with other words between them.
            Reason::Contract => overlap.matched - overlap.skipped - 0.5 * added - 0.1 * missing,
            Reason::Fixtures => overlap.matched - 0.5 * overlap.skipped - 0.2 * added,
            _ => overlap.matched + overlap.bonus - 1.5 * missing - added,
        };
        // A stretch that hardly matches is chance, and speaks neither for nor against the others.
        if own > 0.0 {
            (matched, inserted, evidence) = (matched + overlap.matched, inserted + added, evidence + own);
        }
    }
    if overlaps.iter().flatten().any(|overlap| overlap.is_same_function) {
        evidence += OF_SAME_FUNCTION;
    }
    let similarity = matched / (total + 0.5 * inserted).max(f32::MIN_POSITIVE);
    let (usual_share, least_share) = match reason {
        Reason::Contract => (0.4, 0.0),
        Reason::Fixtures => (0.3, 0.0),
        _ => (0.7, 0.35),
    };
    let least = least_evidence(reason);
    let is_quoted_whole = is_verbatim && is_telling_if_whole(reason, passages);
    if is_quoted_whole
        || evidence >= least && similarity >= usual_share
        || evidence >= OVERWHELMING * least && similarity >= least_share
    {
        let is_identical = reason == Reason::SimilarCode && is_verbatim;
        return Some((
            if is_identical { Reason::IdenticalCode } else { reason },
            if is_verbatim { 1.0 } else { similarity },
        ));
    }
    None
}
