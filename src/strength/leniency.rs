//! Learns how a case's checks compare results, by grading copies of `fixed` whose results are altered.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;

use super::measure::Measured;
use super::scripts::LENIENT_CHECKER;
use super::study::{Skipped, Study};
use crate::case::{Matching, Tests};
use crate::parallel;

/// Right answers round in different ways, even where the known results happen to agree.
const LEAST_TOLERANCE: f64 = 1e-6;

/// What `exploring.py` says of the results of `fixed`.
#[derive(Deserialize)]
pub struct Results {
    /// Those of `changes.py` that alter the result of some existing check.
    changes: Vec<String>,
    /// Whether new results have an order, and no known one has.
    is_order_unknown: bool,
    has_floats: bool,
}

pub struct Leniency {
    pub matching: Matching,
    /// What the new checks ignore, by the names in `changes.py`.
    pub ignored: Vec<String>,
}

impl Study<'_> {
    /// That of a `calls` suite with a checker, which judges any call.
    pub(super) fn own_checker(&self) -> Option<&Matching> {
        self.case().parts.suites.iter().find_map(|suite| match &suite.tests {
            Tests::Calls(_, matching) if matching.checker.is_some() => Some(matching),
            _ => None,
        })
    }

    pub(super) fn leniency(&self, results: &Results, measured: &Measured) -> Result<Result<Leniency, Skipped>> {
        if let Some(matching) = self.own_checker() {
            return Ok(Ok(Leniency { matching: matching.clone(), ignored: Vec::new() }));
        }
        let passes =
            |change: &String| measured.grader.passes(&self.wrapped(&measured.mutants.code, change), self.executor);
        let verdicts = parallel::map(self.threads, &results.changes, passes)?;
        let passing = results.changes.iter().zip(verdicts).filter(|(_, passes)| *passes);
        let mut ignored: BTreeSet<_> = passing.filter_map(|(change, _)| change.split(':').next()).collect();
        if ignored.contains("value") {
            return Ok(Err("new checks could not compare as its own do: they look at only a part of a result".into()));
        }
        if results.is_order_unknown {
            ignored.insert("order");
        }
        let stated = self.case().parts.suites.iter().filter_map(|suite| match &suite.tests {
            Tests::Calls(_, matching) => matching.tolerance,
            _ => None,
        });
        // A tolerance that a suite states is known exactly.
        let mut tolerances: Vec<f64> = stated.collect();
        if tolerances.is_empty() {
            tolerances.extend(
                ignored.iter().filter_map(|it| format!("1e-{}", it.strip_prefix("digits ")?).parse::<f64>().ok()),
            );
        }
        ignored.retain(|it| !it.starts_with("digits"));
        let tolerance = tolerances.into_iter().fold(LEAST_TOLERANCE, f64::max);

        let ignored: Vec<_> = ignored.into_iter().map(str::to_owned).collect();
        let mut matching = Matching::default();
        if !ignored.is_empty() {
            let checker = LENIENT_CHECKER
                .replace("IGNORED: list[str] = []", &format!("IGNORED: list[str] = {ignored:?}"))
                .replace("TOLERANCE = 0.0", &format!("TOLERANCE = {tolerance:e}"));
            matching.checker = Some(checker);
        } else if results.has_floats {
            matching.tolerance = Some(tolerance);
        }
        Ok(Ok(Leniency { matching, ignored }))
    }
}
