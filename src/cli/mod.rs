//! Flags to options, progress, messages and exit codes. The only module that prints.

mod attest;
mod audit;
mod build;
mod build_config;
mod cache;
mod check;
mod compare;
mod config;
mod convert;
mod diff;
mod doctor;
mod exhaustion;
mod flags;
mod groups;
mod harden;
mod help;
mod import;
mod leaks;
mod logging;
mod mutate;
mod new;
mod report;
mod scan;
mod score;
mod serve;
mod tally;
mod terminal;
mod verify;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub use exhaustion::NamingLimits;
use terminal::Terminal;

const AFTER_HELP: &str = "`caseforge COMMAND --help` gives its flags and an example.\n\
    Exit codes: 0 done; 1 a finding about the data; 2 could not run.";

/// Turns archives of executable bug cases into verified, leak-free evaluation datasets
#[derive(Parser)]
#[command(name = "caseforge", version, after_help = AFTER_HELP, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print the result as one JSON object on standard output
    #[arg(long, global = true, display_order = 900)]
    json: bool,

    /// Log the interpreter, what ran and why the cache missed to standard error; twice for more detail
    #[arg(long, short, global = true, action = clap::ArgAction::Count, display_order = 901)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Run the cases, divide them into splits and write a dataset
    Build(Box<build::Args>),
    /// Validate records and their hashes; run nothing
    Check(check::Args),
    /// Run the cases, check their labels, and show what changed since their last run
    Verify(verify::Args),
    /// Show which records must stay in one split, and why; run nothing
    Groups(groups::Args),
    /// Find related cases that are in different splits
    Leaks(leaks::Args),
    /// Find a dataset's cases inside training data
    Scan(scan::Args),
    /// Prove that a dataset is whole, consistent and free of leaks
    Audit(audit::Args),
    /// Sign a statement of what a dataset is, and what it was built from
    Attest(attest::Args),
    /// Show what changed between two datasets
    Diff(diff::Args),
    /// Turn another benchmark into records
    Import(import::Args),
    /// Grade model repairs
    Score(score::Args),
    /// Grade answers from standard input, one JSON line each, for as long as it is open
    Serve(serve::Args),
    /// Say whether scored runs differ, task by task
    Compare(compare::Args),
    /// Measure how many small faults each case's checks catch
    Mutate(mutate::Args),
    /// Save the records with a generated suite that catches more
    Harden(harden::Args),
    /// Write a static site about a dataset
    Report(report::Args),
    /// Write a small working case to start from
    New(new::Args),
    /// Save cases as folders of plain files, or as JSON
    Convert(convert::Args),
    /// Show or clear the cache of executions
    Cache(cache::Args),
    /// Check the sandbox, interpreters, limits and cache of this machine
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Run programs for a Dask worker, which starts this itself
    #[command(hide = true)]
    Worker,
}

/// How a command that could run ended.
#[derive(Clone, Copy)]
enum Status {
    Done,
    Finding,
}

impl Status {
    fn finding_if(has_finding: bool) -> Self {
        if has_finding { Self::Finding } else { Self::Done }
    }
}

/// Every command and flag, with its help.
pub fn command() -> clap::Command {
    help::with_jobs_and_examples(Cli::command())
}

pub fn main() -> ExitCode {
    exhaustion::prepare();
    crate::parallel::on_large_stack(|| Ok(parse_and_run())).unwrap_or_else(|error| fail(&error, &Terminal::new(false)))
}

fn parse_and_run() -> ExitCode {
    let cli = Cli::from_arg_matches_mut(&mut command().get_matches()).unwrap_or_else(|error| error.exit());
    let terminal = Arc::new(Terminal::new(cli.json));
    logging::start(cli.verbose, &terminal);
    match run(cli.command, &terminal).and_then(|status| terminal.finish().map(|()| status)) {
        Ok(Status::Done) => ExitCode::SUCCESS,
        Ok(Status::Finding) => ExitCode::from(1),
        Err(error) => fail(&error, &terminal),
    }
}

fn fail(error: &anyhow::Error, terminal: &Terminal) -> ExitCode {
    let hint = exhaustion::hint_for(error);
    terminal.error(&format!("{error:#}"), hint.as_deref().or(crate::error::hint_of(error)));
    ExitCode::from(2)
}

/// The allocator keeps freed memory for a second, which on a million records raises the peak by a tenth. Giving it back
/// at once would make reusing large buffers much slower.
fn free_memory_soon() {
    const MILLISECONDS: std::ffi::c_long = 10;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, MILLISECONDS);
}

fn run(command: Command, terminal: &Arc<Terminal>) -> Result<Status> {
    if matches!(command, Command::Build(_) | Command::Audit(_)) {
        free_memory_soon();
    }
    match command {
        Command::Build(args) => build::run(*args, &Cli::command(), terminal),
        Command::Attest(args) => attest::run(args, terminal),
        Command::Check(args) => check::run(args, terminal),
        Command::Verify(args) => verify::run(args, terminal),
        Command::Groups(args) => groups::run(args, terminal),
        Command::Leaks(args) => leaks::run(args, terminal),
        Command::Scan(args) => scan::run(args, terminal),
        Command::Audit(args) => audit::run(args, terminal),
        Command::Diff(args) => diff::run(args, terminal),
        Command::Import(args) => import::run(args, terminal),
        Command::Score(args) => score::run(args, terminal),
        Command::Serve(args) => serve::run(args, terminal),
        Command::Compare(args) => compare::run(args, terminal),
        Command::Mutate(args) => mutate::run(args, terminal),
        Command::Harden(args) => harden::run(args, terminal),
        Command::Report(args) => report::run(args, terminal),
        Command::New(args) => new::run(args, terminal),
        Command::Convert(args) => convert::run(args, terminal),
        Command::Cache(args) => cache::run(args, terminal),
        Command::Doctor(args) => doctor::run(args, terminal),
        Command::Worker => {
            let mut scanning = crate::scan::ScanWorker::default();
            crate::exec::serve_worker(|job| scanning.answer(job)).map(|()| Status::Done)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "caseforge", &mut script);
            terminal.write(&script);
            Ok(Status::Done)
        }
    }
}
