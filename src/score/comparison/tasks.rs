//! What a comparison needs of a dataset: each task's split, category and split group.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::dataset::{Dataset, Table, TaskRow};
use crate::error::hinted;

pub struct Tasks {
    pub dataset_sha256: String,
    pub all: Vec<Task>,
    indices: HashMap<String, usize>,
}

pub struct Task {
    pub id: String,
    pub split: String,
    pub category: String,
    /// A number that the tasks of one split group share.
    pub group: usize,
}

#[derive(Deserialize)]
struct GroupedCase {
    id: String,
    split_group: String,
}

impl Tasks {
    pub fn read(folder: &Path) -> Result<Self> {
        let dataset = Dataset::open(folder)?;
        let (mut numbers, mut groups) = (HashMap::new(), HashMap::new());
        for case in dataset.rows::<GroupedCase>(Table::Cases) {
            let case = case?;
            let next = numbers.len();
            groups.insert(case.id, *numbers.entry(case.split_group).or_insert(next));
        }
        let (mut all, mut indices) = (Vec::new(), HashMap::new());
        for row in dataset.rows::<TaskRow>(Table::Tasks) {
            let TaskRow { id, split, metadata, .. } = row?;
            let Some(&group) = groups.get(&id) else {
                return Err(hinted(format!("the dataset lacks the case of task {id}"), "run `caseforge audit` on it"));
            };
            indices.insert(id.clone(), all.len());
            all.push(Task { id, split, category: metadata.category, group });
        }
        Ok(Self { dataset_sha256: dataset.manifest.dataset_sha256.to_string(), all, indices })
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.indices.get(id).copied()
    }
}
