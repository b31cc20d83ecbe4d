use super::{activity, at, company, shift};
use crate::support::*;

async fn undo(server: &Server, import: &Answer) {
    assert_eq!(server.undo(import).await.status, 204);
}

#[tokio::test]
async fn a_rota_is_read_as_its_tool_saved_it() {
    let server = company(&[]).await;
    let file = "\u{feff}Rota, week 10;;;;;;\r\nEmployee;Shift Date;Shift Start;Shift End;Break Start;Break End;Status\r\n\
        Ada Okafor;02.03.2026;22:00;06:00;02:00;02:30;Published\r\n\
        Ada Okafor;02.03.2026;22:00;06:00;23:50;00:05;Published\r\n\
        bob lind ;02.03.2026;9:00 AM;5:00 PM;00:00;00:00;Published\r\n\
        bob lind ;02.03.2026;9:00 AM;5:00 PM;;;Published\r\n\r\nTotal;;;;;;16\r\n";
    let preview = server.upload("shifts?match=names&dry_run=true", file).await.json;
    assert_eq!(
        fields(std::slice::from_ref(&preview), "rows unchanged_rows added_seconds"),
        json!([[4, 1, 57_600.0]]),
        "{preview}"
    );
    assert!(server.rota().await.is_empty());
    server.upload("shifts?match=names", file).await;
    let rota = ["bob 02 09:00/02 17:00", "ada 02 22:00/03 06:00 +02 23:50 +03 02:00"];
    assert_eq!(server.rota().await, rota);

    for style in ["format=csv", "format=xlsx&times=local"] {
        let export = server.call("GET", &format!("/v1/shifts?{style}"), Some(API_KEY), None).await.bytes;
        let again = server.upload("shifts", export).await.json;
        assert_eq!(again["unchanged_rows"], 2, "{style}: {again}");
    }
    assert_eq!(server.rota().await, rota);
}

#[tokio::test]
async fn days_off_are_left_out_and_a_very_long_shift_is_pointed_out() {
    let server = company(&[]).await;
    let file = "user,date,start,end,Break 1 Start,Break 1 End\nada,2026-03-02,OFF,OFF,,\nbob,2026-03-02,,,,\n\
        cy,2026-03-02,9:00,5:00,12:00,12:30";
    let warnings = server.upload("shifts", file).await.json["warnings"].take();
    assert_eq!(
        fields(warnings.as_array().unwrap(), "row code"),
        json!([[2, "day_off"], [3, "day_off"], [4, "long_shift"]])
    );
    assert_eq!(server.rota().await, ["cy 02 09:00/03 05:00 +02 12:00"]);
}

#[tokio::test]
async fn a_bad_row_is_named_and_nothing_is_stored() {
    let server = company(&[]).await;
    server.put("/v1/shifts/kept", shift("ada", "04 09:00", "04 17:00")).await;
    for (row, status, cause) in [
        ("ada,2026-03-04,16:00,20:00,,", 409, "\"kept\" of \"ada\", from 2026-03-04 09:00 to"),
        ("bob,2026-03-02,16:00,20:00,,", 409, "in row 2"),
        ("bob,2026-03-02,09:00,16:00,,", 409, "in row 2"),
        ("cy,2026-03-02,09:00,09:00,,", 422, "same as the start"),
        ("cy,2026-03-02,OFF,17:00,,", 422, "start \"OFF\""),
        ("cy,2026-03-02,09:00,2026-03-03 09:01,,", 422, "24 hours"),
        ("cy,2026-03-02,09:00,17:00,08:00,08:30", 422, "break_start"),
        ("cy,2026-03-02,09:00,17:00,16:45,17:15", 422, "break_end"),
        ("cy,2026-03-02,09:00,17:00,12:00,", 422, "break_end is empty"),
    ] {
        let answer = server
            .upload("shifts", format!("user,date,start,end,break_start,break_end\nbob,2026-03-02,09:00,17:00,,\n{row}"))
            .await;
        assert_eq!((answer.status, &answer.json["row"]), (status, &json!(3)), "{row}: {}", answer.json);
        assert!(answer.json["detail"].as_str().unwrap().contains(cause), "{}", answer.json);
    }
    assert_eq!(server.rota().await, ["ada 04 09:00/04 17:00"]);
}

#[tokio::test]
async fn imports_are_undone_in_any_order_and_changes_by_hand_stay() {
    let server = company(&[]).await;
    let by_hand = merged(
        shift("ada", "02 09:00", "02 17:00"),
        json!({"activities": [activity("meeting", "02 10:00", "02 11:00")]}),
    );
    let original = server.put("/v1/shifts/mine", by_hand).await;
    let file = |rows: &str| format!("user,date,start,end\n{}", rows.replace(' ', "\n").replace('@', ",2026-03-02,"));
    let first =
        server.upload("shifts", file("ada@09:00,12:00 ada@13:00,18:00 bob@09:00,17:00 newcomer@09:00,17:00")).await;
    let second = server.upload("shifts", file("ada@09:00,11:00")).await;
    assert_eq!((&first.json["added_seconds"], &second.json["added_seconds"]), (&json!(57_600.0), &json!(-3600.0)));
    assert_eq!(server.get("/v1/shifts/mine").await["end"], at("02 11:00"));
    let bobs = server.items("/v1/shifts?user=bob").await.remove(0);
    server.put(&format!("/v1/shifts/{}", bobs["id"].as_str().unwrap()), json!({"end": at("02 16:00")})).await;

    undo(&server, &first).await;
    assert_eq!(server.rota().await, ["ada 02 09:00/02 11:00", "bob 02 09:00/02 16:00"]);
    assert_eq!(server.verdict("GET", "/v1/users/newcomer", None).await.0, 404);
    undo(&server, &second).await;
    assert_eq!(server.get("/v1/shifts/mine").await, original);
}

#[tokio::test]
async fn a_rota_of_many_parts_is_stored_reported_and_undone_whole() {
    let server = Server::start(&[]).await;
    let rows =
        (0..300).flat_map(|user| (2..5).map(move |day| format!("\nu{user},2026-03-0{day},09:00,17:00,12:00,12:30")));
    std::fs::write(
        server.folder().join("rota.csv"),
        format!("user,date,start,end,break_start,break_end{}", String::from_iter(rows)),
    )
    .unwrap();
    let said = server.printed(&["import", "shifts", "rota.csv"]).await;
    assert!(said.contains("900 rows, changing the scheduled time by +7200.00 hours"), "{said}");
    let report = async |query: &str| server.items(&format!("/v1/reports/shifts?{EVER}&limit=280{query}")).await;
    assert_eq!((report("").await.len(), report("&group_by=user").await.len()), (900, 300));
    assert_eq!(fields(&report("&group_by=month").await, "key shifts absent"), json!([["2026-03", 900, 900]]));
    server
        .ok("DELETE", &format!("/v1/imports/{}", server.items("/v1/imports").await[0]["id"].as_str().unwrap()), None)
        .await;
    assert!(server.items("/v1/shifts").await.is_empty() && server.items("/v1/users").await.is_empty());
}
