//! Reads dates as data tools and spreadsheets write them, and refuses those that can be read in two ways.

use std::ops::Range;

use chrono::{DateTime, Days, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

/// All the moments, in UTC, that a date stands for: a year, a month, a day or one instant.
pub type Period = Range<NaiveDateTime>;

const YEAR_FIRST: [&str; 3] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"];
const NAMED_MONTH: [&str; 4] = ["%B %d, %Y", "%B %d %Y", "%d %B %Y", "%d-%B-%Y"];
const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// Such as 2026-01-31.
pub fn is_iso_date(text: &str) -> bool {
    text.len() == 10 && NaiveDate::parse_from_str(text, YEAR_FIRST[0]).is_ok()
}

/// `Ok(None)` for text that is no date. The error completes "it is ambiguous: …".
pub fn period_of(text: &str) -> Result<Option<Period>, String> {
    if let Some(period) = year_or_month(text) {
        return Ok(Some(period));
    }
    let Some(colon) = text.find(':') else {
        let start = day_of(text)?.map(|day| day.and_time(NaiveTime::MIN));
        return Ok(start.and_then(|start| Some(start..start.checked_add_days(Days::new(1))?)));
    };
    let before_hour = text[..colon].trim_end_matches(|it: char| it.is_ascii_digit());
    let day = day_of(before_hour.trim_end_matches(['T', ' ', ',']))?;
    Ok(day.and_then(|day| instant(moment_on(day, &text[before_hour.len()..])?)))
}

/// A count since 1970, as pandas writes a date in JSON. Its size tells seconds from their parts, from 1973 on.
pub fn period_of_count(count: f64) -> Option<Period> {
    let units_per_second =
        [1.0, 1e3, 1e6, 1e9].into_iter().find(|units| (1e8..1e11).contains(&(count.abs() / units)))?;
    instant(DateTime::from_timestamp_micros((count * (1e6 / units_per_second)).round() as i64)?.naive_utc())
}

fn instant(moment: NaiveDateTime) -> Option<Period> {
    Some(moment..moment.checked_add_signed(TimeDelta::nanoseconds(1))?)
}

fn year_or_month(text: &str) -> Option<Period> {
    let (year, month, months) = text.split_once('-').map_or((text, "01", 12), |(year, month)| (year, month, 1));
    if (year.len(), month.len()) != (4, 2) {
        return None;
    }
    let start =
        NaiveDate::from_ymd_opt(year.parse::<u16>().ok()?.into(), month.parse().ok()?, 1)?.and_time(NaiveTime::MIN);
    Some(start..start.checked_add_months(Months::new(months))?)
}

fn day_of(text: &str) -> Result<Option<NaiveDate>, String> {
    let by_any = |formats: &[&str]| formats.iter().find_map(|format| NaiveDate::parse_from_str(text, format).ok());
    let numbers: Vec<_> = text.split(|it: char| !it.is_ascii_digit()).filter(|part| !part.is_empty()).collect();
    match numbers[..] {
        [compact] if compact.len() == 8 => Ok(by_any(&["%Y%m%d"])),
        [year, _, _] if year.len() == 4 => Ok(by_any(&YEAR_FIRST)),
        [_, year] if year.len() == 4 => Ok(by_any(&NAMED_MONTH)),
        [first, second, year] if text.chars().all(|it| it.is_ascii_digit() || "/.-".contains(it)) => {
            let day = |month: &str, day: &str| {
                NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)
            };
            match (day(first, second), day(second, first)) {
                (None, None) => Ok(None),
                _ if year.len() != 4 => Err("it has no year of four digits".into()),
                (Some(one), Some(other)) if one != other => Err(format!("it could be {one} or {other}")),
                (one, other) => Ok(one.or(other)),
            }
        }
        _ => Ok(None),
    }
}

/// A time without a zone counts as UTC.
fn moment_on(day: NaiveDate, time: &str) -> Option<NaiveDateTime> {
    let time = time.trim_end_matches("UTC").trim_end_matches(['Z', ' ']);
    TIMES.iter().find_map(|format| match NaiveTime::parse_from_str(time, format) {
        Ok(time) => Some(day.and_time(time)),
        Err(_) => {
            Some(DateTime::parse_from_str(&format!("{day} {time}"), &format!("%F {format} %#z")).ok()?.naive_utc())
        }
    })
}
