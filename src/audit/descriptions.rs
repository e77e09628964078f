//! Holds the dataset card and `croissant.json` against the files and the rows.

use anyhow::Result;

use super::context::Context;
use super::finding::Reason;
use crate::dataset::{Manifest, Summary, card, croissant, names};

/// A file's name, how we write it, and whether a text of any wording loads the right files.
type Description = (&'static str, fn(&Manifest, &Summary) -> String, fn(&str, &Manifest) -> bool);

const DESCRIPTIONS: [Description; 2] =
    [(names::CARD, card::render, card::describes), (names::CROISSANT, croissant::render, croissant::describes)];

/// Wording changes between releases, so only the release that wrote it can check all of it.
pub(super) fn check(context: &Context, summary: &Summary) -> Result<()> {
    let Context { manifest, log, .. } = *context;
    for (name, render, describes) in DESCRIPTIONS {
        let Some(text) = context.folder.text(name, log)? else { continue };
        let ours = render(manifest, summary);
        if text == ours {
            continue;
        }
        if !describes(&text, manifest) {
            log.about_file(Reason::DescriptionMismatch, name, "it does not give this dataset's digest and files");
        } else if manifest.caseforge_version == env!("CARGO_PKG_VERSION") {
            let line = text.lines().zip(ours.lines()).take_while(|(theirs, ours)| theirs == ours).count() + 1;
            log.about_file(
                Reason::DescriptionMismatch,
                name,
                format!("from line {line}, it is not what the rows give"),
            );
        } else {
            let version = &manifest.caseforge_version;
            log.unchecked(format!("{name} beyond its digest and files, since caseforge {version} wrote it"));
        }
    }
    log.checked("the dataset card and croissant.json against the files and the rows");
    Ok(())
}
