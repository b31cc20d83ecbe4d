//! Reads the addresses that proxies pass on.

use std::net::IpAddr;

use actix_http::header::HeaderMap;

/// Only the first of these that a request has is read. A proxy that writes one passes on whatever the client put in the
/// others, so the one that nearly all proxies write comes first.
const HEADERS: [&str; 3] = ["x-forwarded-for", "forwarded", "x-real-ip"];

/// One entry for each hop, from the nearest back. It is `None` where a proxy has not given the address.
pub fn forwarded(headers: &HeaderMap) -> impl Iterator<Item = Option<IpAddr>> {
    let name = HEADERS.into_iter().find(|name| headers.contains_key(*name)).unwrap_or(HEADERS[0]);
    // As bytes, because a proxy appends to what the client sent, which need not be text.
    let entries = headers.get_all(name).flat_map(|list| list.as_bytes().split(|byte| *byte == b',')).rev();
    entries.filter(|entry| !entry.trim_ascii().is_empty()).map(|entry| address(str::from_utf8(entry).ok()?))
}

/// Reads an address that may have a port, brackets, a zone or quotes, or be the `for` of RFC 7239.
fn address(entry: &str) -> Option<IpAddr> {
    let mut pairs = entry.split(';').filter_map(|pair| pair.split_once('='));
    let node = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("for")).map_or(entry, |(_, node)| node);
    let node = node.trim().trim_matches('"').trim_start_matches('[');
    let host = node.split([']', '%']).next()?;
    let ip: IpAddr = host.parse().ok().or_else(|| host.rsplit_once(':')?.0.parse().ok())?;
    Some(ip.to_canonical())
}

#[cfg(test)]
mod tests {
    use actix_http::header::HeaderValue;

    use super::*;

    fn nearest(headers: &[(&'static str, &[u8])]) -> Option<String> {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.append(name.parse().unwrap(), HeaderValue::from_bytes(value).unwrap());
        }
        forwarded(&map).next().flatten().map(|ip| ip.to_string())
    }

    #[test]
    fn every_form_gives_the_same_address() {
        for name in HEADERS {
            for form in [
                &b"192.0.2.7"[..],
                b"192.0.2.7:51234",
                b"::ffff:192.0.2.7",
                b"::ffff:192.0.2.7:51234",
                b"\"192.0.2.7\"",
                b"\xff\xfe, 192.0.2.7, ",
                b"for=198.51.100.1, by=10.0.0.1;For=\"192.0.2.7:_port\";proto=https",
            ] {
                assert_eq!(nearest(&[(name, form)]).as_deref(), Some("192.0.2.7"), "{}", form.escape_ascii());
            }
            for form in
                ["2001:db8::7", "[2001:db8::7]", "[2001:DB8::7]:443", "2001:db8::7%eth0", "for=\"[2001:db8::7]:1\""]
            {
                assert_eq!(nearest(&[(name, form.as_bytes())]).as_deref(), Some("2001:db8::7"), "{form}");
            }
            for form in ["unknown", "for=_hidden", "192.0.2.7, proto=https"] {
                assert_eq!(nearest(&[(name, form.as_bytes())]), None, "{form}");
            }
        }
    }

    #[test]
    fn a_clients_other_headers_do_not_override_the_proxys() {
        let headers = [
            ("forwarded", &b"for=198.51.100.1"[..]),
            ("x-real-ip", b"198.51.100.1"),
            ("x-forwarded-for", b"192.0.2.7"),
        ];
        assert_eq!(nearest(&headers).as_deref(), Some("192.0.2.7"));
    }
}
