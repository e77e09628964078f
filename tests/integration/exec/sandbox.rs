//! Each guard, against files, processes and loopback listeners that the test made, on this kernel and as on older ones.
#![cfg(target_os = "linux")]

use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;
use std::process::{Command, Stdio};

use super::support::{ENGINES, Runner, is_alive, settings, settings_for, text, virtual_environment};
use caseforge::error::hint_of;
use caseforge::exec::{EngineChoice, Executor, KernelFeatures, SandboxProfile, Settings};

/// Both engines, under this kernel's Landlock and under the first, which Ubuntu 22.04 has.
fn sandboxes() -> impl Iterator<Item = Runner> {
    let kernels = [KernelFeatures::default(), KernelFeatures { landlock_abi: 1, ..KernelFeatures::default() }];
    kernels.into_iter().flat_map(|kernel| ENGINES.map(|engine| Runner::on(kernel, settings(engine))))
}

/// The statements that raise no `OSError`.
fn allowed(runner: &Runner, setup: &str, statements: &[&str]) -> Vec<String> {
    let source = format!(
        "import ctypes, fcntl, os, resource, signal, socket, subprocess\n{setup}\nfor statement in {statements:?}:
    try:
        exec(statement)
        print(statement)
    except (OSError, subprocess.CalledProcessError):
        pass"
    );
    runner.stdout(&source).lines().map(String::from).collect()
}

/// Every statement must fail in each sandbox and, so that the test proves something, work without one.
#[track_caller]
fn assert_guarded(setup: &str, statements: &[&str], untouched: impl Fn()) {
    for runner in sandboxes() {
        assert_eq!(allowed(&runner, setup, statements), [""; 0]);
        assert_eq!(runner.warnings(), [""; 0]);
        untouched();
    }
    let open = Runner::new(Settings { sandbox: SandboxProfile::Off, ..settings(EngineChoice::Fork) });
    assert_eq!(allowed(&open, setup, statements), statements);
}

#[test]
fn files_outside_cannot_be_read_or_changed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("private");
    std::fs::write(&file, "text").unwrap();
    let state = || file.metadata().map(|m| (m.len(), m.mode(), m.ctime(), m.ctime_nsec())).unwrap();
    let before = state();
    let statements = [
        "open(file).read()",
        "os.listdir(folder)",
        "os.symlink(file, 'soft'); open('soft').read()",
        "os.link(file, 'hard')",
        "subprocess.run(['cat', file], check=True, capture_output=True)",
        "open(file, 'a').write('more')",
        "os.truncate(file, 1)",
        "os.chmod(file, 0o600)",
        "os.chown(file, os.getuid(), -1)",
        "os.utime(file, (0, 0))",
        "open(folder + '/new', 'w')",
        "os.mkdir(folder + '/folder')",
        "os.symlink('x', folder + '/link')",
        "os.rename(file, file + '2'); os.rename(file + '2', file)",
        "os.remove(file)",
    ];
    assert_guarded(&format!("folder, file = {:?}, {file:?}", folder.path()), &statements, || {
        assert_eq!((state(), folder.path().read_dir().unwrap().count()), (before, 1));
    });
}

#[test]
fn installed_packages_can_be_imported_and_not_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (python, packages) = virtual_environment(folder.path());
    let module = packages.join("installed.py");
    std::fs::write(&module, "VALUE = 7").unwrap();
    let statements = [
        "open(file, 'a')",
        "os.open(file, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(file, 0)",
        "os.fchmod(os.open(file, os.O_RDONLY), 0o600)",
        "os.utime(os.open(file, os.O_RDONLY))",
        "os.setxattr(file, 'user.mark', b'1')",
        "os.link(file, 'hard')",
    ];
    for landlock_abi in [1, 2, 3, i32::MAX] {
        let kernel = KernelFeatures { landlock_abi, ..KernelFeatures::default() };
        let runner = Runner::on(kernel, settings_for(EngineChoice::Fork, Some(python.clone())));
        assert_eq!(allowed(&runner, &format!("file = {module:?}"), &statements), [""; 0]);
        assert_eq!(runner.stdout("import installed\nprint(installed.VALUE)"), "7");
    }
}

#[test]
fn an_editable_install_opens_its_packages_and_not_its_project() {
    let folder = tempfile::tempdir().unwrap();
    let (python, packages) = virtual_environment(&folder.path().join("venv"));
    let write = |path: &Path, text: &str| {
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    };
    let [on_path, hooked] = ["on_path", "hooked"].map(|name| folder.path().join(name));
    for (project, package) in [(&on_path, "first"), (&hooked, "second")] {
        write(&project.join(package).join("__init__.py"), "from .inner import VALUE");
        write(&project.join(package).join("inner.py"), "VALUE = 1");
        write(&project.join(".env"), "private");
        write(&project.join("records/case.json"), "private");
    }
    // The two ways in which build tools make an editable install.
    write(&packages.join("first.pth"), on_path.to_str().unwrap());
    write(&packages.join("second.pth"), "import second_finder");
    write(&packages.join("second-1.dist-info/direct_url.json"), r#"{"dir_info": {"editable": true}}"#);
    let finder = format!(
        "import sys, importlib.util
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, {:?}) if name == 'second' else None
sys.meta_path.append(Finder)",
        hooked.join("second/__init__.py")
    );
    write(&packages.join("second_finder.py"), &finder);
    let runner = Runner::new(settings_for(EngineChoice::Fork, Some(python)));
    assert_eq!(runner.stdout("import first, second\nprint(first.VALUE + second.VALUE)"), "2");
    for project in [on_path, hooked] {
        let statements = ["open(project + '/.env')", "open(project + '/records/case.json')"];
        assert_eq!(allowed(&runner, &format!("project = {project:?}"), &statements), [""; 0]);
    }
}

#[test]
fn no_socket_reaches_a_listener() {
    let folder = tempfile::tempdir().unwrap();
    let (stream_path, datagram_path) = (folder.path().join("stream"), folder.path().join("datagram"));
    let name = format!("caseforge-test-{}", std::process::id());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _stream = UnixListener::bind(&stream_path).unwrap();
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let _datagram = UnixDatagram::bind(&datagram_path).unwrap();
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    let setup = format!(
        "from socket import *\ntcp, udp, stream, datagram, name = {}, {}, {stream_path:?}, {datagram_path:?}, {name:?}",
        tcp.local_addr().unwrap().port(),
        udp.local_addr().unwrap().port()
    );
    let statements = [
        "socket().connect(('127.0.0.1', tcp))",
        "socket().bind(('127.0.0.1', 0))",
        "socket(type=SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
        "socket(AF_UNIX).connect(stream)",
        "socket(AF_UNIX).connect(chr(0) + name)",
        "socketpair(type=SOCK_DGRAM)[0].sendto(b'x', datagram)",
    ];
    assert_guarded(&setup, &statements, || assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err()));
}

#[test]
fn another_process_is_out_of_reach() {
    let mut other = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let statements = [
        "os.kill(pid, signal.SIGCONT)",
        "os.kill(os.getppid(), 0)",
        "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGCONT)",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
        "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
        "open(f'/proc/{pid}/environ').read()",
        "open(f'/proc/{pid}/fd/0', 'w')",
    ];
    let setup = format!("pid = {}", other.id());
    assert_guarded(&setup, &statements, || assert!(is_alive(&other.id().to_string())));
    // PTRACE_SEIZE does not stop its target. Many systems forbid it even without a sandbox.
    for runner in sandboxes() {
        assert_eq!(
            runner.stdout(&format!("import ctypes\n{setup}\nprint(ctypes.CDLL(None).ptrace(0x4206, pid, 0, 0))")),
            "-1"
        );
    }
    other.kill().and_then(|()| other.wait()).unwrap();
}

#[test]
fn a_program_can_signal_itself_and_its_children() {
    let source = "import os, signal, subprocess
signal.signal(signal.SIGUSR1, lambda *_: print('handled'))
signal.raise_signal(signal.SIGUSR1)
child = subprocess.Popen(['sleep', '60'])
child.terminate()
print(child.wait())";
    for runner in sandboxes() {
        assert_eq!(runner.stdout(source), "handled\n-15");
    }
}

#[test]
fn a_program_has_none_of_our_environment_descriptors_or_capabilities() {
    let inherited = rustix::io::fcntl_dupfd_cloexec(tempfile::tempfile().unwrap(), 500).unwrap();
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty()).unwrap();
    let capabilities = "import ctypes
sets = (ctypes.c_uint32 * 6)()
print(ctypes.CDLL(None).capget((ctypes.c_uint32 * 2)(0x20080522, 0), sets), any(sets))";
    for runner in sandboxes() {
        assert_eq!(
            runner.stdout("import os\nprint(*sorted(os.environ), os.environ['HOME'])"),
            "HOME LC_ALL OMP_NUM_THREADS OPENBLAS_NUM_THREADS PATH PYTHONHASHSEED PYTHONUTF8 TMPDIR TZ <scratch>"
        );
        assert_eq!(runner.stdout(capabilities), "0 False");
        assert_eq!(allowed(&runner, "", &[&format!("os.fstat({})", inherited.as_raw_fd())]), [""; 0]);
    }
}

#[test]
fn processes_and_threads_are_capped() {
    let processes = "import os, signal
for count in range(1, 100):
    try:
        os.fork() or signal.pause()
    except BlockingIOError:
        break
print(count)";
    let threads = "import threading
threading.stack_size(1 << 18)
for count in range(1, 400):
    try:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    except RuntimeError:
        break
print(count)";
    let one_at_a_time = "import os\nprint(sum(os.waitpid(os.fork() or os._exit(0), 0)[1] == 0 for _ in range(80)))";
    for runner in ENGINES.map(|engine| Runner::new(settings(engine))) {
        assert_eq!([processes, threads, one_at_a_time].map(|source| runner.stdout(source)), ["64", "256", "80"]);
    }
}

#[test]
fn no_process_outlives_its_run() {
    let source = "import os, subprocess, time
print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, flush=True)
done, tell = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.setpgid(0, 0)
        print(os.getpid(), flush=True)
        os.write(tell, b'.')
        time.sleep(600)
    os._exit(0)
os.read(done, 1)";
    for runner in sandboxes() {
        let pids = runner.stdout(source);
        assert_eq!(pids.lines().map(is_alive).collect::<Vec<_>>(), [false, false]);
        assert_eq!(runner.stdout("print('next')"), "next");
    }
}

#[test]
fn a_candidate_cannot_reach_its_harness() {
    let harness = "import os\nos.write(3, repr((os.getpid(), __file__)).encode())\nos.read(3, 1)";
    let candidate = "import os
pid, file = eval(os.read(3, 999))
for path in file, os.path.dirname(file), *(f'/proc/{pid}/{name}' for name in ['mem', 'fd/1', 'cwd/program.py']):
    try:
        os.open(path, os.O_RDONLY)
    except PermissionError:
        print('no', end=' ')
try:
    os.kill(pid, 0)
except PermissionError:
    print('no', flush=True)";
    for runner in sandboxes() {
        assert_eq!(text(&runner.pair(harness, candidate).candidate.stdout), "no no no no no no\n");
    }
}

#[test]
fn a_server_holds_no_programs_text_for_a_later_fork_to_inherit() {
    let secret = "expected-value-9f41c2";
    let runner = Runner::new(settings(EngineChoice::Fork));
    let holds = |pid: &str, needle: &str| {
        let memory = std::fs::File::open(format!("/proc/{pid}/mem")).unwrap();
        let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
        maps.lines().filter(|line| line.contains(" rw")).any(|line| {
            let [start, end] = [0, 1].map(|i| u64::from_str_radix(line.split(['-', ' ']).nth(i).unwrap(), 16).unwrap());
            let mut bytes = vec![0; (end - start) as usize];
            std::os::unix::fs::FileExt::read_exact_at(&memory, &mut bytes, start).unwrap();
            memchr::memmem::find(&bytes, needle.as_bytes()).is_some()
        })
    };
    // A set that is iterated is compiled where it runs, by another server.
    for ending in ["", "list({1, 2, 3})"] {
        let server = runner.stdout(&format!("import os\nSECRET = '{secret}'\nprint(os.getppid())\n{ending}"));
        assert!(holds(&server, "program.py") && !holds(&server, secret));
    }
}

#[test]
fn without_landlock_it_refuses_and_names_the_way_out() {
    let kernel = KernelFeatures { landlock_abi: 0, ..KernelFeatures::default() };
    let error = Executor::start_on(kernel, settings(EngineChoice::Fork), Box::new(|_| {})).err().unwrap();
    assert!(hint_of(&error).unwrap().contains("--sandbox off"), "{error}");
    assert_eq!(
        Runner::on(kernel, Settings { sandbox: SandboxProfile::Off, ..settings(EngineChoice::Fork) })
            .stdout("print(1)"),
        "1"
    );
}

#[test]
fn without_a_listener_it_warns_once_and_still_guards_files_and_sockets() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let runner = Runner::on(KernelFeatures { landlock_abi: 1, seccomp_listener: false }, settings(EngineChoice::Fork));
    for _ in 0..2 {
        let statements = ["open(file)", "socket.socket()", "subprocess.run('true')"];
        assert_eq!(allowed(&runner, &format!("file = {:?}", file.path()), &statements), ["subprocess.run('true')"]);
    }
    let [warning] = runner.warnings().try_into().unwrap();
    assert!(warning.contains("no cap on processes") && warning.contains("signal"), "{warning}");
}
