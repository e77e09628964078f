//! Which of the reference's checks an answer ran, and which it passed.

use std::collections::{HashMap, HashSet};

use crate::case::Observation;
use crate::pyjson::Style;
use crate::suite::ENDED_EARLY;

/// A check that every answer must get to.
#[derive(Clone)]
pub struct RequiredCheck {
    pub name: String,
    pub expected_json: String,
    /// Whether it counts only for partial credit.
    pub is_optional: bool,
}

/// Those of the reference's checks. How often one runs may depend on the results, so that counts only where the
/// reference's are right.
pub fn required_checks(checks: &[Observation], counts_repeats: bool) -> Vec<RequiredCheck> {
    let mut seen = HashSet::new();
    let mut required = Vec::new();
    for check in checks {
        let name = check.name();
        if (check.passed || name != ENDED_EARLY) && (counts_repeats || seen.insert(name.clone())) {
            required.push(RequiredCheck {
                name,
                expected_json: check.dumps("expected", Style::Plain),
                is_optional: false,
            });
        }
    }
    required
}

/// A suite passes as it does under a plain runner, where a loop over an answer's result may have any length.
pub fn allow_other_loops(required: &mut [RequiredCheck]) {
    let mut seen = HashSet::new();
    for check in required {
        // `unittest` names a subtest by its test, a space and its parameters.
        let is_subtest = check.name.starts_with("__main__.") && check.name.contains(' ');
        check.is_optional = is_subtest || !seen.insert(check.name.clone());
    }
}

/// For each required check, whether the answer passed it; `None` if it did not get to it.
///
/// A label may quote the answer's result, so a check of an unknown name may stand for one that is missing. A known one
/// that runs more often may not, and all its further runs must pass for its last to count.
pub fn matched(required: &[RequiredCheck], checks: &[Observation]) -> Vec<Option<bool>> {
    let mut places: HashMap<&str, (Vec<usize>, usize)> = HashMap::new();
    for (index, check) in required.iter().enumerate() {
        places.entry(&check.name).or_default().0.push(index);
    }
    let mut results = vec![None; required.len()];
    let mut unknown = Vec::new();
    for check in checks {
        let Some((indices, times_run)) = places.get_mut(check.name().as_str()) else {
            unknown.push(check.passed);
            continue;
        };
        let result = &mut results[indices[(*times_run).min(indices.len() - 1)]];
        *result = Some(check.passed && *result != Some(false));
        *times_run += 1;
    }
    for (result, has_passed) in results.iter_mut().filter(|result| result.is_none()).zip(unknown) {
        *result = Some(has_passed);
    }
    results
}
