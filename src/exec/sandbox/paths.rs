//! The Landlock rules: read the interpreter or the toolchain and the system's libraries, write the scratch folder.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};

use crate::exec::launched::{Launched, Tool};
use crate::exec::mutex::lock;
use crate::exec::python::interpreter::Interpreter;
use crate::exec::settings::Warn;

/// The first Landlock ABIs that guard truncation and signals.
pub const ABI_TRUNCATE: i32 = 3;
pub const ABI_SIGNALS: i32 = 6;

const SYSTEM: [&str; 17] = [
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/share/zoneinfo",
    "/etc/ld.so.cache",
    // `mimetypes` fails if it can see this file and cannot read it.
    "/etc/mime.types",
    "/dev/null",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/cpu/possible",
];

type OpenPaths = Arc<[(PathBuf, BitFlags<AccessFs>)]>;

pub struct PathRules {
    abi: ABI,
    /// By the main program, and whether it is compiling.
    by_program: Mutex<HashMap<(PathBuf, bool), OpenPaths>>,
    warn: Warn,
}

impl PathRules {
    pub fn new(abi: i32, warn: Warn) -> PathRules {
        // Later ABIs guard nothing that the system call filter leaves open.
        PathRules { abi: ABI::from(abi.min(ABI_SIGNALS)), by_program: Mutex::default(), warn }
    }

    pub fn ruleset(&self, launched: Launched, scratch: &Path) -> Result<OwnedFd> {
        let all = AccessFs::from_all(self.abi);
        // A hard requirement, because by default the crate silently drops what the kernel lacks.
        let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
        if self.abi >= ABI::V6 {
            ruleset = ruleset.scope(Scope::from_all(self.abi))?;
        }
        let own = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        let mut ruleset = ruleset.create()?.add_rule(PathBeneath::new(PathFd::new(scratch)?, own))?;
        for (path, access) in self.rules(launched).iter() {
            if let Ok(opened) = PathFd::new(path) {
                ruleset = ruleset.add_rule(PathBeneath::new(opened, *access))?;
            }
        }
        if let Launched::Tool(Tool { given: Some(folder), .. }) = launched {
            ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(folder)?, AccessFs::from_read(self.abi)))?;
        }
        Option::from(ruleset).context("Landlock made no rule set")
    }

    fn rules(&self, launched: Launched) -> OpenPaths {
        let mut known = lock(&self.by_program);
        match launched {
            Launched::Python(python) => {
                known.entry((python.executable().to_owned(), false)).or_insert_with(|| self.rules_of_python(python))
            }
            Launched::Tool(Tool { toolchain, is_compiler, .. }) => {
                known.entry((toolchain.executable.clone(), is_compiler)).or_insert_with(|| {
                    let mut readable = [&toolchain.installed[..], &toolchain.libraries].concat();
                    readable.push(toolchain.executable.clone());
                    readable.extend(toolchain.for_compiler.iter().filter(|_| is_compiler).cloned());
                    self.rules_to_read(readable).into()
                })
            }
        }
        .clone()
    }

    fn rules_of_python(&self, interpreter: &Interpreter) -> OpenPaths {
        let mut closed = Vec::new();
        let mut rules = Vec::new();
        for project in interpreter.installation.projects() {
            if project.canonicalize().is_ok_and(|path| holds_home(&path)) {
                (self.warn)(&format!(
                    "the interpreter imports from {}, which holds your home folder; the sandbox keeps it closed",
                    project.display()
                ));
                closed.push(project.as_path());
            } else {
                // Importing lists the folder.
                rules.push((project.clone(), AccessFs::ReadDir.into()));
            }
        }
        let mut readable = interpreter.readable();
        readable.retain(|path| !path.parent().is_some_and(|parent| closed.contains(&parent)));
        rules.extend(self.rules_to_read(readable));
        rules.into()
    }

    /// Adds what every process may read.
    fn rules_to_read(&self, mut readable: Vec<PathBuf>) -> Vec<(PathBuf, BitFlags<AccessFs>)> {
        let mut rules = vec![(PathBuf::from("/dev/null"), AccessFs::WriteFile.into())];
        readable.extend(SYSTEM.map(PathBuf::from));
        let mut readable: Vec<PathBuf> = readable.iter().filter_map(|path| path.canonicalize().ok()).collect();
        readable.retain(|path| !holds_home(path) || SYSTEM.iter().any(|system| path == *system));
        readable.sort();
        readable.dedup_by(|path, parent| path.starts_with(parent));
        rules.extend(readable.into_iter().map(|path| {
            let read = AccessFs::from_read(self.abi);
            let access = if path.is_dir() { read } else { read & AccessFs::from_file(self.abi) };
            (path, access)
        }));
        rules
    }
}

fn holds_home(path: &Path) -> bool {
    static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::home_dir()?.canonicalize().ok());
    HOME.as_ref().is_some_and(|home| home.starts_with(path))
}

/// From now on the present thread can bind a socket only to a path in `scratch`.
pub fn confine_sockets_of_thread(scratch: &Path) -> Result<()> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::MakeSock)?.create()?;
    ruleset.add_rule(PathBeneath::new(PathFd::new(scratch)?, AccessFs::MakeSock))?.restrict_self()?;
    Ok(())
}
