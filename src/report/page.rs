//! The frame of every page, and the small parts that pages share.

use std::borrow::Cow;

use maud::{DOCTYPE, Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::catalog::Listed;
use super::{OVERVIEW, STYLE, Site};
use crate::case::Outcome;
use crate::record::Tier;
use crate::text::excerpt;

/// Not every browser takes a neighbouring file for `'self'`, hence `file:`. Nothing inline runs, and nothing is fetched.
const POLICY: &str = "default-src 'none'; script-src 'self' file:; style-src 'self' file:; img-src data:; \
                      base-uri 'none'; form-action 'none'";

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'%3E%3Cpath \
                    fill='%23c2410c' d='M0 1h8v2H6v2l1 2H1l1-2V3z'/%3E%3C/svg%3E";

/// The way from a page to the top of the site.
pub const AT_TOP: &str = "";
pub const IN_FOLDER: &str = "../";

/// Characters shown of a name, a message and a paragraph.
const NAME_LIMIT: usize = 200;
const MESSAGE_LIMIT: usize = 1000;
const PROSE_LIMIT: usize = 20_000;

pub struct Frame<'a> {
    pub title: &'a str,
    pub root: &'a str,
    pub scripts: &'a [&'a str],
}

impl Frame<'_> {
    pub fn around(&self, site: &Site, content: Markup) -> Markup {
        let overview = format!("{}{OVERVIEW}", self.root);
        // On the overview a bare fragment keeps the list's filters, and does not load the page again.
        let section = |name: &str| format!("{}#{name}", if self.root == AT_TOP { "" } else { &overview });
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (name(self.title)) " · caseforge" }
                    link rel="icon" href=(ICON);
                    link rel="stylesheet" href={ (self.root) (STYLE) };
                    @for script in self.scripts { script defer src={ (self.root) (script) } {} }
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header.top { div.wrap {
                        a.brand href=(overview) { "caseforge" }
                        nav aria-label="Site" {
                            @if site.results.is_some() { a href=(section("results")) { "Results" } }
                            @if site.mutations.is_some() { a href=(section("mutation")) { "Mutants" } }
                            @if site.findings.is_some() { a href=(section("scan")) { "Scan" } }
                            a href=(section("splits")) { "Splits" }
                            a href=(section("groups")) { "Groups" }
                            a href=(section("records")) { "Records" }
                            a href=(section("cases")) { "Cases" }
                        }
                    } }
                    main.wrap #main {
                        @if !site.audit.findings.is_empty() && self.root != AT_TOP {
                            p.banner.bad {
                                strong { "This dataset failed its audit." } " Do not rely on this page. "
                                a href=(section("audit")) { "See the findings" }
                            }
                        }
                        @if site.manifest.options.tier == Tier::Member {
                            p.banner.warn { strong { "Member tier." } " This report shows member-only content." }
                        }
                        (content)
                    }
                    footer.wrap {
                        span { "Dataset " code { (excerpt(&site.manifest.dataset_sha256, 16)) } }
                        span { "Report by caseforge " (env!("CARGO_PKG_VERSION")) }
                    }
                }
            }
        }
    }
}

/// Spells out the characters that a browser would hide, or that would reorder the text around them.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_hidden = |character: char| {
        character.is_control() && !matches!(character, '\n' | '\t')
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let spell =
        |character: char| if is_hidden(character) { character.escape_default().to_string() } else { character.into() };
    text.replace("\r\n", "\n").chars().map(spell).collect()
}

/// A record's id, label or title.
pub fn name(text: &str) -> String {
    visible(&excerpt(text, NAME_LIMIT)).into_owned()
}

pub fn prose(text: &str) -> Markup {
    html! { p.prose dir="auto" { (visible(&excerpt(text.trim(), PROSE_LIMIT))) } }
}

/// One of our own messages, which quote code in backticks.
pub fn message(text: &str) -> Markup {
    let text = excerpt(text, MESSAGE_LIMIT);
    html! {
        @for (index, part) in visible(&text).split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } }
    }
}

pub fn category_name(category: &str) -> String {
    if category.is_empty() { "No category".to_owned() } else { name(category) }
}

/// With a comma between thousands.
pub fn number(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// "1 case", "1,200 cases".
pub fn amount(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// A stem is percent-encoded on disk, so a URL has to encode its percent signs again.
pub fn case_href(root: &str, entry: &Listed) -> String {
    format!("{root}{}", entry.path().replace('%', "%25"))
}

pub fn case_link(root: &str, entry: &Listed) -> Markup {
    html! { a.id href=(case_href(root, entry)) { (name(&entry.id)) } }
}

/// The overview's list with one filter set.
pub fn list_href(root: &str, filter: &str, value: &str) -> String {
    format!("{root}{OVERVIEW}?{filter}={}#cases", utf8_percent_encode(value, NON_ALPHANUMERIC))
}

/// The class that gives an outcome both its colour and its symbol.
pub fn tone(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "good",
        Outcome::Failed => "bad",
        _ => "warn",
    }
}

pub fn outcome_label(outcome: Outcome) -> String {
    outcome.name().replace('_', " ")
}

/// "broken: failed", which is also a choice of the list's filter.
pub fn stage_outcome(stage: &str, outcome: Outcome) -> String {
    format!("{}: {}", name(stage), outcome_label(outcome))
}

pub fn stage_withheld(stage: &str) -> String {
    format!("{}: withheld", name(stage))
}

pub fn outcome_pill(outcome: Outcome) -> Markup {
    html! { span.pill.(tone(outcome)) { (outcome_label(outcome)) } }
}

/// A row of a `dl`, unless it has no value.
pub fn fact(label: &str, value: &str) -> Markup {
    html! { @if !value.trim().is_empty() { dt { (label) } dd { (visible(&excerpt(value, PROSE_LIMIT))) } } }
}

/// Keeps a wide table inside its card, where the keyboard can scroll it too.
pub fn scrolling(label: &str, table: Markup) -> Markup {
    html! { div.scroll tabindex="0" role="group" aria-label=(label) { (table) } }
}

/// Draws the first `open` items, and the others up to `most` behind a disclosure. Says where the rest are.
pub fn in_part<T>(items: &[T], (open, most): (usize, usize), rest: &str, draw: impl Fn(&[T]) -> Markup) -> Markup {
    let (first, others) = items[..items.len().min(most)].split_at(items.len().min(open));
    html! {
        (draw(first))
        @if !others.is_empty() {
            details.more { summary { "Show " (number(others.len())) " more" } (draw(others)) }
        }
        @if items.len() > most { p.aside { (number(items.len() - most)) " more are not shown here. " (rest) } }
    }
}
