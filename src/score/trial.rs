//! Decides whether a task can be scored, from its own programs alone: through the divided harness, they must do what
//! they do in one process. No answer has a say in it.

use std::collections::HashSet;

use anyhow::Result;

use super::answer::code_of;
use super::given::Given;
use super::harness::{Harness, prepares_shared_state};
use super::pair::{Bench, Run, Session};
use crate::code::Outline;
use crate::dataset::{CaseRow, SourceRow, StageRow};
use crate::exec::{Executor, HashSeed, Interpreter};
use crate::pyjson::{Style, Value};
use crate::record::{ATTEMPT, BROKEN, FIXED, Observation, Outcome, Report};
use crate::text::{excerpt, last_line};

const IN_SHARED_CODE: &str = "the bug is in code of which the harness keeps its own copy";
const UNSEEN_BUG: &str = "the harness does not see the bug from another process, so it would pass the broken code";

/// How far to look for fixture sets that the text does not number.
const MOST_SETS: u32 = 16;
/// Where fixtures are computed from `N` and never run out, a family has this many variants.
const USUAL_SETS: u32 = 5;

/// `Err` says why the task is unscorable.
pub type Tried = std::result::Result<Bench, String>;

pub fn try_task(case: &CaseRow, entry_point: &str, source: &SourceRow, executor: &Executor) -> Result<Tried> {
    let reporting =
        [BROKEN, ATTEMPT].into_iter().filter_map(|name| case.stage(name)).find(|it| it.outcome == Outcome::Failed);
    let outline_of = |name| case.stage(name).map(|stage| Outline::of_variant(&stage.source, entry_point, case.variant));
    let Some(stage) = case.stage(FIXED).or(reporting).or(case.stage(BROKEN)) else {
        return Ok(Err("it has neither `broken` nor `fixed`".into()));
    };
    let outline = Outline::of_variant(&stage.source, entry_point, case.variant);
    let Some(code) = outline.code_under_test() else {
        return Ok(Err(format!("`{}` does not define `{entry_point}`", stage.stage)));
    };
    let given = match outline_of(BROKEN) {
        Some(broken) => Given::for_repair(&broken, entry_point),
        None => Given::for_writing(&outline, &case.contract, entry_point),
    };
    // A failure that is reproduced would not show that this matters to a right answer.
    if stage.stage != FIXED && prepares_shared_state(&outline) {
        return Ok(Err("the harness prepares state that the code under test would not see in its own process".into()));
    }
    let interpreter = executor.interpreter(Some(&source.python))?;
    let sets = fixture_sets(&outline, &interpreter, executor)?;
    let code = code_of(&code, entry_point, &given);
    let conduct = |harness| {
        let bench = Bench {
            interpreter: interpreter.clone(),
            entry_point: entry_point.to_owned(),
            harness,
            given: given.clone(),
            sets: sets.clone(),
            compiled: String::new(),
            is_live: true,
        };
        Trial { case, stage, outline: &outline, executor, bench, is_unstable: source.unstable }.conduct(&code)
    };
    let usual = Harness::of(&outline, entry_point, false);
    let usually_copied = usual.copied_classes.clone();
    let tried = conduct(usual)?;
    if tried.is_ok() {
        return Ok(tried);
    }
    // A stand-in will not do for a harness that takes the result apart, as `dataclasses.asdict` does.
    let copying = Harness::of(&outline, entry_point, true);
    Ok(if copying.copied_classes == usually_copied { tried } else { conduct(copying)?.or(tried) })
}

/// The program's own set first; just 0 if it has none.
fn fixture_sets(outline: &Outline, python: &Interpreter, executor: &Executor) -> Result<Vec<u32>> {
    let Some(sets) = &outline.fixture_sets else { return Ok(vec![0]) };
    let mut numbers = sets.numbers.clone();
    if numbers.is_empty() {
        let (mut seen, mut is_endless) = (HashSet::new(), true);
        for number in 1..=MOST_SETS {
            let run = run_whole(outline, number, python, executor)?;
            let checks: Vec<_> = observations(&run).iter().map(|it| it.json.dumps(Style::Plain)).collect();
            if !checks.is_empty() && seen.insert(checks) {
                numbers.push(number);
            } else if number >= USUAL_SETS || run.outcome.is_limit() {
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

fn run_whole(outline: &Outline, set: u32, python: &Interpreter, executor: &Executor) -> Result<Run> {
    let source =
        &outline.fixture_sets.as_ref().map_or(outline.source.to_owned(), |sets| sets.select(outline.source, set));
    let executions = executor.run(python, &[crate::exec::Run::script(source, HashSeed::First)])?;
    Ok(Run::of_program(set, &executions[0]))
}

struct Trial<'a> {
    case: &'a CaseRow,
    /// The stage that supplies the harness and is tried against it.
    stage: &'a StageRow,
    outline: &'a Outline<'a>,
    executor: &'a Executor,
    bench: Bench,
    is_unstable: bool,
}

impl Trial<'_> {
    fn conduct(mut self, code: &str) -> Result<Tried> {
        let name = &self.stage.stage;
        // A program that never ends would show nothing more on the other sets.
        let tried = if self.stage.outcome.is_limit() { &self.bench.sets[..1] } else { &self.bench.sets[..] };
        let session = self.run_every_set(code, tried)?;
        let mut barred = Vec::new();
        for run in &session.runs {
            let is_own = run.set == self.bench.sets[0];
            let is_sound = if is_own {
                self.agree(run, &self.stored(run.set))
            } else {
                name == FIXED && run.outcome == Outcome::Passed
            };
            if is_sound {
                continue;
            }
            let whole = run_whole(self.outline, run.set, &self.bench.interpreter, self.executor)?;
            if name == FIXED && whole.outcome != Outcome::Passed {
                if is_own {
                    return Ok(Err(format!("`fixed` does not pass here, even in one process: {}", summary(&whole))));
                }
                barred.push(run.set);
            } else if !self.agree(run, &whole) {
                return Ok(Err(format!(
                    "`{name}` behaves differently when it is apart from its harness: {}",
                    summary(run)
                )));
            }
        }
        if session.calls == 0 && !self.stage.outcome.is_limit() {
            return Ok(Err(format!("the harness never calls `{}`", self.bench.entry_point)));
        }
        self.bench.sets.retain(|set| !barred.contains(set));
        self.bench.compiled = session.compiled;
        // A stage that dies early does not show what the harness does with an object of one of its classes.
        let is_unseen = self.stage.outcome == Outcome::Crashed && !self.bench.given.classes.is_empty();
        self.bench.is_live = session.is_live || is_unseen;
        Ok(match self.fault_of_shared_code(&session.runs[0])? {
            Some(fault) => Err(fault.into()),
            None => Ok(self.bench),
        })
    }

    /// One run for each set, also where one of them ends the session.
    fn run_every_set(&self, code: &str, sets: &[u32]) -> Result<Session> {
        let mut all = Session::default();
        while all.runs.len() < sets.len() {
            let rest = &sets[all.runs.len()..];
            let mut session = self.bench.run(self.executor, code, rest, true)?;
            // Without a verdict, we cannot tell which set it was.
            if session.calls == 0 && rest.len() > 1 && session.runs.len() == 1 {
                session = self.bench.run(self.executor, code, &rest[..1], true)?;
            }
            all.runs.extend(session.runs);
            all.calls += session.calls;
            all.is_live |= session.is_live;
            all.compiled = session.compiled;
        }
        Ok(all)
    }

    fn stored(&self, set: u32) -> Run {
        let error = last_line(&self.stage.stderr).map(str::to_owned);
        Run { set, outcome: self.stage.outcome, report: Report::in_stdout(&self.stage.stdout), error }
    }

    /// A pass speaks for itself. A failure must be the same failure, or it might be of our making.
    fn agree(&self, divided: &Run, whole: &Run) -> bool {
        let (ours, theirs) = (observations(divided), observations(whole));
        let same = |(ours, theirs): (&Observation, &Observation)| {
            ours.passed == theirs.passed && (ours.passed || self.is_unstable || actual(ours) == actual(theirs))
        };
        let kind =
            |run: &Run| run.error.as_ref().and_then(|it| Some(it.split(':').next()?.rsplit('.').next()?.to_owned()));
        let is_same_end = divided.outcome == whole.outcome || divided.outcome.is_limit() && whole.outcome.is_limit();
        is_same_end
            && (whole.outcome != Outcome::Crashed || kind(divided) == kind(whole))
            && ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(same)
    }

    /// The harness keeps its own copy of what it shares with the code under test. If the bug is there, the harness
    /// would pass an answer that leaves it in or, without `fixed`, fail every answer.
    fn fault_of_shared_code(&self, reference: &Run) -> Result<Option<&'static str>> {
        let (bench, entry_point) = (&self.bench, self.bench.entry_point.as_str());
        let outline = |name| self.case.stage(name).map(|stage| Outline::new(&stage.source, entry_point));
        let shares_other = |name| {
            outline(name).is_some_and(|it| {
                Harness::of(&it, entry_point, false).shared.iter().any(|it| !self.outline.source.contains(it))
            })
        };
        if self.stage.stage == FIXED {
            // A stage that hit a limit is tried only if there is a reason to, since it will take as long again.
            let is_due = |name| self.case.stage(name).is_some_and(|it| !it.outcome.is_limit() || shares_other(name));
            for name in [BROKEN, ATTEMPT].into_iter().filter(|name| is_due(name)) {
                let code = outline(name).and_then(|it| it.code_under_test()).unwrap_or_default();
                let session =
                    bench.run(self.executor, &code_of(&code, entry_point, &bench.given), &bench.sets[..1], true)?;
                if session.runs.iter().all(|run| run.outcome == Outcome::Passed) {
                    return Ok(Some(UNSEEN_BUG));
                }
            }
            return Ok(None);
        }
        if bench.harness.shared.is_empty() {
            return Ok(None);
        }
        if shares_other(BROKEN) || shares_other(ATTEMPT) {
            return Ok(Some(IN_SHARED_CODE));
        }
        // A check that fails with the same value whatever the function returns does not depend on the function.
        let mut unmoved: Vec<_> = observations(reference).iter().enumerate().filter(|(_, it)| !it.passed).collect();
        for value in ["None", "0"] {
            let code = format!("def {entry_point}(*arguments, **keywords):\n    return {value}\n");
            let session = bench.run(self.executor, &code, &bench.sets[..1], false)?;
            let checks = observations(&session.runs[0]);
            unmoved.retain(|(index, check)| checks.get(*index).is_some_and(|it| actual(it) == actual(check)));
        }
        // A flag, or a word such as "no error", is the same for most wrong functions.
        let is_telling =
            |check: &Observation| !matches!(check.json.get("actual"), None | Some(Value::Bool(_) | Value::Text(_)));
        Ok(unmoved.iter().any(|(_, check)| is_telling(check)).then_some(IN_SHARED_CODE))
    }
}

fn observations(run: &Run) -> &[Observation] {
    run.report.as_ref().map_or(&[], |report| &report.observations)
}

fn actual(observation: &Observation) -> String {
    observation.dumps("actual", Style::Plain)
}

fn summary(run: &Run) -> String {
    let failed = observations(run).iter().find(|observation| !observation.passed);
    let check = failed.map(|check| format!("check {:?} gave {}", check.name(), actual(check)));
    let detail = run.error.clone().or(check).map(|detail| format!(", {}", excerpt(&detail, 200)));
    format!("{}{}", run.outcome.name(), detail.unwrap_or_default())
}
