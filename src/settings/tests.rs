use std::time::Duration;

use super::{load::Settings, sections::Presence};
use crate::directory::Origin;

const LONG: &str = "0123456789abcdef0123456789abcdef";

fn load(file: &str, environment: &[(&str, &str)]) -> Result<Settings, String> {
    let saved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&saved, file).unwrap();
    let environment = environment.iter().map(|(name, value)| (format!("ROLLCALL_{name}"), value.to_string()));
    Settings::load(Some(saved.path()), environment).map_err(|error| error.to_string())
}

#[test]
fn the_environment_overrides_the_file_and_the_file_the_defaults() {
    let file = "[presence]\ngrace = \"1s\"\nidle_after = \"2m\"";
    let Presence { grace, idle_after, timeout, .. } =
        load(file, &[("PRESENCE__GRACE", "800ms"), ("PORT", "tcp://ignored")]).unwrap().presence;
    assert_eq!([grace, idle_after, timeout].map(|duration| duration.as_millis()), [800, 120_000, 75_000]);
}

#[test]
fn a_file_from_notepad_reads_the_same() {
    let settings = load("\u{feff}[limits]\r\nframe = \"2 KiB\"\r\nunsent = 4096\r\n", &[]).unwrap();
    assert_eq!((settings.limits.frame.0, settings.limits.unsent.0), (2048, 4096));
}

#[test]
fn a_list_is_one_value_or_many() {
    let environment =
        [("SERVER__TRUSTED_PROXIES", "10.0.0.0/8, ::1"), ("SERVER__ALLOWED_ORIGINS", "https://App.example:443/")];
    let Settings { server, auth, .. } = load(&format!("auth.api_key = '{LONG}'"), &environment).unwrap();
    assert_eq!((server.trusted_proxies.len(), auth.api_key.len()), (2, 1));
    assert!(Origin::any_allows(&server.allowed_origins, b"https://app.example"));
    assert!(!Origin::any_allows(&server.allowed_origins, b"http://app.example"));
}

#[test]
fn a_bad_setting_is_named() {
    let faults = [
        ("PRESENCE__GRASE", "1s", "grase"),
        ("PRESENSE__GRACE", "1s", "presense"),
        ("PRESENCE__GRACE", "15", "presence.grace"),
        ("PRESENCE__TIMEOUT", "15s", "presence.timeout"),
        ("PRESENCE__HTTP_TIMEOUT", "15s", "presence.http_timeout"),
        ("PRESENCE__UNATTENDED_AFTER", "1m", "presence.unattended_after"),
        ("PRESENCE__TIMEZONE", "Mars/Olympus", "Mars/Olympus"),
        ("SERVER__LISTEN", "7655", "server.listen"),
        ("SERVER__WORKERS", "0", "server.workers"),
        ("SERVER__TRUSTED_PROXIES", "nginx", "nginx"),
        ("SERVER__ALLOWED_ORIGINS", "app.example", "app.example"),
        ("AUTH__TOKEN_SECRET", "short", "auth.token_secret"),
        ("AUTH__API_KEY", "short", "auth.api_key"),
        ("AUTH__JWKS_URL", "login.example", "auth.jwks_url"),
        ("DATABASE__URL", "oracle://db", "database.url"),
        ("LIMITS__FRAME", "big", "limits.frame"),
        ("LOG__LEVEL", "verbose", "log.level"),
    ];
    for (name, value, named) in faults {
        let error = load("", &[(name, value)]).unwrap_err();
        assert!(error.contains(named), "{name}={value}: {error}");
    }
}

#[test]
fn very_short_timings_are_allowed() {
    let file =
        "presence = { heartbeat = '1ms', timeout = '2ms', grace = '0s', idle_after = '1ms', unattended_after = '1ms' }";
    assert_eq!(load(file, &[]).unwrap().timings().grace, Duration::ZERO);
}

#[test]
fn secrets_are_never_printed() {
    let url = format!("postgres://rollcall:{LONG}@db/rollcall?password={LONG}");
    let settings = load("", &[("AUTH__API_KEY", LONG), ("AUTH__TOKEN_SECRET", LONG), ("DATABASE__URL", &url)]).unwrap();
    let broken = load(&format!("[auth]\napi_key = \"{LONG}"), &[]).unwrap_err();
    assert!(broken.contains("line 2"), "{broken}");
    for printed in [toml::to_string(&settings).unwrap(), format!("{settings:?}"), broken] {
        assert!(!printed.contains(LONG), "{printed}");
    }
}

#[test]
fn a_password_is_not_printed_whatever_it_holds_and_wherever_it_stands() {
    let passwords =
        ["48/quince", "48#quince", "48?quince", "48?a=quince", "/quince", "a@b/quince", r"48\quince", "quince/"];
    let places = [
        "database.url = 'postgres://rc:PASSWORD@db/rc'",
        "database.url = 'postgres:rc:PASSWORD@db/rc'",
        "database.url = 'mysql://db:3306/rc?password=x@PASSWORD'",
        "database = 'postgres://rc:PASSWORD@db/rc'",
        "redis.url = 'redis://default:PASSWORD@cache'",
        "redis.url = 'redis://PASSWORD@cache'",
        "clickhouse.url = 'http://rc:PASSWORD@olap'",
        "auth = { jwks_url = 'https://rc:PASSWORD@login', issuer = 'login', audience = 'rc' }",
        "webhooks = ['https://rc:PASSWORD@app']",
        "webhooks = [{ url = 'https://rc:PASSWORD@app', secret = 'LONG' }]",
        "webhooks = [{ url = 'https://app/hooks/PASSWORD', secret = 'LONG' }]",
    ];
    for (place, password) in places.iter().flat_map(|place| passwords.map(|password| (place, password))) {
        let file = place.replace("PASSWORD", password).replace("LONG", LONG);
        let printed = load(&file, &[]).map_or_else(|error| error, |settings| toml::to_string(&settings).unwrap());
        assert!(!printed.contains("quince"), "{file}: {printed}");
    }
}

#[test]
fn a_url_is_refused_only_if_its_password_would_be_misread() {
    let database = |url| load("", &[("DATABASE__URL", url)]).map(|settings| settings.database.url.unwrap().to_string());
    assert!(database("postgres://rc:48/quince@db/rc").unwrap_err().contains("%2F"));
    assert_eq!(database("postgres://rc:48%2Fquince@db/rc").unwrap(), "postgres://rc:********@db/rc");
    assert_eq!(database("postgres://db:5432/rc?user=ada@example").unwrap(), "********");
    assert_eq!(database("sqlite:///home/ada@example/rc.db").unwrap(), "sqlite:///home/ada@example/rc.db");
}

#[test]
fn a_key_set_needs_an_issuer_and_an_audience() {
    let with = |more: &[_]| load("auth.jwks_url = 'https://login.example/keys'", more);
    let (issuer, audience) = (("AUTH__ISSUER", "login"), ("AUTH__AUDIENCE", "rollcall"));
    for partial in [&[][..], &[issuer], &[audience], &[issuer, ("AUTH__AUDIENCE", "")]] {
        assert!(with(partial).unwrap_err().contains("auth.issuer and auth.audience"));
    }
    assert!(with(&[issuer, audience]).is_ok());
}

#[test]
fn a_setting_with_one_underscore_is_pointed_out() {
    for right in ["DATABASE__URL", "REDIS__URL", "AUTH__API_KEY", "PRESENCE__IDLE_AFTER", "RETENTION__DAYS"] {
        let error = load("", &[(&right.replace("__", "_"), "quince")]).unwrap_err();
        assert!(error.contains(&format!("write ROLLCALL_{right}")) && !error.contains("quince"), "{error}");
    }
    let of_others = ["PORT", "SERVICE_HOST", "REDIS_PORT", "REDIS_PORT_6379_TCP", "SERVER_SERVICE_PORT", "SECRET"];
    assert!(load("", &of_others.map(|name| (name, "tcp://10.0.0.1:6379"))).is_ok());
    assert!(load("", &[("DATABASE_URL", "sqlite:a"), ("DATABASE__URL", "sqlite:a")]).is_ok());
}
