//! Finds, among many new ids, those that look like a known id or name: `Ada`, `adda` or `Okafor, Ada` for Ada Okafor, whose
//! id is `ada`. The cost grows with the sum of the two lists, not with their product.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use itertools::Itertools;

use super::search::fold;

/// Only so many ids are searched for typos, since each takes an entry for each of its letters.
const SEARCHED_FOR_TYPOS: usize = 2000;
/// Shorter ids differ by one letter too often.
const SHORTEST_WITH_TYPO: usize = 3;

pub struct Resemblance<'a> {
    ids: &'a [&'a str],
    hasher: RandomState,
    /// The hash of each of the ids' [`keys`], with the id's place. It is sorted.
    index: Vec<(u64, usize)>,
}

impl<'a> Resemblance<'a> {
    pub fn among(ids: &'a [&'a str]) -> Self {
        let (hasher, mut index) = (RandomState::new(), Vec::with_capacity(ids.len()));
        for (place, id) in ids.iter().enumerate() {
            index.extend(keys(id, place < SEARCHED_FOR_TYPOS).iter().map(|key| (hasher.hash_one(key), place)));
        }
        index.sort_unstable();
        Self { ids, hasher, index }
    }

    /// Pairs of places, the later first, whose ids differ only in case, accents, punctuation or the order of words.
    pub fn twins(&self) -> Vec<(usize, usize)> {
        let mut first_places = HashMap::new();
        let first_place = |(place, id): (usize, &&str)| (place, *first_places.entry(simplified(id)).or_insert(place));
        self.ids
            .iter()
            .take(SEARCHED_FOR_TYPOS)
            .enumerate()
            .map(first_place)
            .filter(|(place, first)| place != first)
            .collect()
    }

    /// The places of the ids that resemble `known`.
    pub fn find(&self, known: &str) -> Vec<usize> {
        let places = keys(known, true).into_iter().flat_map(|key| {
            let hash = self.hasher.hash_one(&key);
            let from = self.index.partition_point(|(other, _)| *other < hash);
            self.index[from..].iter().take_while(move |(other, _)| *other == hash).map(|(_, place)| *place)
        });
        places.unique().filter(|place| resemble(self.ids[*place], known)).collect()
    }
}

/// The words of a text in alphabetical order, without case, accents, punctuation or leading zeros.
fn simplified(text: &str) -> String {
    fold(text).split(|c: char| !c.is_alphanumeric()).map(|word| word.trim_start_matches('0')).sorted().collect()
}

fn mailbox(text: &str) -> Option<String> {
    text.split_once('@').map(|(mailbox, _)| simplified(mailbox))
}

/// Two texts that resemble each other share one of these. With one typo, they are equal once each has lost a letter.
fn keys(text: &str, with_typos: bool) -> Vec<String> {
    let whole = simplified(text);
    let shortened = whole.char_indices().filter(|(_, letter)| with_typos && !letter.is_ascii_digit());
    let shortened = shortened.map(|(at, letter)| [&whole[..at], &whole[at + letter.len_utf8()..]].concat());
    // A letter that was typed for a digit, as in E1O02.
    let with_digits = (with_typos && whole.contains(|c: char| c.is_ascii_digit()))
        .then(|| whole.replace('o', "0").replace(['l', 'i'], "1"));
    shortened.chain(mailbox(text)).chain(with_digits).chain([whole.clone()]).collect()
}

/// Ids that differ only in a digit are taken for two of a series, such as E101 and E102.
fn resemble(one: &str, other: &str) -> bool {
    let (simple, other_simple) = (simplified(one), simplified(other));
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let has_typo = simple.chars().count().min(other_simple.chars().count()) >= SHORTEST_WITH_TYPO
        && letters(&simple) != letters(&other_simple)
        && strsim::osa_distance(&simple, &other_simple) == 1;
    let is_mailbox = |address: &str, simple: &String| mailbox(address).as_ref() == Some(simple);
    simple == other_simple || has_typo || is_mailbox(one, &other_simple) || is_mailbox(other, &simple)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_resembles_what_it_could_be_a_slip_for() {
        let alike = [
            ("Ada", "ada"),
            ("adda", "ada"),
            ("aad", "ada"),
            ("Okafor, Ada", "Ada Okafor"),
            ("ada.okafor", "Ada Okafor"),
            ("7", "007"),
            ("ada@exmaple.com", "ada@example.com"),
            ("ada", "ada@example.com"),
            ("zoe", "Zoë"),
            ("suport", "support"),
            ("E1O02", "E1002"),
            ("E100l", "E1001"),
        ];
        let unlike =
            [("E102", "E101"), ("1002", "1020"), ("dan", "ada"), ("cy", "ty"), ("bo@example.com", "cy@example.com")];
        for (pairs, found) in [(&alike[..], vec![1]), (&unlike[..], vec![])] {
            for (new, known) in pairs {
                assert_eq!(Resemblance::among(&["other", new]).find(known), found, "{new} and {known}");
            }
        }
    }
}
