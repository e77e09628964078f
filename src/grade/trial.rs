//! Decides whether a harness can grade, from the case's own programs alone: apart from its tests, the reference must do
//! what it does in one process. No answer has a say in it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::credit::required_checks;
use super::harness::{Harness, prepares_shared_state};
use super::lent::{Lent, Piece};
use super::reply::code_of;
use super::result::SetResult;
use super::rules::Isolation;
use super::split_harness::{Purpose, Session, SplitHarness, result_of_program};
use super::transcript::follows_from_replies;
use super::watching::need_for_one_process;
use crate::case::{Case, FIXED, Observation, Outcome, Report, Stage, Subject, SubjectKind};
use crate::exec::{Executor, HashSeed, Interpreter, Run};
use crate::pyjson::{Style, Value};
use crate::suite::Author;
use crate::text::{excerpt, last_line};

const IN_SHARED_CODE: &str = "the bug is in code of which the harness keeps its own copy";
const SHARED_STATE: &str = "the harness prepares state that the code under test would not see in its own process";

/// How far to look for fixture sets that the text does not number.
const MOST_SETS: u32 = 16;
/// Where fixtures are computed from `N` and never run out, a family has this many variants.
pub const USUAL_SETS: u32 = 5;

pub struct Trial<'a> {
    case: &'a Case<'a>,
    reference: &'a Stage<'a>,
    lent: &'a Lent,
    executor: &'a Executor,
    interpreter: Arc<Interpreter>,
    is_unstable: bool,
    /// The reference's code, as an answer.
    code: Vec<Piece>,
    sets: Vec<u32>,
}

impl<'a> Trial<'a> {
    pub fn new(
        case: &'a Case<'a>,
        reference: &'a Stage<'a>,
        lent: &'a Lent,
        python: Option<&str>,
        is_unstable: bool,
        executor: &'a Executor,
    ) -> Result<Self> {
        let code = lent.around(&code_of(&reference.code_text(), lent));
        let interpreter = executor.interpreter(python)?;
        let mut trial = Self { case, reference, lent, executor, interpreter, is_unstable, code, sets: vec![0] };
        trial.sets = trial.fixture_sets()?;
        Ok(trial)
    }

    /// The inner error says why this harness cannot grade.
    pub fn conduct(&self, harness: Harness) -> Result<Result<SplitHarness, String>> {
        let (name, is_repair) = (self.reference.name, self.reference.name == FIXED);
        let is_separate = harness.isolation == Isolation::Separate;
        if is_separate && !is_repair && prepares_shared_state(self.reference, &harness) {
            return Ok(Err(SHARED_STATE.into()));
        }
        if is_separate && let Some(need) = need_for_one_process(&harness.source) {
            return Ok(Err(need.into()));
        }
        let can_be_replayed = is_separate && !self.is_unstable && follows_from_replies(&harness.source);
        let mut split = SplitHarness {
            transcript: if can_be_replayed { Some(OnceLock::new()) } else { None },
            interpreter: self.interpreter.clone(),
            harness,
            sets: self.sets.clone(),
            required: HashMap::new(),
            compiled: String::new(),
            is_live: true,
        };
        let stored = self.stored_result()?;
        // A program that never ends would show nothing more on the other sets.
        let tried = if stored.outcome.is_limit() { &self.sets[..1] } else { &self.sets[..] };
        let session = split.run(self.lent, &self.code, tried, Purpose::Trial, self.executor)?;
        for result in &session.results {
            split.required.insert(result.set, required_checks(result.observations(), is_repair && !self.is_unstable));
            let is_own_set = result.set == self.sets[0];
            let is_sound =
                if is_own_set { self.agree(result, &stored) } else { is_repair && result.outcome == Outcome::Passed };
            if is_sound {
                continue;
            }
            let whole = self.run_whole(result.set)?;
            if is_repair && whole.outcome != Outcome::Passed {
                if is_own_set {
                    return Ok(Err(format!("`fixed` does not pass here, even in one process: {}", summary(&whole))));
                }
                split.sets.retain(|set| *set != result.set);
            } else if !self.agree(result, &whole) {
                let summary = summary(result);
                return Ok(Err(format!("`{name}` behaves differently when it is apart from its harness: {summary}")));
            }
        }
        // A stage that dies early does not show what the harness does with the code, or with one of its objects.
        let dies_early = stored.outcome == Outcome::Crashed || stored.outcome.is_limit();
        let mut calls = session.calls;
        if !is_separate {
            // Nothing counts the calls in one process, but code that ends it at once would not go unnoticed.
            let ended = self.run_stubs(&split, &split.harness.required, "__import__('os')._exit(1)")?;
            calls = u64::from(ended.results[0].report.is_none());
        } else if calls == 0 && dies_early {
            calls = self.run_stubs(&split, &split.harness.required, "None")?.calls;
        }
        if calls == 0 && !stored.outcome.is_limit() {
            return Ok(Err(format!("the harness never calls `{}`", self.case.entry_point)));
        }
        split.compiled = session.compiled;
        if session.results.len() == split.sets.len() && session.results.iter().all(|it| it.outcome == Outcome::Passed) {
            split.remember(session.transcript);
        }
        // Without the repair, no run shows all that the tests do with objects of a class that is the answer's.
        let is_remote_class = |subject: &Subject| {
            subject.kind == SubjectKind::Class && split.harness.remote.iter().any(|name| name == subject.name)
        };
        let has_remote_class = !is_repair && self.case.subjects.iter().any(is_remote_class);
        split.is_live = session.is_live || has_remote_class || dies_early && !self.lent.classes.is_empty();
        if !is_repair && self.is_bug_in_own_code(&split, &session.results[0])? {
            return Ok(Err(IN_SHARED_CODE.into()));
        }
        Ok(Ok(split))
    }

    /// Runs the shown code, on the program's own set, with functions of these names that only return `value`.
    fn run_stubs(&self, split: &SplitHarness, names: &[String], value: &str) -> Result<Session> {
        let stub: String =
            names.iter().map(|name| format!("def {name}(*arguments, **keywords):\n    return {value}\n")).collect();
        split.run(self.lent, &self.lent.around(&stub), &self.sets[..1], Purpose::Grading(Author::Case), self.executor)
    }

    /// The program's own set first; just 0 if it has none.
    fn fixture_sets(&self) -> Result<Vec<u32>> {
        let Some(sets) = &self.reference.fixture_sets else { return Ok(vec![0]) };
        let mut numbers = sets.numbers.clone();
        if numbers.is_empty() {
            let (mut seen, mut is_endless) = (HashSet::new(), true);
            for number in 1..=MOST_SETS {
                let result = self.run_whole(number)?;
                let checks: Vec<_> = result.observations().iter().map(|it| it.json.dumps(Style::Plain)).collect();
                if !checks.is_empty() && seen.insert(checks) {
                    numbers.push(number);
                } else if number >= USUAL_SETS || result.outcome.is_limit() {
                    is_endless = false;
                    break;
                }
            }
            numbers.retain(|number| *number != sets.selected && (!is_endless || *number <= USUAL_SETS));
            numbers.push(sets.selected);
        }
        numbers.sort_by_key(|number| *number != sets.selected);
        Ok(numbers)
    }

    fn run_whole(&self, set: u32) -> Result<SetResult> {
        let source = self.reference.module.source;
        let source = self.reference.fixture_sets.as_ref().map_or(source.to_owned(), |sets| sets.select(source, set));
        let executions = self.executor.run(&self.interpreter, &[Run::script(&source, HashSeed::First)])?;
        Ok(result_of_program(set, &executions[0]))
    }

    /// What the reference gave on its own set when its label was made.
    fn stored_result(&self) -> Result<SetResult> {
        let Some(stored) = self.reference.stored else { return self.run_whole(self.sets[0]) };
        let error = last_line(stored.stderr).map(str::to_owned);
        Ok(SetResult { set: self.sets[0], outcome: stored.outcome, report: Report::in_stdout(stored.stdout), error })
    }

    /// A pass speaks for itself. A failure must be the same failure, or it might be of our making.
    fn agree(&self, divided: &SetResult, whole: &SetResult) -> bool {
        let (ours, theirs) = (divided.observations(), whole.observations());
        let same = |(ours, theirs): (&Observation, &Observation)| {
            ours.passed == theirs.passed && (ours.passed || self.is_unstable || actual(ours) == actual(theirs))
        };
        let is_same_end = divided.outcome == whole.outcome || divided.outcome.is_limit() && whole.outcome.is_limit();
        is_same_end
            && (whole.outcome != Outcome::Crashed || exception_of(divided) == exception_of(whole))
            && ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(same)
    }

    /// Without the repair: whether the bug may be in code of which the harness has its own, broken copy. It would then
    /// fail every answer.
    fn is_bug_in_own_code(&self, split: &SplitHarness, reference: &SetResult) -> Result<bool> {
        let own_code = &split.harness.own_code;
        if own_code.is_empty() {
            return Ok(false);
        }
        let has_other_copy = |stage: &Stage| own_code.iter().any(|statement| !stage.module.source.contains(statement));
        if self.case.labelled_stages().any(has_other_copy) {
            return Ok(true);
        }
        // A check that fails with the same value whatever the entry point returns does not depend on it.
        let mut unmoved: Vec<_> = reference.observations().iter().enumerate().filter(|(_, it)| !it.passed).collect();
        for value in ["None", "0"] {
            let session = self.run_stubs(split, &split.harness.required[..1], value)?;
            let checks = session.results[0].observations();
            unmoved.retain(|(index, check)| checks.get(*index).is_some_and(|other| actual(other) == actual(check)));
        }
        // A flag, or a word such as "no error", is the same for most wrong functions. It counts against a subject that
        // the tests keep, since they can grade without keeping it.
        let keeps_function = self.case.subjects.iter().any(|subject| {
            subject.kind != SubjectKind::Class && !split.harness.remote.iter().any(|name| name == subject.name)
        });
        let is_telling =
            |check: &Observation| !matches!(check.json.get("actual"), None | Some(Value::Bool(_) | Value::Text(_)));
        Ok(unmoved.iter().any(|(_, check)| keeps_function || is_telling(check)))
    }
}

fn actual(observation: &Observation) -> String {
    observation.dumps("actual", Style::Plain)
}

/// The class of the exception that ended a run, without its module.
fn exception_of(result: &SetResult) -> Option<&str> {
    result.error.as_ref()?.split(':').next()?.rsplit('.').next()
}

fn summary(result: &SetResult) -> String {
    let failed = result.observations().iter().find(|observation| !observation.passed);
    let check = failed.map(|check| format!("check {:?} gave {}", check.name(), actual(check)));
    let detail = result.error.clone().or(check).map(|detail| format!(", {}", excerpt(&detail, 200)));
    format!("{}{}", result.outcome.name(), detail.unwrap_or_default())
}
