//! Finds people by the words of their names. The console's `search.js` follows the same rules.

use unicode_normalization::UnicodeNormalization;

pub struct Search {
    words: Vec<String>,
}

impl Search {
    pub fn new(query: &str) -> Self {
        let mut words = Vec::from_iter(fold(query).replace(',', " ").split_whitespace().map(String::from));
        // Every word is tried on every user, so repeats must not multiply the work.
        words.sort_unstable();
        words.dedup();
        Self { words }
    }

    /// Whether each word is a part of one of the texts.
    pub fn matches<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> bool {
        let texts = Vec::from_iter(texts.into_iter().map(fold));
        self.words.iter().all(|word| texts.iter().any(|text| text.contains(word)))
    }
}

/// Text in lower case and without accents, as someone would type it on a plain keyboard.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for letter in text.nfkd().flat_map(char::to_lowercase) {
        match letter {
            // Accents, and the optional vowel marks of Hebrew and Arabic. Other scripts' marks make another letter.
            '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{5c1}' | '\u{5c2}' | '\u{64b}'..='\u{65f}' => {}
            // Unicode does not decompose these.
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'þ' => folded.push_str("th"),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ł' => folded.push('l'),
            'ø' => folded.push('o'),
            'ς' => folded.push('σ'),
            '’' => folded.push('\''),
            _ => folded.push(letter),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::Search;

    #[test]
    fn case_accents_and_word_order_are_ignored() {
        let cases = [
            ("nunez,  RENEE", "Renée Núñez", true),
            ("Rene\u{301}e u1", "Renee", true),
            ("lukasz soren strauss", "Łukasz Søren Strauß", true),
            ("isik", "IŞIK", true),
            ("ΟΔΥΣ", "Οδυσσέας", true),
            ("o'neil", "O’Neil", true),
            ("ａｄａ　李", "Ada 李雷", true),
            (" ", "Ada", true),
            ("renee smith", "Renée Núñez", false),
            ("ガ", "カ", false),
        ];
        for (query, name, found) in cases {
            assert_eq!(Search::new(query).matches([name, "u1"]), found, "{query} in {name}");
        }
    }
}
