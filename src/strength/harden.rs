//! Makes a suite of calls that catches more than a case's own checks, and that every right answer should pass.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::budget::STEPS_MARGIN;
use super::calls::CallRunner;
use super::leniency::{Leniency, Results};
use super::measure::Measured;
use super::scripts::EXPLORING;
use super::study::{Skipped, Study};
use crate::case::{Call, FIXED, Files, GENERATED_CHECK, Matching, Stage, Tests};
use crate::exec::{HashSeed, Limits};
use crate::parallel;
use crate::suite::SuiteRunner;

const MOST_CHECKS: usize = 100;
const MOST_DISPUTED: usize = 3;
/// What an accepted answer may take of the limit on a call, so that it also passes on a slower machine.
const SHARE_OF_TIME: f64 = 0.2;

pub struct Inputs<'a> {
    pub precondition: &'a str,
    /// Replies that must still pass.
    pub accepted: Vec<&'a str>,
    /// Whether a stage is published. The new inputs must not spell out the constants of one that is not.
    pub is_public: &'a dyn Fn(&str) -> bool,
}

pub struct Hardening {
    pub calls: Vec<Call>,
    pub matching: Matching,
    pub ignored: Vec<String>,
    pub disputed: Vec<Disputed>,
    /// How many accepted answers fail the case's own checks, and so had no say.
    pub failing_accepted: usize,
}

/// An input on which several accepted answers agree against `fixed`, which may then be the one that is wrong.
#[derive(Clone, Serialize)]
pub struct Disputed {
    pub args: String,
    pub fixed: String,
    pub accepted: String,
    pub answers: usize,
}

/// What `exploring.py` found.
#[derive(Deserialize)]
struct Explored {
    /// Each with its arguments, the result of `fixed` and the lines that it ran; the most useful first.
    calls: Vec<(String, String, u64)>,
    #[serde(flatten)]
    results: Results,
}

impl Study<'_> {
    pub fn harden(&self, measured: &Measured, inputs: &Inputs) -> Result<Result<Hardening, Skipped>> {
        let Some(fixed) = self.case().stage(FIXED) else { return Ok(Err("it has no `fixed`".into())) };
        let explored = match self.explore(fixed, inputs)? {
            Ok(explored) => explored,
            Err(reason) => return Ok(Err(reason)),
        };
        let Leniency { matching, ignored } = match self.leniency(&explored.results, measured)? {
            Ok(leniency) => leniency,
            Err(reason) => return Ok(Err(reason)),
        };
        let lines_run = explored.calls.iter().map(|(.., lines)| lines).sum();
        let call = |(args, expected, _)| Call { name: String::new(), args, expected: Some(expected) };
        let all: Vec<_> = explored.calls.into_iter().map(call).collect();
        let runner = CallRunner { runner: self.runner(self.executor), matching: &matching };
        let code = self.case().files_of(fixed);

        let mut pool = stable_calls(runner, &code, all.iter().collect())?;
        let (answers, failing_accepted) = self.right_answers(measured, &inputs.accepted)?;
        let disputed = self.drop_disagreements(runner, &answers, &mut pool)?;
        let mut chosen = self.catching_calls(runner, measured, &pool, lines_run)?;
        let mut rest = 0..pool.len();
        while chosen.len() < MOST_CHECKS
            && let Some(position) = rest.next()
        {
            chosen.insert(position);
        }
        let mut calls: Vec<_> = chosen.into_iter().map(|position| pool[position]).collect();
        calls.sort_by_key(|call| (call.args.len(), &call.args));
        if matching.checker.is_some() {
            // A checker of the case's own may refuse even what `fixed` returns.
            let run = runner.run(&code, calls.iter().copied(), &matching)?;
            calls = calls.into_iter().zip(run.checks).filter(|(_, check)| check.passed).map(|(call, _)| call).collect();
        }
        if calls.is_empty() {
            return Ok(Err("no new input was found that is surely valid; a `precondition` would allow more".into()));
        }
        let named =
            |(call, number): (&Call, usize)| Call { name: format!("{GENERATED_CHECK}{number}"), ..call.clone() };
        let calls = calls.into_iter().zip(1..).map(named).collect();
        Ok(Ok(Hardening { calls, matching, ignored, disputed, failing_accepted }))
    }

    fn explore(&self, fixed: &Stage, inputs: &Inputs) -> Result<Result<Explored, Skipped>> {
        let case = self.case();
        if !case.parts.language.is_python() {
            return Ok(Err(format!("it is in {}, and new inputs are made only for Python", case.parts.language.name)));
        }
        if case.parts.is_in_parts() && case.parts.suites.iter().all(|suite| matches!(suite.tests, Tests::Stdio(..))) {
            return Ok(Err("its checks run it as a program, and call no function".into()));
        }
        if case.entry_point.is_empty() {
            return Ok(Err("it is not clear which function to call; name it in `entry_point`".into()));
        }
        if case.parts.main_file(&case.files_of(fixed)).is_none() {
            return Ok(Err(format!(
                "it is not clear which file to call `{}` in; name it in `module`",
                case.entry_point
            )));
        }
        let calls = match self.known_calls(fixed)? {
            Ok(calls) => calls,
            Err(reason) => return Ok(Err(reason)),
        };
        let harness = fixed.module.render(fixed.tests());
        let tests: Vec<_> = case
            .parts
            .suites
            .iter()
            .flat_map(|suite| suite.test_sources(case.parts.language))
            .chain([harness.as_str()])
            .collect();
        let public = case.labelled_stages().filter(|stage| (inputs.is_public)(stage.name));
        let public_code: Vec<_> = public.flat_map(|stage| case.files_of(stage).into_owned().into_values()).collect();
        let job = json!({
            "contract": case.contract,
            "public_code": public_code,
            "calls": calls,
            "tests": tests,
            "precondition": inputs.precondition,
            "has_checker": self.own_checker().is_some(),
            "seed": self.sampling.seed,
        });
        Ok(self.ask("making inputs", &EXPLORING, job, &case.files_of(fixed))?.flatten())
    }

    /// The files of each accepted answer that passes the case's own checks, and how many do not.
    fn right_answers(&self, measured: &Measured, replies: &[&str]) -> Result<(Vec<Files>, usize)> {
        let grader = &measured.grader;
        let answers = parallel::map(self.threads, replies, |reply| {
            Ok(if grader.grade(reply, self.executor)?.grade.passed { grader.files_of(reply) } else { None })
        })?;
        let failing = answers.iter().filter(|answer| answer.is_none()).count();
        let distinct: BTreeSet<_> = answers.into_iter().flatten().collect();
        Ok((distinct.into_iter().collect(), failing))
    }

    /// Drops each call on which an answer differs from `fixed`, and gives the smallest on which several agree.
    fn drop_disagreements(
        &self,
        runner: CallRunner,
        answers: &[Files],
        pool: &mut Vec<&Call>,
    ) -> Result<Vec<Disputed>> {
        let usual = self.executor.limits();
        let hurried = self.executor.with_limits(Limits { cpu_seconds: usual.cpu_seconds * SHARE_OF_TIME, ..usual });
        let runner = CallRunner { runner: self.runner(&hurried), ..runner };
        let differences = parallel::map(self.threads, answers, |answer| runner.differences(answer, pool))?;
        let mut votes: BTreeMap<(usize, Option<String>), usize> = BTreeMap::new();
        for difference in differences.into_iter().flatten() {
            *votes.entry((difference.position, difference.actual)).or_default() += 1;
        }
        let mut disputed = Vec::new();
        for ((position, actual), &count) in &votes {
            if let Some(accepted) = actual.clone().filter(|it| count >= 2 && !it.starts_with("raised ")) {
                let Call { args, expected, .. } = pool[*position].clone();
                disputed.push(Disputed { args, fixed: expected.unwrap_or_default(), accepted, answers: count });
            }
        }
        disputed.sort_by_key(|it| (std::cmp::Reverse(it.answers), it.args.len()));
        disputed.truncate(MOST_DISPUTED);
        let dropped: BTreeSet<_> = votes.into_keys().map(|(position, _)| position).collect();
        *pool = pool.iter().enumerate().filter(|(at, _)| !dropped.contains(at)).map(|(_, call)| *call).collect();
        Ok(disputed)
    }

    /// For each surviving mutant and each failing stage, the position of the smallest call that catches it.
    fn catching_calls(
        &self,
        runner: CallRunner,
        measured: &Measured,
        pool: &[&Call],
        lines_run: u64,
    ) -> Result<BTreeSet<usize>> {
        let Measured { mutants, budget, .. } = measured;
        let mut by_size: Vec<_> = (0..pool.len()).collect();
        by_size.sort_by_key(|&position| pool[position].args.len());
        let calls: Vec<_> = by_size.iter().map(|&position| pool[position]).collect();
        // Each step of `fixed` runs a line.
        let steps = budget.steps.map(|steps| steps.max(lines_run * STEPS_MARGIN));
        let stages = self.case().labelled_stages().filter(|stage| stage.name != FIXED);
        let survivors = measured.survivors.iter().map(|&index| &mutants.mutants[index]);
        let wrong = stages
            .map(|stage| self.case().files_of(stage).into_owned())
            .chain(survivors.map(|it| mutants.files_with(Some((&it.path, &it.edit)), steps)));
        let limited = self.executor.with_limits(budget.limits);
        let runner = CallRunner { runner: self.runner(&limited), ..runner };
        let firsts = parallel::map(self.threads, wrong, |code| runner.first_difference(&code, &calls))?;
        let mut chosen = BTreeSet::new();
        for first in firsts.into_iter().flatten() {
            if chosen.len() < MOST_CHECKS {
                chosen.insert(by_size[first]);
            }
        }
        Ok(chosen)
    }
}

/// Those on which `fixed` gives the same in a new process, in the other order and under another hash seed.
fn stable_calls<'c>(runner: CallRunner, fixed: &Files, mut calls: Vec<&'c Call>) -> Result<Vec<&'c Call>> {
    let again = CallRunner { runner: SuiteRunner { hash_seed: HashSeed::Second, ..runner.runner }, ..runner };
    calls.reverse();
    for difference in again.differences(fixed, &calls)?.into_iter().rev() {
        calls.remove(difference.position);
    }
    calls.reverse();
    Ok(calls)
}
