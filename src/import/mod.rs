//! Turns the rows or the folders of another benchmark into records. Runs nothing.

mod braced;
mod calls;
mod code;
mod convert;
mod evalplus;
mod exercism;
mod fields;
mod importer;
mod layouts;
mod literal;
mod mapping;
mod pandas;
mod parts;
mod row;
mod sources;
mod split_names;
mod stdio;
mod suites;
mod table;
mod table_import;
mod tiers;

use std::path::{Path, PathBuf};

use anyhow::Result;
use convert::described;
use importer::Importer;
pub use importer::{BadRow, Imported};
pub use mapping::Mapping;
use sources::{Kind, Source};
pub use table_import::Options;
use table_import::TableImport;
pub use tiers::UNMAPPED;

use crate::error::hinted;
use crate::progress::Progress;
use crate::{files, ingest};

/// Writes every row of the tables and every exercise to `out`; or on any error nothing.
pub fn import(paths: &[PathBuf], out: &Path, options: &Options, progress: &dyn Progress) -> Result<Imported> {
    let mut sources = sources::list(paths, out, progress)?;
    if holds_authored_records(out) {
        let message = format!("{} holds records that no import wrote", out.display());
        return Err(hinted(message, "write to another file, or delete that one first"));
    }
    // A new field would change the hashes of what earlier releases made of this file.
    if let ([path], [Source { kind: Kind::Table(split), .. }]) = (paths, &mut sources[..])
        && !path.is_dir()
        && let Some(split) = split.take().filter(|_| !options.mapping.is_given(fields::SPLIT))
    {
        progress.note(&format!("if these rows are an official split, keep that with --set split={split}"));
    }
    progress.begin("importing", None);
    files::replace_with(out, |out| {
        let mut importer = Importer::new(out, options.keep_going, progress);
        for source in &sources {
            match &source.kind {
                Kind::Exercise => add_exercise(source, &options.mapping, &mut importer)?,
                Kind::Table(split) => TableImport::run(source, split.as_deref(), options, &mut importer)?,
            }
        }
        importer.finish(paths)
    })
}

fn add_exercise(source: &Source, mapping: &Mapping, importer: &mut Importer) -> Result<()> {
    mapping.refuse_code_fields()?;
    importer.benchmarks.insert(Some(exercism::NAME));
    let converted =
        exercism::read(&source.path).and_then(|it| described(it.runnable, &it.row, mapping, &source.origin));
    importer.add(converted, &source.path, None)
}

/// An import can be run again, but nothing would bring these back.
fn holds_authored_records(path: &Path) -> bool {
    let mut has_found = false;
    if path.is_file() {
        let _ = ingest::read_values(path, "implementations", |_, value| {
            let origin = value.get("provenance").and_then(|provenance| provenance.get("origin"));
            has_found |=
                value.get("implementations").is_some() && (origin.is_none() || value.get("verified").is_some());
            Ok(())
        });
    }
    has_found
}
