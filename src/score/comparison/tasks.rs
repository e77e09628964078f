//! What a comparison needs of a dataset: each task's split, labels and split group.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::dataset::{Dataset, SuiteKind, Table, TaskRow};
use crate::error::hinted;

pub struct Tasks {
    pub dataset_sha256: String,
    pub all: Vec<Task>,
    /// Whether some task has a suite that the dataset withholds.
    pub withholds_suites: bool,
    indices: HashMap<String, usize>,
}

pub struct Task {
    pub id: String,
    pub split: String,
    pub category: String,
    /// `""` in format 1.
    pub language: String,
    pub case_ids: Vec<String>,
    pub withheld_suites: Vec<String>,
    /// A number that the tasks of one split group share.
    pub group: usize,
}

#[derive(Deserialize)]
struct GroupedCase {
    id: String,
    split_group: String,
    #[serde(default)]
    suites: Vec<NamedSuite>,
}

#[derive(Deserialize)]
struct NamedSuite {
    suite: String,
    kind: SuiteKind,
}

impl Tasks {
    pub fn read(folder: &Path) -> Result<Self> {
        let dataset = Dataset::open(folder)?;
        let (mut numbers, mut cases) = (HashMap::new(), HashMap::new());
        for case in dataset.rows::<GroupedCase>(Table::Cases) {
            let case = case?;
            let next = numbers.len();
            let group = *numbers.entry(case.split_group).or_insert(next);
            let withheld = case.suites.into_iter().filter(|suite| suite.kind == SuiteKind::Withheld);
            cases.insert(case.id, (group, withheld.map(|suite| suite.suite).collect()));
        }
        let (mut all, mut indices) = (Vec::new(), HashMap::new());
        for row in dataset.rows::<TaskRow>(Table::Tasks) {
            let TaskRow { id, split, metadata, language, .. } = row?;
            let Some((group, withheld_suites)) = cases.remove(&id) else {
                return Err(hinted(format!("the dataset lacks the case of task {id}"), "run `caseforge audit` on it"));
            };
            indices.insert(id.clone(), all.len());
            let (category, case_ids) = (metadata.category, metadata.case_ids);
            all.push(Task { id, split, category, language, case_ids, withheld_suites, group });
        }
        let withholds_suites = all.iter().any(|task| !task.withheld_suites.is_empty());
        Ok(Self { dataset_sha256: dataset.manifest.dataset_sha256.to_string(), all, withholds_suites, indices })
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.indices.get(id).copied()
    }
}
