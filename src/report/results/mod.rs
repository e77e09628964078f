//! Scored runs in the report. `score::comparison` gives every figure; this module adds the answers behind them.

pub mod answers;
pub mod overview;
mod sample;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::catalog::Catalog;
use super::facets::{Cell, Facet};
use crate::case::FIXED;
use crate::dataset::Dataset;
use crate::progress::Progress;
use crate::score::comparison::{Builds, NamedResults, Runs};
use crate::spool::{Slot, Spool};
use sample::Sample;

/// Of one run's samples of one task, a page shows this many that pass and this many that do not.
const SAMPLES_OF_A_KIND: usize = 3;

pub struct Results {
    runs: Runs,
    /// What `compare` warns of. A reader of the figures needs it as much as their author does.
    caveats: Vec<String>,
    /// By entry of the catalog: its task, if it has one.
    task_of: Vec<Option<usize>>,
    /// The tasks that have a case whose `fixed` is withheld.
    lacking_repair: HashSet<usize>,
    /// By run and task.
    kept: HashMap<(usize, usize), Vec<KeptSample>>,
    spool: Spool,
}

struct KeptSample {
    has_passed: bool,
    slot: Slot,
}

/// How the runs did on a task that counts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// Every run answers it, and every sample passes.
    AllPass,
    SomePass,
    NonePasses,
    Unanswered,
}

impl Standing {
    /// Its choice in the list's filter, and that choice's label.
    fn choice(self) -> (&'static str, &'static str) {
        match self {
            Self::AllPass => ("all", "All pass"),
            Self::SomePass => ("some", "Some pass"),
            Self::NonePasses => ("none", "None passes"),
            Self::Unanswered => ("unanswered", "No run answers"),
        }
    }
}

impl Results {
    /// Answers wait in a spool, since together they may outgrow the memory.
    pub fn read(files: &[NamedResults], dataset: &Dataset, catalog: &Catalog, progress: &dyn Progress) -> Result<Self> {
        progress.begin("reading results", None);
        let spool = Spool::new(&std::env::temp_dir())?;
        let mut kept: HashMap<_, Vec<KeptSample>> = HashMap::new();
        let caveats = Caveats { progress, messages: Mutex::default() };
        let runs = Runs::read(&dataset.folder, files, Builds::SameOrMember, &caveats, |run, task, line| {
            let sample = Sample::of(line, &dataset.manifest.dataset_sha256);
            let kept = kept.entry((run, task)).or_default();
            if kept.iter().filter(|other| other.has_passed == sample.has_passed).count() < SAMPLES_OF_A_KIND {
                kept.push(KeptSample {
                    has_passed: sample.has_passed,
                    slot: spool.put(&serde_json::to_vec(&sample)?)?,
                });
            }
            Ok(())
        })?;
        let positions = catalog.positions_by_id();
        let mut task_of = vec![None; catalog.entries.len()];
        for (index, task) in runs.tasks().iter().enumerate() {
            for &position in task.case_ids.iter().filter_map(|id| positions.get(id.as_str())) {
                task_of[position] = Some(index);
            }
        }
        let cases = catalog.entries.iter().zip(&task_of);
        let lacking_repair =
            cases.filter_map(|(entry, task)| task.filter(|_| entry.withheld.has_stage(FIXED))).collect();
        let caveats = caveats.messages.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Self { runs, caveats, task_of, lacking_repair, kept, spool })
    }

    pub fn facet(&self) -> Facet {
        const NOT_SCORED: (&str, &str) = ("unscored", "Not scored");
        let cell = |task: &Option<usize>| {
            let Some(task) = task.filter(|&task| self.counts(task)) else { return Cell::without_value(NOT_SCORED.0) };
            let attempts = self.runs.attempts(task);
            let mut choices = vec![self.standing(task).choice().0.to_owned()];
            for (run, attempts) in self.runs.names().zip(&attempts) {
                choices.push(format!("{}:{run}", if attempts.passed > 0 { "passed" } else { "failed" }));
            }
            Cell::of_share(attempts.iter().map(|it| it.rate()).sum::<f64>() / attempts.len() as f64, choices)
        };
        let standings = [Standing::AllPass, Standing::SomePass, Standing::NonePasses, Standing::Unanswered];
        let mut choices = Facet::choices(standings.map(Standing::choice).into_iter().chain([NOT_SCORED]));
        for run in self.runs.names() {
            choices.push((format!("passed:{run}"), format!("{run} passes")));
            choices.push((format!("failed:{run}"), format!("{run} fails")));
        }
        Facet {
            name: "results",
            label: "Pass rate",
            choices,
            orders: ["Lowest pass rate", "Highest pass rate"],
            cells: self.task_of.iter().map(cell).collect(),
        }
    }

    /// Whether the task is in the figures.
    fn counts(&self, task: usize) -> bool {
        self.runs.scope.tasks.binary_search(&task).is_ok()
    }

    fn standing(&self, task: usize) -> Standing {
        let attempts = self.runs.attempts(task);
        if attempts.iter().all(|it| it.samples == 0) {
            Standing::Unanswered
        } else if attempts.iter().all(|it| it.passed == 0) {
            Standing::NonePasses
        } else if attempts.iter().all(|it| it.samples > 0 && it.passed == it.samples) {
            Standing::AllPass
        } else {
            Standing::SomePass
        }
    }

    fn samples(&self, run: usize, task: usize) -> Result<Vec<Sample>> {
        let kept = self.kept.get(&(run, task)).into_iter().flatten();
        kept.map(|kept| Ok(serde_json::from_slice(&self.spool.get(kept.slot)?)?)).collect()
    }
}

/// Passes on what is said, and keeps it for the overview.
struct Caveats<'a> {
    progress: &'a dyn Progress,
    messages: Mutex<Vec<String>>,
}

impl Caveats<'_> {
    fn keep(&self, message: &str) {
        self.messages.lock().unwrap_or_else(PoisonError::into_inner).push(message.to_owned());
    }
}

impl Progress for Caveats<'_> {
    fn begin(&self, step: &'static str, total: Option<usize>) {
        self.progress.begin(step, total);
    }

    fn advance(&self, items: usize) {
        self.progress.advance(items);
    }

    fn note(&self, message: &str) {
        self.keep(message);
        self.progress.note(message);
    }

    fn warn(&self, message: &str) {
        self.keep(message);
        self.progress.warn(message);
    }
}
