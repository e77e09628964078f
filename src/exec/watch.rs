//! Watches running programs until they end: feeds their input, collects their output and enforces the limits.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::conditions::{Limits, RunConditions};
use super::dialogue::Dialogue;
use super::disk::{ClosedFolders, DiskUse};
use super::execution::Limit;
#[cfg(target_os = "linux")]
use super::meter::Meter;
use super::pipes::{InputPipe, OutputPipes};
use super::process_group::{ProcessExit, ProcessGroup};
use super::scratch::Scratch;

/// How often we measure a program's time, memory and files.
const TICK: Duration = Duration::from_millis(50);
/// How often we measure time and memory once a program has children, each of which may end unseen.
const QUICK_TICK: Duration = Duration::from_millis(2);
/// A running program could notice that we enter a folder which it has closed, so we seldom do.
const TICKS_BETWEEN_ENTERING: u32 = 10;
/// Most programs have ended by now, and we read their output then instead of waking for each write.
const READ_AFTER: Duration = Duration::from_millis(5);
/// How long a candidate has to end by itself once its harness has.
const CANDIDATE_GRACE: Duration = Duration::from_millis(100);

/// A process group and the folder that it is confined to. The order matters: the group must die first.
pub struct ConfinedProcess {
    pub group: ProcessGroup,
    /// The channel to the group's leader, if that is a helper of ours rather than the program.
    pub control: Option<UnixStream>,
    pub scratch: Scratch,
    /// What the interpreter printed as it started, which it would have printed before any program.
    pub preamble: [Vec<u8>; 2],
}

/// We lost a process of ours, which says nothing about the program.
#[derive(Debug, thiserror::Error)]
#[error("the interpreter that was running a program died")]
pub struct HelperDied;

/// What a program left, with this machine's paths still in its output.
pub struct RawExecution {
    pub limit: Option<Limit>,
    pub exit_code: i64,
    pub output: [Vec<u8>; 2],
    pub elapsed: Duration,
}

pub struct RunningProgram<'a> {
    process: ConfinedProcess,
    input: InputPipe<'a>,
    /// While we speak for its harness.
    dialogue: Option<Dialogue<'a>>,
    output: OutputPipes,
    /// Readable once the leader has ended, where the leader is the program and the system offers this.
    leader_exit: Option<OwnedFd>,
    started: Instant,
    /// The exit code and the time taken.
    end: Option<(i64, Duration)>,
    limit: Option<Limit>,
    was_killed_by_us: bool,
    #[cfg(target_os = "linux")]
    meter: Meter,
    /// Whether it has called the gate since the last tick. Waiting for our answer is not sleep.
    has_called: bool,
    /// Whether no process is left to call the gate. It hangs up while the last is still being taken apart, and waiting
    /// on it then would spin.
    has_gate_hung_up: bool,
    /// False for a compiler, which starts other processes as a rule and is far from its limits.
    pub is_measured_closely: bool,
}

impl<'a> RunningProgram<'a> {
    pub fn new(process: ConfinedProcess, input: InputPipe<'a>, mut output: OutputPipes) -> RunningProgram<'a> {
        output.bytes.clone_from(&process.preamble);
        #[cfg(target_os = "linux")]
        let open = || rustix::process::pidfd_open(process.group.leader, rustix::process::PidfdFlags::empty()).ok();
        #[cfg(not(target_os = "linux"))]
        let open = || None;
        let leader_exit = if process.control.is_none() { open() } else { None };
        RunningProgram {
            #[cfg(target_os = "linux")]
            meter: Meter::new(process.group.leader.as_raw_pid(), process.control.is_some()),
            has_called: false,
            has_gate_hung_up: false,
            is_measured_closely: true,
            process,
            input,
            dialogue: None,
            output,
            leader_exit,
            started: Instant::now(),
            end: None,
            limit: None,
            was_killed_by_us: false,
        }
    }

    /// Watches a candidate until it ends or departs from the transcript, and gives the dialogue back.
    pub fn converse(&mut self, mut dialogue: Dialogue<'a>, conditions: RunConditions) -> anyhow::Result<Dialogue<'a>> {
        dialogue.advance()?;
        self.dialogue = Some(dialogue);
        watch(std::slice::from_mut(self), conditions)?;
        Ok(self.dialogue.take().expect("`watch` leaves it in place"))
    }

    pub fn has_met_limit(&self) -> bool {
        self.limit.is_some()
    }

    /// Call after [`watch`].
    pub fn finish(self) -> (ConfinedProcess, RawExecution) {
        let (exit_code, elapsed) = self.end.expect("`watch` returns only when every program has ended");
        (self.process, RawExecution { limit: self.limit, exit_code, output: self.output.bytes, elapsed })
    }

    pub fn was_killed_by_another(&self) -> bool {
        let signals = [libc::SIGKILL, libc::SIGTERM].map(|signal| -i64::from(signal));
        !self.was_killed_by_us && self.limit.is_none() && self.end.is_some_and(|(code, _)| signals.contains(&code))
    }

    fn kill(&mut self, limit: Option<Limit>) -> io::Result<()> {
        self.was_killed_by_us = true;
        self.process.group.kill();
        self.end = Some((-i64::from(libc::SIGKILL), self.started.elapsed()));
        self.limit = limit;
        self.output.read()
    }

    fn poll_fds(&self, with_output: bool) -> impl Iterator<Item = PollFd<'_>> {
        let news = self.process.control.as_ref().map(AsFd::as_fd).or(self.leader_exit.as_ref().map(AsFd::as_fd));
        #[cfg(target_os = "linux")]
        let gate = self.process.group.gate.as_ref().filter(|_| !self.has_gate_hung_up).map(AsFd::as_fd);
        #[cfg(not(target_os = "linux"))]
        let gate = None;
        let own = gate.into_iter().chain(news).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        own.chain(self.input.poll_fd())
            .chain(self.dialogue.as_ref().and_then(Dialogue::poll_fd))
            .chain(self.output.poll_fds().filter(move |_| with_output))
    }

    /// Acts on the events of [`poll_fds`](Self::poll_fds), which come in its order.
    fn step(&mut self, events: &[PollFlags], limits: Limits) -> anyhow::Result<()> {
        let events = &mut events.iter();
        #[cfg(target_os = "linux")]
        if self.process.group.gate.is_some()
            && !self.has_gate_hung_up
            && let Some(event) = events.next()
        {
            self.has_gate_hung_up = event.contains(PollFlags::HUP);
            if event.contains(PollFlags::IN) {
                self.answer_gate(limits)?;
            }
            if self.end.is_some() {
                return Ok(());
            }
        }
        let has_news = !self.is_told_of_exit() || events.next().is_some_and(|event| !event.is_empty());
        if let Some((exit, has_strays)) = if has_news { self.exit()? } else { None } {
            let (cpu, unnamed_bytes) = self.final_use(exit, has_strays);
            if has_strays || self.process.control.is_none() {
                self.process.group.kill();
            }
            self.output.read()?;
            self.end = Some((exit.code, self.started.elapsed()));
            let scratch = &self.process.scratch;
            let disk = scratch.measure(ClosedFolders::Enter)?.plus(DiskUse { bytes: unnamed_bytes, entries: 0 });
            if self.output.is_over_limit() || disk.exceeds(scratch.limit()) {
                self.limit = Some(Limit::Output);
            } else if exit.peak_bytes > limits.memory_bytes() {
                self.limit = Some(Limit::Memory);
            } else if cpu.as_secs_f64() > limits.cpu_seconds {
                self.limit = Some(Limit::Time);
            }
        } else if events.any(|event| !event.is_empty()) {
            self.input.write()?;
            if let Some(dialogue) = &mut self.dialogue {
                dialogue.advance()?;
            }
            self.output.read()?;
            if self.output.is_over_limit() {
                self.kill(Some(Limit::Output))?;
            }
        }
        Ok(())
    }

    fn is_told_of_exit(&self) -> bool {
        self.process.control.is_some() || self.leader_exit.is_some()
    }

    /// How the program ended, if it has, and whether it has left processes behind.
    fn exit(&mut self) -> anyhow::Result<Option<(ProcessExit, bool)>> {
        let Some(control) = &mut self.process.control else {
            return Ok(self.process.group.try_reap()?.map(|exit| (exit, self.process.group.has_members())));
        };
        // As `server.py` writes it: the wait status, whether processes are left, CPU time and peak memory.
        let mut report = [0; 16];
        control.read_exact(&mut report).map_err(|_| HelperDied)?;
        let [status, has_strays, milliseconds, peak_kib] =
            [0, 32, 64, 96].map(|bit| (u128::from_le_bytes(report) >> bit) as u32);
        let cpu = Duration::from_millis(milliseconds.into());
        Ok(Some((ProcessExit::new(status as i32, cpu, u64::from(peak_kib) << 10), has_strays != 0)))
    }
}

#[cfg(target_os = "linux")]
impl RunningProgram<'_> {
    fn answer_gate(&mut self, limits: Limits) -> anyhow::Result<()> {
        let Some(gate) = &mut self.process.group.gate else { return Ok(()) };
        let Some(request) = gate.receive() else { return Ok(()) };
        self.has_called = true;
        match self.meter.check_before(&request, &self.process.scratch, limits)? {
            Some(limit) => Ok(self.kill(Some(limit))?),
            None => gate.answer(request, &mut self.process.scratch),
        }
    }

    /// The time of all its processes, and the size of its deleted files. Call before any strays are killed.
    fn final_use(&mut self, exit: ProcessExit, has_strays: bool) -> (Duration, u64) {
        if self.meter.has_children {
            // On a busy machine we may have missed a second process as large as the largest.
            self.meter.joint_peak_bytes = self.meter.joint_peak_bytes.max(2 * exit.peak_bytes);
        }
        let strays = if has_strays { self.meter.processes() } else { Vec::new() };
        (self.meter.cpu(&strays, exit.cpu), self.meter.held_bytes())
    }

    /// Whether its processes together came so near the limit on memory that they may have passed it between samples.
    pub fn came_near_memory_limit(&self, limits: Limits) -> bool {
        self.process.group.gate.is_some() && self.meter.joint_peak_bytes > limits.memory_bytes() / 3 * 2
    }

    fn has_children(&self) -> bool {
        self.meter.has_children && self.is_measured_closely
    }

    /// Ends the program if it is over its time or memory.
    fn measure_quickly(&mut self, limits: Limits) -> io::Result<()> {
        let processes = self.meter.processes();
        match self.meter.check_processes(&processes, limits) {
            Some(limit) => self.kill(Some(limit)),
            None => Ok(()),
        }
    }

    /// Ends the program if it is over a limit, and says whether it is doing anything.
    fn measure(&mut self, limits: Limits, closed: ClosedFolders) -> io::Result<bool> {
        let processes = self.meter.processes();
        // Its server may still be waiting for a core to fork it on.
        let mut pids = processes.iter().map(|process| process.pid).chain([self.process.group.leader.as_raw_pid()]);
        let is_awake = pids.any(super::procfs::is_awake);
        if self.meter.is_disk_surely_over(&processes, &self.process.scratch, closed)? {
            self.kill(Some(Limit::Output))?;
        } else if let Some(limit) = self.meter.check_processes(&processes, limits) {
            self.kill(Some(limit))?;
        }
        Ok(is_awake)
    }
}

/// Without `/proc`, only the scratch folder can be measured while a program runs.
#[cfg(not(target_os = "linux"))]
impl RunningProgram<'_> {
    fn final_use(&mut self, exit: ProcessExit, _: bool) -> (Duration, u64) {
        (exit.cpu, 0)
    }

    pub fn came_near_memory_limit(&self, _: Limits) -> bool {
        false
    }

    fn has_children(&self) -> bool {
        false
    }

    fn measure_quickly(&mut self, _: Limits) -> io::Result<()> {
        Ok(())
    }

    fn measure(&mut self, _: Limits, closed: ClosedFolders) -> io::Result<bool> {
        if self.process.scratch.measure(closed)?.exceeds(self.process.scratch.limit()) {
            self.kill(Some(Limit::Output))?;
        }
        Ok(false)
    }
}

/// Returns when every program has ended, or one has departed from its transcript. With two, the first is the harness
/// and the second its candidate.
pub fn watch(programs: &mut [RunningProgram], conditions: RunConditions) -> anyhow::Result<()> {
    let limits = conditions.limits;
    let started = Instant::now();
    let mut next_tick = TICK;
    let mut next_quick_tick = QUICK_TICK;
    let mut ticks = 0;
    let mut backstop = Backstop::new(limits);
    let mut harness_ended = None;
    loop {
        if programs[0].dialogue.as_ref().is_some_and(Dialogue::has_diverged) {
            return Ok(());
        }
        if programs[0].end.is_some() || programs[0].dialogue.as_ref().is_some_and(Dialogue::is_complete) {
            harness_ended.get_or_insert_with(Instant::now);
        }
        let mut live: Vec<&mut RunningProgram> = programs.iter_mut().filter(|program| program.end.is_none()).collect();
        let Some(last) = live.last_mut() else { return Ok(()) };
        if harness_ended.is_some_and(|ended: Instant| ended.elapsed() > CANDIDATE_GRACE) {
            last.kill(None)?;
            continue;
        }
        let now = started.elapsed();
        let with_output = now >= READ_AFTER;
        let is_polling = !with_output || !live.iter().all(|program| program.is_told_of_exit());
        let mut timeout = if is_polling { READ_AFTER } else { next_tick.saturating_sub(now) };
        if live.iter().any(|program| program.has_children()) {
            timeout = timeout.min(next_quick_tick.saturating_sub(now));
        }
        let mut fds = Vec::new();
        let mut ranges = Vec::new();
        for program in &live {
            let before = fds.len();
            fds.extend(program.poll_fds(with_output));
            ranges.push(before..fds.len());
        }
        poll(&mut fds, timeout)?;
        let events: Vec<PollFlags> = fds.iter().map(PollFd::revents).collect();
        for (program, range) in live.iter_mut().zip(ranges) {
            program.step(&events[range], limits)?;
        }

        if started.elapsed() >= next_quick_tick {
            for program in live.iter_mut().filter(|program| program.end.is_none() && program.has_children()) {
                program.measure_quickly(limits)?;
            }
            next_quick_tick = started.elapsed() + QUICK_TICK;
        }
        if started.elapsed() >= next_tick && live.iter().all(|program| program.end.is_none()) {
            ticks += 1;
            let closed = if ticks % TICKS_BETWEEN_ENTERING == 0 { ClosedFolders::Enter } else { ClosedFolders::Skip };
            let mut is_awake = false;
            for program in &mut live {
                is_awake |= program.measure(limits, closed)?;
                is_awake |= std::mem::take(&mut program.has_called);
            }
            // The candidate goes first, so that its harness can say what it was waiting for.
            let is_late = |program: &&mut RunningProgram| {
                conditions.wall_seconds.is_some_and(|most| program.started.elapsed().as_secs_f64() > most)
            };
            if (backstop.has_run_out(is_awake) || live.iter().any(is_late))
                && let Some(last) = live.iter_mut().rfind(|program| program.end.is_none())
            {
                last.kill(Some(Limit::Time))?;
                backstop = Backstop::new(limits);
            }
            next_tick = started.elapsed() + TICK;
        }
    }
}

pub fn poll(fds: &mut [PollFd], timeout: Duration) -> io::Result<()> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    match rustix::event::poll(fds, Some(&timeout)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Ends programs that wait instead of computing. It counts ticks rather than reading the clock, and waiting
/// for a core is not sleeping, so neither a busy machine nor a suspended one uses it up.
struct Backstop {
    asleep_seconds: f64,
    total_seconds: f64,
}

impl Backstop {
    fn new(limits: Limits) -> Backstop {
        Backstop { asleep_seconds: 3.0 * limits.cpu_seconds + 5.0, total_seconds: 100.0 * limits.cpu_seconds + 60.0 }
    }

    fn has_run_out(&mut self, is_awake: bool) -> bool {
        self.total_seconds -= TICK.as_secs_f64();
        if !is_awake {
            self.asleep_seconds -= TICK.as_secs_f64();
        }
        self.asleep_seconds < 0.0 || self.total_seconds < 0.0
    }
}
