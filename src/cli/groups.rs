//! `caseforge groups`.

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal, flags, tally};
use crate::pipeline::groups::{Grouped, groups};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    records: flags::Records,

    /// Print the chain of links between two cases
    #[arg(long, num_args = 2, value_names = ["ID", "ID"], action = clap::ArgAction::Set)]
    why: Vec<String>,

    #[command(flatten)]
    linking: flags::Linking,

    #[command(flatten)]
    grouping: flags::Grouping,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    let why = args.why.as_array().map(|ids: &[String; 2]| ids.each_ref().map(String::as_str));
    let Grouped { groups, chain, tally } =
        groups(&args.records.paths, args.linking.similarity, &args.grouping.group_by, why, terminal)?;
    tally::show_passed_over(&tally, terminal);
    tally::show_rejections(&tally.rejections, terminal);
    let mut json = json!({"groups": groups, "rejections": tally.rejections});
    if let Some([from, to]) = why {
        match chain.as_deref() {
            None => terminal.say(&format!("{from} and {to} are not linked")),
            Some([]) => terminal.say(&format!("{from} is one case")),
            Some(chain) => chain.iter().for_each(|link| terminal.say(&link.message)),
        }
        json["chain"] = json!(chain);
    } else {
        for group in &groups {
            let remark = if group.joined_beyond_labels { ", joined beyond labels" } else { "" };
            let size = counted(group.ids.len(), "record");
            terminal.say(&format!("{} ({size}{remark}): {}", group.split_group, group.ids.join(" ")));
        }
        let joined = groups.iter().filter(|group| group.joined_beyond_labels).count();
        terminal.say(&format!("{}, {joined} joined beyond their labels", counted(groups.len(), "group")));
    }
    terminal.json(&json)?;
    Ok(Status::finding_if(!tally.rejections.is_empty()))
}
