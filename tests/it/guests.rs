//! A guest is a customer: they take no work, and learn little of the staff in their room.

use crate::support::*;

fn guest() -> String {
    token("gus", json!({"role": "guest", "rooms": ["ticket:7"]}))
}

async fn agent_in_room(server: &Server) -> Socket {
    let claims = json!({"name": "Ada", "department": "billing", "position": "lead", "rooms": ["ticket:*"]});
    let mut ada = server.hello(&token("ada", claims), json!({"device": "desk"})).await;
    ada.ask(json!({"type": "status", "status": "busy", "text": "dentist"})).await;
    ada.ask(json!({"type": "join", "room": "ticket:7", "meta": 1})).await;
    ada
}

#[tokio::test]
async fn a_guest_is_online_but_takes_no_work() {
    let server = Server::start(&[]).await;
    let mut socket = server.hello(&guest(), json!({})).await;
    assert_eq!(server.call("POST", "/v1/heartbeat", Some(&guest()), Some(json!({}))).await.status, 200);
    let counts = server.get("/v1/counts").await;
    assert_eq!([&counts["users"], &counts["available"]], [1, 0]);
    assert_eq!(server.get("/v1/available").await["available"], false);
    assert_eq!(server.presence("gus").await["available"], false);
    assert!(server.items("/v1/online?available=true").await.is_empty());
    server.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1})).await;
    until("the alert fires", async || server.get("/v1/alerts/cover").await["firing"] == true).await;

    socket.ask(json!({"type": "refresh", "token": token("gus", json!({}))})).await;
    assert_eq!(server.presence("gus").await["available"], true);
}

#[tokio::test]
async fn a_guests_watch_shows_only_id_name_state_and_meta() {
    let server = Server::start(&[]).await;
    let mut ada = agent_in_room(&server).await;
    let mut gus = server.hello(&guest(), json!({})).await;
    let entry = |meta| json!({"user": "ada", "name": "Ada", "state": "active", "meta": meta});
    gus.watch(json!({"room": "ticket:7"})).await;
    assert_eq!(gus.roster()["ada"], &entry(1));

    // A change that the guest cannot see is not announced either.
    ada.ask(json!({"type": "status", "status": "break"})).await;
    ada.ask(json!({"type": "join", "room": "ticket:7", "meta": 2})).await;
    assert_eq!(gus.expect("diff").await["users"], json!([entry(2)]));
    ada.ask(json!({"type": "leave", "room": "ticket:7"})).await;
    let removed = json!({"user": "ada", "name": "Ada", "state": "offline", "meta": null, "removed": true});
    assert_eq!(gus.expect("diff").await["users"], json!([removed]));
}

#[tokio::test]
async fn lists_counts_streams_and_filters_tell_a_guest_no_more() {
    let server = Server::start(&[]).await;
    let (_ada, mut hidden) =
        (agent_in_room(&server).await, server.hello(&token("bo", json!({"rooms": ["*"]})), json!({})).await);
    hidden.ask(json!({"type": "status", "status": "invisible"})).await;
    hidden.ask(json!({"type": "join", "room": "ticket:7"})).await;
    let get = async |path: &str| server.call("GET", path, Some(&guest()), None).await;
    let users = json!([{"user": "ada", "name": "Ada", "state": "active", "meta": 1}]);
    assert_eq!(get("/v1/online?room=ticket:7&q=ada&state=active").await.json["items"], users);
    assert_eq!(get("/v1/counts?room=ticket:7").await.json, json!({"users": 1, "active": 1, "idle": 0}));

    let first_event = async |query: &str| {
        let request = server.request("GET", &format!("/v1/stream?watch=room:ticket:7{query}"));
        let (mut stream, mut text) = (request.bearer_auth(guest()).send().await.unwrap(), String::new());
        while !text.contains("}\n\n") {
            text += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
        }
        text.lines().find_map(|line| line.strip_prefix("data: ")).unwrap().parse::<Value>().unwrap()
    };
    assert_eq!(first_event("").await["users"], users);
    let counts = json!({"type": "counts", "id": "stream", "seq": 1, "users": 1, "active": 1, "idle": 0});
    assert_eq!(first_event("&counts=true").await, counts);

    for filter in ["department=billing", "position=lead"] {
        for path in ["online?room=ticket:7&", "counts?room=ticket:7&", "rooms?"] {
            assert_eq!(get(&format!("/v1/{path}{filter}")).await.status, 403, "{path}{filter}");
        }
    }
    for filter in ["status=busy", "available=false"] {
        assert_eq!(get(&format!("/v1/online?room=ticket:7&{filter}")).await.status, 403, "{filter}");
    }
}

#[tokio::test]
async fn a_guest_sees_all_of_themselves_but_nobodys_tabs() {
    let server = Server::start(&[]).await;
    let (_ada, mut gus) = (agent_in_room(&server).await, server.hello(&guest(), json!({})).await);
    let watch = |more| merged(json!({"type": "watch", "id": "w"}), more);
    let room = gus.ask(watch(json!({"scope": {"room": "ticket:7"}, "fields": ["sessions", "meta"]}))).await;
    assert_eq!(room["users"], json!([{"user": "ada", "meta": 1}]));

    let own = gus.ask(watch(json!({"scope": {"users": ["gus"]}}))).await["users"][0].clone();
    assert_eq!(own["status"], "available");
    assert_eq!(server.call("GET", "/v1/users/gus/presence", Some(&guest()), None).await.json, own);
    let counts = gus.ask(watch(json!({"scope": {"users": ["gus"]}, "counts": true}))).await;
    assert_eq!((&counts["users"], counts.get("visitors")), (&json!(1), None));
    assert_eq!(gus.ask(watch(json!({"scope": {"users": ["gus", "ada"]}}))).await["code"], "forbidden");
}
