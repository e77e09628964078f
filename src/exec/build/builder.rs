//! Builds a program once, and runs it as often as it is asked for.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tracing::{debug, info};

use super::shelf::Shelf;
use super::tool::{ToolRun, split};
use super::warm::{WarmCompilers, WarmRequest};
use crate::exec::conditions::{Limits, RunConditions, SandboxProfile};
use crate::exec::execution::Execution;
use crate::exec::inherited;
use crate::exec::launch::Launcher;
use crate::exec::launched::Tool;
use crate::exec::mutex::lock;
use crate::exec::recipe::{Build, PREPARED, PRODUCTS, Shortcut, Step};
use crate::exec::run::{CheckedRun, HashSeed, run_files};
use crate::exec::scratch::Scratch;
use crate::exec::slots::JobSlots;
use crate::text::excerpt;

/// A compiler has at least these, since limits that suit a program are often too tight to compile it.
const LEAST_FOR_A_COMPILER: Limits = Limits { cpu_seconds: 30.0, memory_mib: 2048 };
/// Enough for every stage of the cases that are under way, which each run twice.
const PROGRAMS_KEPT_PER_JOB: usize = 24;
const PREPARATIONS_KEPT: usize = 24;
/// A preparation costs about two builds, so it is made only for the third that could use it.
const REQUESTS_BEFORE_PREPARING: usize = 3;
/// A precompiled header of all of C++'s library takes 100 MB.
const ROOM_FOR_A_PREPARATION: u64 = 256 << 20;

/// The folder that holds the products, or what the step that failed did.
type Built = Result<Scratch, Execution>;
type BuildKey = ([u8; 32], Limits, SandboxProfile);

pub struct Builder {
    programs: Shelf<BuildKey, Built>,
    preparations: Shelf<BuildKey, Option<Scratch>>,
    warm: WarmCompilers,
}

/// What every step of one build is run with.
struct Workshop<'a> {
    launcher: &'a Launcher,
    slots: &'a JobSlots,
    build: &'a Build,
    conditions: RunConditions,
}

impl Builder {
    pub fn new(jobs: usize) -> Builder {
        Builder {
            programs: Shelf::new(PROGRAMS_KEPT_PER_JOB * jobs),
            preparations: Shelf::new(PREPARATIONS_KEPT),
            warm: WarmCompilers::default(),
        }
    }

    /// What the program did, or what its build did if that failed.
    pub fn run(&self, launcher: &Launcher, slots: &JobSlots, build: &Build, run: &CheckedRun) -> Result<Execution> {
        inherited::check_for_one_program(run.conditions.limits)?;
        let mut built = None;
        if !build.steps.is_empty() {
            let Limits { cpu_seconds, memory_mib } = run.conditions.limits;
            let limits = Limits {
                cpu_seconds: cpu_seconds.max(LEAST_FOR_A_COMPILER.cpu_seconds),
                memory_mib: memory_mib.max(LEAST_FOR_A_COMPILER.memory_mib),
            };
            inherited::check_for_one_program(limits)?;
            let conditions = RunConditions { limits, wall_seconds: None, ..run.conditions };
            built = Some(self.built(&Workshop { launcher, slots, build, conditions })?);
        }
        let products = match built.as_deref() {
            Some(Err(failure)) => return Ok(failure.clone()),
            Some(Ok(folder)) => Some(products_in(folder)),
            None => None,
        };
        let (program, arguments) = split(run.argv)?;
        if let (Some(products), Ok(name)) = (&products, program.strip_prefix(PRODUCTS))
            && !is_program(&products.join(name))
        {
            let (stderr, elapsed_ms) = (b"error: the compiler made no program\n".to_vec(), 0.0);
            return Ok(Execution {
                limit: None,
                exit_code: 1,
                stdout: Vec::new(),
                stderr,
                elapsed_ms,
                is_of_build: true,
            });
        }
        let tool = Tool { toolchain: &build.toolchain, program, is_compiler: false, given: products.as_deref() };
        let CheckedRun { stdin, conditions, hash_seed, .. } = *run;
        let attempt = || {
            let mut scratch = launcher.scratch().context("cannot make a scratch folder")?;
            scratch.install(run.files)?;
            if let Some(products) = &products {
                scratch.link(PRODUCTS, products)?;
            }
            let process = ToolRun { tool, arguments: &arguments, stdin, conditions, hash_seed };
            process.in_folder(launcher, scratch, &|text| run.spells_out(text))
        };
        let _slot = slots.take();
        let mut ended = attempt()?;
        // A user or the kernel may have sent the signal. If the program sent it, it will do so again.
        if ended.was_killed_by_another {
            ended = attempt()?;
        }
        inherited::check_raising(run, &Default::default())?;
        Ok(ended.execution)
    }

    fn built(&self, workshop: &Workshop) -> Result<Arc<Built>> {
        let (place, _) = self.programs.place_of(workshop.key_of(workshop.build));
        let mut place = lock(&place);
        if let Some(built) = &*place {
            return Ok(built.clone());
        }
        let by_shortcut = self.by_shortcut(workshop).unwrap_or_else(|error| {
            debug!("compiling the plain way, as the fast one failed: {error:#}");
            None
        });
        let Build { files, steps, .. } = workshop.build;
        let built = match by_shortcut {
            Some(folder) => Ok(folder),
            None => workshop.run_steps(workshop.folder_with(files)?, steps, None)?,
        };
        Ok(place.insert(Arc::new(built)).clone())
    }

    fn by_shortcut(&self, workshop: &Workshop) -> Result<Option<Scratch>> {
        let Workshop { build, conditions, .. } = *workshop;
        match &build.shortcut {
            None => Ok(None),
            Some(Shortcut::Warm { files, start, request }) => {
                let _slot = workshop.slots.take();
                let asked = WarmRequest { toolchain: &build.toolchain, files, start, request, conditions };
                let folder = self.warm.compile(workshop.launcher, &asked)?;
                info!("compiled with a warm {}", build.toolchain.version);
                Ok(folder)
            }
            Some(Shortcut::Prepared { files, preparation, steps }) => {
                let Some(prepared) = self.prepared(workshop, files, preparation)? else { return Ok(None) };
                let Some(prepared) = Option::as_ref(&prepared).map(products_in) else { return Ok(None) };
                let mut folder = workshop.folder_with(&build.files)?;
                folder.link(PREPARED, &prepared)?;
                Ok(workshop.run_steps(folder, steps, Some(&prepared))?.ok())
            }
        }
    }

    /// The outer `None` says that it is not worth making yet, and the inner that it cannot be made.
    fn prepared(
        &self,
        workshop: &Workshop,
        files: &BTreeMap<String, String>,
        steps: &[Step],
    ) -> Result<Option<Arc<Option<Scratch>>>> {
        let toolchain = workshop.build.toolchain.clone();
        let preparation = Build { toolchain, files: files.clone(), steps: steps.to_vec(), shortcut: None };
        let (place, requests) = self.preparations.place_of(workshop.key_of(&preparation));
        if requests < REQUESTS_BEFORE_PREPARING {
            return Ok(None);
        }
        let mut place = lock(&place);
        if place.is_none() {
            let mut folder = workshop.folder_with(files)?;
            folder.room = ROOM_FOR_A_PREPARATION;
            let made = workshop.run_steps(folder, steps, None);
            *place = Some(Arc::new(made.ok().and_then(Result::ok)));
        }
        Ok(place.clone())
    }
}

impl Workshop<'_> {
    fn key_of(&self, build: &Build) -> BuildKey {
        (build.digest(), self.conditions.limits, self.conditions.sandbox)
    }

    fn folder_with(&self, files: &BTreeMap<String, String>) -> Result<Scratch> {
        let mut folder = self.launcher.scratch().context("cannot make a scratch folder")?;
        folder.install(&run_files(files))?;
        folder.make_folder(PRODUCTS)?;
        Ok(folder)
    }

    /// `given` is a folder that the steps may read.
    fn run_steps(&self, mut folder: Scratch, steps: &[Step], given: Option<&Path>) -> Result<Built> {
        let _slot = self.slots.take();
        let toolchain = &*self.build.toolchain;
        for step in steps {
            let (program, arguments) = split(step)?;
            let process = ToolRun {
                tool: Tool { toolchain, program, is_compiler: true, given },
                arguments: &arguments,
                stdin: None,
                conditions: self.conditions,
                hash_seed: HashSeed::First,
            };
            let ended = process.in_folder(self.launcher, folder, &|_| false)?;
            if ended.was_killed_by_another {
                bail!("something else killed {}; the machine may be short of memory", program.display());
            }
            let Execution { exit_code, elapsed_ms, .. } = ended.execution;
            info!("compiled with `{}`: exit code {exit_code} after {elapsed_ms:.1} ms", excerpt(&step.join(" "), 300));
            if exit_code != 0 {
                return Ok(Err(Execution { is_of_build: true, ..ended.execution }));
            }
            folder = ended.scratch;
        }
        Ok(Ok(folder))
    }
}

/// Flags or attributes can make a compiler write a library, a listing or nothing at all.
fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    let is_executable = rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    is_read && is_executable && (start == *b"\x7fELF" || !cfg!(target_os = "linux"))
}

fn products_in(folder: &Scratch) -> PathBuf {
    folder.path.join(PRODUCTS)
}
