//! Tells crawlers, monitors and scripts from browsers, by their user agent.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// One pattern a line, from the crawler-user-agents list. `crawlers/README.md` says how to update it.
const LISTED: &str = include_str!("crawlers/patterns.txt");
/// For those that the list does not name yet. Crawlers give a contact address, or a name such as `FooBot/1.0`. The
/// word alone is not enough, since there are phones called CUBOT.
const SELF_DECLARED: [&str; 2] = [r"\+https?://", r"(?i)(bot|crawler|spider)/"];

static CRAWLER: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = Vec::from_iter(LISTED.lines().chain(SELF_DECLARED).map(|pattern| format!("(?:{pattern})")));
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("a test compiles these patterns")
});

pub fn is_crawler(user_agent: &str) -> bool {
    CRAWLER.is_match(user_agent.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crawlers_monitors_and_scripts_are_known() {
        for agent in [
            "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 HeadlessChrome/131.0.0.0 Safari/537.36",
            "Mozilla/5.0 (compatible; UptimeRobot/2.0)",
            "Uptime-Kuma/1.23.16",
            "Mozilla/5.0 (compatible; NeverSeenBot/0.1)",
            "curl/8.5.0",
        ] {
            assert!(is_crawler(agent), "{agent}");
        }
    }

    #[test]
    fn browsers_are_not() {
        for agent in [
            "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
            "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
            "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.1 Mobile/15E148 Safari/604.1",
            "Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 Chrome/99.0.4844.88 Mobile Safari/537.36",
            "Mozilla/5.0 (Linux; Android 13) AppleWebKit/537.36 Chrome/116.0.0.0 Mobile Safari/537.36 MicroMessenger/8.0.47",
        ] {
            assert!(!is_crawler(agent), "{agent}");
        }
    }
}
