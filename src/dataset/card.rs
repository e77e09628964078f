//! The Hugging Face dataset card. It follows from the manifest and the rows alone, so an audit can write it again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write as _;

use super::markdown::{fenced, literal, paragraphs, yaml_string};
use super::summary::{Summary, most_common};
use super::{FORMAT_WITH_SUITES, Format, Manifest, Table, columns, licenses};
use crate::digest::Digest;
use crate::record::Tier;
use crate::text::{counted, percent, some_of};

// These bound the card's size, whatever the records hold.
const MOST_CATEGORIES: usize = 100;
const MOST_SPLIT_COLUMNS: usize = 10;
const MOST_ITEMS: usize = 20;
const LONGEST_NAME: usize = 120;
const LONGEST_ITEM: usize = 1000;

const HASH_RECIPE: &str = r#"```python
import hashlib, json, pathlib

lines = []
for table in ("cases", "tasks"):
    for path in pathlib.Path("jsonl", table).glob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            row = json.loads(line)
            body = {k: v for k, v in row.items() if k not in ("split", "split_group", "content_sha256")}
            text = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
            assert hashlib.sha256(text.encode()).hexdigest() == row["content_sha256"], row["id"]
            lines.append(f"{table} {row['content_sha256']} {row['split']}\n")
print(hashlib.sha256("".join(sorted(lines)).encode()).hexdigest())
```
"#;

pub fn render(manifest: &Manifest, summary: &Summary) -> String {
    let sections = [
        front_matter(manifest, summary),
        introduction(manifest, summary),
        splits(manifest),
        categories(manifest, summary),
        strength(summary),
        tables(manifest),
        credits(summary),
        limitations(manifest, summary),
        citation(manifest),
        hashes(manifest),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Whether a card of any wording gives this digest, and makes `datasets` load these files.
pub fn describes(card: &str, manifest: &Manifest) -> bool {
    let front_matter =
        card.strip_prefix("---\n").and_then(|rest| rest.split_once(&format!("\n{}---\n", configs(manifest))));
    front_matter.is_some_and(|(before, _)| !before.contains("---")) && card.contains(&manifest.dataset_sha256)
}

/// Holds no text from records: a licence is one of the Hub's own names.
fn front_matter(manifest: &Manifest, summary: &Summary) -> String {
    let licenses: BTreeSet<_> = summary.licenses.keys().flat_map(|license| licenses::hub_ids(license)).collect();
    let licenses: String = licenses.iter().map(|license| format!("- {license}\n")).collect();
    let languages: String = summary.languages().iter().map(|language| format!("- {}\n", language.id)).collect();
    let size = match manifest.counts.kept {
        ..1_000 => "n<1K",
        1_000..10_000 => "1K<n<10K",
        10_000..100_000 => "10K<n<100K",
        100_000..1_000_000 => "100K<n<1M",
        _ => "1M<n<10M",
    };
    let title = manifest.dataset.name.as_deref().map_or_else(|| manifest.dataset.title().to_owned(), yaml_string);
    format!(
        "---\npretty_name: {title}\nlicense:\n{licenses}task_categories:\n- text-generation\n\
         tags:\n- code\n{languages}- program-repair\n- caseforge\nsize_categories:\n- {size}\n{}---\n",
        configs(manifest)
    )
}

/// Audits hold the cards of earlier releases against this text, so it is fixed for a `format_version`.
fn configs(manifest: &Manifest) -> String {
    let mut yaml = "configs:\n".to_owned();
    for table in filled_tables(manifest) {
        let files: Vec<_> = manifest.table_files(Format::Parquet, table).collect();
        let default = if table == Table::Cases { "  default: true\n" } else { "" };
        // `datasets` keys its cache on the config, and would otherwise serve the old rows after a rebuild.
        let digest = Digest::of_parts(files.iter().flat_map(|(_, entry)| [&entry.path, &entry.sha256]));
        _ = write!(yaml, "- config_name: {}\n{default}  description: files {digest}\n  data_files:\n", table.name());
        for split in &manifest.options.splits {
            // Quoted, since YAML would take the splits `no` and `1` for a boolean and a number.
            if let Some((file, _)) = files.iter().find(|(file, _)| file.split == split.name) {
                let pattern = format!("parquet/{}/{}-*-of-{:05}.parquet", table.name(), split.name, file.shards);
                let path = if file.shards == 1 { file.path() } else { pattern };
                _ = write!(yaml, "  - split: \"{}\"\n    path: \"{path}\"\n", split.name);
            }
        }
    }
    yaml
}

/// A config without files would fail to load.
pub(super) fn filled_tables(manifest: &Manifest) -> impl Iterator<Item = Table> {
    Table::ALL.into_iter().filter(|&table| manifest.table_files(Format::Parquet, table).next().is_some())
}

fn introduction(manifest: &Manifest, summary: &Summary) -> String {
    let form = match manifest.format_version {
        FORMAT_WITH_SUITES.. => "each with its suites of tests",
        _ => "as whole programs that check themselves",
    };
    let about = &manifest.dataset;
    let mut text = format!("# {}\n\n", literal(about.title(), usize::MAX).replace('#', "\\#"));
    text += &paragraphs(about.description.as_deref().unwrap_or_default());
    let version = about.version.as_ref().map(|version| format!("Version {}", literal(version, usize::MAX)));
    let date = about.date_published.as_ref().map(|date| format!("Published {date}"));
    let facts: Vec<_> =
        [version, date, about.url.as_ref().map(|url| format!("<{url}>"))].into_iter().flatten().collect();
    if !facts.is_empty() {
        _ = write!(text, "{}\n\n", facts.join(" · "));
    }
    text += &format!(
        "{} of bugs in {}, {form}: `broken` shows the failure, `attempt` is a fix that does not work, \
         and `fixed` is the repair. Every program was run when the dataset was built, and its output is stored beside \
         it.\n\n",
        counted(manifest.counts.kept, "case"),
        summary.names_of_languages()
    );
    if manifest.options.tier == Tier::Member {
        text += "**This is the member tier.** It includes whatever the records withhold from the public.\n\n";
    }
    if summary.withheld_repairs > 0 {
        _ = write!(text, "The repair is withheld in {}.\n\n", counted(summary.withheld_repairs as usize, "case"));
    }
    if summary.withheld_suites > 0 {
        let cases = counted(summary.withheld_suites as usize, "case");
        _ = write!(text, "Some tests are withheld in {cases}, whose rows say only which stages pass them.\n\n");
    }
    if !manifest.packages.is_empty() {
        let packages: Vec<_> = manifest.packages.iter().map(|package| literal(package, LONGEST_NAME)).collect();
        _ = write!(text, "Running it needs these packages: {}.\n\n", some_of(&packages, MOST_CATEGORIES));
    }
    text += "```python\nfrom datasets import load_dataset\n\n";
    for table in filled_tables(manifest) {
        _ = writeln!(text, "{0} = load_dataset(\"path/to/this/dataset\", \"{0}\")", table.name());
    }
    text + "```\n\n`parquet/` is authoritative, and `jsonl/` holds the same rows.\n"
}

fn splits(manifest: &Manifest) -> String {
    let code = match manifest.options.similarity.0 {
        Some(threshold) => format!("the same or nearly the same code under test (similarity {threshold} or more)"),
        None => "identical code under test (the search for similar code was off)".to_owned(),
    };
    let mut text = format!(
        "## Splits\n\nCases that share a family, an evaluation group, a contract, or {code} form a group, and a \
         group is never divided between splits.\n\n\
         | Split | Cases | Share | Groups | Checks | Tasks |\n|---|--:|--:|--:|--:|--:|\n"
    );
    for split in &manifest.splits {
        let share = 100.0 * split.cases as f64 / manifest.counts.kept.max(1) as f64;
        let (name, cases, groups) = (literal(&split.name, LONGEST_NAME), split.cases, split.groups);
        _ = writeln!(text, "| {name} | {cases} | {share:.1}% | {groups} | {} | {} |", split.checks, split.tasks);
    }
    let flags = manifest.options.rules.flags();
    if !flags.is_empty() {
        let lines: Vec<_> = flags.iter().map(|(name, value)| format!("--{name} {value}")).collect();
        _ = write!(
            text,
            "\nThe cases were selected, assigned or linked by these rules.\n\n{}",
            fenced(&lines.join("\n"), "text")
        );
    }
    text
}

fn categories(manifest: &Manifest, summary: &Summary) -> String {
    let mut totals = BTreeMap::new();
    let mut cells = HashMap::new();
    for ((category, split), &cases) in &summary.categories {
        *totals.entry(category.clone()).or_default() += cases;
        cells.insert((category.as_str(), split.as_str()), cases);
    }
    if totals.keys().all(String::is_empty) {
        return String::new();
    }
    let splits = if manifest.splits.len() <= MOST_SPLIT_COLUMNS { &manifest.splits[..] } else { &[] };
    let names: String = splits.iter().map(|split| format!(" {} |", literal(&split.name, LONGEST_NAME))).collect();
    let mut text = format!("## Categories\n\n| Category | Cases |{names}\n|---|--:|{}\n", "--:|".repeat(splits.len()));
    let (shown, others) = most_common(&totals, MOST_CATEGORIES);
    for (category, cases) in shown {
        let cell = |name: &str| format!(" {} |", cells.get(&(category, name)).unwrap_or(&0));
        let by_split: String = splits.iter().map(|split| cell(&split.name)).collect();
        _ = writeln!(text, "| {} | {cases} |{by_split}", literal(category, LONGEST_NAME));
    }
    if others > 0 {
        _ = writeln!(text, "\nThe `category` column has {others} more, none of them larger.");
    }
    text
}

fn strength(summary: &Summary) -> String {
    let scores = &summary.mutation_scores;
    if scores.is_empty() {
        return String::new();
    }
    let (killed, mutants) = scores.iter().fold((0, 0), |sums, (killed, mutants)| (sums.0 + killed, sums.1 + mutants));
    format!(
        "## Strength of the checks\n\nSmall faults (mutants) were made in the repairs of {}. The published checks catch \
         {} of them: every one in {}, and under three quarters in {}. Some mutants behave as the repair does, and no \
         check can catch those. `sources.jsonl` has each case's `mutants` and `killed`.\n",
        counted(scores.len(), "case"),
        percent(killed, mutants),
        counted(scores.iter().filter(|(killed, mutants)| killed == mutants).count(), "case"),
        scores.iter().filter(|(killed, mutants)| 4 * killed < 3 * mutants).count(),
    )
}

fn tables(manifest: &Manifest) -> String {
    let mut text = "## Columns\n\nNo value is null; absent text is `\"\"`. Columns named `*_json` hold what Python's \
                    `json.loads` reads, which may include `NaN` and integers beyond 64 bits.\n"
        .to_owned();
    for table in filled_tables(manifest) {
        _ = write!(text, "\n### {}\n\n{}\n\n", table.name(), columns::purpose(table));
        text += "| Column | Type | Meaning |\n|---|---|---|\n";
        for column in columns::of(table, manifest.format_version) {
            _ = writeln!(text, "| `{}` | {} | {} |", column.name, column.kind, column.meaning);
        }
    }
    text
}

fn credits(summary: &Summary) -> String {
    let mut text = "## Licences and creators\n\nEach case has its own `license`.\n\n".to_owned();
    text += &items(&summary.licenses, "the `license` column");
    if !summary.creators.is_empty() {
        text += "\nThe records name these creators.\n\n";
        text += &items(&summary.creators, "`provenance.created_by` of `extra_json`");
    }
    text
}

fn limitations(manifest: &Manifest, summary: &Summary) -> String {
    let counts = manifest.counts;
    let mut text = "## Limitations\n\n\
        - A program that passes has passed its own checks, which need not cover its whole contract.\n\
        - `title`, `family`, `root_cause`, `failed_approach` and the fixtures give the answer away. Prompt a model \
        from `tasks` only.\n\
        - Cases that are related in ways that neither their labels nor their code show may lie in different splits.\n"
        .to_owned();
    let caveats = [
        (counts.ungrouped, "case", "with neither a family nor an evaluation group, linked only by contract and code"),
        (counts.unstable, "case", "with output that changes between runs, flagged in `sources.jsonl`"),
        (counts.drifted, "case", "whose run differed from the record's own, flagged in `sources.jsonl`"),
        (counts.derived, "variant", "derived from other records' fixture sets, marked by `derived_from`"),
        (counts.rejected, "record", "rejected, and listed in `rejected.jsonl`"),
        (counts.withheld, "record", "withheld from this tier"),
        (counts.filtered, "record", "left out by a filter"),
    ];
    for (count, noun, caveat) in caveats.into_iter().filter(|(count, ..)| *count > 0) {
        _ = writeln!(text, "- {} {caveat}.", counted(count, noun));
    }
    if !summary.limitations.is_empty() {
        text += "\nThe records state these limitations.\n\n";
        text += &items(&summary.limitations, "`limitations` of `extra_json`");
    }
    text
}

fn citation(manifest: &Manifest) -> String {
    let Some(citation) = &manifest.dataset.citation else { return String::new() };
    let language = if citation.trim_start().starts_with('@') { "bibtex" } else { "text" };
    format!("## Citation\n\n{}", fenced(citation, language))
}

fn hashes(manifest: &Manifest) -> String {
    let digest = &manifest.dataset_sha256;
    let (intro, recipe) = if manifest.options.compress {
        let recipe = HASH_RECIPE.replace("pathlib\n", "pathlib, pyarrow\n").replace("*.jsonl", "*.jsonl.zst");
        (
            "Python, with pyarrow to unpack the files,",
            recipe.replace("path.read_bytes()", "pyarrow.input_stream(path).read()"),
        )
    } else {
        ("Plain Python", HASH_RECIPE.to_owned())
    };
    format!(
        "## Checking the hashes\n\nThe dataset digest covers every case and task with its split. Cite it with your \
         results.\n\n```text\n{digest}\n```\n\nIn the dataset's folder, the first command checks the files. The second \
         also checks the labels, and that no link crosses a split; give it the digest from a source that you trust.\n\n\
         ```sh\nsha256sum -c SHA256SUMS\ncaseforge audit . --expect {digest}\n```\n\n\
         {intro} recomputes the digest:\n\n{recipe}"
    )
}

/// A list of the most common texts. `place` says where the others are.
fn items(counts: &BTreeMap<String, u64>, place: &str) -> String {
    let (shown, others) = most_common(counts, MOST_ITEMS);
    let item = |(text, cases)| format!("- {}: {}\n", counted(cases as usize, "case"), literal(text, LONGEST_ITEM));
    let rest = if others > 0 { format!("- {others} more, in {place}\n") } else { String::new() };
    shown.into_iter().map(item).collect::<String>() + &rest
}
