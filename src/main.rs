use caseforge::cli::NamingLimits;
use mimalloc::MiMalloc;

/// Several threads parse and drop small values all the time, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: NamingLimits<MiMalloc> = NamingLimits(MiMalloc);

fn main() -> std::process::ExitCode {
    caseforge::cli::main()
}
