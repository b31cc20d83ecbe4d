//! The one form in which a page's address is kept, and which referrers count.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};
use url::{Position, Url};

use crate::directory::{Origin, Text};

const URL_BYTES: usize = 2048;
/// Besides letters and digits, these are kept as they are, and unescaped. They mean the same either way.
const PLAIN: &[u8] = b"-._~!$&'()*+,=:@";

/// Where servers put a session's id when there are no cookies: a parameter such as Java's `;jsessionid=…`, one that is
/// appended like `&PHPSESSID=…`, or ASP.NET's segment `/(S(…))`.
static SESSION_ID: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i);[\w.-]+=[^/#]*|(%3B|&|/)(\w*sess(ion)?_?id|sid)=[^/#]*|/\(([A-Z]\([\w-]+\))+\)"));
/// An escape, or a byte that may need one.
static ESCAPABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[0-9a-fA-F]{2}|[^\w/;#]"));

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("a test compiles this pattern")
}

/// An address without what is private: its query, fragment, password and session id. Text that is neither a URL nor a
/// path is only cut.
pub fn cleaned(url: &str) -> Box<str> {
    let url = url.split(['?', '#']).next().unwrap_or_default().replace('\0', "");
    let url = match Url::parse(&url) {
        Ok(url) if url.has_authority() => {
            format!(
                "{}://{}{}",
                url.scheme(),
                &url[Position::BeforeHost..Position::AfterPort],
                cleaned_path(url.path())
            )
        }
        _ if url.starts_with('/') => cleaned_path(&url),
        _ => url,
    };
    url[..url.floor_char_boundary(URL_BYTES)].into()
}

/// The tracker names a hash route by its address, such as `/app#/cart`. A site's own names stay as they are.
pub fn cleaned_page(page: Text) -> Text {
    let is_hash_route = page.starts_with('/') && ["#/", "#!/"].iter().any(|start| page.contains(start));
    if is_hash_route { cleaned_path(&page).as_str().into() } else { page }
}

/// The cleaned referrer of a view of `url`, unless it is a page of the same site. The site is the host of `url`, with
/// or without `www.`, and all the `origins` that are listed for it.
pub fn outside_referrer(referrer: &str, url: &str, origins: &[Origin]) -> Option<Box<str>> {
    let referrer = cleaned(referrer);
    let Ok(from) = Url::parse(&referrer) else {
        return Some(referrer).filter(|text| !text.is_empty() && !text.starts_with('/'));
    };
    let allows_all = Origin::any_allows(origins, b"");
    let is_listed = !allows_all && Origin::any_allows(origins, from[..Position::BeforePath].as_bytes());
    let is_same_host = Url::parse(url).is_ok_and(|to| host_of(&to) == host_of(&from));
    (!is_listed && !is_same_host).then_some(referrer)
}

fn host_of(url: &Url) -> &str {
    url[Position::BeforeHost..Position::AfterPort].trim_start_matches("www.")
}

fn cleaned_path(path: &str) -> String {
    let escaped = ESCAPABLE.replace_all(path.as_bytes(), |found: &Captures<'_>| {
        let decoded = str::from_utf8(&found[0][1..]).ok().and_then(|digits| u8::from_str_radix(digits, 16).ok());
        match decoded.unwrap_or(found[0][0]) {
            byte if byte.is_ascii_alphanumeric() || PLAIN.contains(&byte) => vec![byte],
            byte => format!("%{byte:02X}").into_bytes(),
        }
    });
    match &*SESSION_ID.replace_all(&escaped, b"") {
        [] if !path.is_empty() => "/".into(),
        kept => String::from_utf8_lossy(kept).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_has_one_address() {
        for (kept, forms) in [
            ("/cr%C3%A8me", &["/crème", "/cr%C3%A8me", "/cr%c3%a8me", "/%63r%C3%A8me"][..]),
            ("/a%20b%7Cc", &["/a b|c", "/a%20b%7cc"]),
            ("/~ann/it's,(1)@x", &["/~ann/it's,(1)@x", "/%7Eann/it%27s%2C%281%29%40x"]),
            ("/a%2Fb%3F/100%25", &["/a%2fb%3f/100%", "/a%2Fb%3F/100%25"]),
            (
                "/cart",
                &["/cart;jsessionid=A1.node0", "/cart%3BJSESSIONID%3DA1", "/cart&PHPSESSID=a1", "/cart?sid=1#top"],
            ),
            (
                "/shop/cart",
                &["/shop/(S(lit3py55t21z5v55vlm25s55))/cart", "/(A(x-1)F(y_2))/shop/cart", "/shop;s=1/cart"],
            ),
            ("/wiki/Steins;Gate_(film)", &["/wiki/Steins;Gate_(film)"]),
            ("/", &["/;jsessionid=1", "/(S(a))", "/sid=1"]),
        ] {
            for form in forms {
                assert_eq!(&*cleaned(form), kept);
                assert_eq!(
                    *cleaned(&format!("HTTPS://a:b@Shop.example:443{form}")),
                    format!("https://shop.example{kept}")
                );
            }
        }
        assert_eq!(&*cleaned_page("/app;jsessionid=1#!/crème".into()), "/app#!/cr%C3%A8me");
        assert_eq!(&*cleaned_page("/crème brûlée".into()), "/crème brûlée");
    }

    #[test]
    fn only_another_site_is_a_referrer() {
        let counts = |referrer, origins: &[&str]| {
            let origins = Vec::from_iter(origins.iter().map(|origin| origin.to_string().try_into().unwrap()));
            outside_referrer(referrer, "https://shop.example/cart", &origins).is_some()
        };
        for own in ["https://shop.example/hats", "http://www.shop.example", "/hats", ""] {
            assert!(!counts(own, &[]), "{own}");
        }
        for other in ["https://blog.example/", "https://shop.example:8443/", "android-app://com.example.mail", "flyer"]
        {
            assert!(counts(other, &[]) && counts(other, &["*"]) && counts(other, &["https://pay.example"]), "{other}");
        }
        assert!(!counts("https://pay.example/done", &["https://pay.example"]));
    }
}
