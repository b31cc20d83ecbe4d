//! Files that would take too much memory or time.

use super::{unzipped, upload, workbook, zipped};
use crate::sheets::{Upload, users};

fn assert_refused(file: Upload, part: &str) {
    let message = users(Upload { limit: bytesize::ByteSize::mib(64), ..file }).unwrap_err().to_string();
    assert!(message.contains(part), "{part}: {message}");
}

#[test]
fn text_past_a_limit_is_refused_with_its_row() {
    assert_refused(
        upload(format!("id,name\nada,Ada\nbo,{}", "é".repeat(40_000))),
        "row 3: it has more than 32767 characters",
    );
    assert_refused(
        upload(format!("id,name\n\nada,\"{}", "bo,Bö\n".repeat(50_000))),
        "row 3: it has more than 262144 bytes",
    );
    assert_refused(upload(",".repeat(300_000)), "row 1: it has more than 262144 bytes");
    assert_refused(upload(format!("id{}\nada", ",x".repeat(20_000))), "row 1: it has more than 16384 columns");
}

#[test]
fn a_shared_string_counts_each_time_that_it_is_used() {
    let long = "x".repeat(32_000);
    let repeated = |rows: u32, columns: u16| {
        let mut parts = unzipped(workbook(|book| book.add_worksheet().write_row(0, 0, ["id", &long]).map(drop)));
        let row = format!("<row><c><v>1</v></c>{}</row>", r#"<c t="s"><v>1</v></c>"#.repeat(columns.into()));
        let sheet =
            String::from_utf8_lossy(&parts[0].1).replace("</sheetData>", &(row.repeat(rows as usize) + "</sheetData>"));
        parts[0].1 = sheet.into();
        upload(zipped(&parts))
    };
    assert_refused(repeated(1, 100), "row 2: it has more than 262144 bytes of text");
    assert_refused(repeated(3000, 1), "limits.import");
}

#[test]
fn an_xls_workbook_that_repeats_a_long_string_is_refused() {
    assert_refused(upload(&include_bytes!("samples/repeats.xls")[..]), "bytes of text");
}
