//! The pins of a lock, packed: it has several for each of millions of records.

use super::lock::{Pin, PinKind};

/// Sorted by kind and name, each once.
#[derive(Clone, Debug, Default)]
pub struct PinTable {
    names: String,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    name_start: usize,
    name_length: u32,
    kind: PinKind,
    split: u32,
    /// Only a case has one.
    fingerprint: u64,
    is_public: bool,
}

impl Row {
    fn key<'n>(&self, names: &'n str) -> (PinKind, &'n str) {
        (self.kind, &names[self.name_start..][..self.name_length as usize])
    }

    fn pin(&self) -> Pin {
        let fingerprint = if self.kind == PinKind::Case { Some(self.fingerprint) } else { None };
        Pin { split: self.split as usize, fingerprint, is_public: self.is_public }
    }

    fn with(self, pin: Pin) -> Self {
        Self { split: pin.split as u32, fingerprint: pin.fingerprint.unwrap_or(0), is_public: pin.is_public, ..self }
    }
}

/// Pins in any order, to be added to a table.
#[derive(Default)]
pub struct NewPins(PinTable);

impl NewPins {
    pub fn push(&mut self, kind: PinKind, name: &str, pin: Pin) {
        let (name_start, name_length) = (self.0.names.len(), name.len() as u32);
        self.0.names.push_str(name);
        self.0.rows.push(Row { name_start, name_length, kind, split: 0, fingerprint: 0, is_public: false }.with(pin));
    }

    pub fn is_empty(&self) -> bool {
        self.0.rows.is_empty()
    }
}

impl PinTable {
    pub fn get(&self, kind: PinKind, name: &str) -> Option<Pin> {
        Some(self.rows[self.position(kind, name)?].pin())
    }

    /// Changes a pin, and says whether it is there.
    pub fn update(&mut self, kind: PinKind, name: &str, change: impl FnOnce(Pin) -> Pin) -> bool {
        let Some(position) = self.position(kind, name) else { return false };
        let row = &mut self.rows[position];
        *row = row.with(change(row.pin()));
        true
    }

    pub fn update_all(&mut self, change: impl Fn(Pin) -> Pin) {
        self.rows.iter_mut().for_each(|row| *row = row.with(change(row.pin())));
    }

    pub fn iter(&self) -> impl Iterator<Item = (PinKind, &str, Pin)> {
        self.rows.iter().map(|row| (row.kind, row.key(&self.names).1, row.pin()))
    }

    /// Of two pins of one thing the earlier stays. Returns the name of such a thing, if there was one.
    pub fn add(&mut self, NewPins(new): NewPins) -> Option<String> {
        if self.rows.is_empty() {
            *self = new;
        } else {
            let shift = self.names.len();
            self.names.push_str(&new.names);
            self.rows.extend(new.rows.into_iter().map(|row| Row { name_start: shift + row.name_start, ..row }));
        }
        let names = &self.names;
        self.rows.sort_by_key(|row| row.key(names));
        let mut repeated = None;
        self.rows.dedup_by(|later, first| {
            let is_same = later.key(names) == first.key(names);
            if is_same {
                repeated = Some(first.key(names).1.to_owned());
            }
            is_same
        });
        repeated
    }

    fn position(&self, kind: PinKind, name: &str) -> Option<usize> {
        self.rows.binary_search_by_key(&(kind, name), |row| row.key(&self.names)).ok()
    }
}
