//! Files in the shapes that other programs and people give them.

use rust_xlsxwriter::{ExcelDateTime, Format};
use serde_json::json;

use super::{in_berlin, staff, upload, workbook};
use crate::{
    sheets::{DateOrder, Upload, users},
    time::Calendar,
};

fn choosing(columns: &str, file: &str) -> Upload {
    Upload { columns: serde_json::from_str(columns).unwrap(), ..upload(file) }
}

/// Each session as `user start end`, on Berlin's clock.
fn shifts(file: Upload, order: Option<DateOrder>) -> Vec<String> {
    let local = |at: crate::time::Time| {
        Calendar::named("Europe/Berlin").unwrap().0.to_datetime(at.timestamp()).strftime("%F %R")
    };
    let sessions = in_berlin(file, order).unwrap().content.into_iter();
    sessions.map(|session| format!("{} {} {}", session.user, local(session.start), local(session.end))).collect()
}

#[test]
fn a_list_of_staff_is_read_whatever_its_headers() {
    let files = [
        ("Staff No.,Display name,Team,E-mail\nS41,Ines Roth,billing,ines@example.org", "S41|Ines Roth|billing"),
        ("Given name*;Surname*;Work email (required)\nInes;Roth;ines@example.org", "ines@example.org|Ines Roth|"),
        ("userPrincipalName,mail,id,displayName\na@example.org,b@example.org,c0ffee,Ines Roth", "c0ffee|Ines Roth|"),
        ("工号,姓,名,部门\n0042,李,雷,客服", "0042|李雷|客服"),
        ("Email,hr@example.org\nDate,today\n\nid,name\nines,Ines Roth", "ines|Ines Roth|"),
        ("id\nuser", "user||"),
        ("id,name\n7,Total Recall\nGrand Total,1", "7|Total Recall|"),
        ("id,name,fte\nines,Ines Roth,1\nBilling total,,1.0\n合计,,1", "ines|Ines Roth|"),
    ];
    for (file, user) in files {
        assert_eq!(staff(upload(file)), [user], "{file}");
    }
    assert_eq!(staff(choosing(r#"{"id": "user id", "name": null}"#, "id,User_ID,name\n1,ines,Ines")), ["ines||"]);
}

#[test]
fn a_list_of_staff_that_is_in_doubt_is_refused() {
    let files = [
        (upload("ID,User ID\n1,ines"), "--column id="),
        (upload("id,name\nines,Ines\nPrinted by the office,"), "row 3"),
        (upload("id\nines\nPrinted by the office today"), "row 3"),
        (upload("id,name\nines,Ines\nTOTAL,one person"), "row 3"),
        (choosing(r#"{"id": "Badge"}"#, "id\nines"), "no column \"Badge\""),
        (choosing(r#"{"nmae": "Name"}"#, "id\nines"), "is not one of id, name"),
    ];
    for (file, part) in files {
        let message = users(file).unwrap_err().to_string();
        assert!(message.contains(part), "{part}: {message}");
    }
}

#[test]
fn a_night_shift_is_read_whatever_its_columns() {
    let files = [
        "Username,Start Date,Start Time,End Date,End Time\nines,2025-06-13,10:00 PM,2025-06-14,6:00 AM",
        "Datum;Mitarbeiter;Von;Bis\n13.06.2025;ines;22:00;06:00",
        "Name,Email,Clock In,Clock Out\nInes Roth,ines,6/13/2025 22:00,6/14/2025 6:00",
        "user,Start date,End date\nines,2025-06-13 22:00,2025-06-14 06:00",
        "user,date,start,end\nines,2025-06-13 00:00:00,22:00,06:00\nTotal,,,8:00",
        "user,date,start,end\nines,anything,2025-06-13 22:00,06:00",
        "工号,日期,上班时间,下班时间\nines,2025年6月13日 星期五,下午10:00,上午6:00",
    ];
    let typed = workbook(|book| {
        let shown = |code| Format::new().set_num_format(code);
        let sheet = book.add_worksheet().write_row(0, 0, ["user", "date", "start", "end"])?.write(1, 0, "ines")?;
        sheet.write_with_format(1, 1, &ExcelDateTime::from_ymd(2025, 6, 13)?, &shown("d-mmm-yy"))?;
        sheet
            .write_with_format(1, 2, 22.0 / 24.0, &shown("h:mm"))?
            .write_with_format(1, 3, 1.25, &shown("[h]:mm"))
            .map(drop)
    });
    for file in files.into_iter().map(upload).chain([typed]) {
        assert_eq!(shifts(file, None), ["ines 2025-06-13 22:00 2025-06-14 06:00"]);
    }
}

#[test]
fn one_date_settles_the_order_for_the_file() {
    let file = |dates: &[&str]| {
        upload(
            dates.iter().fold("user,date,start,end".to_owned(), |file, date| format!("{file}\nines,{date},9:00,9:30")),
        )
    };
    assert_eq!(shifts(file(&["05/06/2025", "13/06/2025"]), None)[0], "ines 2025-06-05 09:00 2025-06-05 09:30");
    assert_eq!(shifts(file(&["05/06/25", "6/13/25"]), None)[0], "ines 2025-05-06 09:00 2025-05-06 09:30");
    for dates in [&["05/06/2025", "13/06/2025", "06/14/2025"][..], &["05/06/2025", "2025-06-13"], &["13/06/25"]] {
        let message = in_berlin(file(dates), None).unwrap_err().to_string();
        assert!(message.starts_with("row 2: date") && message.contains("dmy or mdy"), "{message}");
    }
}

#[test]
fn a_date_that_may_have_its_day_and_month_swapped_gets_a_warning() {
    let files = [
        ("03/03/2025 04/03/2025 12/03/2025 03/13/2025", json!([[5, "03/13/2025"]])),
        ("13/03/2025 03/14/2025", json!([[3, "03/14/2025"]])),
        ("03/03/2025 04/03/2025 12/03/2025 13/03/2025", json!([])),
        ("03/04/2025 14/04/2025", json!([])),
    ];
    for (dates, warned) in files {
        let rows = String::from_iter(dates.split(' ').map(|date| format!("\nines,{date},9am,午後0:30")));
        let answer = json!(in_berlin(upload(format!("Employee #,date,start,end{rows}")), None).unwrap().warnings);
        let warnings = answer["warnings"].as_array().unwrap().iter().map(|it| json!([it["row"], it["value"]]));
        assert_eq!(json!(Vec::from_iter(warnings)), warned, "{dates}");
    }
}

#[test]
fn sessions_that_are_in_doubt_are_refused() {
    let files = [
        ("12\t2025-06-13 09:00:00\t1\n12\t2025-06-13 17:00:00\t0", "a start and an end"),
        ("user,start,end\nines,09:00,17:00", "column `date`"),
        ("user,start,end\nTotal,2025-06-13 09:00,2025-06-13 17:00", "label of a total"),
        ("user,start,end,status\nines,2025-06-13 09:00,2025-06-13 17:00,Approved", "--column status="),
        ("user,start date,start,end date,end\nines,2025-06-13,22:00,2025-06-13,06:00", "before the start"),
    ];
    for (file, part) in files {
        let message = in_berlin(upload(file), None).unwrap_err().to_string();
        assert!(message.contains(part), "{part}: {message}");
    }
}

#[test]
fn an_id_is_read_as_its_number_format_shows_it() {
    let formats = [
        ("\"AG-\"0000", "AG-0042"),
        ("00\\.00", "00.42"),
        ("000\\-000", "000-042"),
        ("\\A000", "A042"),
        ("0000_ ;@", "0042"),
        ("[Blue]000", "042"),
        ("\"E\"General", "E42"),
        ("\"A-\"@", "A-42"),
        ("[<=9]0;\"X\"00", "X42"),
        ("General", "42"),
        ("@", "42"),
        ("0.00", "42"),
        ("#,##0", "42"),
    ];
    for (code, id) in formats {
        let file = workbook(|book| {
            book.add_worksheet()
                .write(0, 0, "id")?
                .write_with_format(1, 0, 42, &Format::new().set_num_format(code))
                .map(drop)
        });
        assert_eq!(staff(file), [format!("{id}||")], "{code}");
    }
}

/// `samples/README.md` says how they were made.
#[test]
fn what_libreoffice_saves_reads_the_same_in_every_format() {
    macro_rules! saved {
        ($name:literal) => {
            [
                &include_bytes!(concat!("samples/", $name, ".xlsx"))[..],
                include_bytes!(concat!("samples/", $name, ".xls")),
                include_bytes!(concat!("samples/", $name, ".csv")),
            ]
            .map(upload)
        };
    }
    for file in saved!("staff") {
        assert_eq!(staff(file), ["AG-0007|Zoë Müller|billing", "AG-0042|李雷|support"]);
    }
    for file in saved!("shifts") {
        assert_eq!(
            shifts(file, None),
            ["007 2025-06-05 22:00 2025-06-06 06:00", "042 2025-06-13 00:00 2025-06-13 08:30"]
        );
    }
}
