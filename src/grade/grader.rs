//! The one grader: a case and an answer give a grade.

use anyhow::Result;
use tracing::debug;

use super::answer::code_of;
use super::harness::{Harness, Sharing, crosses_by_name};
use super::lent::Lent;
use super::result::Grade;
use super::split_harness::SplitHarness;
use super::trial::Trial;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Outcome, Stage, Subject, SubjectKind, Task};
use crate::code::{Effects, Module, Providers, lex};
use crate::digest::Digest;
use crate::exec::Executor;

const UNSEEN_BUG: &str = "the harness does not see the bug from another process, so it would pass the broken code";
const UNSHOWN_BUG: &str = "its prompt does not show the bug; build the dataset again";

/// What a dataset knows of a case beyond the case itself.
#[derive(Clone, Copy, Default)]
pub struct Conditions<'a> {
    /// The version of Python that verified it.
    pub python: Option<&'a str>,
    /// Whether its output changes from run to run.
    pub is_unstable: bool,
    /// The prompt that models were shown, if older rules made it.
    pub older_prompt: Option<&'a str>,
    /// Whether the user chose higher limits than those that made its labels.
    pub has_looser_limits: bool,
}

/// Why no answer to a case can be graded. It follows from the case alone, so every model gets the same denominator.
pub struct Unscorable(pub String);

pub struct Grader {
    lent: Lent,
    /// An answer must pass each. In the first, everything that the tests use of the code is the answer's. In a second,
    /// the tests keep the helpers, constants and data classes that they may judge by.
    harnesses: Vec<SplitHarness>,
    /// For a bug that only a limit shows: that outcome, and the shapes of the broken code's statements.
    bug_at_limit: Option<(Outcome, Vec<Digest>)>,
    passes_bug: bool,
}

impl Grader {
    pub fn prepare(case: &Case, conditions: Conditions, executor: &Executor) -> Result<Result<Self, Unscorable>> {
        let task = match Task::of(case) {
            Ok(task) => task,
            Err(reason) => return Ok(Err(Unscorable(reason.to_string()))),
        };
        let (Some(shown), Some(reference)) = (case.stage(BROKEN).or(case.stage(FIXED)), reference_of(case)) else {
            return Ok(Err(Unscorable("it has neither `broken` nor `fixed`".into())));
        };
        if !reference.has_code() {
            return Ok(Err(Unscorable(format!("`{}` does not define `{}`", reference.name, case.entry_point))));
        }
        let older_prompt = conditions.older_prompt.filter(|prompt| *prompt != task.input);
        if older_prompt.is_some_and(|prompt| !shows_bug(case, prompt)) {
            return Ok(Err(Unscorable(UNSHOWN_BUG.into())));
        }
        // An older write-this task asked for the entry point alone.
        let has_fallbacks = older_prompt.is_some() && shown.name == FIXED;
        let lent = Lent::of(case, shown, &task, has_fallbacks);
        let trial = Trial::new(case, reference, &lent, conditions.python, conditions.is_unstable, executor)?;
        let harnesses = match choose_harnesses(case, reference, &trial, has_fallbacks)? {
            Ok(harnesses) => harnesses,
            Err(reason) => return Ok(Err(Unscorable(reason))),
        };
        let mut grader = Self { lent, harnesses, bug_at_limit: bug_at_limit(case), passes_bug: false };
        for failing in case.labelled_stages().filter(|stage| stage.name != FIXED && stage.name != reference.name) {
            if !failing.has_code() || !grader.run(&code_of(&failing.code_text(), &grader.lent), true, executor)?.passed
            {
                continue;
            }
            let needs_limit = failing.stored.is_some_and(|stored| stored.outcome.is_limit());
            if !(needs_limit && conditions.has_looser_limits) {
                return Ok(Err(Unscorable(UNSEEN_BUG.into())));
            }
            grader.passes_bug = true;
        }
        Ok(Ok(grader))
    }

    /// `reply` is code, the body of a function, or a chat reply that holds either.
    pub fn grade(&self, reply: &str, executor: &Executor) -> Result<Grade> {
        let code = code_of(reply, &self.lent);
        if lex(&code).tokens.is_empty() {
            return Ok(Grade::without_run(Outcome::Crashed.name(), "the answer holds no code"));
        }
        if let Some((outcome, broken)) = &self.bug_at_limit
            && changes_nothing(&code, broken)
        {
            return Ok(Grade::without_run(outcome.name(), "the answer leaves the broken code as it is"));
        }
        self.run(&code, false, executor)
    }

    /// Whether the user's limits are so loose that the tests no longer fail the bug.
    pub fn passes_bug(&self) -> bool {
        self.passes_bug
    }

    fn run(&self, code: &str, is_own_stage: bool, executor: &Executor) -> Result<Grade> {
        let pieces = self.lent.around(code);
        let harnesses = match &self.harnesses[..] {
            // The first would only repeat what the second does, and less faithfully.
            [_, second] if self.lent.leaves_alone(code, &second.harness.own_code) => &self.harnesses[1..],
            all => all,
        };
        for harness in harnesses {
            let mut grade = harness.grade(&self.lent, &pieces, is_own_stage, executor)?;
            if !grade.passed {
                if executor.is_sandboxed() {
                    grade.name_refusal(code);
                }
                return Ok(grade);
            }
        }
        Ok(Grade::pass())
    }
}

/// Whether the answer only repeats statements of the broken code, whose shapes these are.
fn changes_nothing(code: &str, broken: &[Digest]) -> bool {
    let answer = Module::parse(code);
    answer.indices().all(|index| broken.contains(&answer.shape(index)))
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

/// A limit is met less surely than a check fails, so the broken code itself is not given another chance.
fn bug_at_limit(case: &Case) -> Option<(Outcome, Vec<Digest>)> {
    let broken = case.stage(BROKEN)?;
    let outcome = broken.stored.map(|stored| stored.outcome).filter(|outcome| outcome.is_limit())?;
    let shapes = |stage: &Stage| stage.code().into_iter().map(|index| stage.module.shape(index)).collect::<Vec<_>>();
    let own = shapes(broken);
    // A repair may only leave a statement out, and is then made of the broken code's statements too.
    let may_only_delete = match case.stage(FIXED) {
        Some(fixed) => shapes(fixed).iter().all(|shape| own.contains(shape)),
        None => broken.code().into_iter().any(|index| broken.module.statements[index].is_action()),
    };
    if may_only_delete { None } else { Some((outcome, own)) }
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
        SubjectKind::Class => case.is_in_every_stage(reference, index) && (is_given || only_holds_data()),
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
        SubjectKind::Class => has_no_methods(),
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
