//! Damages good files at random. Each must be read or refused with a message; none may cause a panic.
//!
//! `PROPTEST_CASES=100000 cargo test fuzz` runs for longer.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use rust_xlsxwriter::{ExcelDateTime, Format};

use super::{
    tests::{in_berlin, unzipped, upload, workbook, zipped},
    *,
};
use crate::presence::tests::seeded;

const TEXT: &str = "Shifts\nid,user,start,end,device\n\
    ada,ada,2026-03-25 14:05,2026-03-25T18:35:00.5+05:30,\"Desk, left\"\n\
    007,李雷,25.03.2026 9:05:00,\"March 25, 2026 9:05 PM GMT+8\",\n";

#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
    "", "\"", ",", ";", "\t", "\r", "\n", "\0", " ", "\u{feff}", "\u{202f}", "年", "=", "-", "+", ":", ".", "/", "Z", "0",
    "9999", "24", "60", "1e308", "-1e308", "NaN", "4294967295", "99999999999999999999", "<", "</c>", "</row>", "&#0;",
    "XFD1048576", "ZZZZZZZZ", "sep=", "PK\x03\x04",
];

/// Where, how many bytes go, and what comes in their place.
type Cut = (Index, usize, Vec<u8>);

fn cuts() -> impl Strategy<Value = Vec<Cut>> {
    let splinter = prop_oneof![4 => select(SPLINTERS).prop_map(Vec::from), 1 => vec(any::<u8>(), 1..3)];
    vec((any::<Index>(), 0..4usize, splinter), 1..4)
}

/// Only at the bytes that are `wanted`.
fn damaged(mut bytes: Vec<u8>, cuts: Vec<Cut>, wanted: fn(&u8) -> bool) -> Vec<u8> {
    for (place, length, splinter) in cuts {
        let places = Vec::from_iter((0..bytes.len()).filter(|at| wanted(&bytes[*at])));
        let start = *place.get(&places);
        bytes.splice(start..bytes.len().min(start + length), splinter);
    }
    bytes
}

fn parts() -> Vec<(String, Vec<u8>)> {
    let file = workbook(|book| {
        let (shown, at) = (Format::new().set_num_format("m/d/yy h:mm"), ExcelDateTime::parse_from_str);
        let sheet = book.add_worksheet().write_row(0, 0, ["id", "user", "start", "end"])?;
        sheet.merge_range(1, 1, 2, 1, "ada", &Format::new())?;
        for row in 1..3 {
            sheet.write_with_format(row, 0, row, &Format::new().set_num_format("000"))?;
            sheet.write_with_format(row, 2, &at("2025-04-03 09:10:00")?, &shown)?;
            sheet.write_with_format(row, 3, &at("2025-04-04 00:00:00")?, &shown)?;
        }
        Ok(())
    });
    unzipped(file)
}

static PARTS: std::sync::LazyLock<Vec<(String, Vec<u8>)>> = std::sync::LazyLock::new(parts);

/// Whether both kinds of import take the file.
fn is_read(file: &[u8]) -> bool {
    let (users, sessions) = (users(upload(file)), in_berlin(upload(file), None));
    for message in [users.as_ref().err(), sessions.as_ref().err()].into_iter().flatten().map(Error::to_string) {
        assert!((20..2000).contains(&message.len()), "{message}");
    }
    assert!(sessions.iter().flat_map(|import| &import.content).all(|session| session.start <= session.end));
    users.is_ok() && sessions.is_ok()
}

#[test]
fn the_undamaged_files_are_read() {
    assert!(is_read(TEXT.as_bytes()) && is_read(&zipped(&PARTS)));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn damaged_text_is_read_or_refused(cuts in cuts()) {
        is_read(&damaged(TEXT.into(), cuts, |_| true));
    }

    #[test]
    fn a_damaged_archive_is_read_or_refused(cuts in cuts()) {
        is_read(&damaged(zipped(&PARTS), cuts, |byte| !byte.is_ascii_graphic()));
    }

    #[test]
    fn a_workbook_with_damaged_numbers_is_read_or_refused(part in 0..8usize, cuts in cuts()) {
        let mut parts = PARTS.clone();
        // Most often the sheet.
        let (_, bytes) = &mut parts[part.saturating_sub(4)];
        *bytes = damaged(bytes.clone(), cuts, u8::is_ascii_digit);
        is_read(&zipped(&parts));
    }
}
