//! `caseforge mutate`.

use std::sync::Arc;

use anyhow::Result;

use super::{Status, Terminal, flags, tally};
use crate::pipeline::mutate::{MutatedCase, mutate};
use crate::text::{counted, percent, some_of};

/// `--all` and `--json` give the rest.
const MOST_CASES_SHOWN: usize = 10;
const MOST_SURVIVORS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,

    /// Exit 1 if a case's checks catch less than this share of its mutants, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    min_score: Option<f64>,

    /// Show every survivor of every case, not only ten each of the ten weakest
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    sampling: flags::SamplingFlags,

    #[command(flatten)]
    execution: flags::RunFlags,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a share from 0 to 1, such as 0.9")
}

pub fn run(args: Args, terminal: &Arc<Terminal>) -> Result<Status> {
    let (paths, sampling) = (&args.records.paths, args.sampling.chosen());
    let (mutated, executions) =
        args.execution.run(terminal, |executor| mutate(paths, sampling, executor, &**terminal))?;
    tally::show_passed_over(&mutated.tally, terminal);
    tally::show_rejections(&mutated.tally.rejections, terminal);
    tally::show_skipped(&mutated.skipped, terminal);

    let distinct: Vec<_> = mutated.cases.iter().filter(|case| case.same_as.is_none()).collect();
    let is_weak = |case: &&&MutatedCase| !case.strength.survivors.is_empty() || !case.strength.unreached.is_empty();
    let weak: Vec<_> = distinct.iter().filter(is_weak).collect();
    let [most_cases, most_survivors] =
        if args.all { [usize::MAX; 2] } else { [MOST_CASES_SHOWN, MOST_SURVIVORS_SHOWN] };
    if !terminal.wants_json() {
        for case in weak.iter().take(most_cases) {
            show_case(case, &mutated.cases, most_survivors, terminal);
        }
        if weak.len() > most_cases {
            terminal.say(&format!("and {} more with survivors; --all shows them", weak.len() - most_cases));
        }
    }
    let mutants: usize = distinct.iter().map(|case| case.strength.mutants).sum();
    let killed: usize = distinct.iter().map(|case| case.strength.killed).sum();
    terminal.say(&format!("{}; {}", tally::counts_line(&mutated.tally), tally::executions_line(executions)));
    terminal.say(&format!(
        "{} measured, {} skipped: {killed} of {} killed ({})",
        counted(mutated.cases.len(), "case"),
        mutated.skipped.len(),
        counted(mutants, "mutant"),
        percent(killed, mutants)
    ));

    let least = args.min_score.unwrap_or(0.0);
    let below: Vec<_> = mutated.cases.iter().filter(|case| case.score < least).map(|case| &case.id).collect();
    // A gate must not pass because nothing went through it.
    let proves_nothing = args.min_score.is_some() && mutated.cases.is_empty();
    if !below.is_empty() {
        let message = format!("{} below --min-score {least}: {}", counted(below.len(), "case"), some_of(&below, 10));
        terminal.error(&message, Some("add checks that catch the survivors, or run `caseforge harden`"));
    } else if proves_nothing {
        terminal.error("no case could be measured against --min-score", None);
    }
    if terminal.wants_json() {
        let mut json = tally::to_json(&mutated.tally, executions);
        json["mutants"] = mutants.into();
        json["killed"] = killed.into();
        json["cases"] = serde_json::to_value(&mutated.cases)?;
        json["skipped"] = serde_json::to_value(&mutated.skipped)?;
        terminal.json(&json)?;
    }
    Ok(Status::finding_if(!below.is_empty() || proves_nothing || !mutated.tally.rejections.is_empty()))
}

fn show_case(case: &MutatedCase, all: &[MutatedCase], most_survivors: usize, terminal: &Terminal) {
    let strength = &case.strength;
    let variants: Vec<_> = all.iter().filter(|it| it.same_as.as_ref() == Some(&case.id)).map(|it| &it.id).collect();
    let also = if variants.is_empty() { String::new() } else { format!(" (and {})", some_of(&variants, 5)) };
    let (mutants, score) = (counted(strength.mutants, "mutant"), percent(strength.killed, strength.mutants));
    terminal.say(&format!("{}{also}: {} of {mutants} killed ({score})", case.id, strength.killed));
    let place =
        |path: &str, line: usize| if path.is_empty() { format!("line {line}") } else { format!("{path}:{line}") };
    for line in &strength.unreached {
        terminal.say(&format!("  no check reaches {}: {}", place(&line.path, line.line), line.text));
    }
    for survivor in strength.survivors.iter().take(most_survivors) {
        terminal.say(&format!("  {}, {}", place(&survivor.path, survivor.line), survivor.kind));
        terminal.say_code(&survivor.diff.lines().map(|line| format!("    {line}\n")).collect::<String>());
    }
    if strength.survivors.len() > most_survivors {
        terminal.say(&format!("  and {} more; --all shows them", strength.survivors.len() - most_survivors));
    }
    terminal.say("");
}
