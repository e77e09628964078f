//! How much work a mutant may do: a small multiple of what `fixed` does.
//!
//! Work is counted in *steps*, the turns of its loops and the calls of its functions, which are the same on any machine.
//! Time is limited only for what takes no steps, such as a huge power.

use anyhow::Result;

use super::mutants::Mutants;
use super::study::Skipped;
use crate::exec::{Executor, Limits};
use crate::grade::Grader;

const FEWEST_STEPS: u64 = 10_000;
const MOST_STEPS: u64 = 1 << 40;
pub const STEPS_MARGIN: u64 = 5;
/// Limits are this times a power of two, and not a measured time, so that a later run finds its results in the cache.
const FEWEST_SECONDS: f64 = 0.125;
const SECONDS_MARGIN: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Budget {
    /// `None` if the tests notice the counting, as those do that read the code's source.
    pub steps: Option<u64>,
    pub limits: Limits,
}

impl Budget {
    /// Raises each allowance until `fixed` passes with it.
    pub fn of(mutants: &Mutants, grader: &Grader, executor: &Executor) -> Result<Result<Self, Skipped>> {
        let passes = |steps, executor: &Executor| grader.passes(&mutants.files_with(None, steps), executor);
        let usual = executor.limits();
        let with_seconds = |seconds: f64| Limits { cpu_seconds: seconds.min(usual.cpu_seconds), ..usual };
        let with_margins = |steps: Option<u64>, seconds: f64| Self {
            steps: steps.map(|steps| steps * STEPS_MARGIN),
            limits: with_seconds(seconds * SECONDS_MARGIN),
        };
        let mut steps = Some(FEWEST_STEPS);
        if passes(steps, &executor.with_limits(with_seconds(FEWEST_SECONDS)))? {
            return Ok(Ok(with_margins(steps, FEWEST_SECONDS)));
        }
        if !passes(steps, executor)? {
            if passes(Some(MOST_STEPS), executor)? {
                let mut enough = 2 * FEWEST_STEPS;
                while enough < MOST_STEPS && !passes(Some(enough), executor)? {
                    enough *= 2;
                }
                steps = Some(enough);
            } else if passes(None, executor)? {
                steps = None;
            } else {
                return Ok(Err("`fixed` fails its tests when it is graded as a mutant would be".into()));
            }
        }
        let mut seconds = FEWEST_SECONDS;
        while seconds * SECONDS_MARGIN < usual.cpu_seconds
            && !passes(steps, &executor.with_limits(with_seconds(seconds)))?
        {
            seconds *= 2.0;
        }
        Ok(Ok(with_margins(steps, seconds)))
    }
}
