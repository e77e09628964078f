//! The one list of a record's fields. Whatever treats fields by name asks this table.

/// Where a dataset keeps a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// In the column of its name.
    Column,
    /// In `stages`, as the programs that were run and what they gave.
    Stages,
    /// In `extra_json`.
    Extra,
}

pub struct Field {
    pub name: &'static str,
    pub storage: Storage,
    /// If set, a key that is within this many typing errors of the name, apart from case and separators, is refused.
    pub typing_errors: Option<usize>,
    /// Other names that people give it, in lower case and without separators.
    pub aliases: &'static [&'static str],
    /// Whether spreadsheets and data frames may have turned its text into a number.
    pub is_label: bool,
    /// Whether `import` fills it from a column of text.
    pub is_imported: bool,
    /// Whether it says what a public dataset may show.
    pub is_tier: bool,
    /// Whether it keeps records in one split.
    pub is_grouping: bool,
}

impl Field {
    const fn new(name: &'static str, storage: Storage) -> Self {
        Self {
            name,
            storage,
            typing_errors: None,
            aliases: &[],
            is_label: false,
            is_imported: false,
            is_tier: false,
            is_grouping: false,
        }
    }

    const fn guarded(self, typing_errors: usize) -> Self {
        Self { typing_errors: Some(typing_errors), ..self }
    }

    const fn label(self) -> Self {
        Self { is_label: true, ..self }
    }

    const fn imported(self) -> Self {
        Self { is_imported: true, ..self }
    }

    const fn tier(self) -> Self {
        Self { is_tier: true, ..self }
    }

    const fn grouping(self, aliases: &'static [&'static str]) -> Self {
        Self { is_grouping: true, aliases, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FIELDS.iter().find(|field| field.name == name)
    }
}

/// `build` sets this in a public row whose task only the withheld repair could make. A download then keeps it.
pub const NO_TASK_MARK: &str = "caseforge_no_task";

/// In these fields null means absent; in unknown ones it is a value. `import` writes them in this order.
pub const FIELDS: &[Field] = {
    use Storage::{Column, Extra, Stages};
    &[
        Field::new("id", Column).guarded(0).label(),
        Field::new("title", Column).guarded(0).label().imported(),
        Field::new("category", Column).guarded(0).label().imported(),
        Field::new("family", Column).guarded(1).label().imported().grouping(&["families", "familyid", "familyname"]),
        Field::new("evaluation_group", Column).guarded(2).label().imported().grouping(&["evalgroup", "evalgroups"]),
        Field::new("variant", Column).guarded(0).imported(),
        Field::new("abstract", Column).guarded(0).imported(),
        Field::new("contract", Column).guarded(0).imported(),
        Field::new("root_cause", Column).guarded(0).imported(),
        Field::new("failed_approach", Column).guarded(0).imported(),
        Field::new("license", Column).guarded(0),
        Field::new("visibility", Extra).guarded(2).imported().tier(),
        Field::new("member_only", Extra).guarded(2).tier(),
        Field::new("entry_point", Extra).guarded(1),
        Field::new("implementations", Stages).guarded(2),
        Field::new("verification", Stages).guarded(0),
        Field::new("verified", Stages),
        Field::new("sha256", Extra),
        Field::new("provenance", Extra),
        Field::new("checks", Extra),
        Field::new("contract_signature", Extra),
        Field::new("limitations", Extra),
        Field::new("method", Extra),
        Field::new("relevance", Extra),
        Field::new("variant_policy", Extra),
        Field::new("repair", Extra),
        Field::new("harness", Extra),
        Field::new("derived_from", Extra),
        Field::new("translation_of", Extra),
    ]
};

/// What only a record in parts acts on, each with the typing errors that are refused there.
pub const FIELDS_OF_PARTS: [(&str, usize); 6] =
    [("language", 1), ("module", 0), ("files", 0), ("suites", 1), ("precondition", 2), ("compile_flags", 1)];

pub fn is_field_of_parts(name: &str) -> bool {
    FIELDS_OF_PARTS.iter().any(|(field, _)| *field == name)
}

/// The names of the fields for which `is_wanted` holds.
pub fn field_names(is_wanted: impl Fn(&Field) -> bool) -> impl Iterator<Item = &'static str> {
    FIELDS.iter().filter(move |field| is_wanted(field)).map(|field| field.name)
}
