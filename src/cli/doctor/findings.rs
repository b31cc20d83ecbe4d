//! Prints what the checks find, a line each.

use std::{fmt::Display, time::Duration};

use crate::cli::output::print;

/// Tokens have five seconds of leeway, which two clocks that are each this far off still fit in.
const CLOCKS_APART: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Findings {
    pub changes: usize,
    pub notes: usize,
}

impl Findings {
    pub fn good(&mut self, subject: &str, text: impl Display) {
        line("ok", subject, text);
    }

    /// For what may be meant so, or could not be checked.
    pub fn note(&mut self, subject: &str, text: impl Display) {
        self.notes += 1;
        line("note", subject, text);
    }

    pub fn change(&mut self, subject: &str, text: impl Display) {
        self.changes += 1;
        line("CHANGE", subject, text);
    }

    pub fn clock(&mut self, whose: &str, distance: Duration) {
        if distance > CLOCKS_APART {
            self.change(
                "clocks",
                format!("{whose} clock is {} s from this machine's; run NTP on both", distance.as_secs()),
            );
        } else {
            self.good("clocks", format!("{whose} clock agrees with this machine's"));
        }
    }
}

fn line(verdict: &str, subject: &str, text: impl Display) {
    // The exit status still tells, if nobody reads on.
    _ = print(format!("{verdict:7}{subject:12}{}", text.to_string().replace(char::is_control, " ")));
}
