//! Links the cases again from their rows, and finds what crosses a split or contradicts `split_group`.

use std::collections::{BTreeMap, HashMap};

use super::case::AuditedCase;
use super::context::Context;
use super::finding::{Log, Reason};
use crate::record::Links;
use crate::split::{Graph, Similarity};
use crate::text::counted;

/// The default of `--similarity`. A dataset that was built with less strict a rule is also measured by this one.
const USUAL_SIMILARITY: f64 = 0.7;

/// Each takes a chain of links, and one group can hold most of a dataset.
const MOST_LEAKS_PER_GROUP: usize = 10;

pub(super) fn check(context: &Context, cases: &[AuditedCase]) {
    let Context { manifest, log, .. } = *context;
    let links = || cases.iter().map(|case| &case.facts.links).collect::<Vec<_>>();
    let similarity = manifest.options.similarity;
    let groups = find_leaks(cases, links(), similarity, log);
    let code = similarity.0.map_or("identical code".into(), |it| format!("code of similarity {it} or more"));
    log.checked(format!(
        "that no family, evaluation group, contract or {code} is in two splits (link rules {})",
        manifest.link_rules_version
    ));
    if similarity.0.is_none_or(|threshold| threshold > USUAL_SIMILARITY) {
        let usual = Graph::new(links(), Similarity(Some(USUAL_SIMILARITY))).groups();
        let crossing = usual.iter().filter(|group| group.iter().any(|&it| cases[it].split != cases[group[0]].split));
        log.unchecked(format!(
            "code that is less alike, since the build had --similarity {similarity}; at the usual \
             {USUAL_SIMILARITY}, {} would cross splits",
            counted(crossing.count(), "group")
        ));
    }

    let counts = manifest.counts;
    let is_nothing_withheld =
        counts.rejected == 0 && counts.withheld == 0 && !cases.iter().any(|it| it.facts.is_reduced);
    if !is_nothing_withheld {
        log.unchecked("what is withheld or was rejected: its labels, and links that pass through it");
    }
    if counts.filtered > 0 {
        log.unchecked("links that pass through the records that were filtered out");
    }
    let is_all_shown = is_nothing_withheld && counts.filtered == 0 && manifest.options.from_datasets.is_empty();
    check_names(cases, &groups, is_all_shown, log);
}

/// `links` are by case. Returns the groups.
pub(super) fn find_leaks(
    cases: &[AuditedCase],
    links: Vec<&Links>,
    similarity: Similarity,
    log: &Log,
) -> Vec<Vec<usize>> {
    let graph = Graph::new(links, similarity);
    let groups = graph.groups();
    for group in &groups {
        let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
        group.iter().for_each(|&index| *sizes.entry(&cases[index].split).or_default() += 1);
        let Some((home, _)) = sizes.iter().max_by_key(|(_, size)| **size).filter(|_| sizes.len() > 1) else { continue };
        let (inside, outside): (Vec<usize>, Vec<usize>) = group.iter().partition(|&&it| *cases[it].split == **home);
        let share = format!("{} of this group's {} cases outside {home}", outside.len(), group.len());
        for chain in graph.chains(&inside, &outside[..outside.len().min(MOST_LEAKS_PER_GROUP)]) {
            let (from, case) = (&cases[chain.first.from], &cases[chain.end()]);
            let steps = chain.describe(|index| &cases[index].id, ", ");
            let message = format!("it is in {}, but {} is in {home} ({share}): {steps}", case.split, from.id);
            log.about_case(Reason::Leak, &case.path, &case.id, message);
        }
    }
    groups
}

/// Unless all is shown, one `split_group` may hold several of the rows' groups, joined by what the rows lack.
fn check_names(cases: &[AuditedCase], groups: &[Vec<usize>], is_all_shown: bool, log: &Log) {
    let by_id: HashMap<_, _> = cases.iter().map(|case| (&case.id, case)).collect();
    for group in groups {
        let members = || group.iter().map(|&index| &cases[index]);
        let Some(first) = members().min_by_key(|case| &case.id) else { continue };
        let wanted = if is_all_shown { &first.id } else { &first.facts.split_group };
        for case in members() {
            let name = &case.facts.split_group;
            let leader = by_id.get(name).filter(|leader| leader.facts.split_group == *name && leader.id <= case.id);
            let (reason, message) = match leader {
                Some(leader) if leader.split != case.split => (
                    Reason::Leak,
                    format!("it is in {}, but its `split_group` {name} is in {}", case.split, leader.split),
                ),
                _ if name != wanted => {
                    (Reason::GroupMismatch, format!("its `split_group` is {name:?}, but its links give {wanted:?}"))
                }
                None => (Reason::GroupMismatch, format!("its `split_group` {name:?} is not its group's smallest id")),
                Some(_) => continue,
            };
            log.about_case(reason, &case.path, &case.id, message);
        }
    }
}
