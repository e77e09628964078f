//! Holds the counts in a Parquet file's footer against its pages.

use std::path::Path;

use anyhow::{Result, ensure};
use parquet::column::page::PageReader;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::read::{contained, open};

/// Our reader goes by the pages, and pyarrow and DuckDB by the footer. Where these differ, they load other rows.
pub fn check_counts(path: &Path) -> Result<()> {
    let file = open(path)?;
    contained(|| {
        let reader = SerializedFileReader::new(file)?;
        let mut rows: i64 = 0;
        for index in 0..reader.num_row_groups() {
            let group = reader.get_row_group(index)?;
            let group_rows = group.metadata().num_rows();
            for (position, column) in group.metadata().columns().iter().enumerate() {
                let values = count_values(&mut *group.get_column_page_reader(position)?)?;
                let is_in_list = column.column_descr().max_rep_level() > 0;
                ensure!(
                    values == column.num_values() && (is_in_list || values == group_rows),
                    "its footer miscounts the {values} values of {} in row group {index}",
                    column.column_path()
                );
            }
            rows = rows.saturating_add(group_rows);
        }
        let stated = reader.metadata().file_metadata().num_rows();
        ensure!(stated == rows, "its footer says that it has {stated} rows, and it has {rows}");
        Ok(())
    })
}

/// From the pages' headers, so nothing is unpacked.
fn count_values(pages: &mut dyn PageReader) -> Result<i64> {
    let mut values: i64 = 0;
    while let Some(page) = pages.peek_next_page()? {
        values = values.saturating_add(page.num_levels.unwrap_or(0).try_into()?);
        pages.skip_next_page()?;
    }
    Ok(values)
}
