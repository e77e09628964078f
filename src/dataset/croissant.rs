//! The Croissant 1.0 description of a dataset. It loads offline, and names no date or address but the publisher's.

use serde_json::{Map, Value, json};

use super::card::filled_tables;
use super::summary::{Summary, most_common};
use super::{About, Format, Manifest, Table, TableFile, columns, licenses};
use crate::pyjson::{self, Rules};
use crate::text::{counted, excerpt};

const MOST_NAMES: usize = 20;
const LONGEST_NAME: usize = 1000;

/// The terms of the standard context that are simply `cr:` and their own name.
const TERMS: &str = "citeAs column equivalentProperty extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath \
    key md5 parentField path recordSet references regex repeated replace samplingRate separator source subField transform";

pub fn render(manifest: &Manifest, summary: &Summary) -> String {
    let names = |counts| {
        let names = most_common(counts, MOST_NAMES).0.into_iter().map(|(name, _)| name);
        names.filter(|name| !name.trim().is_empty())
    };
    let license = |name| match licenses::spdx_id(name) {
        Some(id) => format!("https://spdx.org/licenses/{id}.html"),
        None => excerpt(name, LONGEST_NAME).into_owned(),
    };
    let creator = |name| json!({"@type": "sc:Organization", "name": excerpt(name, LONGEST_NAME)});
    let about = &manifest.dataset;
    let mut json = json!({
        "@context": context(),
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": about.name.clone().unwrap_or_else(|| about.title().to_lowercase().replace(' ', "-")),
        "description": about.description.clone().unwrap_or_else(|| format!(
            "{} of bugs in {}, each verified by running it, in splits that keep related cases together.",
            counted(manifest.counts.kept, "case"),
            summary.names_of_languages(),
        )),
        "url": about.url,
        "datePublished": about.date_published,
        "version": about.version,
        "citeAs": about.citation.clone().or_else(|| made_citation(about)),
        "identifier": format!("sha256:{}", manifest.dataset_sha256),
        "license": names(&summary.licenses).map(license).collect::<Vec<_>>(),
        "creator": names(&summary.creators).map(creator).collect::<Vec<_>>(),
        "distribution": distribution(manifest),
        "recordSet": filled_tables(manifest).map(|table| record_set(table, manifest.format_version)).collect::<Vec<_>>(),
    });
    // Croissant asks a published dataset for these too.
    if about.url.is_some() && about.date_published.is_some() {
        json["version"] = json!(full_version(about.version.as_deref().unwrap_or("1")));
        if json["license"] == json!([]) {
            json["license"] = json!(["unknown"]);
        }
    }
    json.as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| *value != json!([]) && !value.is_null()));
    format!("{json:#}\n")
}

fn made_citation(about: &About) -> Option<String> {
    Some(format!("{}. {}. {}", about.title(), about.date_published.as_ref()?, about.url.as_ref()?))
}

/// Croissant wants `2.1.0` for `v2.1`.
fn full_version(version: &str) -> String {
    let numbers: Vec<_> = version.trim_start_matches('v').split('.').collect();
    if numbers.len() > 3 || numbers.iter().any(|number| number.parse::<u64>().is_err()) {
        return version.to_owned();
    }
    numbers.into_iter().chain(["0", "0"]).take(3).collect::<Vec<_>>().join(".")
}

/// Whether a description of any wording gives this digest and these files.
pub fn describes(text: &str, manifest: &Manifest) -> bool {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    pyjson::parse(text, Rules::Unambiguous).is_ok()
        && json["identifier"] == format!("sha256:{}", manifest.dataset_sha256)
        && json["distribution"].as_array() == Some(&distribution(manifest))
}

fn context() -> Map<String, Value> {
    let fixed = [
        ("@language", json!("en")),
        ("@vocab", json!("https://schema.org/")),
        ("sc", json!("https://schema.org/")),
        ("cr", json!("http://mlcommons.org/croissant/")),
        ("rai", json!("http://mlcommons.org/croissant/RAI/")),
        ("dct", json!("http://purl.org/dc/terms/")),
        ("conformsTo", json!("dct:conformsTo")),
        ("data", json!({"@id": "cr:data", "@type": "@json"})),
        ("dataType", json!({"@id": "cr:dataType", "@type": "@vocab"})),
        ("examples", json!({"@id": "cr:examples", "@type": "@json"})),
    ];
    let terms = TERMS.split(' ').map(|term| (term, json!(format!("cr:{term}"))));
    fixed.into_iter().chain(terms).map(|(term, meaning)| (term.to_owned(), meaning)).collect()
}

/// Each file with its hash, and each table as the set of its files. Audits hold the descriptions of earlier releases
/// against this, so it is fixed for a `format_version`.
fn distribution(manifest: &Manifest) -> Vec<Value> {
    const PARQUET: &str = "application/x-parquet";
    let mut items = Vec::new();
    for table in filled_tables(manifest) {
        let files: Vec<(TableFile, _)> = manifest.table_files(Format::Parquet, table).collect();
        items.extend(files.iter().map(|(_, entry)| {
            json!({
                "@type": "cr:FileObject",
                "@id": entry.path,
                "name": entry.path,
                "contentUrl": entry.path,
                "contentSize": format!("{} B", entry.bytes),
                "encodingFormat": PARQUET,
                "sha256": entry.sha256,
            })
        }));
        items.push(json!({
            "@type": "cr:FileSet",
            "@id": file_set(table),
            "name": file_set(table),
            "encodingFormat": PARQUET,
            "includes": format!("parquet/{}/*.parquet", table.name()),
        }));
    }
    items
}

fn file_set(table: Table) -> String {
    format!("{}-files", table.name())
}

/// Croissant readers load only the scalar columns.
fn record_set(table: Table, format_version: u32) -> Value {
    let name = table.name();
    let fields = columns::of(table, format_version).into_iter().filter(|column| !column.name.contains('.')).filter_map(
        |column| {
            let data_type = match column.kind {
                "string" => "sc:Text",
                "int64" => "cr:Int64",
                "bool" => "sc:Boolean",
                _ => return None,
            };
            Some(json!({
                "@type": "cr:Field",
                "@id": format!("{name}/{}", column.name),
                "name": column.name,
                "description": column.meaning,
                "dataType": data_type,
                "source": {"fileSet": {"@id": file_set(table)}, "extract": {"column": column.name}},
            }))
        },
    );
    let (description, fields) = (columns::purpose(table), fields.collect::<Vec<_>>());
    json!({"@type": "cr:RecordSet", "@id": name, "name": name, "description": description, "field": fields})
}
