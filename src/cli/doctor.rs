//! `caseforge doctor`.

use anyhow::Result;
use serde_json::json;

use super::terminal::Terminal;
use super::{Status, flags};
use crate::exec::{Health, check_machine};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let checks = check_machine(&args.execution.settings()?);
    let mut area = "";
    for checked in &checks {
        if checked.area != area {
            area = checked.area;
            terminal.say(area);
        }
        let status = match checked.status {
            Health::Ok => "ok",
            Health::Warning => "warning",
            Health::Problem => "problem",
        };
        terminal.say(&format!("  {status:<8} {}: {}", checked.name, checked.detail));
        if let Some(remedy) = &checked.remedy {
            terminal.say(&format!("  {:<8} remedy: {remedy}", ""));
        }
    }
    let count = |status| checks.iter().filter(|checked| checked.status == status).count();
    let (problems, warnings) = (count(Health::Problem), count(Health::Warning));
    terminal.say(&format!("{}, {}", counted(problems, "problem"), counted(warnings, "warning")));
    terminal.json(&json!({"checks": checks, "problems": problems, "warnings": warnings}))?;
    Ok(Status::finding_if(problems > 0))
}
