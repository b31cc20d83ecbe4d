use std::{
    fs::Permissions,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
    process::Command,
};

use tempfile::TempDir;

use super::{installed, output};

/// A folder with an authority, `ca.pem`, and what it has signed for 127.0.0.1: `cert.pem`, with `key.pem`. It also has
/// `other-ca.pem`, which has signed nothing, and `v1.pem`, an X.509 version 1 certificate for the same key.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn make() -> Option<Self> {
        let (openssl, folder) = (installed("openssl")?, TempDir::new().unwrap());
        let new_key = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for command in [
            format!("req -x509 {new_key} -subj /CN=authority -keyout ca-key.pem -out ca.pem"),
            format!("req -x509 {new_key} -subj /CN=other -keyout other-key.pem -out other-ca.pem"),
            format!(
                "req -x509 {new_key} -subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca-key.pem \
                 -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
            ),
            "req -new -key key.pem -subj /CN=server -out request.pem".into(),
            "x509 -req -in request.pem -CA ca.pem -CAkey ca-key.pem -out v1.pem".into(),
        ] {
            output(Command::new(&openssl).args(command.split_whitespace()).current_dir(&folder));
        }
        std::fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        Some(Self(folder))
    }

    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// OpenSSL 3.2 and later make only version 3.
    pub fn has_version_1(&self) -> bool {
        output(Command::new("openssl").args(["x509", "-text", "-in", &self.file("v1.pem")])).contains("Version: 1")
    }

    /// For a server that demands to own its key.
    pub fn copy_key_to(&self, folder: &Path) {
        std::fs::copy(self.file("key.pem"), folder.join("key.pem")).unwrap();
        std::os::unix::fs::chown(folder.join("key.pem"), Some(folder.metadata().unwrap().uid()), None).unwrap();
    }
}
