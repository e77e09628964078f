//! Finds the pins that a build must keep, and saves them afterwards.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::build_settings::BuildSettings;
use crate::dataset::names;
use crate::error::hinted;
use crate::files;
use crate::record::Tier;
use crate::split::{LINK_RULES_VERSION, Lock};

const RESTORE: &str = "restore it from version control or a backup; --resplit deals every case anew, and so moves them";

/// `None` if there are no pins, or `--resplit` discards them.
pub fn read(options: &BuildSettings) -> Result<Option<Lock>> {
    let published = options.out.join(names::LOCK);
    if let Some(kept) = options.lock.as_ref().filter(|kept| files::is_inside(kept, &options.out)) {
        let message = format!("{} is inside the dataset, and may pin records that it withholds", kept.display());
        return Err(hinted(message, "give --lock a file elsewhere, or leave it out to use the dataset's own lock"));
    }
    if let Some(folder) = options.lock.as_ref().filter(|kept| kept.is_dir()) {
        let hint = format!("give --lock a file, such as {}", folder.join(names::LOCK).display());
        return Err(hinted(format!("{} is a folder, not a lock", folder.display()), hint));
    }
    // A --lock file that does not exist yet starts from the dataset's pins, so that adopting one moves nothing.
    let path = options.lock.as_ref().filter(|path| path.exists()).unwrap_or(&published);
    if options.resplit {
        // --lock is about to be overwritten, so it must not be some other file named by mistake.
        let is_other = *path != published && !Lock::is_ours(&fs_err::read(path)?);
        let message = format!("{} is not a splits.lock, and --resplit would overwrite it", path.display());
        return if is_other { Err(hinted(message, "delete it first, or give --lock another file")) } else { Ok(None) };
    }
    if !path.exists() {
        let has_dataset = options.out.join(names::MANIFEST).exists();
        return if has_dataset { Err(hinted(format!("{} is missing", path.display()), RESTORE)) } else { Ok(None) };
    }
    let lock = Lock::parse(&fs_err::read(path)?);
    let lock = lock.map_err(|cause| hinted(format!("{} is damaged: {cause}", path.display()), RESTORE))?;
    if lock.link_rules_version > LINK_RULES_VERSION {
        let message =
            format!("{} was made by link rules {}, which are not known here", path.display(), lock.link_rules_version);
        return Err(hinted(message, "use a newer caseforge"));
    }
    let differences = lock.differences(&options.split);
    if !differences.is_empty() {
        let message = format!("{} was dealt with {}", path.display(), differences.join("; and with "));
        return Err(hinted(message, "give the lock's options, or --resplit to deal every case anew"));
    }
    Ok(Some(lock))
}

/// The `--lock` file, held against other builds from reading it until saving it.
pub struct Kept {
    path: PathBuf,
    _guard: std::fs::File,
}

impl Kept {
    pub fn hold(path: &Path) -> Result<Self> {
        let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path).to_owned();
        fs_err::create_dir_all(&folder)?;
        // The file is replaced by renaming, so it is the folder that is locked; some network file systems cannot.
        let guard = fs_err::File::open(&folder)?.into_parts().0;
        _ = guard.lock();
        Ok(Self { path, _guard: guard })
    }

    pub fn save(self, lock: &Lock) -> Result<()> {
        let text = lock.render(Tier::Member);
        if std::fs::read(&self.path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        files::replace(&self.path, text.as_bytes())
    }
}
