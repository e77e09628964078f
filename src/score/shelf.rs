//! Keeps a dataset's tasks ready for requests: their cases on disk, and the graders of those in use in memory.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::trials::{self, Trials, damaged};
use crate::dataset::{CaseRow, Dataset, SourceRow, Table, TaskRow, names};
use crate::exec::Executor;
use crate::grade::{Grader, GradingRules, Unscorable};
use crate::progress::Progress;
use crate::spool::{Slot, Spool};

/// Memory holds at most twice this many graders. One that was dropped is made again, as a rule from the cache.
const GRADERS_PER_GENERATION: usize = 5_000;

type Tried = Arc<Result<Grader, Unscorable>>;
/// Empty until the first request for its task has made the trial. Others wait for that.
type Cell = Arc<Mutex<Option<Tried>>>;

pub struct ShelvedTask {
    pub id: String,
    pub split: String,
    /// Its row, its case and its line of `sources.jsonl`.
    slot: Slot,
    samples: AtomicUsize,
}

impl ShelvedTask {
    /// The number of the next sample, from 0.
    pub fn next_sample(&self) -> usize {
        self.samples.fetch_add(1, Ordering::Relaxed)
    }
}

pub struct Shelf<'a> {
    pub trials: Trials<'a>,
    spool: Spool,
    /// By the id of each of its cases.
    tasks: HashMap<String, Arc<ShelvedTask>>,
    /// By task: those used lately, and those used before them.
    graders: Mutex<[HashMap<String, Cell>; 2]>,
}

impl<'a> Shelf<'a> {
    pub fn fill(
        dataset: &Dataset,
        rules: &'a GradingRules,
        executor: &'a Executor,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let rows =
            dataset.rows(Table::Tasks).map(|row| row.map(|row: TaskRow| (row.id.clone(), trials::brief(row, dataset))));
        let mut rows = rows.collect::<Result<HashMap<_, _>>>()?;
        let mut sources: Vec<SourceRow> = dataset.lines(names::SOURCES)?;
        sources.retain(|source| rows.contains_key(&source.id));
        let trials = Trials::begin(dataset, &sources, rules, executor, progress)?;
        let sources: HashMap<_, _> = sources.iter().map(|source| (&source.id, source)).collect();

        let spool = Spool::new(&std::env::temp_dir())?;
        let (mut tasks, mut suites) = (HashMap::new(), BTreeSet::new());
        for case in dataset.cases() {
            let case = case?;
            let Some(row) = rows.remove(&case.id) else { continue };
            let source = sources
                .get(&case.id)
                .ok_or_else(|| damaged(format!("a line for {} in {}", case.id, names::SOURCES)))?;
            suites.extend(trials::suite_names(&case));
            let slot = spool.put(&serde_json::to_vec(&(&row, &case, source))?)?;
            let task = Arc::new(ShelvedTask { id: row.id, split: row.split, slot, samples: AtomicUsize::new(0) });
            tasks.extend(row.metadata.case_ids.into_iter().map(|id| (id, task.clone())));
        }
        if let Some(id) = rows.keys().min() {
            return Err(damaged(format!("the case of the task {id}")));
        }
        trials.check_suites(&suites.iter().collect())?;
        Ok(Self { trials, spool, tasks, graders: Mutex::default() })
    }

    pub fn task(&self, case_id: &str) -> Option<&ShelvedTask> {
        self.tasks.get(case_id).map(|task| &**task)
    }

    /// Tries the task, unless that has been done. Our own failure is not kept, so the next request tries again.
    pub fn grader(&self, task: &ShelvedTask) -> Result<Tried> {
        let cell = self.cell(&task.id);
        let mut tried = cell.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tried) = &*tried {
            return Ok(tried.clone());
        }
        let (row, case, source): (TaskRow, CaseRow, SourceRow) = serde_json::from_slice(&self.spool.get(task.slot)?)?;
        Ok(tried.insert(Arc::new(self.trials.conduct(&row, &case, &source)?)).clone())
    }

    fn cell(&self, id: &str) -> Cell {
        let [recent, older] = &mut *self.graders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cell) = recent.get(id) {
            return cell.clone();
        }
        let cell = older.remove(id).unwrap_or_default();
        if recent.len() == GRADERS_PER_GENERATION {
            *older = std::mem::take(recent);
        }
        recent.insert(id.to_owned(), cell.clone());
        cell
    }
}
