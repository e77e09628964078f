//! One run of `serve`: a line out for each line in, as soon as it is ready.

use std::io::{self, BufRead, Read};
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Sender;
use serde_json::json;

use super::packages;
use super::pauses::Pauses;
use super::shelf::Shelf;
use super::summary::Graded;
use super::trials;
use crate::dataset::{BuildOptions, Dataset};
use crate::error::{catch_panic, hint_of};
use crate::exec::Executor;
use crate::grade::{GradingRules, Verdict};
use crate::parallel;
use crate::progress::Progress;
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::id_of;
use crate::text::excerpt;

const LONGEST_LINE: u64 = 64 << 20;
/// These wait while a task is tried, so that requests for other tasks need not.
const SPARE_THREADS: usize = 12;
const LAYOUT: &str = r#"a request is one line such as {"id": "TOLL-1", "completion": "def solve(...): ..."}"#;

/// Why a line got no result.
enum Fault {
    Request(String),
    /// Our own failure, which says nothing about the answer.
    Server(anyhow::Error),
}

pub struct Serving {
    dataset: Dataset,
    rules: GradingRules,
    pauses: Pauses,
}

impl Serving {
    pub fn open(folder: &Path, rules: GradingRules) -> Result<Self> {
        Ok(Self { dataset: trials::open(folder)?, rules, pauses: Pauses::default() })
    }

    pub fn build_options(&self) -> &BuildOptions {
        &self.dataset.manifest.options
    }

    /// Returns once `requests` has ended and each has its line.
    pub fn serve(
        &self,
        requests: impl BufRead,
        respond: impl Fn(&str) + Sync,
        executor: &Executor,
        progress: &dyn Progress,
    ) -> Result<()> {
        let shelf = Shelf::fill(&self.dataset, &self.rules, executor, progress)?;
        let threads = executor.concurrency() + SPARE_THREADS;
        let (sender, receiver) = crossbeam_channel::bounded::<(u64, Option<Vec<u8>>)>(threads);
        thread::scope(|scope| {
            let work = || {
                for (line, text) in &receiver {
                    respond(&self.response(line, text, &shelf, executor));
                    self.pauses.note_response();
                }
            };
            // Dropping it, also on an error, is what ends the workers.
            let sender = sender;
            for _ in 0..threads {
                parallel::worker().spawn_scoped(scope, work).context("cannot start a thread")?;
            }
            parallel::worker()
                .spawn_scoped(scope, || self.pauses.use_each(executor))
                .context("cannot start a thread")?;
            let read = self.read_requests(requests, &sender);
            self.pauses.end();
            read
        })
    }

    fn read_requests(&self, mut requests: impl BufRead, sender: &Sender<(u64, Option<Vec<u8>>)>) -> Result<()> {
        for line in 1.. {
            let text = match next_line(&mut requests).context("cannot read standard input")? {
                Line::End => break,
                Line::Text(text) if text.trim_ascii().is_empty() => continue,
                Line::Text(text) => Some(text),
                Line::TooLong => None,
            };
            self.pauses.note_request();
            sender.send((line, text))?;
        }
        Ok(())
    }

    /// `text` is `None` for a line that was too long to keep.
    fn response(&self, line: u64, text: Option<Vec<u8>>, shelf: &Shelf, executor: &Executor) -> String {
        let request = parse(text);
        let tag =
            request.as_ref().ok().and_then(|request| request.get("tag")).map(|tag| pyjson::dumps(tag, Style::Plain));
        let graded = request.and_then(|request| {
            let graded = catch_panic(|| self.grade(line, &request, shelf, executor));
            graded.unwrap_or_else(|| Err(Fault::Server(anyhow!("caseforge failed on this request, which is a bug"))))
        });
        let mut response = match graded {
            Ok(graded) => json!(graded),
            Err(Fault::Request(cause)) => json!({"line": line, "error": cause, "fault": "request"}),
            Err(Fault::Server(error)) => {
                let hint = hint_of(&error).map(|hint| format!("; {hint}")).unwrap_or_default();
                json!({"line": line, "error": format!("{error:#}{hint}"), "fault": "server"})
            }
        }
        .to_string();
        // The tag may hold what only Python's JSON can, such as a huge integer.
        response.pop();
        format!("{response},\"tag\":{}}}\n", tag.as_deref().unwrap_or("null"))
    }

    fn grade(&self, line: u64, request: &Object, shelf: &Shelf, executor: &Executor) -> Result<Graded, Fault> {
        let id = id_of(request);
        if id.is_empty() {
            return Err(Fault::Request(format!("it has no `id`; {LAYOUT}")));
        }
        let task =
            shelf.task(&id).ok_or_else(|| Fault::Request(format!("no task has the id {:?}", excerpt(&id, 200))))?;
        let answer = match request.get("completion") {
            Some(Value::Text(text)) => text.escaped(),
            None if request.has_key("completion") => "".into(),
            None => return Err(Fault::Request(format!("it has no `completion`; {LAYOUT}"))),
            Some(other) => return Err(Fault::Request(format!("its `completion` is {}, not text", other.kind()))),
        };
        let verdict = match &*shelf.grader(task).map_err(Fault::Server)? {
            Ok(grader) => {
                self.pauses.note_interpreter(grader.python());
                grader.grade(&answer, executor).map_err(Fault::Server)?
            }
            Err(unscorable) => Verdict::of_unscorable(&unscorable.reason),
        };
        packages::missing_modules(packages::modules_lacked_by(&verdict), shelf.trials.lacks_packages)
            .map_err(Fault::Server)?;
        let dataset_sha256 = self.dataset.manifest.dataset_sha256.clone();
        Ok(Graded {
            id,
            sample: task.next_sample(),
            verdict,
            task: task.id.clone(),
            split: task.split.clone(),
            line,
            dataset_sha256,
        })
    }
}

fn parse(text: Option<Vec<u8>>) -> Result<Object, Fault> {
    let text = text.ok_or_else(|| Fault::Request(format!("the line is longer than {} MiB", LONGEST_LINE >> 20)))?;
    let text = str::from_utf8(&text).map_err(|_| Fault::Request("the line is not UTF-8".into()))?;
    match pyjson::parse(text.trim_start_matches('\u{feff}'), Rules::Python) {
        Ok(Value::Object(request)) => Ok(request),
        Ok(other) => Err(Fault::Request(format!("it is {}; {LAYOUT}", other.kind()))),
        Err(error) => Err(Fault::Request(format!("it is not JSON: {error}; {LAYOUT}"))),
    }
}

enum Line {
    Text(Vec<u8>),
    TooLong,
    End,
}

fn next_line(requests: &mut impl BufRead) -> io::Result<Line> {
    let mut text = Vec::new();
    match requests.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut text)? as u64 {
        0 => Ok(Line::End),
        LONGEST_LINE if !text.ends_with(b"\n") => requests.skip_until(b'\n').map(|_| Line::TooLong),
        _ => Ok(Line::Text(text)),
    }
}
