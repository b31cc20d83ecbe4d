//! Checks a database's URL, and rewrites its options so that the driver does what they say.
//!
//! The drivers ignore an option that they do not know, such as `ssl=true`, and read an authority's certificate only in
//! the modes that have `verify` in their name.

use url::Url;

use super::values::Address;

/// Besides those of TLS.
const POSTGRES_OPTIONS: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "statement-cache-capacity",
    "user",
];
const MYSQL_OPTIONS: &[&str] = &["socket", "statement-cache-capacity", "time-zone", "timezone", "tls-sni-servername"];

/// From the weakest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tls {
    Off,
    IfOffered,
    Unchecked,
    AuthorityChecked,
    NameChecked,
}

/// Each mode with PostgreSQL's word and MySQL's.
const MODES: [(Tls, &str, &str); 5] = [
    (Tls::Off, "disable", "disabled"),
    (Tls::IfOffered, "prefer", "preferred"),
    (Tls::Unchecked, "require", "required"),
    (Tls::AuthorityChecked, "verify-ca", "verify_ca"),
    (Tls::NameChecked, "verify-full", "verify_identity"),
];

impl Tls {
    fn named(word: &str) -> Result<Self, String> {
        let word = word.to_lowercase().replace("allow", "prefer");
        let mode = MODES.iter().find(|(_, postgres, mysql)| word == *postgres || word == *mysql);
        mode.map(|(mode, ..)| *mode)
            .ok_or("has an sslmode other than disable, prefer, require, verify-ca and verify-full".into())
    }
}

pub struct DatabaseUrl {
    /// It may hold a password.
    pub for_driver: String,
    /// Otherwise PostgreSQL chooses one by the user's name, or SQLite keeps it in memory.
    pub names_database: bool,
    /// `None` for SQLite, and for a server on this machine.
    pub remote_tls: Option<Tls>,
    /// The names of options that are other drivers', and have no effect here.
    pub ignored: Vec<String>,
}

impl DatabaseUrl {
    /// An error is the rest of a sentence about the URL, and quotes no secret.
    pub fn parse(address: &Address) -> Result<Self, String> {
        if Address::any_lacks_scheme([address], &["sqlite", "postgres", "postgresql", "mysql"]) {
            return Err("must start with sqlite:, postgres:// or mysql://".into());
        }
        if Address::any_has_unescaped_password([address]) {
            return Err("has an @ after its host; in a password, write / ? # as %2F %3F %23".into());
        }
        if address.reveal().starts_with("sqlite:") {
            let names_database =
                !["sqlite:", "sqlite://"].contains(&address.reveal()) && !address.reveal().contains(":memory:");
            return Ok(Self {
                for_driver: address.reveal().into(),
                names_database,
                remote_tls: None,
                ignored: Vec::new(),
            });
        }
        let mut url = Url::parse(address.reveal()).map_err(|error| format!("is not a URL: {error}"))?;
        let Options { mut kept, mode, ignored } = Options::read(&url)?;
        let names_database = url.path().len() > 1 || kept.iter().any(|(name, _)| name == "dbname");
        if url.scheme() == "mysql" && !names_database {
            return Err("must end in the name of a database".into());
        }
        let (_, postgres, mysql) = MODES[mode as usize];
        kept.push(("sslmode".into(), if url.scheme() == "mysql" { mysql } else { postgres }.into()));
        url.query_pairs_mut().clear().extend_pairs(kept);
        let is_local =
            |host: &str| ["localhost", "[::1]"].contains(&host) || host.starts_with("127.") || host.starts_with('%');
        let remote_tls = url.host_str().is_some_and(|host| !is_local(host)).then_some(mode);
        Ok(Self { for_driver: url.into(), names_database, remote_tls, ignored })
    }
}

struct Options {
    kept: Vec<(String, String)>,
    mode: Tls,
    ignored: Vec<String>,
}

impl Options {
    fn read(url: &Url) -> Result<Self, String> {
        let is_postgres = url.scheme() != "mysql";
        let known = if is_postgres { POSTGRES_OPTIONS } else { MYSQL_OPTIONS };
        // PostgreSQL's driver reads these variables too.
        let variable = |name| std::env::var(name).ok().filter(|_| is_postgres);
        let (mut kept, mut ignored, mut mode) = (Vec::new(), Vec::new(), None);
        let mut least = variable("PGSSLROOTCERT").map(|_| Tls::AuthorityChecked);
        for (name, value) in url.query_pairs().into_owned() {
            match (&*name.to_lowercase().replace(['-', '_'], ""), &*value) {
                ("sslmode", word) => mode = mode.max(Some(Tls::named(word)?)),
                ("ssl", "true" | "1") => mode = mode.max(Some(Tls::Unchecked)),
                ("ssl", "false" | "0") => mode = mode.max(Some(Tls::Off)),
                ("sslrootcert", "system") => least = Some(Tls::NameChecked),
                ("sslrootcert" | "sslca", _) => {
                    least = least.max(Some(Tls::AuthorityChecked));
                    kept.push(("ssl-ca".into(), readable(&name, value)?));
                }
                (plain @ ("sslcert" | "sslkey"), _) => kept.push((plain.into(), readable(&name, value)?)),
                _ if known.contains(&&*name) || is_postgres && name.starts_with("options[") => kept.push((name, value)),
                (plain, _) if ["ssl", "tls", "cert"].iter().any(|word| plain.contains(word)) => {
                    return Err(format!(
                        "has the option {name:?}, which would have no effect; TLS is set by sslmode, sslrootcert, \
                         sslcert and sslkey"
                    ));
                }
                // The driver always speaks the whole of UTF-8, which MySQL's `utf8` is not.
                ("charset", charset) if charset.starts_with("utf8") => {}
                _ => ignored.push(name),
            }
        }
        let mode = match mode {
            Some(mode) => mode,
            None => variable("PGSSLMODE").map_or(Ok(Tls::IfOffered), |word| Tls::named(&word))?,
        };
        Ok(Self { kept, ignored, mode: if mode == Tls::Off { mode } else { mode.max(least.unwrap_or(mode)) } })
    }
}

fn readable(option: &str, path: String) -> Result<String, String> {
    std::fs::File::open(&path).map_err(|cause| format!("has an {option} that cannot be read, {path:?}: {cause}"))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<DatabaseUrl, String> {
        DatabaseUrl::parse(&url.to_owned().into())
    }

    #[test]
    fn options_are_rewritten_to_what_they_say() {
        for (given, query) in [
            ("mysql://db/x?ssl=true", "sslmode=required"),
            ("mysql://db/x?sslmode=verify-full&charset=utf8", "sslmode=verify_identity"),
            ("mysql://db/x?ssl-mode=REQUIRED&sslrootcert=Cargo.toml", "ssl-ca=Cargo.toml&sslmode=verify_ca"),
            ("postgres://db/x?sslmode=require&sslrootcert=Cargo.toml", "ssl-ca=Cargo.toml&sslmode=verify-ca"),
            ("postgres://db/x?sslmode=disable&sslrootcert=Cargo.toml", "ssl-ca=Cargo.toml&sslmode=disable"),
            ("postgres://db/x?sslmode=verify-full&ssl=true", "sslmode=verify-full"),
            ("postgres://db/x?sslmode=require&sslrootcert=system", "sslmode=verify-full"),
            ("postgres://db/x?sslmode=allow&options=-c%20a%3Db&pgbouncer=true", "options=-c+a%3Db&sslmode=prefer"),
        ] {
            assert_eq!(parse(given).unwrap().for_driver.split_once('?').unwrap().1, query);
        }
        assert_eq!(parse("postgres://db/x?pgbouncer=true").unwrap().ignored, ["pgbouncer"]);
    }

    #[test]
    fn an_option_of_tls_is_never_ignored() {
        for option in
            ["useSSL=true", "tls=skip-verify", "sslmod=require", "sslmode=on", "ssl=maybe", "sslrootcert=nowhere"]
        {
            assert!(parse(&format!("mysql://db/x?{option}")).is_err(), "{option}");
        }
    }
}
