//! References that are generated from the code. `make generated` rewrites them.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use caseforge::{audit, dataset, record, scan, split};
use clap::{Arg, Command};
use schemars::{JsonSchema, schema_for};

use crate::common::ROOT;

#[track_caller]
fn assert_current(path: &str, expected: &str) {
    let full_path = Path::new(ROOT).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&full_path, expected).unwrap();
    }
    assert!(fs::read_to_string(full_path).is_ok_and(|text| text == expected), "{path} is stale; run `make generated`");
}

/// Every `reason` that a command's JSON or `rejected.jsonl` can hold.
#[derive(JsonSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "only its schema is used")]
enum Reasons {
    /// From `build`, `check`, `verify`, `groups` and `leaks`.
    Rejection(record::Reason),
    /// From `leaks` and `groups --why`.
    Link(split::LinkKind),
    /// From `audit`.
    Audit(audit::Reason),
    /// From `scan`.
    Scan(scan::Reason),
}

#[test]
fn the_schemas_follow_the_types() {
    let schemas = [
        ("record", schema_for!(record::Fields)),
        ("cases", schema_for!(dataset::CaseRow)),
        ("checks", schema_for!(dataset::CheckRow)),
        ("tasks", schema_for!(dataset::TaskRow)),
        ("sources", schema_for!(dataset::SourceRow)),
        ("rejected", schema_for!(dataset::RejectedRow)),
        ("manifest", schema_for!(dataset::Manifest)),
        ("reasons", schema_for!(Reasons)),
    ];
    for (name, schema) in schemas {
        assert_current(&format!("schema/{name}.schema.json"), &format!("{:#}\n", schema.as_value()));
    }
}

fn argument_row(arg: &Arg) -> String {
    let values: Vec<_> = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let value = match arg.get_value_names() {
        _ if !arg.get_action().takes_values() => String::new(),
        _ if !values.is_empty() => values.join("|"),
        names => names.unwrap_or_default().join(" "),
    };
    let name = format!("{} {value}", arg.get_long().map(|long| format!("--{long}")).unwrap_or_default());
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let (help, described_default) = help.split_once(" [default: ").unwrap_or((&help, ""));
    let default = match arg.get_default_values() {
        [value] if arg.get_action().takes_values() => format!("`{}`", value.display()),
        _ => described_default.trim_end_matches(']').to_owned(),
    };
    format!("| `{}` | {} | {default} |\n", name.trim().replace('|', "\\|"), help.replace('|', "\\|"))
}

fn argument_table<'a>(args: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = args.map(argument_row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning | Default |\n|---|---|---|\n{rows}") }
}

#[test]
fn the_command_reference_follows_the_flags() {
    const MARK: &str = "<!-- The rest of this page is written by `make generated`. -->\n";
    let page = fs::read_to_string(Path::new(ROOT).join("docs/commands.md")).unwrap();
    let mut text = page.split(MARK).next().unwrap().to_owned() + MARK;
    let mut root = caseforge::cli::command();
    root.build();
    let executes = |arg: &&Arg| arg.get_help_heading() == Some("Execution");
    for command in root.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help") {
        let usage = Command::render_usage(&mut command.clone()).to_string().replace("Usage: ", "");
        let (name, about) = (command.get_name(), command.get_about().unwrap());
        let example = command.get_after_help().unwrap().to_string().replace("Example:\n  ", "");
        write!(text, "\n## {name}\n\n{about}. For example: `{example}`\n\n```text\n{usage}\n```\n").unwrap();
        text += &argument_table(
            command
                .get_arguments()
                .filter(|arg| !executes(arg) && !["help", "json", "verbose"].contains(&arg.get_id().as_str())),
        );
        if command.get_arguments().any(|arg| executes(&arg)) {
            text += "\nIt also takes the [execution flags](#execution-flags).\n";
        }
    }
    text += "\n## Execution flags\n";
    text += &argument_table(root.find_subcommand("verify").unwrap().get_arguments().filter(executes));
    assert_current("docs/commands.md", &text);
}

#[test]
fn the_table_of_fields_agrees_with_the_types() {
    let properties = |schema: schemars::Schema| -> BTreeSet<String> {
        schema.as_value()["properties"].as_object().unwrap().keys().cloned().collect()
    };
    let listed: BTreeSet<_> = record::field_names(|_| true).map(String::from).collect();
    assert!(properties(schema_for!(record::Fields)).is_subset(&listed));
    let columns = record::field_names(|field| field.storage == record::Storage::Column).map(String::from);
    assert_eq!(columns.collect::<BTreeSet<_>>(), &properties(schema_for!(dataset::CaseRow)) & &listed);
}
