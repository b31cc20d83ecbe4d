//! A typo is refused by name, and an ordinary way of writing something is not.

use crate::support::*;

#[tokio::test]
async fn an_unknown_field_is_refused_and_an_entry_can_be_put_back() {
    let server = Server::start(&[]).await;
    let hours = json!([{"from": "09:00", "to": "17:00"}]);
    for (path, good, bad, named) in [
        ("users/ada", json!({"name": "Ada"}), json!({"enable": false}), "enable"),
        ("departments/night", json!({"parent": "all"}), json!({"parents": "all"}), "parents"),
        ("positions/lead", json!({"name": "Lead"}), json!({"title": "Lead"}), "title"),
        ("statuses/lunch", json!({"label": "Lunch"}), json!({"takesWork": true}), "takesWork"),
        ("spaces/default", json!({"visitors": []}), json!({"visitors": {"enable": true}}), "visitors.enable"),
        (
            "alerts/few",
            json!({"kind": "coverage", "below": 1, "hours": hours}),
            json!({"hours": [{"day": ["mon"], "from": "09:00", "to": "17:00"}]}),
            "hours[0].day",
        ),
    ] {
        let path = format!("/v1/{path}");
        let entry = server.put(&path, good).await;
        let refused = server.call("PUT", &path, Some(API_KEY), Some(bad)).await;
        assert!(refused.status == 422 && refused.json["field"] == named, "{}", refused.json);
        for body in [entry.clone(), json!([])] {
            assert_eq!(server.put(&path, body).await["id"], entry["id"]);
        }
    }
    for (method, path, bad) in [
        ("PUT", "/v1/users/ada/status", json!({"status": "break", "expires_in": 60})),
        ("PUT", "/v1/users/ada", json!({"id": "adah"})),
        ("POST", "/v1/users/ada/disconnect", json!({"revoke": true})),
        ("PUT", "/v1/spaces/default", json!({"visitors": {"origins": ["https://a.example;"]}})),
        ("POST", "/v1/notices", json!({"scope": {"all": true, "departmnet": "night"}, "text": "Hello"})),
    ] {
        assert_eq!(server.call(method, path, Some(API_KEY), Some(bad)).await.status, 422);
    }
    let beat = json!({"rooms": [], "of_a_later_version": 1});
    assert_eq!(server.call("POST", "/v1/heartbeat", Some(&token("bo", json!({}))), Some(beat)).await.status, 200);
}

#[tokio::test]
async fn an_offset_can_be_typed_into_a_query() {
    let server = Server::start(&[]).await;
    server.load(&["ada,2025-03-04 08:10,2025-03-04 08:50"]).await;
    for (from, periods) in
        [("2025-03-04T09:00:00+01:00", 1), ("2025-03-04+09:00%2B01:00", 1), ("2025-03-04T10:00+01", 0)]
    {
        assert_eq!(server.items(&format!("/v1/periods?from={from}&to=2025-03-05")).await.len(), periods, "{from}");
    }
}

#[tokio::test]
async fn commands_name_an_unknown_id_or_format() {
    let server = Server::start(&[]).await;
    std::fs::write(server.folder().join("staff.csv"), "id,department\nada,tier/1").unwrap();
    assert!(
        server
            .complaint(&["import", "users", "staff.csv", "--space", "defualt"])
            .await
            .contains("no space \"defualt\"")
    );
    assert_eq!(fields(&server.items("/v1/spaces").await, "id"), json!([["default"]]));
    server.printed(&["import", "users", "staff.csv"]).await;
    for [command, option, id] in [
        ["report", "--department", "teir/1"],
        ["report", "--user", "Ada"],
        ["report", "--position", "lead"],
        ["report", "--space", "defualt"],
        ["online", "--department", "teir/1"],
    ] {
        assert!(server.complaint(&[command, option, id]).await.contains(&format!("no {} {id:?}", &option[2..])));
    }
    assert!(server.printed(&["report", "--department", "tier/1"]).await.contains("No time"));

    // A department that is gone still has its hours.
    server.load(&["ada,2025-03-04 09:00,2025-03-04 10:00"]).await;
    server.put("/v1/users/ada", json!({"department": null})).await;
    server.ok("DELETE", "/v1/departments/tier%2F1", None).await;
    assert!(server.printed(&["report", "--department", "tier/1", "--month", "2025-03"]).await.contains("1:00:00"));

    for arguments in [&["-o", "x.xls"][..], &["-o", "x.xslx"], &["-o", "x.xlsx", "--format", "csv"]] {
        assert!(server.complaint(&[&["report"], arguments].concat()).await.contains(&arguments[1][1..]));
        assert!(!server.folder().join(arguments[1]).exists());
    }
}

#[tokio::test]
async fn verify_tells_damage_from_a_database_that_it_cannot_reach() {
    let mut server = Server::new(&[("database.url", "sqlite:rollcall.db")]);
    assert_eq!(server.run(&["verify"]).await.status.code(), Some(2));
    server.launch().await;
    server.load(&["ada,2025-03-04 09:00,2025-03-04 10:00"]).await;
    server.stop("TERM").await;
    let file = server.folder().join("rollcall.db");
    let db = sea_orm::Database::connect(format!("sqlite:{}", file.display())).await.unwrap();
    sea_orm::ConnectionTrait::execute_unprepared(&db, "UPDATE days SET active_ms = 1").await.unwrap();
    db.close().await.unwrap();
    assert_eq!(server.run(&["verify"]).await.status.code(), Some(1));
    std::fs::write(file, [7; 8192]).unwrap();
    assert_eq!(server.run(&["verify"]).await.status.code(), Some(1));
}
