//! Settles the split of a group whose records are assigned to splits.

use std::collections::HashMap;

use super::graph::Graph;
use super::member::{Member, Standing};
use super::options::Options;
use crate::select::{Claim, ClaimSource};

/// Each takes a search for its chain, and one group can hold most of an archive.
const MOST_CHAINS_PER_GROUP: usize = 1000;

#[derive(Default)]
pub struct Settled {
    /// `None` if the group is free to be dealt.
    pub split: Option<usize>,
    /// Each record that is assigned elsewhere, with the split that it is assigned to and the chain of links.
    pub overruled: Vec<(usize, usize, String)>,
    /// Why a record that stays was also assigned to an earlier split.
    pub contradictions: Vec<String>,
}

/// A pin decides. Without one, the split that the options name last does, which takes cases out of training.
/// A record that is filtered out or rejected has its say too, since others may evaluate on it.
pub(super) fn settle(
    group: &[usize],
    pinned: Option<usize>,
    members: &[Member],
    graph: &Graph,
    options: &Options,
) -> Settled {
    let position = |claim: &Claim| options.weights.position_in_any_case(&claim.split).unwrap_or(0);
    let is_inherited = |claim: &&Claim| claim.source == ClaimSource::Dataset;
    // A rule that moves a case of a built dataset takes its group along.
    let told =
        group.iter().map(|&index| members[index].claims).filter(|claims| !claims.iter().all(|it| is_inherited(&it)));
    let mut left: Vec<_> = told.flatten().filter(is_inherited).map(position).collect();
    left.sort_unstable();
    left.dedup();

    let name = |index: usize| members[index].id;
    let is_placed = |index: usize| members[index].standing != Standing::Rejected;
    let assigned = |claim: &Claim| format!("assigned to {} by {}", claim.split, options.rules.describe(claim.source));
    let mut settled = Settled::default();
    let mut claimants = Vec::new();
    for &index in group {
        let claims = members[index].claims.iter().filter(|it| !(is_inherited(it) && left.contains(&position(it))));
        let Some(last) = claims.clone().max_by_key(|claim| position(claim)) else { continue };
        if let Some(other) = claims.clone().find(|claim| is_placed(index) && position(claim) != position(last)) {
            settled.contradictions.push(format!("{} is {}, and {}", name(index), assigned(other), assigned(last)));
        }
        claimants.push((index, last));
    }
    settled.split = pinned.or(claimants.iter().map(|(_, claim)| position(claim)).max());
    let Some(split) = settled.split else { return settled };

    let (agreeing, mut others): (Vec<_>, Vec<_>) =
        claimants.into_iter().partition(|(_, claim)| position(claim) == split);
    others.retain(|(index, _)| is_placed(*index));
    if others.is_empty() {
        return settled;
    }
    let starts: Vec<_> = agreeing.iter().map(|(index, _)| *index).collect();
    let targets: Vec<_> = others.iter().take(MOST_CHAINS_PER_GROUP).map(|(index, _)| *index).collect();
    let claim_of: HashMap<_, _> = agreeing.into_iter().collect();
    let mut chains = HashMap::new();
    for chain in graph.chains(&starts, &targets) {
        let (start, steps) = (chain.first.from, chain.describe(name, ", "));
        chains.insert(chain.end(), format!("{} is {}, {steps}", name(start), assigned(claim_of[&start])));
    }
    for (index, claim) in others {
        let cause = chains.remove(&index).unwrap_or_else(|| match pinned {
            Some(_) => "the lock pins it there".to_owned(),
            None => "`caseforge groups --why` shows the chain".to_owned(),
        });
        settled.overruled.push((
            index,
            position(claim),
            format!("{cause}, and {} is {}", name(index), assigned(claim)),
        ));
    }
    settled
}
