//! Runs generated calls on any code, as the new suite would, and says on which of them it differs from `fixed`.

use anyhow::Result;

use crate::case::{Call, Files, Matching, Suite, Tests};
use crate::pyjson::Value;
use crate::suite::{Author, SuiteRun, SuiteRunner};

/// Each time that code ends its process, the remaining calls need another.
const MOST_RESTARTS: usize = 10;

pub struct Difference {
    /// An index into the calls that were run.
    pub position: usize,
    /// What the code gave, or `None` if its process ended.
    pub actual: Option<String>,
}

#[derive(Clone, Copy)]
pub struct CallRunner<'a> {
    pub runner: SuiteRunner<'a>,
    pub matching: &'a Matching,
}

impl CallRunner<'_> {
    /// The position of the first call that the code fails.
    pub fn first_difference(self, code: &Files, calls: &[&Call]) -> Result<Option<usize>> {
        let mut suspects: Vec<_> = (0..calls.len()).collect();
        if self.matching.checker.is_some() {
            suspects = self.inexact_results(code, calls, 0)?.into_iter().map(|it| it.position).collect();
        }
        let stopping = Self { runner: SuiteRunner { author: Author::Mutant, ..self.runner }, ..self };
        let run = stopping.run(code, suspects.iter().map(|&at| calls[at]), self.matching)?;
        let passed = run.checks.iter().take_while(|check| check.passed).count();
        Ok(suspects.get(passed).copied())
    }

    /// Every call that the code fails. After several ends of its process, the remaining calls count as failed.
    pub fn differences(self, code: &Files, calls: &[&Call]) -> Result<Vec<Difference>> {
        let mut differences = self.inexact_results(code, calls, MOST_RESTARTS)?;
        if self.matching.checker.is_some() {
            let returned = differences.iter().filter(|it| it.actual.is_some());
            let run = self.run(code, returned.map(|it| calls[it.position]), self.matching)?;
            let mut verdicts = run.checks.iter().map(|check| check.passed);
            differences.retain(|it| it.actual.is_none() || verdicts.next() != Some(true));
        }
        Ok(differences)
    }

    /// A checker costs a process for each call, so it is spared the results that are equal anyway.
    fn inexact_results(self, code: &Files, calls: &[&Call], restarts: usize) -> Result<Vec<Difference>> {
        let exact = Matching { checker: None, ..self.matching.clone() };
        let (mut differences, mut next) = (Vec::new(), 0);
        for _ in 0..=restarts {
            let run = self.run(code, calls[next..].iter().copied(), &exact)?;
            for (check, position) in run.checks.iter().zip(next..).filter(|(check, _)| !check.passed) {
                let actual = check.json.get("actual").and_then(Value::as_str).map(str::to_owned);
                differences.push(Difference { position, actual });
            }
            next += run.checks.len();
            if next < calls.len() && !(run.outcome.is_limit() && run.checks.last().is_some_and(|it| !it.passed)) {
                differences.push(Difference { position: next, actual: None });
                next += 1;
            }
        }
        differences.extend((next..calls.len()).map(|position| Difference { position, actual: None }));
        Ok(differences)
    }

    pub fn run<'c>(self, code: &Files, calls: impl Iterator<Item = &'c Call>, matching: &Matching) -> Result<SuiteRun> {
        let tests = Tests::Calls(calls.cloned().collect(), matching.clone());
        self.runner.run(&Suite { name: "generated".into(), tests }, code)
    }
}
