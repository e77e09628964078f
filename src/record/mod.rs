//! A case as users store it: its fields, tiers, blocks, variants and links. Does no I/O and runs nothing.

mod block;
mod checked;
mod defect;
mod field;
mod file_name;
mod links;
mod normalize;
mod parts;
mod repair_signs;
mod spelling;
mod starter;
mod starter_folder;
mod suites;
mod tier;
mod typed;
mod variant;

pub use block::NewBlock;
pub use checked::{Record, StageSource};
pub use defect::{Defect, Reason};
pub use field::{FIELDS_OF_PARTS, Field, NO_TASK_MARK, Storage, field_names};
pub use file_name::file_stem;
pub use links::{Code, Label, LabelKind, Links, SharedCode, folded, text_for_links, with_linked_case};
pub use normalize::{id_of, label_text, rehash};
pub use parts::{has_suites, parts_of};
pub use repair_signs::RepairSigns;
pub use spelling::near_misses;
pub use starter::starter;
pub use starter_folder::starter_folder;
pub use tier::{Exposure, Tier, Withheld, misplaced_key};
pub use typed::{Block, Fields};
pub use variant::Series;
