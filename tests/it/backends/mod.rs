//! The examples of docs/backends.md, run as they are printed. tests/backends has the programs that call them.

mod clients;
mod examples;

use std::{ffi::OsStr, fs, path::Path, process::Command};

use tempfile::TempDir;

use crate::services;

const SIGNING: &str = "Signing a token";
const CHECKING: &str = "Checking a webhook";

/// The code in one language under a heading of the manual.
fn example(heading: &str, language: &str) -> String {
    let page = fs::read_to_string(services::in_repository("docs/backends.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).expect(heading);
    let (_, rest) = section.split_once(&format!("```{language}\n")).expect(language);
    rest.split_once("```").unwrap().0.into()
}

/// A backend's folder.
struct Project(TempDir);

impl Project {
    /// It starts with these files of tests/backends.
    fn with(files: &[&str]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for file in files {
            project.write(file, fs::read(services::in_repository("tests/backends").join(file)).unwrap());
        }
        project
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path().join(file), content).unwrap();
    }

    fn command(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path());
        command
    }

    /// What a program prints, if it succeeds.
    fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> String {
        services::output(&mut self.command(program, arguments))
    }
}
