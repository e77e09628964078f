//! What ordinary programs do with modes, times, pools and local sockets works in the sandbox, and reaches no further.
#![cfg(target_os = "linux")]

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;

use super::support::{ENGINES, Runner, pythons, settings, settings_for, text};
use caseforge::exec::{EngineChoice, KernelFeatures, SandboxProfile, Settings, sandbox_refusal};

const FILES: &str = "import os, pathlib, shelve, shutil, tempfile
os.mkdir('a')
pathlib.Path('a/f').touch()
pathlib.Path('a/f').touch()
os.chmod('a/f', 0o640)
os.utime('a/f', ns=(1_000_000_001, 2_000_000_002))
os.symlink('/nowhere', 'a/link')
os.utime('a/link', (3, 4), follow_symlinks=False)
shutil.copytree('a', 'b', symlinks=True)
print(oct(os.stat('b/f').st_mode), os.stat('b/f').st_mtime_ns, os.lstat('b/link').st_mtime)
descriptor = os.open(shutil.copy('b/f', 'g'), os.O_RDONLY)
os.fchmod(descriptor, 0o400)
os.utime(descriptor, (5, 6))
os.chown('g', os.getuid(), -1)
os.chmod('f', 0o600, dir_fd=os.open('b', os.O_RDONLY))
print(oct(os.stat('g').st_mode), os.stat('g').st_mtime, oct(os.stat('b/f').st_mode))
try:
    os.chmod('missing', 0)
except OSError as error:
    print(error)
with shelve.open('shelf') as shelf:
    shelf['key'] = [1]
with shelve.open('shelf') as shelf, tempfile.TemporaryFile() as file:
    print(shelf['key'], file.write(b'x'))
if hasattr(pathlib.Path, 'copy'):
    print(pathlib.Path('b').copy('c', follow_symlinks=False, preserve_metadata=True))";

const POOLS: &str = "import concurrent.futures, multiprocessing as mp
from multiprocessing import pool, shared_memory
def work(queue, value):
    value.value += 1
    queue.put('sent')
if __name__ == '__main__':
    for kind in pool.Pool, pool.ThreadPool, concurrent.futures.ProcessPoolExecutor:
        with kind(2) as workers:
            print(list(workers.map(abs, [-1, -2])))
    for context in mp, mp.get_context('forkserver'):
        queue, value = context.Queue(), context.Value('i', 1)
        process = context.Process(target=work, args=(queue, value))
        process.start()
        print(queue.get(), process.join(), value.value)
    with mp.Manager() as manager:
        print(manager.list([3])[0])
    block = shared_memory.SharedMemory(create=True, size=4)
    block.buf[0] = 7
    other = shared_memory.SharedMemory(block.name)
    print(other.buf[0], other.close(), block.close(), block.unlink())";

#[test]
fn modes_times_and_pools_work_as_without_the_sandbox_on_every_version() {
    for python in pythons() {
        let on = |engine| settings_for(engine, Some(python.clone()));
        let open = Runner::new(Settings { sandbox: SandboxProfile::Off, ..on(EngineChoice::Fork) });
        let sandboxed = Runner::new(on(EngineChoice::Fork));
        for source in [FILES, POOLS] {
            assert_eq!(sandboxed.stdout(source), open.stdout(source), "{}", python.display());
        }
    }
    let first_landlock = KernelFeatures { landlock_abi: 1, ..KernelFeatures::default() };
    let runner = Runner::on(first_landlock, settings(EngineChoice::Spawn));
    assert!(runner.stdout(FILES).starts_with("0o100640 2000000002 4.0\n0o100400 6.0 0o100600"));
    assert!(runner.stdout(POOLS).ends_with("sent None 2\n3\n7 None None None"));
}

#[test]
fn no_link_or_race_leads_a_change_outside() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("f");
    std::fs::write(&file, "text").unwrap();
    let listener = UnixListener::bind(folder.path().join("socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let state = || [folder.path(), &file].map(|path| path.metadata().map(|m| (m.ctime(), m.ctime_nsec())).unwrap());
    let before = state();
    let source = format!(
        "import ctypes, os, socket, threading
outside = {:?}
def refused(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except OSError:
        return True
def bind(path):
    socket.socket(socket.AF_UNIX).bind(path)
def connect(path):
    socket.socket(socket.AF_UNIX).connect(path)
os.symlink(outside, 'link')
handle = os.open(outside + '/f', os.O_PATH)
for path in '..', 'link', 'link/f', '../' * 20 + outside, f'/proc/self/fd/{{handle}}', '/proc/self/root' + outside:
    assert refused(os.chmod, path, 0o700) and refused(os.utime, path) and refused(os.chown, path, -1, -1), path
assert refused(os.chmod, 'f', 0o700, dir_fd=os.open(outside, os.O_PATH))
assert refused(bind, 'link/new') and refused(bind, chr(0) + 'abstract') and refused(connect, 'link/socket')

os.makedirs('inside')
open('inside/f', 'w').close()
buffer = ctypes.create_string_buffer(200)
def swap():
    while True:
        for target in 'inside', outside:
            os.symlink(target, 'next')
            os.rename('next', 'moving')
            buffer.value = target.encode() + b'/f'
threading.Thread(target=swap, daemon=True).start()
chmod, outcomes, count = ctypes.CDLL(None).chmod, set(), 0
while count < 300 or len(outcomes) < 2:
    count += 1
    outcomes.add(chmod(buffer, 0o600))
    refused(os.utime, 'moving/f'), refused(bind, f'moving/{{count}}'), refused(connect, 'moving/socket')
print(sorted(outcomes))",
        folder.path()
    );
    for landlock_abi in [1, i32::MAX] {
        let kernel = KernelFeatures { landlock_abi, ..KernelFeatures::default() };
        assert_eq!(Runner::on(kernel, settings(EngineChoice::Fork)).stdout(&source), "[-1, 0]");
        assert_eq!(state(), before);
        assert!(listener.accept().is_err());
    }
}

#[test]
fn two_programs_share_no_memory_socket_mode_or_time() {
    let name = format!("/dev/shm/caseforge-test-{}", std::process::id());
    let create = format!("import os\nos.open({name:?}, os.O_RDWR | os.O_CREAT | os.O_EXCL)\n");
    let harness = format!(
        "{create}import socket
listener = socket.socket(socket.AF_UNIX)
listener.bind('socket')
listener.listen()
os.write(3, os.getcwd().encode())
os.read(3, 1)"
    );
    let candidate = format!(
        "import os, socket
folder = os.read(3, 999).decode()
{create}for call in lambda: socket.socket(socket.AF_UNIX).connect(folder + '/socket'), lambda: os.utime(folder):
    try:
        call()
    except PermissionError:
        print('no', flush=True)"
    );
    let marker = format!(
        "{create}s = os.stat('.')\nprint(oct(s.st_mode), s.st_atime > 9)\nos.utime('.', (0, 0))\nos.chmod('.', 0)"
    );
    for engine in ENGINES {
        let runner = Runner::new(Settings { jobs: 1, ..settings(engine) });
        assert_eq!(text(&runner.pair(&harness, &candidate).candidate.stdout), "no\nno\n");
        assert_eq!([1, 2, 3].map(|_| runner.stdout(&marker)), ["0o40700 True"; 3]);
    }
    assert!(!std::path::Path::new(&name).exists());
}

#[test]
fn a_refusal_is_told_from_a_programs_own_errors() {
    let folder = tempfile::tempdir().unwrap();
    let runner = Runner::new(settings(EngineChoice::Fork));
    let refusal = |statement: &str| {
        let source = format!("import os, socket, subprocess\noutside = {:?}\n{statement}", folder.path());
        let execution = runner.run(&source);
        assert_ne!(execution.exit_code, 0, "{statement}");
        sandbox_refusal(&text(&execution.stderr), &source)
    };
    for (statement, named) in [
        ("os.listdir(outside)", "`os.listdir(outside)` gave PermissionError"),
        ("os.chdir(outside); open('new', 'w')", "open("),
        ("os.chmod(outside, 0o700)", "os.chmod"),
        ("socket.socket()", "socket"),
        ("os.nice(1)", "os.nice"),
        ("subprocess.run(['ls', outside], check=True)", "ls: "),
        ("try:\n    os.listdir(outside)\nexcept OSError as error:\n    raise ValueError from error", "os.listdir"),
        ("try:\n    os.nice(1)\nexcept OSError as e:\n    error = e\nraise ExceptionGroup('', [error])", "os.nice"),
        ("import signal\nwhile os.fork(): pass\nsignal.pause()", "os.fork"),
    ] {
        let found = refusal(statement).unwrap_or_default();
        assert!(found.contains(named), "{statement}: {found}");
    }
    for statement in [
        "raise PermissionError('not an administrator')",
        "raise PermissionError(13, 'Permission denied', '/etc/app')",
        "os.chmod(__file__, 0o400); open(__file__, 'w')",
        "subprocess.run('./program.py')",
        "open('missing')",
    ] {
        assert_eq!(refusal(statement), None, "{statement}");
    }
}
