use std::io::{Cursor, Read, Write};

use bytesize::ByteSize;
use encoding_rs::{Encoding, GB18030, UTF_8, WINDOWS_1252};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::json;

use super::{error::Error, table::Upload, *};
use crate::{
    directory::{Space, SpaceId},
    history::{ListedUser, PastSession},
    time::{Calendar, Stamp},
};

mod layouts;
mod limits;

const CLEAN: &str = "id,name,department\nada,\"Okafor, Ada\",support\n007,李雷,sales\n";

pub fn upload(bytes: impl Into<Vec<u8>>) -> Upload {
    Upload { bytes: bytes.into(), encoding: UTF_8, limit: ByteSize::mib(1), columns: ColumnChoices::new() }
}

pub fn in_berlin(upload: Upload, date_order: Option<DateOrder>) -> Result<Import<Vec<PastSession>>, Error> {
    let space = &Space::new(SpaceId::default(), Calendar::named("Europe/Berlin").unwrap().0);
    sessions(
        upload,
        TimeRules { space, date_order, departments: &Default::default() },
        std::time::Duration::from_hours(16),
    )
}

fn checked_users(upload: Upload) -> Result<Vec<ListedUser>, Error> {
    let mut users = users(upload)?.content;
    refuse_repeats(&mut users)?;
    Ok(users)
}

/// Each user as `id|name|department`.
fn staff(upload: Upload) -> Vec<String> {
    let line = |ListedUser { id, edit, .. }| {
        let (name, department) = (edit.name.flatten(), edit.department.flatten());
        format!("{id}|{}|{}", name.as_deref().unwrap_or_default(), department.as_deref().unwrap_or_default())
    };
    checked_users(upload).unwrap().into_iter().map(line).collect()
}

fn time(text: &str, order: Option<DateOrder>) -> Result<String, String> {
    let import = in_berlin(upload(format!("user\tstart\tend\nada\t{text}\t{text}")), order);
    import.map(|import| Stamp(import.content[0].start).to_string()).map_err(|error| error.to_string())
}

pub fn workbook(fill: impl FnOnce(&mut Workbook) -> Result<(), rust_xlsxwriter::XlsxError>) -> Upload {
    let mut book = Workbook::new();
    fill(&mut book).unwrap();
    upload(book.save_to_buffer().unwrap())
}

/// The parts of a workbook that an import reads, by name; the sheet is first.
pub fn unzipped(file: Upload) -> Vec<(String, Vec<u8>)> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file.bytes)).unwrap();
    let part = |name: &str| {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        (name.to_owned(), bytes)
    };
    let names = "xl/worksheets/sheet1.xml xl/sharedStrings.xml xl/styles.xml xl/workbook.xml xl/_rels/workbook.xml.rels _rels/.rels";
    names.split(' ').map(part).collect()
}

pub fn zipped(parts: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in parts {
        archive.start_file(name, stored).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_file_as_spreadsheets_save_it_reads_the_same() {
    let utf16 = |order: fn(u16) -> [u8; 2]| Vec::from_iter(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order));
    let named = |encoding: &'static Encoding| Upload { encoding, ..upload(encoding.encode(CLEAN).0) };
    let files = [
        upload(format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"))),
        upload(CLEAN.replace('\n', "\r")),
        upload(utf16(u16::to_le_bytes)),
        upload(utf16(u16::to_be_bytes)),
        named(GB18030),
        upload("sep=;\nid;name;department\nada;Okafor, Ada;support\n;;\n007;李雷;sales"),
        upload("id\tname\tdepartment\t\nada\tOkafor, Ada\tsupport\t\n007\t李雷\tsales\t\n"),
        upload(format!("Staff; by id\nid,\n\n{}", CLEAN.replace("id,name,department", " ID ,NAME,Department"))),
        upload(",department,phone,name,User ID\n,support,1,\"Okafor, Ada\", ada\u{a0}\n,sales,,李雷,007\n"),
        upload(format!("{CLEAN}{CLEAN}")),
        upload(format!("{CLEAN}\u{feff}\"ID\",\"Name\",\"Department\"\n")),
        upload(CLEAN.replace("007", "=\"007\"")),
    ];
    for file in files {
        let shown = String::from_utf8_lossy(&file.bytes).into_owned();
        assert_eq!(staff(file), ["007|李雷|sales", "ada|Okafor, Ada|support"], "{shown}");
    }
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_its_row_value_and_remedy() {
    let western = WINDOWS_1252.encode("id,name\nada,Ada\nzoe,Zoë\n").0;
    let unmarked = Vec::from_iter("id,name\n".encode_utf16().flat_map(u16::to_le_bytes));
    let files: [(&[u8], &[&str]); 21] = [
        (b"", &["empty", "header"]),
        (b"name,department\nAda,support\n", &["row 1", "no column \"id\""]),
        (b"id,name,Name\n", &["row 1", "two columns"]),
        (&western, &["row 3", "zoe,Zo", "charset"]),
        (&unmarked, &["utf-16le"]),
        (b"\xd0\xcf\x11\xe0", &["not a workbook", ".xlsx"]),
        (b"PK\x03\x04 torn", &["not a workbook"]),
        (b"id,name\r\n\r\nada,\"A\r\nda\"\r\n\r\n,Bob\r\n", &["row 5", "id is empty", "Bob"]),
        (b"id,name\nada,\"Ada\nbob,Bob\ncy,\"Cy\n", &["row 2", "quote"]),
        (b"id,name\nada,Okafor, Ada\n", &["row 2", "more values", "quotes"]),
        (b"id,name\nada;Ada\n", &["row 2", "another separator"]),
        (b"```\nid,name\nada,Ada\n```", &["row 4", "remove it"]),
        (b"id\nada\nid,name\nbob,Bob\n", &["row 3", "more values"]),
        (b"id,name\nada,Ada\nname,id\nBob,bob\n", &["row 3", "second header", "row 1"]),
        (b"id,name\nada,Ada\n,\nTotal: 1,\n", &["row 4", "Total: 1", "note"]),
        (b"id,name\nada,Ada\n\x1a", &["row 3", "control character"]),
        (b"id, name, department\nada, \"Okafor, Ada\"\n", &["row 2", "space"]),
        (b"id,name\nada,\"Ada", &["row 2", "quote"]),
        (b"id\n1.23457E+17\n", &["row 2", "1.23457E+17", "as text"]),
        (b"id,department\nada,#N/A\n", &["row 2", "#N/A", "formula"]),
        (b"id,name\nada,Ada\nada,Ida\n", &["row 3", "row 2", "\"ada\""]),
    ];
    for (file, parts) in files {
        let message = checked_users(upload(file)).unwrap_err().to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?}: {message}");
    }
}

#[test]
fn a_time_is_read_however_it_is_written() {
    let spellings = [
        "2026-03-25 14:05",
        "2026-03-25T14:05:00",
        "2026/3/25 14:05",
        "2026年3月25日 14:05",
        "2026/3/25 下午 2:05",
        "2026. 3. 25. 오후 2:05:00",
        "Wed, 25 Mar 2026 2:05 p.m.",
        "25-Mar-26 14:05",
        "25.03.26 14:05",
        "3/25/26 14:05",
        "25.03.2026 14:05:00,000",
        "25/03/2026 14:05",
        "3/25/2026 2:05 pm",
        "25 Mar 2026 14:05",
        "25-MAR-2026 14:05",
        "March 25, 2026 2:05:00\u{202f}PM",
        "2026-03-25T13:05:00.000Z",
        "2026-03-25 13:05 UTC",
        "2026-03-25 18:35:00+05:30",
        "2026-03-25 08:05 -0500",
        "2026-03-25 21:05 GMT+8",
    ];
    for text in spellings {
        assert_eq!(time(text, None).as_deref(), Ok("2026-03-25T13:05:00.000Z"), "{text}");
    }
    let others = [
        ("2026-03-25 9:05:01.25", None, "2026-03-25T08:05:01.250Z"),
        ("2026-03-25 24:00", None, "2026-03-25T23:00:00.000Z"),
        ("2026-03-25 12:30 AM", None, "2026-03-24T23:30:00.000Z"),
        ("03/04/2025 10:00", Some(DateOrder::Dmy), "2025-04-03T08:00:00.000Z"),
        ("03/04/2025 10:00", Some(DateOrder::Mdy), "2025-03-04T09:00:00.000Z"),
        ("2025-10-26 02:30+01:00", None, "2025-10-26T01:30:00.000Z"),
    ];
    for (text, order, expected) in others {
        assert_eq!(time(text, order).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn a_time_that_is_in_doubt_is_refused() {
    let doubts = [
        ("03/04/2025 10:00", "dmy or mdy"),
        ("25/03/26 10:00", "four digits"),
        ("2026-02-30 10:00", "does not exist"),
        ("2026-03-25", "time of day"),
        ("46106.5", "time of day"),
        ("2026-03-25 14:05 PM", "time of day"),
        ("2026-03-25 25:00", "time of day"),
        ("2026-03-25 14:05 CST", "offset"),
        ("2026-03-25 09:00-17:00", "offset"),
        ("1899-12-30 09:00", "1970"),
        ("2025-03-30 02:30", "never happened in Europe/Berlin"),
        ("2025-10-26 02:30", "add +02:00 for the first time, or +01:00"),
    ];
    for (text, part) in doubts {
        let read = time(text, None);
        assert!(read.as_ref().is_err_and(|message| message.contains(part)), "{text}: {read:?}");
    }
    assert!(time("25/03/2026 10:00", Some(DateOrder::Mdy)).is_err());
}

#[test]
fn a_workbook_reads_as_it_is_shown() {
    let file = workbook(|book| {
        book.add_worksheet().write(0, 0, "Notes")?;
        let sheet = book.add_worksheet().write(0, 1, "Staff")?.write_row(2, 1, ["ID", "Name", "Department"])?;
        sheet.write_with_format(3, 1, 7, &Format::new().set_num_format("000_ ;@"))?.write(3, 2, "李雷")?;
        sheet.write(5, 1, 1001)?.merge_range(3, 3, 5, 3, "sales", &Format::new())?.write(6, 1, "ada")?;
        book.add_worksheet().set_hidden(true).write_column(0, 0, ["id", "hidden"])?;
        Ok(())
    });
    assert_eq!(staff(file), ["007|李雷|sales", "1001||sales", "ada||"]);

    let file = workbook(|book| {
        let (shown, at) = (Format::new().set_num_format("m/d/yy h:mm"), ExcelDateTime::parse_from_str);
        let sheet = book.add_worksheet().write_row(0, 0, ["user", "start", "end"])?.write(1, 0, "ada")?;
        sheet.write_with_format(1, 1, &at("2025-04-03 09:10:00")?, &shown)?;
        sheet.write_with_format(1, 2, &at("2025-04-04 00:00:00")?, &shown).map(drop)
    });
    let [session] = &in_berlin(file, None).unwrap().content[..] else { panic!("not one session") };
    let times = [session.start, session.end].map(|time| Stamp(time).to_string());
    assert_eq!(times, ["2025-04-03T07:10:00.000Z", "2025-04-03T22:00:00.000Z"]);
}

#[test]
fn a_workbook_that_could_be_misread_is_refused() {
    let two_tables = workbook(|book| (0..2).try_for_each(|_| book.add_worksheet().write(0, 0, "id").map(drop)));
    assert!(users(two_tables).unwrap_err().to_string().contains("both have the header"));
    let long_id = workbook(|book| book.add_worksheet().write(0, 0, "id")?.write(1, 0, 1.234_567_890_123e17).map(drop));
    assert!(users(long_id).unwrap_err().to_string().contains("rounded"));

    for date_only in [Format::new().set_num_format("yyyy-mm-dd"), Format::new().set_num_format_index(14)] {
        let dates = workbook(|book| {
            let sheet = book.add_worksheet().write_row(0, 0, ["user", "start", "end"])?.write(1, 0, "ada")?;
            sheet.write_row_with_format(1, 1, [46_000, 46_001], &date_only).map(drop)
        });
        let message = in_berlin(dates, None).unwrap_err().to_string();
        assert!(message.contains("row 2: start \"2025-12-09\" is not a date with a time"), "{message}");
    }
    let mut parts = unzipped(workbook(|book| {
        book.add_worksheet().write_column(0, 0, ["id", "ada"])?.write_formula(2, 0, "=A2&1").map(drop)
    }));
    parts[0].1 = String::from_utf8_lossy(&parts[0].1).replace("</f><v>0</v>", "</f><v></v>").into();
    let message = users(upload(zipped(&parts))).unwrap_err().to_string();
    assert!(message.contains("row 3: the formula in column 1 has no saved value"), "{message}");
}

#[test]
fn a_workbook_that_unpacks_past_the_limit_is_refused_whatever_size_it_states() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&vec![b' '; 2 << 20]).unwrap();
    let honest = archive.finish().unwrap().into_inner();
    assert!(matches!(users(upload(honest.clone())), Err(Error::TooBig(_))));

    let mut lying = honest;
    while let Some(at) = lying.windows(4).position(|size| size == (2u32 << 20).to_le_bytes()) {
        lying[at..at + 4].copy_from_slice(&100u32.to_le_bytes());
    }
    let message = users(upload(lying)).unwrap_err().to_string();
    assert!(message.contains("limits.import") || message.contains("size"), "{message}");
}

#[test]
fn an_export_guards_formulas_and_reads_back_the_same() {
    let names = ["=1+1", "+49 30", "@home", "＝1", "x;=1+1;", "x\t\"@y\"\n-z", "'=1", "x;'+1", "a \"b\",\nc", "李雷"];
    let sheet =
        || Sheet { name: "users", columns: ["id", "name", "hours.a.b"].map(String::from).into(), is_single: false };
    let folder = tempfile::tempdir().unwrap();
    let [csv, xlsx] = [Export::csv, Export::xlsx].map(|start| {
        let (mut export, mut bytes) = (start(folder.path(), Presentation::default()).unwrap(), Vec::new());
        export.begin(sheet()).unwrap();
        for (id, name) in names.iter().enumerate() {
            export.push(&json!({"id": id, "name": name, "hours": {"a.b": 0.001}})).unwrap();
        }
        export.finish().unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    });
    assert!(csv.starts_with("\u{feff}id,name,hours.a.b\r\n0,'=1+1,0.001\r\n1,'+49 30,".as_bytes()));
    let expected = Vec::from_iter(names.iter().enumerate().map(|(id, name)| format!("{id}|{name}|")));
    assert_eq!([staff(upload(csv)), staff(upload(xlsx))], [expected.clone(), expected]);
}
