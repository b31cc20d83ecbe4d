//! Rotas that have a row or a column for each part of a day.

use super::company;
use crate::support::*;

/// The shifts that a file makes, and its warnings.
async fn read(server: &Server, file: &str) -> (Vec<String>, Value) {
    let answer = server.upload("shifts?match=names", file.to_owned()).await;
    let warnings = fields(answer.json["warnings"].as_array().unwrap_or_else(|| panic!("{}", answer.json)), "row code");
    let again = server.upload("shifts?match=names&dry_run=true", file.to_owned()).await.json;
    assert_eq!(again["unchanged_rows"], again["rows"], "{file}");
    let rota = server.rota().await;
    server.undo(&answer).await;
    (rota, warnings)
}

#[tokio::test]
async fn a_day_is_the_same_however_its_tool_lays_it_out() {
    let server = company(&[]).await;
    let (by_rows, ada) = ("Agent,Date,Start,End,Activity,Team\n", "ada,2026-03-02");
    for file in [
        format!("{by_rows}{ada},12:00,12:30,Lunch\n{ada},09:00,12:00,Phone\n{ada},12:30,17:00,E-mail"),
        format!(
            "{by_rows}{ada},09:00,17:00,\n{ada},12:00,12:30,Break\n{ada},12:00,12:30,Break\n{ada},15:00,15:00,Break"
        ),
        format!("{by_rows}{ada},09:00,11:59,Phone\n{ada},12:00,12:29,Lunch\n{ada},12:30,17:00,Phone"),
        format!(
            "{by_rows}{ada},09:00,12:00,Phone,support\n ada  OKAFOR,2026-03-02,12:00,12:30,Lunch\n\
             {ada},12:30,15:00,Phone,Support\n{ada},15:00,17:00,Phone"
        ),
        format!(
            "user,date,Shift Start,Shift End,Activity Start,Activity End,Activity\n\
             {ada},09:00,17:00,09:00,12:00,Phone\n{ada},09:00,17:00,12:00,12:30,Lunch"
        ),
        format!(
            "user,date,start,end,Status\n{ada},09:00,12:00,Phone\n{ada},12:00,12:30,Lunch\n{ada},12:30,17:00,Phone"
        ),
        format!("user,date,start,end,Lunch Start,Lunch End\n{ada},09:00,17:00,12:00,12:30"),
    ] {
        assert_eq!(read(&server, &file).await, (vec!["ada 02 09:00/02 17:00 +02 12:00".into()], json!([])), "{file}");
    }
}

#[tokio::test]
async fn a_nights_rows_may_have_their_own_dates_or_the_shifts() {
    let server = company(&[]).await;
    for later in [0, 1] {
        let night = |day: u8| {
            let (day, next) = (format!("ada,2026-03-0{day}"), format!("ada,2026-03-0{}", day + later));
            let lunch = format!("{next},01:00,01:30,Lunch\n");
            [
                format!("{day},22:00,01:00,Phone\n{lunch}{next},01:30,06:00,Phone\n"),
                format!("{day},22:00,06:00,\n{lunch}"),
            ]
        };
        for (first, second) in night(2).into_iter().zip(night(3)) {
            let (rota, _) = read(&server, &format!("user,date,start,end,activity\n{first}{second}")).await;
            assert_eq!(rota, ["ada 02 22:00/03 06:00 +03 01:00", "ada 03 22:00/04 06:00 +04 01:00"], "{first}");
        }
    }
}

#[tokio::test]
async fn time_off_makes_no_shift() {
    let server = company(&[]).await;
    let file = "user,date,start,end,Activity,Status\nada,2026-03-02,09:00,12:00,Vacation (paid)\n\
        ada,2026-03-02,12:00,12:30,Lunch\nbob,2026-03-02,09:00,17:00,Phone,Cancelled\nbob,2026-03-03,00:00,00:00,SICK\n\
        bob,2026-03-04,06:00,14:00,Holiday cover,Published";
    let warnings = json!([[2, "day_off"], [3, "lone_break"], [4, "day_off"], [5, "day_off"]]);
    assert_eq!(read(&server, file).await, (vec!["bob 04 06:00/04 14:00".into()], warnings));
}

#[tokio::test]
async fn rows_that_are_not_parts_of_one_shift_stay_apart() {
    let server = company(&[]).await;
    let file = |headers, first, second| {
        format!(
            "user,date,start,end,{headers}\nada,2026-03-02,06:00,14:00,{first}\nada,2026-03-02,14:00,22:00,{second}"
        )
    };
    for file in [file("Status", "Published", "Published"), file("Activity,Team", "Phone,support", "Phone,sales")] {
        assert_eq!(read(&server, &file).await.0, ["ada 02 06:00/02 14:00", "ada 02 14:00/02 22:00"], "{file}");
    }
}

#[tokio::test]
async fn breaks_interrupt_a_status_and_two_statuses_cannot_overlap() {
    let server = company(&[]).await;
    let file = "user,date,start,end,Activity,Break 1 Start,Break 1 End,Break 2 Start,Break 2 End\n\
        ada,2026-03-02,09:00,17:00,Meeting,10:30,10:45,15:00,15:15\nada,2026-03-02,12:00,12:30,Lunch";
    let clash = server.upload("shifts", format!("{file}\nada,2026-03-02,13:00,14:00,Busy")).await.json;
    assert_eq!(fields(&[clash], "status code row"), json!([[409, "overlap", 4]]));

    server.upload("shifts", file).await;
    let shift = "ada 02 09:00/02 17:00 +02 09:00 +02 10:30 +02 10:45 +02 12:00 +02 12:30 +02 15:00 +02 15:15";
    assert_eq!(server.rota().await, [shift]);
    let activities = server.items("/v1/shifts").await[0]["activities"].take();
    let statuses = ["meeting", "break", "meeting", "break", "meeting", "break", "meeting"].map(|status| [status]);
    assert_eq!(fields(activities.as_array().unwrap(), "status"), json!(statuses));
}
