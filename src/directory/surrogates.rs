//! Cleans JSON of half characters.
//!
//! JavaScript's `slice` can cut an emoji in two, and `JSON.stringify` then sends the half as an escape such as `\ud83c`.
//! JSON allows that, but a Rust string cannot hold it, so `serde_json` would refuse the whole document.

use std::borrow::Cow;

/// Replaces each lone surrogate with U+FFFD, whether it is escaped or encoded as if it were a character.
pub fn replace_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let (mut clean, mut at) = (Cow::Borrowed(json), 0);
    while at < json.len() {
        // Each replacement is as long as what it replaces.
        let mut replace = |with: &str| {
            clean.to_mut()[at..at + with.len()].copy_from_slice(with.as_bytes());
            with.len()
        };
        at += match json[at..] {
            [b'\\', ..] => match escaped_unit(&json[at..]) {
                Some(0xd800..0xdc00) if matches!(escaped_unit(&json[at + 6..]), Some(0xdc00..0xe000)) => 12,
                Some(0xd800..0xe000) => replace(r"\ufffd"),
                _ => 2,
            },
            [0xed, 0xa0..0xc0, 0x80..0xc0, ..] => replace("\u{fffd}"),
            _ => 1,
        };
    }
    clean
}

/// The UTF-16 code unit of the `\uXXXX` that the text starts with.
fn escaped_unit(json: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(json.strip_prefix(br"\u")?.get(..4)?).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::replace_lone_surrogates;
    use crate::presence::tests::seeded;

    fn read(json: &[u8]) -> Option<String> {
        serde_json::from_slice(&replace_lone_surrogates(json)).ok()
    }

    #[test]
    fn only_halves_are_replaced() {
        assert_eq!(read(br#""\\ud83c \uD83C\uDF89""#).unwrap(), r"\ud83c 🎉");
        assert_eq!(read(b"\"\xed\xa0\xbc \xed\x9e\xa3\"").unwrap(), "\u{fffd} 힣");
        assert_eq!([read(br#""\ud83"#), read(br#""\ud83c"#), read(br#""\"#)], [None, None, None]);
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn escapes_read_as_lossy_utf16(
            units in prop::collection::vec(prop::sample::select(vec![0x5c_u16, 0x61, 0xd83c, 0xdf89]), 0..8),
        ) {
            let escapes = String::from_iter(units.iter().map(|unit| format!(r"\u{unit:04x}")));
            prop_assert_eq!(read(format!("\"{escapes}\"").as_bytes()), Some(String::from_utf16_lossy(&units)));
        }
    }
}
