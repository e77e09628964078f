//! Removes a temporary path if caseforge dies before it has done so itself.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// A shell that waits for the end of its standard input, which only our death brings. Dropping it dismisses it.
pub struct Janitor(Option<Child>);

impl Janitor {
    /// Best effort: where no shell can start, a kill leaves the path behind.
    pub fn of(path: &Path) -> Janitor {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"read -r _; [ -d "$DOOMED" ] && chmod -R u+rwx "$DOOMED"; rm -rf "$DOOMED""#]);
        // In a group of its own, so that Ctrl-C does not reach it.
        shell.env_clear().env("PATH", "/usr/bin:/bin").env("DOOMED", path).current_dir("/").process_group(0);
        Janitor(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.kill().and_then(|()| shell.wait());
        }
    }
}
