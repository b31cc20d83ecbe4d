use super::company;
use crate::support::*;

const SLIPS: &str = "Employee,Date,In,Out,Team\n\
    Ada Okafor,2026-03-03,09:00,17:00,Support\n\
    BOB,2026-03-02,10:00,11:00,\n\
    bobb,2026-03-03,02:00,23:00,suport\n";

#[tokio::test]
async fn an_import_says_what_it_would_add_and_create() {
    let server = company().await;
    let plain = server.upload("sessions?dry_run=true", SLIPS).await.json;
    assert_eq!(plain["new_users"], json!({"count": 3, "sample": ["Ada Okafor", "BOB", "bobb"]}));
    assert_eq!(
        plain["columns"],
        json!({"user": "Employee", "date": "Date", "start": "In", "end": "Out", "department": "Team"})
    );

    let matched = server.upload("sessions?dry_run=true&match=names", SLIPS).await.json;
    let new = [&matched["new_users"]["sample"], &matched["new_departments"]["sample"]];
    assert_eq!(
        json!([new, matched["added_seconds"], matched["unchanged_rows"]]),
        json!([[["bobb"], ["suport"]], 29.0 * 3600.0, 1])
    );
    let warnings = json!([[4, "overlong", null], [4, "resembles", "bob"], [4, "resembles", "support"]]);
    assert_eq!(fields(matched["warnings"].as_array().unwrap(), "row code known"), warnings);

    let refused = server.upload("sessions?match=names&unknown=refuse", SLIPS).await;
    assert_eq!(fields(&[refused.json], "status code row id"), json!([[422, "unknown_user", 4, "bob"]]));
    server.put("/v1/users/ada2", json!({"name": "Ada Okafor"})).await;
    assert_eq!(server.upload("sessions?match=names", SLIPS).await.json["code"], "ambiguous_name");

    let twins = server.upload("users?dry_run=true", "id,name,team\ncy,Cy,Night\ndi,Di,night.\nCount,2,").await.json;
    assert_eq!(
        fields(twins["warnings"].as_array().unwrap(), "row code known"),
        json!([[3, "resembles", "Night"], [4, "nameless", null]])
    );
    let users = server
        .upload("users?columns=%7B%22id%22:%22Login%22%7D", "ID,Login,Name\n1,ada,Ada Okafor\n2,cy,Cy")
        .await
        .json;
    assert_eq!(fields(&[users], "rows unchanged_rows ignored_columns"), json!([[2, 1, ["ID"]]]));
}

#[tokio::test]
async fn an_undo_leaves_what_other_imports_and_presence_gave() {
    let server = company().await;
    server.connect("ada").await.bye().await;
    server.written().await;
    let sessions = server.history("sessions", "ada").await;
    let (recorded, totals) = (server.ended("ada").await, server.totals("department").await);
    let start = time_ms(&recorded[1]["started_at"]);
    let file = format!(
        "user,start,end\nada,2026-03-02 07:00,2026-03-02 19:00\nada,{},{}\nadda,2026-03-02 09:00,2026-03-02 10:00",
        stamp(start - 3_600_000),
        stamp(start)
    );
    let (first, repeat) = (server.upload("sessions", file.clone()).await, server.upload("sessions", file).await);
    assert_eq!(
        json!([first.json["added_seconds"], repeat.json["added_seconds"], repeat.json["unchanged_rows"]]),
        json!([21600.0, 0.0, 3])
    );
    let imported = server.totals("department").await;

    // The repeat takes over, with the department that Ada had when it was made.
    server.put("/v1/users/ada", json!({"department": "sales"})).await;
    assert_eq!(server.undo(&first).await.status, 204);
    assert_eq!(server.totals("department").await, imported);
    server.undo(&repeat).await;
    assert_eq!((server.ended("ada").await, server.totals("department").await), (recorded, totals));
    assert_eq!(server.history("sessions", "ada").await, sessions);
    assert_eq!(server.undo(&first).await.json["code"], "cannot_undo");
    let listed = json!([["users", "done"], ["sessions", "done"], ["sessions", "undone"], ["sessions", "undone"]]);
    assert_eq!(fields(&server.items("/v1/imports").await, "kind state"), listed);
    server.assert_sound().await;

    let typo = server.upload("sessions", "user,start,end\nbobb,2026-03-02 09:00,2026-03-02 10:00").await;
    server.undo(&typo).await;
    assert_eq!(server.call("GET", "/v1/users/bobb", Some(API_KEY), None).await.status, 404);
}
