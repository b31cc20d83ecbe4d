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
    let url = format!("postgres://rollcall:{LONG}@db/rollcall?sslpassword={LONG}");
    let settings = load("", &[("AUTH__API_KEY", LONG), ("AUTH__TOKEN_SECRET", LONG), ("DATABASE__URL", &url)]).unwrap();
    let broken = load(&format!("[auth]\napi_key = \"{LONG}"), &[]).unwrap_err();
    assert!(broken.contains("line 2"), "{broken}");
    for printed in [toml::to_string(&settings).unwrap(), format!("{settings:?}"), broken] {
        assert!(!printed.contains(LONG), "{printed}");
    }
}
