//! Tells crawlers, monitors and scripts from browsers, by their user agent.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// One pattern a line, from the crawler-user-agents list. `crawlers/README.md` says how to update it.
const LISTED: &str = include_str!("crawlers/patterns.txt");
/// For those that the list does not name yet. No browser gives a contact address, or says what job it does.
const SELF_DECLARED: [&str; 5] = [
    r"https?://|www\.|mailto:",
    r"(?i)bot\b|crawl|spider|scraper|scanner|checker|monitor|synthetic|uptime|headless|lighthouse|health-?check",
    r"like Gecko[;,] ?(compatible|Google)|compatible; Google|\bGoogle-[A-Z]|-Google\b",
    r"Cloudflare[A-Z]|Better ?Stack",
    r"^(kube-probe|Gatus|k6|Grafana|Prometheus|Monit|Consul)\b",
];
/// Patterns of the list that are also in the names of browsers, or of apps that show pages to people. They count only
/// for an agent that names no browser engine.
const AMBIGUOUS: [&str; 23] = [
    "Sogou",
    "Viber",
    "WhatsApp",
    "MetaIAB Facebook",
    r"Valve\/Steam",
    r"Code\/1\.",
    r"Trae\/",
    r"Notion\/",
    r"Asana\/",
    r"Tumblr\/",
    r"Bluesky\/",
    "Mastodon",
    "NextCloud",
    "Blackboard",
    "Hatena",
    "Goodreads",
    "GoPay",
    r"PayPal\/",
    "Fluid",
    "Sonic",
    r"008\/",
    r"BW\/",
    r"RED\/",
];

struct Patterns {
    crawler: Regex,
    ambiguous: Regex,
    engine: Regex,
    /// An Android phone's model and build, which can be any word: there are phones called Fever and Butterfly.
    /// Some apps also add the maker, and one is called CUBOT.
    phone: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    crawler: any_of(LISTED.lines().filter(|pattern| !AMBIGUOUS.contains(pattern)).chain(SELF_DECLARED)),
    ambiguous: any_of(AMBIGUOUS),
    engine: any_of(["AppleWebKit/", "Gecko/"]),
    phone: any_of([r"Android[ /]?[\d.]*;( ?[a-z]{2}[-_][a-zA-Z]{2};)?[^;)]*", "(?i)cubot"]),
});

fn any_of(patterns: impl IntoIterator<Item = &'static str>) -> Regex {
    let patterns = Vec::from_iter(patterns.into_iter().map(|pattern| format!("(?:{pattern})")));
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("a test compiles these patterns")
}

pub fn is_crawler(user_agent: &str) -> bool {
    let Patterns { crawler, ambiguous, engine, phone } = &*PATTERNS;
    let agent = phone.replace_all(user_agent.as_bytes(), b"Android");
    crawler.is_match(&agent) || ambiguous.is_match(&agent) && !engine.is_match(&agent)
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
            "WhatsApp/2.23.20.0",
            "Sogou web spider/4.0",
            "kube-probe/1.31",
            "ELB-HealthChecker/2.0",
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/131.0.0.0 Safari/537.36 Elastic/Synthetics",
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/131.0.0.0 Safari/537.36 (https://study.example/)",
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko; Google Page Speed Insights)",
            "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X) AppleWebKit/537.36 Chrome/131.0.0.0 (compatible; Googlebot/2.1)",
        ] {
            assert!(is_crawler(agent), "{agent}");
        }
    }

    #[test]
    fn the_ambiguous_patterns_are_still_listed() {
        assert_eq!(AMBIGUOUS.iter().find(|pattern| !LISTED.lines().any(|listed| listed == **pattern)), None);
    }

    #[test]
    fn browsers_are_not() {
        for agent in [
            "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
            "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
            "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.1 Mobile/15E148 Safari/604.1",
            "Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 Chrome/99.0.4844.88 Mobile Safari/537.36",
            "Mozilla/5.0 (Linux; Android 13) AppleWebKit/537.36 Chrome/116.0.0.0 Mobile Safari/537.36 MicroMessenger/8.0.47",
            "Mozilla/5.0 (Linux; U; Android 15; zh-CN; PKH120 Build/AP3A.240617.008) AppleWebKit/537.36 Chrome/100.0.4896.58",
            "Mozilla/5.0 (Linux; Android 5.1; Fever Build/LMY47D; wv) AppleWebKit/537.36 Chrome/95.0.4638.74",
            "Mozilla/5.0 (Linux; Android 12) AppleWebKit/537.36 Chrome/99.0.4844.88 SogouMobileBrowser/6.1.54",
            "Mozilla/5.0 (Linux; Android 14; SM-S918B; wv) AppleWebKit/537.36 Chrome/131.0.0.0 Viber/27.4.0.0",
            "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 MetaIAB Facebook",
            "Mozilla/5.0 (Linux; Android 9; X20; wv) AppleWebKit/537.36 Instagram 237.0 Android (28/9; CUBOT; X20)",
        ] {
            assert!(!is_crawler(agent), "{agent}");
        }
    }
}
