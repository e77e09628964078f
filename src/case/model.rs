//! What a case is.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;

use super::parts::{DEFAULT_MAIN_FILE, Files, Parts};
use super::report::Outcome;
use crate::code::braced::pieces;
use crate::code::{FixtureSets, Module, NormalCode, Selection, TokenKind, has_loose_return, lex};
use crate::digest::Digest;

pub const BROKEN: &str = "broken";
pub const ATTEMPT: &str = "attempt";
pub const FIXED: &str = "fixed";

pub const DEFAULT_ENTRY_POINT: &str = "solve";

/// Orders stages: `broken`, `attempt` and `fixed`, then any others by name.
pub fn stage_rank(name: &str) -> (usize, &str) {
    ([BROKEN, ATTEMPT, FIXED].iter().position(|known| *known == name).unwrap_or(usize::MAX), name)
}

/// What a reader knows of a case, before its programs are taken apart. Absent text is `""`.
#[derive(Clone, Default)]
pub struct CaseText<'a> {
    /// `""` for a case in parts that names none.
    pub entry_point: String,
    pub contract: &'a str,
    pub symptom: &'a str,
    /// Its number in its family, or 0.
    pub variant: i64,
    pub stages: Vec<StageText<'a>>,
    /// Whether a stage that it lacks is known to be needed for a sound task.
    pub needs_withheld_stage: bool,
    pub parts: Arc<Parts>,
}

#[derive(Clone, Copy)]
pub struct StageText<'a> {
    pub name: &'a str,
    /// A whole program, or a stage's files as one text.
    pub source: &'a str,
    pub stored: Option<StoredRun<'a>>,
}

/// How a stage ran when its label was made.
#[derive(Clone, Copy)]
pub struct StoredRun<'a> {
    pub outcome: Outcome,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

pub struct Case<'a> {
    pub entry_point: String,
    pub contract: &'a str,
    pub symptom: &'a str,
    /// In the order of [`stage_rank`].
    pub stages: Vec<Stage<'a>>,
    /// The definitions of the code under test that the tests use, the entry point first. An answer is graded on all.
    pub subjects: Vec<Subject<'a>>,
    /// Whether the line between code and tests is known, and not guessed.
    pub is_exact: bool,
    /// Whether it has whole programs, and neither its contract nor its variant can have changed how they are divided.
    pub follows_from_programs: bool,
    /// Set if no task can show the bug without the fixtures.
    pub no_task: Option<NoTask>,
    pub parts: Arc<Parts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject<'a> {
    pub name: &'a str,
    pub kind: SubjectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubjectKind {
    Function,
    Class,
    /// Any other type, as a struct is.
    Type,
    Variable,
}

impl SubjectKind {
    /// Of the names that a statement binds.
    pub fn of(module: &Module, index: usize) -> Self {
        match module.statements[index].defines {
            Some(_) if module.is_class(index) => Self::Class,
            Some(_) => Self::Function,
            None => Self::Variable,
        }
    }
}

/// What a top-level statement is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Code under test.
    Code,
    /// Code under test only because it differs between the stages.
    DifferingCode,
    /// A helper that the task supplies and the code uses. The tests keep their own copy, whatever an answer does.
    Supplied,
    /// Fixtures, the harness, and what these need.
    Tests,
    /// Neither the code nor the tests name it.
    Unused,
}

impl Role {
    pub fn is_code(self) -> bool {
        matches!(self, Self::Code | Self::DifferingCode | Self::Supplied)
    }
}

pub struct Stage<'a> {
    pub name: &'a str,
    /// In any language but Python it has only its source, which [`crate::code::braced`] reads.
    pub module: Module<'a>,
    /// By statement. No statement is code if the entry point is not defined.
    pub roles: Vec<Role>,
    pub fixture_sets: Option<FixtureSets>,
    /// Variables of the code into which the tests put fixtures that the code does not use.
    pub fixture_holders: HashSet<&'a str>,
    /// The text that an imported stage's code continues, or `""`.
    pub prompt: &'a str,
    /// The statements that links compare, each set by itself. Empty for a whole program, whose roles say that.
    pub linked_pieces: Vec<Selection>,
    pub stored: Option<StoredRun<'a>>,
}

/// Why a case has no task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoTask {
    NoStage,
    NoEntryPoint {
        stage: String,
        name: String,
    },
    NoSignature {
        name: String,
    },
    FixturesInCode {
        stage: String,
        name: String,
    },
    BugOutsideCode,
    /// The reason lies in a stage that this copy of the case lacks.
    NeedsWithheldStage,
}

impl fmt::Display for NoTask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoStage => write!(formatter, "it has neither `broken` nor `fixed`"),
            Self::NoEntryPoint { stage, name } => {
                write!(formatter, "`{stage}` does not define `{name}`; `entry_point` names the function")
            }
            Self::NoSignature { name } => {
                write!(formatter, "`{name}` has no signature to show; define it with `def` or `class`")
            }
            Self::FixturesInCode { stage, name } => write!(
                formatter,
                "in `{stage}`, the code under test cannot be shown without `{name}`, which holds fixtures; give them a \
                 variable and a statement of their own"
            ),
            Self::BugOutsideCode => write!(
                formatter,
                "`broken` and `fixed` have the same code under test, so the bug cannot be told apart from the tests; \
                 move it above them, into code that the entry point uses"
            ),
            Self::NeedsWithheldStage => write!(
                formatter,
                "only the withheld repair shows that the bug is in code which the entry point does not use, or in a file \
                 that `broken` lacks; name that code in `entry_point`, add the file empty, or publish the repair"
            ),
        }
    }
}

impl<'a> Case<'a> {
    /// Of a record in parts, in any language. It has no subjects yet.
    pub(super) fn of_parts(text: CaseText<'a>, stages: Vec<Stage<'a>>) -> Self {
        let CaseText { entry_point, contract, symptom, parts, .. } = text;
        Self {
            entry_point,
            contract,
            symptom,
            stages,
            subjects: Vec::new(),
            is_exact: true,
            follows_from_programs: false,
            no_task: None,
            parts,
        }
    }

    pub fn stage(&self, name: &str) -> Option<&Stage<'a>> {
        self.stages.iter().find(|stage| stage.name == name)
    }

    /// Those of `broken`, `attempt` and `fixed` that it has.
    pub fn labelled_stages(&self) -> impl Iterator<Item = &Stage<'a>> {
        self.stages.iter().filter(|stage| [BROKEN, ATTEMPT, FIXED].contains(&stage.name))
    }

    /// Whether every labelled stage has this statement of `stage`, but for comments and spacing.
    pub fn is_in_every_stage(&self, stage: &Stage, index: usize) -> bool {
        self.labelled_stages().all(|other| other.has_statement(&stage.module, index))
    }

    /// Whether `reduced`, a copy of this case without some stages, would get a task that does not show the bug.
    pub fn is_bug_hidden_in(&self, reduced: &Case) -> bool {
        if self.parts.is_in_parts() {
            return self.parts.tests_need_new_file(BROKEN, FIXED);
        }
        let (Some(broken), Some(fixed), Some(shown)) = (self.stage(BROKEN), self.stage(FIXED), reduced.stage(BROKEN))
        else {
            return false;
        };
        let is_missing = |index: usize| !shown.roles[index].is_code() && !fixed.has_statement(&broken.module, index);
        let is_unasked = |subject: &Subject| {
            broken.definition_of(subject.name).is_none() && !reduced.subjects.iter().any(|it| it.name == subject.name)
        };
        reduced.no_task.is_none()
            && (self.no_task == Some(NoTask::BugOutsideCode)
                || broken.code().into_iter().any(is_missing)
                || self.subjects.iter().any(is_unasked))
    }

    /// Each piece of code that links compare, with the name of its stage.
    pub fn linked_code(&self) -> Vec<(&'a str, NormalCode<'a>)> {
        let mut code = Vec::new();
        for stage in &self.stages {
            if let Some(source) = self.parts.language.read(stage.module.source) {
                code.extend(pieces::linked(&source, &self.entry_point).into_iter().map(|piece| (stage.name, piece)));
            } else if stage.linked_pieces.is_empty() {
                code.push((stage.name, stage.linked_code()));
            }
            for piece in &stage.linked_pieces {
                code.push((stage.name, NormalCode::of(&stage.module, &Vec::from_iter(piece.iter().copied()))));
            }
        }
        code
    }

    /// What a suite tests of a stage: its files, or of a whole program the code under test.
    pub fn files_of(&self, stage: &Stage) -> Cow<'_, Files> {
        match self.parts.stages.get(stage.name) {
            Some(files) => Cow::Borrowed(files),
            None => Cow::Owned(Files::from([(DEFAULT_MAIN_FILE.to_owned(), stage.code_text())])),
        }
    }

    /// Whether the stage's harness or a suite takes an attribute of this name, of anything.
    pub fn tests_use_attribute(&self, stage: &Stage, name: &str) -> bool {
        let takes = |source| lex(source).tokens.windows(2).any(|pair| pair[0].text == "." && pair[1].text == name);
        stage.tests_use_attribute(name)
            || self.parts.suites.iter().flat_map(|suite| suite.test_sources(self.parts.language)).any(takes)
    }

    /// Changes when the tests that grade an answer change.
    pub fn tests_digest(&self) -> Digest {
        let harness = self.stage(FIXED).or(self.stage(BROKEN)).map(Stage::tests_digest).unwrap_or_default();
        Digest::of_parts([harness, self.parts.tests_digest()])
    }
}

impl<'a> Stage<'a> {
    /// Every statement has `role`, and nothing is known of fixtures or a prompt.
    pub(super) fn new(text: StageText<'a>, module: Module<'a>, role: Role) -> Self {
        Self {
            name: text.name,
            roles: vec![role; module.statements.len()],
            module,
            fixture_sets: None,
            fixture_holders: HashSet::default(),
            prompt: "",
            linked_pieces: Vec::new(),
            stored: text.stored,
        }
    }

    pub fn with_role(&self, is_wanted: impl Fn(Role) -> bool) -> Selection {
        self.module.indices().filter(|&index| is_wanted(self.roles[index])).collect()
    }

    pub fn code(&self) -> Selection {
        self.with_role(Role::is_code)
    }

    pub fn tests(&self) -> Selection {
        self.with_role(|role| role == Role::Tests)
    }

    pub fn has_code(&self) -> bool {
        self.roles.iter().any(|role| role.is_code())
    }

    /// The code under test in source order, ending in a newline.
    pub fn code_text(&self) -> String {
        self.module.render(self.code())
    }

    /// Whether the statement is the line `N = 1`, in which alone the variants of a family differ.
    pub fn picks_fixtures(&self, index: usize) -> bool {
        self.fixture_sets.as_ref().is_some_and(|sets| sets.selector == index)
    }

    /// The statement of the code under test that defines `name`.
    pub fn definition_of(&self, name: &str) -> Option<usize> {
        self.module.definition_among(self.module.indices().filter(|&index| self.roles[index].is_code()), name)
    }

    /// Whether the tests take an attribute of this name, of anything.
    pub fn tests_use_attribute(&self, name: &str) -> bool {
        let mut pairs = self.tests().into_iter().flat_map(|index| self.module.tokens(index).windows(2));
        pairs.any(|pair| pair[0].text == "." && pair[1].text == name)
    }

    /// The top-level and built-in names that the tests read.
    pub fn names_in_tests(&self) -> HashSet<&'a str> {
        self.tests().into_iter().flat_map(|index| self.module.statements[index].reads()).collect()
    }

    /// Whether this stage has the statement `index` of `module`, but for comments and spacing.
    pub fn has_statement(&self, module: &Module, index: usize) -> bool {
        let (text, first_word) = (module.text(index), module.tokens(index)[0].text);
        let own = &self.module;
        let alike = || {
            own.indices().filter(|&at| {
                own.statements[at].defines == module.statements[index].defines && own.tokens(at)[0].text == first_word
            })
        };
        // Equal text is the usual case, and far cheaper to find.
        if alike().any(|at| own.text(at) == text) {
            return true;
        }
        let mut undecided = alike().filter(|&at| !own.plainly_differs(at, module, index)).peekable();
        if undecided.peek().is_none() {
            return false;
        }
        let shape = module.shape(index);
        undecided.any(|at| own.shape(at) == shape)
    }

    /// Whether the chosen statements of both stages are the same and in the same order, but for comments and spacing.
    pub fn has_same(&self, other: &Stage, choose: impl Fn(&Stage) -> Selection) -> bool {
        let (own, others) = (choose(self), choose(other));
        let is_same = |(&own, &others): (&usize, &usize)| {
            self.module.text(own) == other.module.text(others)
                || !self.module.plainly_differs(own, &other.module, others)
                    && self.module.shape(own) == other.module.shape(others)
        };
        own.len() == others.len() && own.iter().zip(&others).all(is_same)
    }

    /// The tests without their imports, which are often on one line with those of the code.
    pub fn tests_proper(&self) -> Selection {
        let mut tests = self.tests();
        tests.retain(|&index| {
            let is_docstring = self.module.tokens(index).iter().all(|token| token.kind == TokenKind::String);
            !self.module.statements[index].is_import && !is_docstring
        });
        tests
    }

    fn tests_digest(&self) -> Digest {
        Digest::of_parts(self.tests_proper().into_iter().map(|index| self.module.shape(index)))
    }

    /// What links compare. It follows from this stage alone, so a dataset that withholds another gives the same.
    /// Without an entry point, it is every function and class but `check`.
    pub fn linked_code(&self) -> NormalCode<'a> {
        if self.has_code() {
            return self.normal_code(|role| matches!(role, Role::Code | Role::Supplied));
        }
        let is_compared = |&index: &usize| match self.module.statements[index].defines {
            Some(name) => name != "check" && self.roles[index] != Role::Tests,
            // A function or class whose first word is misspelt.
            None => {
                let tokens = self.module.tokens(index);
                let is_header = tokens[0].is_identifier() && self.module.lines(index).count() > 1;
                is_header && (has_loose_return(tokens) || tokens.iter().any(|token| token.text == "def"))
            }
        };
        NormalCode::of(&self.module, &self.module.indices().filter(is_compared).collect::<Vec<_>>())
    }

    pub fn normal_code(&self, is_wanted: impl Fn(Role) -> bool) -> NormalCode<'a> {
        let statements = self.with_role(is_wanted).into_iter().filter(|&index| !self.picks_fixtures(index));
        NormalCode::of(&self.module, &statements.collect::<Vec<_>>())
    }
}
