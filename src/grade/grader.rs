//! The one grader: a case and an answer give a grade.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::harness_grader::lent_of;
use super::judges::{self, Judge, StageResults, Way};
use super::reply::{Answer, Reader};
use super::result::{Credit, Grade, SetResult, Verdict};
use super::rules::{Conditions, GradingRules, Isolation, IsolationChoice, Unscorable};
use super::screening::leaves_no_trace;
use crate::case::{BROKEN, Case, FIXED, Files, HARNESS, Outcome, Parts, Stage, Task, joined_source};
use crate::code::Module;
use crate::code::braced::Source;
use crate::digest::Digest;
use crate::exec::{Executor, HashSeed, Interpreter};
use crate::language::{Language, PYTHON};
use crate::suite::{Author, SuiteRunner};

pub struct Grader {
    reader: Reader,
    /// One for each selected suite.
    judges: Vec<Judge>,
    python: Arc<Interpreter>,
    parts: Arc<Parts>,
    entry_point: String,
    rules: GradingRules,
    /// For a bug that only a limit shows: that outcome, and the shapes of the broken code's statements.
    bug_at_limit: Option<(Outcome, Vec<Digest>)>,
}

impl Grader {
    pub fn prepare(
        case: &Case,
        conditions: Conditions,
        rules: &GradingRules,
        executor: &Executor,
    ) -> Result<Result<Self, Unscorable>> {
        let task = match Task::of(case) {
            Ok(task) => task,
            Err(reason) => return Ok(Err(Unscorable::because(reason.to_string()))),
        };
        let python = executor.interpreter(conditions.python)?;
        let results = match StageResults::of(case, &rules.suites, &python, executor)? {
            Ok(results) => results,
            Err(reason) => return Ok(Err(Unscorable::because(reason))),
        };
        let reader = match lent_of(case, &task, conditions) {
            Some(lent) if !case.parts.is_in_parts() => Reader::of_whole_program(case, lent),
            _ => Reader::of_parts(case, &task),
        };
        let mut grader = Self {
            reader,
            judges: Vec::new(),
            python,
            parts: case.parts.clone(),
            entry_point: case.entry_point.clone(),
            rules: rules.clone(),
            bug_at_limit: bug_at_limit(case),
        };
        let usual = if case.parts.is_in_parts() { IsolationChoice::Best } else { IsolationChoice::Separate };
        let mut needs_sharing = None;
        for suite in results.suites() {
            let mut tried = grader.try_suite(case, suite, Isolation::Separate, &results, conditions, executor)?;
            if let Err(reason) = tried {
                let shared = grader.try_suite(case, suite, Isolation::Shared, &results, conditions, executor)?;
                tried = shared.map_err(|of_shared| if case.parts.is_in_parts() { of_shared } else { reason.clone() });
                needs_sharing.get_or_insert(reason);
            }
            match tried {
                Ok(judge) => grader.judges.push(judge),
                Err(reason) => return Ok(Err(Unscorable::because(reason))),
            }
        }
        if case.stage(BROKEN).is_none() && case.parts.has_suites() && grader.passes_nothing(executor)? {
            return Ok(Err(Unscorable::because("its tests pass an empty answer")));
        }
        Ok(match needs_sharing.filter(|_| rules.isolation.unwrap_or(usual) == IsolationChoice::Separate) {
            Some(reason) => Err(Unscorable::needs_sharing(&reason)),
            None => Ok(grader),
        })
    }

    /// A judge for the suite that gives the case's own stages, as answers, the verdicts that they have.
    fn try_suite(
        &self,
        case: &Case,
        suite: &str,
        isolation: Isolation,
        results: &StageResults,
        conditions: Conditions,
        executor: &Executor,
    ) -> Result<Result<Judge, String>> {
        let judge = match judges::prepare(case, suite, isolation, results, conditions, executor)? {
            // A harness has tried the stages itself.
            Ok(judge) if suite == HARNESS => return Ok(Ok(judge)),
            Ok(judge) => judge,
            Err(reason) if suite == HARNESS => return Ok(Err(reason)),
            Err(reason) => {
                return Ok(Err(format!("the suite `{suite}` cannot be kept apart from the answer, as {reason}")));
            }
        };
        for stage in case.labelled_stages() {
            let Ok(answer) = self.reader.read(&case.as_answer(stage)) else { continue };
            if matches!(judge.way, Way::Direct { .. }) && answer.files == *case.files_of(stage) {
                continue;
            }
            let has_passed = self.run(&judge, &answer, Author::Case, executor)?.passed;
            if has_passed != results.has_passed(stage.name, suite) {
                let verdict = if has_passed { "passes" } else { "fails" };
                return Ok(Err(format!(
                    "as an answer, `{}` {verdict} the suite `{suite}`, unlike the stage itself",
                    stage.name
                )));
            }
        }
        Ok(Ok(judge))
    }

    fn passes_nothing(&self, executor: &Executor) -> Result<bool> {
        let answer = self.reader.verbatim("");
        for judge in &self.judges {
            if !self.run(judge, &answer, Author::Case, executor)?.passed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `reply` is code, the body of a function, files, a diff, or a chat reply that holds one of these.
    pub fn grade(&self, reply: &str, executor: &Executor) -> Result<Verdict> {
        let answer = if self.rules.is_verbatim { Ok(self.reader.verbatim(reply)) } else { self.reader.read(reply) };
        let refusal = match (&answer, &self.bug_at_limit) {
            (Err(none), _) => Some(Grade::without_run(Outcome::Crashed.name(), &none.reason)),
            (Ok(answer), Some((outcome, broken))) if changes_nothing(self.parts.language, answer, broken) => {
                Some(Grade::without_run(outcome.name(), "the answer leaves the broken code as it is"))
            }
            _ => None,
        };
        let mut verdict = Verdict {
            grade: refusal.clone().unwrap_or_else(Grade::pass),
            failed_suite: None,
            credit: None,
            suites: BTreeMap::new(),
            isolation: Some(self.isolation()),
            answer: answer.as_ref().map(|answer| self.text_of(answer)).unwrap_or_default(),
            extraction: answer.as_ref().map_or_else(|none| &none.steps, |answer| &answer.steps).clone(),
            flaw: None,
        };
        let (timed, is_partial) = (executor.with_deadline(self.rules.deadline_seconds), self.rules.is_partial);
        let mut credit = Credit::default();
        for judge in &self.judges {
            let grade = match (&answer, &refusal) {
                (Ok(answer), None) => self.run(judge, answer, Author::Model { is_partial }, &timed)?,
                _ => verdict.grade.clone(),
            };
            let total = judge.checks_total();
            credit.checks_total += total;
            credit.checks_passed += if grade.passed { total } else { grade.checks_passed.min(total - 1) };
            verdict.suites.insert(judge.suite.clone(), grade.passed);
            if verdict.grade.passed && !grade.passed {
                verdict.grade = explained(grade, self.parts.language, &verdict.answer, &timed);
                verdict.failed_suite = Some(judge.suite.clone());
            }
        }
        verdict.credit = if is_partial { Some(credit) } else { None };
        if !verdict.grade.passed && !self.rules.is_verbatim {
            verdict.flaw = answer.map_or_else(|none| Some(none.flaw), |answer| self.reader.flaw_in(&answer));
        }
        Ok(verdict)
    }

    /// Whether a changed copy of a stage's files passes every suite. Nothing of the task's code is lent to it.
    pub fn passes(&self, files: &Files, executor: &Executor) -> Result<bool> {
        Ok(self.grade_copy(files, executor)?.passed)
    }

    /// The grade of such a copy in the first suite that it fails.
    pub fn grade_copy(&self, files: &Files, executor: &Executor) -> Result<Grade> {
        for judge in &self.judges {
            let grade = match &judge.way {
                Way::Harness(harness) => harness.grade_mutant(&joined_source(files, &PYTHON), executor)?,
                _ => {
                    let answer = Answer { code: String::new(), files: files.clone(), steps: Default::default() };
                    self.run(judge, &answer, Author::Mutant, executor)?
                }
            };
            if !grade.passed {
                return Ok(grade);
            }
        }
        Ok(Grade::pass())
    }

    /// For each changed copy of `original`: what [`Self::passes`] would say, if that is quick to learn.
    pub fn screen(&self, original: &Files, copies: &[Files], executor: &Executor) -> Result<Vec<Option<bool>>> {
        let harness = self.judges.iter().find_map(|judge| match &judge.way {
            Way::Harness(harness) | Way::Joined(harness) => Some(harness),
            Way::Direct { .. } => None,
        });
        match harness {
            Some(harness) if leaves_no_trace(&joined_source(original, &PYTHON)) => {
                let verdicts = harness
                    .screen(&copies.iter().map(|copy| joined_source(copy, &PYTHON)).collect::<Vec<_>>(), executor)?;
                let has_other_suites = self.judges.len() > 1;
                Ok(verdicts
                    .into_iter()
                    .map(|it| if it == Some(true) && has_other_suites { None } else { it })
                    .collect())
            }
            _ => Ok(vec![None; copies.len()]),
        }
    }

    /// What a suite would run of a reply.
    pub fn files_of(&self, reply: &str) -> Option<Files> {
        self.reader.read_for(reply, true).ok().map(|answer| answer.files)
    }

    pub fn python(&self) -> &Arc<Interpreter> {
        &self.python
    }

    /// The weakest of its suites.
    pub fn isolation(&self) -> Isolation {
        self.judges.iter().map(|judge| judge.isolation).max().unwrap_or(Isolation::Separate)
    }

    /// Whether the user's limits are so loose that the tests no longer fail the bug.
    pub fn passes_bug(&self) -> bool {
        self.judges.iter().any(|judge| matches!(&judge.way, Way::Harness(harness) if harness.passes_bug()))
    }

    fn text_of(&self, answer: &Answer) -> String {
        if self.parts.is_in_parts() { joined_source(&answer.files, self.parts.language) } else { answer.code.clone() }
    }

    fn run(&self, judge: &Judge, answer: &Answer, author: Author, executor: &Executor) -> Result<Grade> {
        match &judge.way {
            Way::Harness(harness) if self.rules.is_verbatim => {
                harness.grade_as_it_stands(&answer.code, author, executor)
            }
            Way::Harness(harness) if answer.is_whole() => harness.grade_whole(&answer.code, author, executor),
            Way::Harness(harness) => harness.grade(&answer.code, author, executor),
            Way::Joined(harness) => {
                harness.grade_as_it_stands(&joined_source(&answer.files, self.parts.language), author, executor)
            }
            Way::Direct { suite, required } => {
                let run = self.suite_runner(author, executor).run(&self.parts.suites[*suite], &answer.files)?;
                Ok(SetResult::of_suite(run).grade(required, false))
            }
        }
    }

    fn suite_runner<'r>(&'r self, author: Author, executor: &'r Executor) -> SuiteRunner<'r> {
        let (python, parts, entry_point) = (&*self.python, &*self.parts, &*self.entry_point);
        SuiteRunner { executor, python, parts, entry_point, hash_seed: HashSeed::First, author }
    }
}

/// Says so if the sandbox or the deadline is what the code failed of.
fn explained(mut grade: Grade, language: &Language, code: &str, executor: &Executor) -> Grade {
    if grade.outcome == Outcome::Timeout.name() && executor.is_past_deadline() {
        grade.error = Some("it was still running at the deadline".into());
    } else if executor.is_sandboxed() {
        grade.name_refusal(language, code);
    }
    grade
}

/// Whether the answer only repeats statements of the broken code, whose shapes these are.
fn changes_nothing(language: &Language, answer: &Answer, broken: &[Digest]) -> bool {
    if let Some(source) = language.read(&joined_source(&answer.files, language)) {
        return broken == [shape_of(&source)];
    }
    let answer = Module::parse(&answer.code);
    answer.indices().all(|index| broken.contains(&answer.shape(index)))
}

/// In a language other than Python, all of the code counts as one statement.
fn shape_of(source: &Source) -> Digest {
    Digest::of_parts(source.tokens.iter().map(|token| token.text))
}

/// A limit is met less surely than a check fails, so the broken code itself is not given another chance.
fn bug_at_limit(case: &Case) -> Option<(Outcome, Vec<Digest>)> {
    let broken = case.stage(BROKEN)?;
    let outcome = broken.stored.map(|stored| stored.outcome).filter(|outcome| outcome.is_limit())?;
    if let Some(source) = case.parts.language.read(broken.module.source) {
        return Some((outcome, vec![shape_of(&source)]));
    }
    let shapes = |stage: &Stage| stage.code().into_iter().map(|index| stage.module.shape(index)).collect::<Vec<_>>();
    let own = shapes(broken);
    // A repair may only leave a statement out, and is then made of the broken code's statements too.
    let may_only_delete = match case.stage(FIXED) {
        Some(fixed) => shapes(fixed).iter().all(|shape| own.contains(shape)),
        None => broken.code().into_iter().any(|index| broken.module.statements[index].is_action()),
    };
    if may_only_delete { None } else { Some((outcome, own)) }
}
