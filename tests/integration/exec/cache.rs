//! What the cache reuses, what it must not, and how it fails.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::support::{Runner, python, pythons, settings, virtual_environment, wait_for};
use caseforge::exec::cache::{self, CacheUsage};
use caseforge::exec::{Counts, EngineChoice, HashSeed, Limits, SandboxProfile, Settings};

const RUN: Counts = Counts { run: 1, cached: 0 };
const CACHED: Counts = Counts { run: 0, cached: 1 };

fn cached_in(folder: &Path) -> Settings {
    Settings { cache: Some(folder.into()), ..settings(EngineChoice::Fork) }
}

fn once(settings: Settings, source: &str, seed: HashSeed) -> Counts {
    let runner = Runner::new(settings);
    runner.try_run(source, seed).unwrap();
    assert_eq!(runner.warnings(), [""; 0]);
    runner.executor.counts()
}

fn database(folder: &Path) -> PathBuf {
    folder.join("executions-v1.sqlite")
}

#[test]
fn a_result_comes_back_exactly_under_either_engine() {
    let folder = tempfile::tempdir().unwrap();
    let sources = ["import os\nos.write(1, b'\\xff\\0')\nos.write(2, b'e')\nos.abort()", "bytearray(10**13)", ""];
    let [first, second] = [EngineChoice::Fork, EngineChoice::Spawn].map(|engine| {
        let runner = Runner::new(Settings { engine, ..cached_in(folder.path()) });
        (sources.map(|source| runner.run(source)), runner.executor.counts())
    });
    assert_eq!(first.0, second.0);
    assert_eq!((first.1, second.1), (Counts { run: 3, cached: 0 }, Counts { run: 0, cached: 3 }));
}

#[test]
fn whatever_can_change_a_result_changes_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let base = || cached_in(folder.path());
    let limits = base().limits;
    assert_eq!(once(base(), "1", HashSeed::First), RUN);
    assert_eq!(once(Settings { jobs: 7, ..base() }, "1", HashSeed::First), CACHED);
    assert_eq!(once(base(), "1 ", HashSeed::First), RUN);
    assert_eq!(once(base(), "1", HashSeed::Second), RUN);
    let mut changed = vec![
        Settings { limits: Limits { cpu_seconds: 10.5, ..limits }, ..base() },
        Settings { limits: Limits { memory_mib: 512, ..limits }, ..base() },
    ];
    if base().sandbox == SandboxProfile::Isolated {
        changed.push(Settings { sandbox: SandboxProfile::Off, ..base() });
    }
    let other = pythons().iter().find(|&python| Some(python) != base().python.as_ref());
    changed.extend(other.map(|python| Settings { python: Some(python.clone()), ..base() }));
    for settings in changed {
        assert_eq!(once(settings.clone(), "1", HashSeed::First), RUN, "{settings:?}");
    }
}

#[test]
fn every_name_of_one_interpreter_has_one_key() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    std::os::unix::fs::symlink(python(), &link).unwrap();
    let (in_venv, _) = virtual_environment(&folder.path().join("venv"));
    let names = [python(), link, in_venv.clone(), in_venv.with_file_name("python3"), folder.path().join("venv")];
    let run = |name| once(Settings { python: Some(name), ..cached_in(folder.path()) }, "1", HashSeed::First);
    assert_eq!(names.map(run), [RUN, CACHED, RUN, CACHED, CACHED]);
}

#[test]
fn a_changed_package_changes_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let (python, packages) = virtual_environment(&folder.path().join("venv"));
    // Without the sandbox, so that the import writes a `__pycache__`, which must change nothing.
    let run = || {
        let settings =
            Settings { python: Some(python.clone()), sandbox: SandboxProfile::Off, ..cached_in(folder.path()) };
        once(settings, "import package.inner", HashSeed::First)
    };
    assert_eq!([run(), run()], [RUN, CACHED]);
    std::fs::create_dir(packages.join("package")).unwrap();
    for text in ["VALUE = 1", "VALUE = 22"] {
        std::fs::write(packages.join("package/inner.py"), text).unwrap();
        assert_eq!([run(), run()], [RUN, CACHED]);
    }
}

#[test]
fn results_are_saved_while_the_build_runs_and_two_builds_share_them() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for build in 0..4 {
            let folder = folder.path();
            scope.spawn(move || {
                let runner = Runner::new(cached_in(folder));
                (0..10).for_each(|n| assert_eq!(runner.stdout(&format!("print({n}) # {}", build / 2)), n.to_string()));
                wait_for(|| (cache::usage(folder).unwrap().entries == 20).then_some(()));
                assert_eq!(runner.warnings(), [""; 0]);
            });
        }
    });
}

#[test]
fn a_damaged_cache_is_set_aside_with_one_warning() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| *bytes = b"not a database, but long enough to have a header".repeat(9),
        |bytes| bytes.truncate(5000),
        |bytes| bytes[4096..].fill(0xA5),
        // SQLite itself does not notice this one.
        |bytes| {
            let stored = memchr::memmem::find(bytes, b"wanted").unwrap();
            bytes[stored] = b'W';
        },
    ];
    for damage in damages {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(once(cached_in(folder.path()), "print('wanted')", HashSeed::First), RUN);
        let mut bytes = std::fs::read(database(folder.path())).unwrap();
        damage(&mut bytes);
        std::fs::write(database(folder.path()), &bytes).unwrap();

        let runner = Runner::new(cached_in(folder.path()));
        assert_eq!((runner.stdout("print('wanted')").as_str(), runner.executor.counts()), ("wanted", RUN));
        let [warning] = runner.warnings().try_into().unwrap();
        assert!(warning.contains("set aside"), "{warning}");
        drop(runner);
        assert_eq!(std::fs::read(database(folder.path()).with_extension("sqlite.damaged")).unwrap(), bytes);
        assert_eq!(once(cached_in(folder.path()), "print('wanted')", HashSeed::First), CACHED);
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_one_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let runner = Runner::new(cached_in(&file.path().join("cache")));
    assert_eq!([runner.stdout("print(1)"), runner.stdout("print(1)")], ["1", "1"]);
    assert_eq!(runner.warnings().len(), 1);
}

#[test]
fn it_is_private_shows_its_size_and_clears_only_itself() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("cache");
    assert_eq!(
        (cache::usage(&folder).unwrap(), cache::clear(&folder).unwrap()),
        (CacheUsage::default(), CacheUsage::default())
    );
    assert!(!folder.exists());
    once(cached_in(&folder), "print('x' * 10**6)", HashSeed::First);
    assert_eq!([&folder, &database(&folder)].map(|path| path.metadata().unwrap().mode() & 0o077), [0, 0]);
    std::fs::write(folder.join("notes"), "mine").unwrap();
    let usage = cache::usage(&folder).unwrap();
    assert!(usage.entries == 1 && (1..50_000).contains(&usage.bytes), "{usage:?}");
    assert_eq!(cache::clear(&folder).unwrap(), usage);
    assert_eq!(cache::usage(&folder).unwrap(), CacheUsage::default());
    assert!(folder.join("notes").exists());
}

#[test]
fn a_cache_whose_maker_was_killed_at_once_is_empty() {
    let folder = tempfile::tempdir().unwrap();
    rusqlite::Connection::open(database(folder.path())).unwrap().pragma_update(None, "journal_mode", "WAL").unwrap();
    assert!(database(folder.path()).metadata().unwrap().len() > 0);
    assert_eq!(cache::usage(folder.path()).unwrap().entries, 0);
    assert_eq!(once(cached_in(folder.path()), "print(1)", HashSeed::First), RUN);
}
