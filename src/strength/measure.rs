//! Grades every mutant of a case, and finds the lines that no check reaches.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::budget::Budget;
use super::mutants::{Edit, Mutant, Mutants};
use super::study::{Skipped, Study};
use crate::case::{FIXED, Outcome};
use crate::grade::{Conditions, Grader, GradingRules, IsolationChoice};
use crate::parallel;
use crate::text::with_lf;

/// Of each side of a diff.
const MOST_DIFF_LINES: usize = 6;
/// Fixed, so that the same programs run whatever the number of jobs.
const SCREENED_AT_ONCE: usize = 32;

#[derive(Clone, Debug, Serialize)]
pub struct Strength {
    pub mutants: usize,
    pub killed: usize,
    pub survivors: Vec<Survivor>,
    pub unreached: Vec<Unreached>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Survivor {
    /// `""` in a whole program.
    pub path: String,
    pub line: usize,
    pub kind: String,
    pub diff: String,
}

/// The first line of a statement that no check runs.
#[derive(Clone, Debug, Serialize)]
pub struct Unreached {
    pub path: String,
    pub line: usize,
    pub text: String,
}

impl Strength {
    pub fn score(&self) -> f64 {
        self.killed as f64 / self.mutants as f64
    }
}

/// A case's strength, with what hardening needs of it.
pub struct Measured {
    pub strength: Strength,
    pub(super) grader: Grader,
    pub(super) mutants: Mutants,
    pub(super) budget: Budget,
    /// Indices of mutants.
    pub(super) survivors: Vec<usize>,
}

impl Study<'_> {
    /// There may be no mutants.
    pub fn measure(&self) -> Result<Result<Measured, Skipped>> {
        let Some(fixed) = self.case().stage(FIXED) else { return Ok(Err("it has no `fixed`".into())) };
        let grader = match self.grader()? {
            Ok(grader) => grader,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut mutants = match Mutants::of(self, fixed)? {
            Ok(mutants) => mutants,
            Err(reason) => return Ok(Err(reason)),
        };
        let budget = match Budget::of(&mutants, &grader, self.executor)? {
            Ok(budget) => budget,
            Err(reason) => return Ok(Err(reason)),
        };
        let verdicts = match self.case().parts.language.is_python() {
            true => {
                let changes: Vec<_> = mutants.mutants.iter().map(|it| (it.path.as_str(), &it.edit)).collect();
                self.verdicts(&grader, &mutants, &changes, budget)?
            }
            false => self.verdicts_of_those_that_compile(&grader, &mut mutants, budget)?,
        };
        let verdicts_of = |changes: Vec<(&str, &Edit)>| self.verdicts(&grader, &mutants, &changes, budget);
        let (survivors, killed): (Vec<_>, Vec<_>) = (0..verdicts.len()).partition(|&index| verdicts[index]);
        // A statement was surely reached if a change of it was noticed.
        let reached: HashSet<_> =
            killed.iter().map(|&index| &mutants.mutants[index]).map(|it| (&it.path, it.statement)).collect();
        let mut doubtful = Vec::new();
        for (path, file) in &mutants.files {
            let statements = file.statements.iter().enumerate().filter(|(index, _)| !reached.contains(&(path, *index)));
            doubtful.extend(statements.filter_map(|(_, it)| Some((path, it.line, it.trap.as_ref()?))));
        }
        let is_unreached = verdicts_of(doubtful.iter().map(|(path, _, trap)| (path.as_str(), *trap)).collect())?;
        let mut unreached = Vec::new();
        for (&(path, line, _), _) in doubtful.iter().zip(is_unreached).filter(|(_, is_unreached)| *is_unreached) {
            let text = with_lf(&mutants.code[path]).lines().nth(line - 1).unwrap_or_default().trim().to_owned();
            unreached.push(Unreached { path: self.shown_path(path), line, text });
        }
        unreached.dedup_by(|left, right| (&left.path, left.line) == (&right.path, right.line));

        let described = survivors.iter().map(|&index| self.survivor(&mutants, &mutants.mutants[index])).collect();
        let strength = Strength { mutants: verdicts.len(), killed: killed.len(), survivors: described, unreached };
        Ok(Ok(Measured { strength, grader, mutants, budget, survivors }))
    }

    /// Whether the code passes with each edit of a file.
    fn verdicts(
        &self,
        grader: &Grader,
        mutants: &Mutants,
        changes: &[(&str, &Edit)],
        budget: Budget,
    ) -> Result<Vec<bool>> {
        let files = |change: &(&str, &Edit)| mutants.files_with(Some(*change), budget.steps);
        let limited = self.executor.with_limits(budget.limits);
        let screened = parallel::map(self.threads, changes.chunks(SCREENED_AT_ONCE), |chunk| {
            grader.screen(&mutants.code, &chunk.iter().map(files).collect::<Vec<_>>(), &limited)
        })?;
        parallel::map(self.threads, changes.iter().zip(screened.concat()), |(change, verdict)| match verdict {
            Some(has_passed) => Ok(has_passed),
            None => grader.passes(&files(change), &limited),
        })
    }

    /// Whether each mutant passes. Those that do not compile say nothing of the tests, and are dropped.
    fn verdicts_of_those_that_compile(
        &self,
        grader: &Grader,
        mutants: &mut Mutants,
        budget: Budget,
    ) -> Result<Vec<bool>> {
        let limited = self.executor.with_limits(budget.limits);
        let grades = parallel::map(self.threads, mutants.mutants.iter(), |mutant| {
            grader.grade_copy(&mutants.files_with(Some((&mutant.path, &mutant.edit)), None), &limited)
        })?;
        let graded = std::mem::take(&mut mutants.mutants).into_iter().zip(grades);
        let counted = graded.filter(|(_, grade)| grade.outcome != Outcome::CompileError.name());
        let verdicts;
        (mutants.mutants, verdicts) = counted.map(|(mutant, grade)| (mutant, grade.passed)).unzip();
        Ok(verdicts)
    }

    fn grader(&self) -> Result<Result<Grader, Skipped>> {
        let is_unstable = self.verified.runs().iter().any(|run| run.is_unstable);
        let python = Some(self.verified.python().version.as_str());
        let conditions = Conditions { python, is_unstable, ..Conditions::default() };
        let isolation = Some(IsolationChoice::Best);
        let rules = GradingRules { isolation, suites: self.suites.clone(), ..GradingRules::default() };
        let grader = Grader::prepare(self.case(), conditions, &rules, self.executor)?;
        Ok(grader.map_err(|unscorable| format!("no answer to it can be graded: {}", unscorable.reason)))
    }

    fn shown_path(&self, path: &str) -> String {
        if self.case().parts.is_in_parts() { path.to_owned() } else { String::new() }
    }

    fn survivor(&self, mutants: &Mutants, mutant: &Mutant) -> Survivor {
        let (source, Edit(start, end, text)) = (&mutants.code[&mutant.path], &mutant.edit);
        let first = source[..*start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let last = source[*end..].find(['\n', '\r']).map_or(source.len(), |at| end + at);
        let changed = [&source[first..*start], text, &source[*end..last]].concat();
        Survivor {
            path: self.shown_path(&mutant.path),
            line: with_lf(&source[..first]).matches('\n').count() + 1,
            kind: mutant.kind.clone(),
            diff: marked('-', &with_lf(&source[first..last])) + &marked('+', &with_lf(&changed)),
        }
    }
}

fn marked(mark: char, text: &str) -> String {
    let mut lines: String =
        text.lines().take(MOST_DIFF_LINES).map(|line| format!("{mark}{}\n", line.trim_end())).collect();
    if text.lines().count() > MOST_DIFF_LINES {
        lines += &format!("{mark}…\n");
    }
    lines
}
