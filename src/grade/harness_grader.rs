//! Grades an answer by the harness of a whole program.

use anyhow::Result;
use tracing::debug;

use super::credit::allow_other_loops;
use super::harness::{Harness, SET, Sharing, crosses_by_name};
use super::lent::Lent;
use super::reply::code_of;
use super::result::Grade;
use super::rules::{Conditions, Isolation};
use super::split_harness::SplitHarness;
use super::together::shared_harness;
use super::trial::Trial;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Outcome, Stage, Subject, SubjectKind, Task};
use crate::code::{Effects, FixtureSets, Module, Providers};
use crate::exec::Executor;
use crate::suite::Author;

const UNSEEN_BUG: &str = "the harness does not see the bug from another process, so it would pass the broken code";
const UNSHOWN_BUG: &str = "its prompt does not show the bug; build the dataset again";

pub struct HarnessGrader {
    lent: Lent,
    /// An answer must pass each. In the first, everything that the tests use of the code is the answer's. In a second,
    /// the tests keep the helpers, constants and data classes that they may judge by.
    harnesses: Vec<SplitHarness>,
    passes_bug: bool,
}

impl HarnessGrader {
    /// `failing` are the stages that do not pass the harness. The inner error says why it cannot grade so.
    pub fn prepare(
        case: &Case,
        conditions: Conditions,
        isolation: Isolation,
        failing: &[&str],
        executor: &Executor,
    ) -> Result<Result<Self, String>> {
        let task = match Task::of(case) {
            Ok(task) => task,
            Err(reason) => return Ok(Err(reason.to_string())),
        };
        let (Some(lent), Some(reference)) = (lent_of(case, &task, conditions), reference_of(case)) else {
            return Ok(Err("it has neither `broken` nor `fixed`".into()));
        };
        if !reference.has_code() {
            return Ok(Err(format!("`{}` does not define `{}`", reference.name, case.entry_point)));
        }
        if older_prompt(&task, conditions).is_some_and(|prompt| !shows_bug(case, prompt)) {
            return Ok(Err(UNSHOWN_BUG.into()));
        }
        let has_fallbacks = has_fallbacks(case, &task, conditions);
        let trial = Trial::new(case, reference, &lent, conditions.python, conditions.is_unstable, executor)?;
        let harnesses = match isolation {
            Isolation::Separate => choose_harnesses(case, reference, &trial, has_fallbacks)?,
            Isolation::Shared => trial.conduct(shared_harness(case, reference, has_fallbacks))?.map(|it| vec![it]),
        };
        let mut grader = match harnesses {
            Ok(harnesses) => Self { lent, harnesses, passes_bug: false },
            Err(reason) => return Ok(Err(reason)),
        };
        for stage in case.stages.iter().filter(|stage| failing.contains(&stage.name) && stage.name != reference.name) {
            if !stage.has_code()
                || !grader.grade(&code_of(&stage.code_text(), &grader.lent), Author::Case, executor)?.passed
            {
                continue;
            }
            let needs_limit = stage.stored.is_some_and(|stored| stored.outcome.is_limit());
            if !(needs_limit && conditions.has_looser_limits) {
                return Ok(Err(UNSEEN_BUG.into()));
            }
            grader.passes_bug = true;
        }
        Ok(Ok(grader))
    }

    /// For the tests of a suite, which ask no more of an answer than they do under a plain runner.
    pub fn with_any_loops(mut self) -> Self {
        for required in self.harnesses.iter_mut().flat_map(|harness| harness.required.values_mut()) {
            allow_other_loops(required);
        }
        self
    }

    /// Whether the user's limits are so loose that the tests no longer fail the bug.
    pub fn passes_bug(&self) -> bool {
        self.passes_bug
    }

    /// How many checks the reference made on its own fixture set.
    pub fn checks_of_reference(&self) -> usize {
        let main = &self.harnesses[0];
        main.required.get(&main.sets[0]).map_or(0, Vec::len)
    }

    /// The same on all sets.
    pub fn checks_total(&self) -> usize {
        self.harnesses[0].checks_total()
    }

    pub fn grade(&self, code: &str, author: Author, executor: &Executor) -> Result<Grade> {
        self.grade_with(&self.lent, code, author, executor)
    }

    /// For the task's code with changes. What it deleted stays deleted.
    pub fn grade_whole(&self, code: &str, author: Author, executor: &Executor) -> Result<Grade> {
        self.grade_with(&self.lent.without_shown_code(), code, author, executor)
    }

    /// For a stage's own code with changes.
    pub fn grade_mutant(&self, code: &str, executor: &Executor) -> Result<Grade> {
        self.grade_whole(&self.with_open_set(code), Author::Mutant, executor)
    }

    /// For each such code: whether it passes, if that is quick to learn.
    pub fn screen(&self, codes: &[String], executor: &Executor) -> Result<Vec<Option<bool>>> {
        let [harness] = &self.harnesses[..] else { return Ok(vec![None; codes.len()]) };
        let lent = self.lent.without_shown_code();
        let codes: Vec<_> = codes.iter().map(|code| lent.around(&self.with_open_set(code))).collect();
        harness.screen(&lent, &codes, executor)
    }

    /// Code that picks a fixture set is given each in turn.
    fn with_open_set(&self, code: &str) -> String {
        let mut code = code.to_owned();
        if self.lent.reads_set
            && let Some(sets) = FixtureSets::unnumbered(&Module::parse(&code))
        {
            code.replace_range(sets.number, SET);
        }
        code
    }

    pub fn grade_as_it_stands(&self, code: &str, author: Author, executor: &Executor) -> Result<Grade> {
        self.grade_with(&self.lent.emptied(), code, author, executor)
    }

    fn grade_with(&self, lent: &Lent, code: &str, author: Author, executor: &Executor) -> Result<Grade> {
        let pieces = lent.around(code);
        let harnesses = match &self.harnesses[..] {
            // The first would only repeat what the second does, and less faithfully.
            [_, second] if lent.leaves_alone(code, &second.harness.own_code) => &self.harnesses[1..],
            all => all,
        };
        let mut grade = harnesses[0].grade(lent, &pieces, author, executor)?;
        if let Some(second) = harnesses.get(1).filter(|_| grade.passed) {
            grade = second.grade(lent, &pieces, author, executor)?;
        }
        Ok(grade)
    }
}

/// What an answer to a whole program may rely on.
pub fn lent_of(case: &Case, task: &Task, conditions: Conditions) -> Option<Lent> {
    let shown = case.stage(BROKEN).or(case.stage(FIXED))?;
    Some(Lent::of(case, shown, task, has_fallbacks(case, task, conditions)))
}

fn older_prompt<'c>(task: &Task, conditions: Conditions<'c>) -> Option<&'c str> {
    conditions.older_prompt.filter(|prompt| *prompt != task.input)
}

/// An older write-this task asked for the entry point alone.
fn has_fallbacks(case: &Case, task: &Task, conditions: Conditions) -> bool {
    older_prompt(task, conditions).is_some() && case.stage(BROKEN).is_none()
}

/// The stage that supplies the tests and is tried against them: the repair, or else one that gives a report.
fn reference_of<'c, 'a>(case: &'c Case<'a>) -> Option<&'c Stage<'a>> {
    let reports = |stage: &&Stage| stage.has_code() && stage.stored.is_some_and(|run| run.outcome == Outcome::Failed);
    let reporting = [BROKEN, ATTEMPT].into_iter().filter_map(|name| case.stage(name)).find(reports);
    case.stage(FIXED).or(reporting).or(case.stage(BROKEN))
}

fn shows_bug(case: &Case, prompt: &str) -> bool {
    let Some((broken, fixed)) = case.stage(BROKEN).zip(case.stage(FIXED)) else { return true };
    let is_shown = |index: usize| {
        let first_line = broken.module.text(index).lines().next().unwrap_or_default().trim().to_owned();
        prompt.contains(&first_line)
    };
    broken.code().into_iter().all(|index| is_shown(index) || fixed.has_statement(&broken.module, index))
}

/// The harnesses that an answer must pass. `Err` says why none gives the reference's own result.
fn choose_harnesses(
    case: &Case,
    reference: &Stage,
    trial: &Trial,
    has_fallbacks: bool,
) -> Result<Result<Vec<SplitHarness>, String>> {
    let mut first_reason = None;
    let mut tried: Vec<Harness> = Vec::new();
    let mut attempt = |kept: &[&str]| -> Result<Option<SplitHarness>> {
        // A stand-in will not do for tests that take a result apart, as `dataclasses.asdict` does.
        for copies_classes in [false, true] {
            let harness = Harness::of(case, reference, &Sharing { kept: kept.to_vec(), copies_classes, has_fallbacks });
            if tried.contains(&harness) {
                continue;
            }
            tried.push(harness.clone());
            match trial.conduct(harness)? {
                Ok(harness) => return Ok(Some(harness)),
                Err(reason) => {
                    debug!("with the tests' own {kept:?}, {reason}");
                    first_reason.get_or_insert(reason);
                }
            }
        }
        Ok(None)
    };
    let others = || case.subjects.iter().skip(1).filter(|subject| !crosses_by_name(case, reference, subject));
    let names = |is_wanted: &dyn Fn(&Subject) -> bool| {
        others().filter(|it| is_wanted(it)).map(|it| it.name).collect::<Vec<_>>()
    };

    let mut main = attempt(&[])?;
    if main.is_none() {
        main = attempt(&names(&|subject| can_be_kept_alone(case, reference, subject, has_fallbacks)))?;
    }
    let judges = names(&|subject| may_judge(case, reference, subject));
    let second = if main.is_some() && !judges.is_empty() { attempt(&judges)? } else { None };
    Ok(match main {
        Some(main) => Ok([main].into_iter().chain(second).collect()),
        None => Err(first_reason.unwrap_or_default()),
    })
}

/// Whether the tests may keep a class or a variable that does not work as a stand-in. They then cannot grade it.
fn can_be_kept_alone(case: &Case, reference: &Stage, subject: &Subject, has_fallbacks: bool) -> bool {
    let Some(index) = reference.definition_of(subject.name) else { return false };
    let module = &reference.module;
    let only_holds_data = || module.methods(index).iter().all(|name| matches!(*name, "__init__" | "__repr__"));
    let is_given = case.stage(BROKEN).is_some() || has_fallbacks;
    match subject.kind {
        SubjectKind::Function => false,
        SubjectKind::Class | SubjectKind::Type => {
            case.is_in_every_stage(reference, index) && (is_given || only_holds_data())
        }
        SubjectKind::Variable => case.is_in_every_stage(reference, index) && is_given,
    }
}

/// Whether the tests may be judging by this subject, such as a tolerance or the `__eq__` of a result. An answer could
/// bend that, so it must also pass with the version that the task showed. That is fair only if the bug is elsewhere.
fn may_judge(case: &Case, reference: &Stage, subject: &Subject) -> bool {
    let Some(index) = reference.definition_of(subject.name) else { return false };
    let module = &reference.module;
    let providers = || Providers::of(module, reference.code());
    let has_no_methods = || subject.kind == SubjectKind::Class && module.methods(index).is_empty();
    if case.stage(BROKEN).is_none() {
        // Its outline shows all of it.
        return has_no_methods() && module.tokens(index).iter().all(|token| token.text != "=");
    }
    let needs = providers().needed_for(module, [subject.name]);
    if !needs.iter().all(|&needed| case.is_in_every_stage(reference, needed)) {
        return false;
    }
    let has_repair = reference.name == FIXED;
    match subject.kind {
        SubjectKind::Function => {
            // A sibling of the entry point, such as its inverse, may rightly change along with it.
            let is_helper = providers().needed_for(module, [case.entry_point.as_str()]).contains(&index);
            is_helper && (has_repair || !case.is_exact)
        }
        SubjectKind::Class if has_repair => !module.has_public_methods(index),
        SubjectKind::Class | SubjectKind::Type => has_no_methods(),
        SubjectKind::Variable => {
            let effects = Effects::new(module);
            let is_altered = module.indices().any(|other| {
                let statement = &module.statements[other];
                let is_later = statement.defines.is_some() || !reference.roles[other].is_code();
                is_later
                    && (statement.names.binds.contains(subject.name) || effects.own(other).any(|it| it == subject.name))
            });
            !is_altered
        }
    }
}
