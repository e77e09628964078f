//! Warns when many samples hold no usable code. The score then measures how they were drawn, and not the model.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::summary::SampleTally;
use crate::grade::Flaw;
use crate::progress::Progress;
use crate::text::counted;

/// One sample in this many moves a score by more than the differences that people report.
const MANY_IS_ONE_IN: usize = 20;

pub fn warn(graded: &[SampleTally], progress: &dyn Progress) {
    let scorable = graded.iter().filter(|sample| sample.result.is_scorable);
    let flaws: Vec<_> = scorable.map(|sample| (sample.line, sample.result.flaw)).collect();
    if let Some(warning) = warning(&flaws) {
        progress.warn(&warning);
    }
}

/// `samples` are the line of each in the predictions, and its flaw.
fn warning(samples: &[(u64, Option<Flaw>)]) -> Option<String> {
    let mut lines: BTreeMap<Flaw, Vec<u64>> = BTreeMap::new();
    for (line, flaw) in samples {
        if let Some(flaw) = flaw {
            lines.entry(*flaw).or_default().push(*line);
        }
    }
    let count: usize = lines.values().map(Vec::len).sum();
    if count * MANY_IS_ONE_IN < samples.len() {
        return None;
    }
    let mut causes = Vec::from_iter(lines);
    causes.sort_by_key(|(_, lines)| Reverse(lines.len()));
    let remedy = remedy(causes.first()?.0);
    let each: Vec<_> =
        causes.iter().map(|(flaw, lines)| format!("{} {} (line {})", lines.len(), cause(*flaw), lines[0])).collect();
    Some(format!("no usable code in {count} of {}: {}; {remedy}", counted(samples.len(), "sample"), each.join(", ")))
}

fn cause(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::UnfinishedThinking => "cut off while thinking",
        Flaw::UnfinishedCode => "cut off inside the code",
        Flaw::Empty => "empty",
        Flaw::ProseOnly => "with only prose",
        Flaw::ForeignBlocks => "with no block of Python for a file of the task",
        Flaw::WrongName => "with the wrong function name",
        Flaw::DiffDoesNotApply => "with a diff that does not apply",
    }
}

fn remedy(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::UnfinishedThinking | Flaw::UnfinishedCode => "raise the model's token limit",
        Flaw::Empty => "check the stop sequences, and that the requests succeeded",
        Flaw::ProseOnly | Flaw::ForeignBlocks => "check that the model was shown each task's `input`",
        Flaw::WrongName => "check that the ids match the tasks, and that the prompt names the function",
        Flaw::DiffDoesNotApply => "ask for whole files",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warning_for(flaws: &[Flaw], samples: u64) -> Option<String> {
        warning(&(1..=samples).map(|line| (line, flaws.get(line as usize - 1).copied())).collect::<Vec<_>>())
    }

    #[test]
    fn the_commonest_cause_comes_first_and_gives_the_remedy() {
        assert_eq!(
            warning_for(&[Flaw::UnfinishedThinking, Flaw::DiffDoesNotApply, Flaw::DiffDoesNotApply], 60).unwrap(),
            "no usable code in 3 of 60 samples: 2 with a diff that does not apply (line 2), 1 cut off while thinking \
             (line 1); ask for whole files"
        );
    }

    #[test]
    fn a_few_are_no_cause_for_a_warning() {
        assert_eq!(warning_for(&[Flaw::Empty], 21), None);
        assert_eq!(warning_for(&[], 0), None);
    }
}
