//! Whose hours a supervisor and an auditor read.

use crate::support::*;

#[tokio::test]
async fn a_supervisor_reaches_each_listed_department_and_an_auditor_reads_everyone() {
    let server = Server::start(&[]).await;
    server.put("/v1/departments/night", json!({"parent": "support"})).await;
    server.upload("users", "id,department\nada,night\nbo,sales\ncy,billing\ndi,legal").await;
    server.load(&["ada", "bo", "cy", "di"].map(|user| format!("{user},2025-03-04 09:00,2025-03-04 10:00"))).await;
    let lines = json!({"department": "billing", "departments": ["support", "sales", "night"]});
    for (role, expected, status_of_bo) in [
        ("supervisor", json!([["ada", 3600.0], ["bo", 3600.0], ["cy", 3600.0]]), 200),
        ("auditor", json!([["ada", 3600.0], ["bo", 3600.0], ["cy", 3600.0], ["di", 3600.0]]), 403),
        ("member", json!([]), 403),
    ] {
        let caller = token(role, merged(json!({"role": role}), lines.clone()));
        let summary = server.call("GET", &format!("/v1/reports/summary?{EVER}"), Some(&caller), None).await.json;
        assert_eq!(fields(summary["items"].as_array().unwrap(), "key online_seconds"), expected, "{role}");
        for (user, status) in [("bo", status_of_bo), ("di", 403)] {
            let path = format!("/v1/users/{user}/status");
            assert_eq!(server.call("PUT", &path, Some(&caller), Some(json!({"status": "busy"}))).await.status, status);
        }
    }
}
