//! The runs' answers on the page of a case: each as a diff, with its first failing check.

use std::collections::HashSet;

use anyhow::Result;
use maud::{Markup, html};

use super::Results;
use super::sample::{Code, FailedCheck, Failure, Sample, Secrets, UNSCORABLE};
use crate::case::{BROKEN, Case, Files, HARNESS, Observation, Outcome, answer_paths, heading_start, joined_source};
use crate::code::Module;
use crate::dataset::CaseRow;
use crate::language::Language;
use crate::pyjson::{self, Object, Rules, Value};
use crate::report::catalog::Catalog;
use crate::report::diff::Diff;
use crate::report::listing::Listing;
use crate::report::page::{amount, name, number, outcome_pill, prose};
use crate::report::{checks, files};
use crate::score::comparison::Attempts;

pub fn section(results: &Results, catalog: &Catalog, position: usize, row: &CaseRow, case: &Case) -> Result<Markup> {
    let task = results.task_of[position];
    let mut cards = Vec::new();
    if let Some(task) = task.filter(|&task| results.standing(task) != super::Standing::Unanswered) {
        let secrets = Secrets {
            withheld: &catalog.entries[position].withheld,
            hides_repairs: catalog.hides_repairs_of(position),
            task_lacks_repair: results.lacking_repair.contains(&task),
        };
        for (run, (run_name, attempts)) in results.runs.names().zip(results.runs.attempts(task)).enumerate() {
            let samples = results.samples(run, task)?.into_iter();
            let samples: Vec<_> = samples.map(|sample| sample.redacted(row, case, &secrets)).collect();
            cards.push(html! { article.card id={ "answer-" (run) } { (card(run_name, attempts, &samples, case)) } });
        }
    }
    Ok(html! {
        section #answers {
            h2 { "Answers" }
            @match task {
                None => p.quiet { "This case gives no task." },
                Some(_) if cards.is_empty() => p.quiet { "No run answers this task." },
                Some(task) => {
                    @let shared = &results.runs.tasks()[task];
                    @if shared.case_ids.len() > 1 {
                        p.quiet { (number(shared.case_ids.len())) " variants share the task " span.id { (name(&shared.id)) } ", and so these answers." }
                    }
                    @if !results.counts(task) {
                        p.quiet { "This task is in no figure of the overview: a run could not score it, or does not answer its split." }
                    }
                }
            }
            @for card in cards { (card) }
        }
    })
}

fn card(run: &str, attempts: Attempts, samples: &[Sample], case: &Case) -> Markup {
    html! {
        header {
            h3 { (name(run)) }
            p.verdict { @match samples {
                [] => span.pill.held { "no answer" },
                [only] => (pill(only)),
                _ => { (number(attempts.passed)) " of " (amount(attempts.samples, "sample")) " passed" }
            } }
        }
        @if let [only] = samples {
            (answer(only, case))
        } @else {
            @for (index, sample) in samples.iter().enumerate() {
                details.run open[index == 0] {
                    summary { "Sample " @if let Some(number) = sample.number { (number) " " } (pill(sample)) }
                    (answer(sample, case))
                }
            }
        }
        @if attempts.samples > samples.len() {
            p.aside { "The results have the rest: " (amount(attempts.samples - samples.len(), "sample")) "." }
        }
    }
}

fn pill(sample: &Sample) -> Markup {
    match serde_json::from_value::<Outcome>(sample.outcome.as_str().into()) {
        Ok(outcome) => outcome_pill(outcome),
        Err(_) => html! { span.pill.held { @if sample.outcome == UNSCORABLE { (UNSCORABLE) } @else { "not passed" } } },
    }
}

fn answer(sample: &Sample, case: &Case) -> Markup {
    html! {
        @match &sample.code {
            _ if sample.outcome == UNSCORABLE => {}
            Code::Given { text, .. } if text.trim().is_empty() => p.aside { "The reply held no code." },
            Code::Given { text, .. } if case.parts.is_in_parts() => (change_of_files(text, case)),
            Code::Given { text, is_whole } => (change_of_program(text, *is_whole, case)),
            Code::NotRecorded => p.aside { "The results do not hold the answer." },
            Code::TooLong => p.aside { "The answer is too long to show. The results have it." },
            Code::WithheldAsRepair => p.aside { "This answer is withheld: it passes, and so would give the repair away." },
            Code::WithheldWithPrompt => p.aside { "This answer is withheld, as a part of its prompt is." },
        }
        @if !sample.has_passed { div.failure { (failure(&sample.failure)) } }
    }
}

/// An answer to a whole program may leave definitions out, which then stand as they were. So they are not compared.
fn change_of_program(answer: &str, is_whole: bool, case: &Case) -> Markup {
    let Some(broken) = case.stage(BROKEN) else { return change("", answer, case.parts.language) };
    let own = Module::parse(answer);
    let bound: HashSet<_> = own.statements.iter().flat_map(|statement| statement.binds()).collect();
    let has_actions = own.statements.iter().any(|statement| statement.binds().next().is_none());
    let is_replaced = |index: &usize| {
        let mut names = broken.module.statements[*index].binds().peekable();
        if names.peek().is_none() { has_actions } else { names.any(|name| bound.contains(name)) }
    };
    let shown = broken.code();
    let mut replaced: Vec<_> = shown.iter().copied().filter(is_replaced).collect();
    if is_whole || replaced.is_empty() {
        replaced = shown.iter().copied().collect();
    }
    html! {
        (change(&broken.module.render(replaced.iter().copied()), answer, case.parts.language))
        @if replaced.len() < shown.len() { p.aside { "The task’s other statements are not in the answer, and are not compared." } }
    }
}

fn change_of_files(answer: &str, case: &Case) -> Markup {
    let language = case.parts.language;
    let mut shown: Files = answer_paths(case).into_iter().map(|path| (path.to_owned(), String::new())).collect();
    shown.extend(case.parts.stages.get(BROKEN).cloned().unwrap_or_default());
    let joined = joined_source(&shown, language);
    // Joining adds line ends, so both sides go through it.
    match [joined.as_str(), answer].map(|text| split_files(text, &shown, language)) {
        [Some(before), Some(after)] if shown.len() > 1 && before != after => files::changes(&before, &after).markup,
        _ => change(&joined, answer, language),
    }
}

fn change(before: &str, after: &str, language: &Language) -> Markup {
    let diff = Diff::between(&Listing::of_code(language, before), &Listing::of_code(language, after));
    html! { @if diff.removed + diff.added == 0 { p.aside { "The answer changes nothing." } } @else { (diff.markup) } }
}

/// Undoes [`joined_source`] of files with the paths of `like`. `None` if the text is of other files.
fn split_files(joined: &str, like: &Files, language: &Language) -> Option<Files> {
    let comment = format!("{} ", language.comment_mark());
    let mut files = Files::new();
    let mut rest = joined;
    for path in like.keys().rev() {
        let heading = format!("{}{path}\n", heading_start(language));
        let start = if like.keys().next() == Some(path) { 0 } else { rest.rfind(&format!("\n{heading}"))? + 1 };
        let mut text = rest[start..].strip_prefix(&heading)?.to_owned();
        if !language.is_source(path) {
            text = text.split_inclusive(['\n', '\r']).map(|line| line.strip_prefix(&comment).unwrap_or(line)).collect();
        }
        files.insert(path.clone(), text);
        rest = &rest[..start];
    }
    Some(files)
}

fn failure(failure: &Failure) -> Markup {
    let is_of_harness = failure.suite.as_deref().is_none_or(|suite| suite == HARNESS);
    html! {
        @if failure.is_withheld {
            p.aside { "How it fails is withheld, as that may show member-only content." }
        } @else {
            p.aside {
                strong { @if failure.check.is_some() { "First failing check" } @else { "No check was reported" } }
                @if let Some(suite) = failure.suite.as_ref().filter(|_| !is_of_harness) { " in the suite " code { (name(suite)) } }
                @if let Some(set) = failure.fixture_set { " in fixture set " (set) }
            }
        }
        @if let Some(check) = &failure.check {
            @if is_of_harness { (checks::of_harness(&[observation(check)])) } @else { (checks::of_suite(&[observation(check)])) }
        }
        @if let Some(error) = &failure.error { div.output { samp { (prose(error)) } } }
    }
}

fn observation(check: &FailedCheck) -> Observation {
    let value = |json: &str| pyjson::parse(json, Rules::Python).unwrap_or_else(|_| json.into());
    let name = Value::from(check.name.as_str());
    let json = Object::from([
        ("check", name),
        ("actual", value(&check.actual_json)),
        ("expected", value(&check.expected_json)),
    ]);
    Observation { passed: false, json }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::PYTHON;

    #[test]
    fn joined_files_come_apart_again() {
        let texts = [("a.py", "x = 1\n"), ("b.txt", "one\n# two\n"), ("c.py", ""), ("d.py", "# why\ny = 2\n")];
        let files: Files = texts.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect();
        assert_eq!(split_files(&joined_source(&files, &PYTHON), &files, &PYTHON), Some(files.clone()));
        assert_eq!(split_files("x = 1\n", &files, &PYTHON), None);
    }
}
