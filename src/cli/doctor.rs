//! `caseforge doctor`.

use anyhow::Result;
use serde_json::json;

use super::terminal::Terminal;
use super::{Status, flags};
use crate::exec::{Checked, Health, Settings, check_machine};
use crate::language::{self, Language};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    execution: flags::RunFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let settings = args.execution.settings()?;
    let toolchains = language::ALL.iter().filter_map(|language| toolchain(language, &settings)).collect();
    let checks = check_machine(&settings, toolchains);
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

/// A missing toolchain is a problem only if the user has named it. `None` for Python, which is examined in depth.
fn toolchain(language: &Language, settings: &Settings) -> Option<Checked> {
    let (support, choice) = (language.support?, settings.toolchains.get(language.id));
    let (status, detail, remedy) = match support.find_toolchain(&choice.cloned().unwrap_or_default()) {
        Ok(found) => (Health::Ok, format!("{} at {}", found.version, found.executable.display()), None),
        Err(error) if choice.is_some() => {
            (Health::Problem, format!("{error:#}"), Some(format!("correct [toolchains.{}]", language.id)))
        }
        Err(error) => {
            (Health::Ok, format!("{error:#}; for cases in {}, {}", language.name, support.install_hint()), None)
        }
    };
    Some(Checked { area: "toolchains", name: support.tool_name().to_owned(), status, detail, remedy })
}
