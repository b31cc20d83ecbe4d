//! The unit in deploy/.

use std::{fs, process::Command};

use crate::services;

#[test]
fn systemd_accepts_the_unit_and_finds_it_confined() {
    let Some(analyze) = services::installed("systemd-analyze") else { return };
    let folder = tempfile::tempdir().unwrap();
    let (unit, copy) = (services::in_repository("deploy/rollcall.service"), folder.path().join("rollcall.service"));
    // `verify` demands that the program exists.
    let unit = fs::read_to_string(unit).unwrap().replace("/usr/local/bin/rollcall", env!("CARGO_BIN_EXE_rollcall"));
    fs::write(&copy, unit).unwrap();

    // A misspelt setting is only a warning.
    let verified = Command::new(&analyze).args(["verify", "--man=no"]).arg(&copy).output().unwrap();
    let warnings = String::from_utf8_lossy(&verified.stderr);
    assert!(verified.status.success() && !warnings.contains("rollcall.service"), "{warnings}");
    // It fails above an exposure of 1.5, on a scale to 10.
    services::output(Command::new(analyze).args(["security", "--offline=true", "--threshold=15"]).arg(&copy));
}
