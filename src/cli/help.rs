//! What `--help` shows beyond the flags: the commands by job, and an example of each.

use std::fmt::Write as _;

use clap::Command;
use clap::builder::StyledStr;

/// Each job with an example of each of its commands. An example starts with its command's name.
#[rustfmt::skip]
const JOBS: [(&str, &[&str]); 6] = [
    ("Write cases", &[
        "new LEAP-1 --folder --out cases",
        "import HumanEval.jsonl.gz --out records/humaneval.jsonl",
        "check records",
        "verify records --write records",
        "convert records --to folders --out cases",
    ]),
    ("Strengthen their tests", &["mutate records", "harden records --write hardened"]),
    ("Build and publish a dataset", &[
        "build records --lock records/splits.lock --out out/dataset",
        "audit out/dataset --records records --replay",
        "attest out/dataset --key signing_key --out dataset.intoto.json",
        "diff old/dataset out/dataset",
        "report out/dataset --out out/report",
    ]),
    ("Find leaks", &[
        "groups records --why TOLL-1 TOLL-2",
        "leaks train=train.jsonl test=test.jsonl",
        "scan out/dataset corpus/ --split test",
    ]),
    ("Score models", &[
        "score out/dataset --predictions answers.jsonl --out results.jsonl",
        "compare out/dataset small=small.jsonl large=large.jsonl",
        "serve out/dataset",
    ]),
    ("Set up this machine", &["doctor --python .venv", "cache clear", "completions bash"]),
];

fn name_in(example: &str) -> &str {
    example.split(' ').next().unwrap_or_default()
}

/// clap can only list the commands under one heading, so the list is part of the template.
pub fn with_jobs_and_examples(mut root: Command) -> Command {
    let (heading, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, examples) in JOBS {
        _ = writeln!(template, "\n{heading}{job}:{heading:#}");
        for example in examples {
            root = root.mut_subcommand(name_in(example), |command| {
                let about = command.get_about().map(ToString::to_string).unwrap_or_default();
                _ = writeln!(template, "  {literal}{:width$}{literal:#}  {about}", command.get_name());
                command.after_help(format!("{heading}Example:{heading:#}\n  caseforge {example}"))
            });
        }
    }
    _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_listed_once_and_has_an_example_that_parses() {
        let mut root = crate::cli::command();
        let list = root.render_help().to_string();
        for command in root.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help") {
            let name = command.get_name();
            assert_eq!(list.matches(&format!("\n  {name} ")).count(), 1, "{name}");
            let help = command.clone().render_long_help().to_string();
            let example = help.split_once("Example:\n").unwrap().1;
            let parsed = crate::cli::command().try_get_matches_from(example.split_whitespace()).unwrap();
            assert_eq!(parsed.subcommand_name(), Some(name));
        }
    }
}
