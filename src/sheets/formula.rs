//! Keeps a spreadsheet from running the text in a CSV export as a formula (CSV injection), and undoes that on import.
//!
//! The guard is a `'` wherever a cell could start with a formula. That is not only at the start of a field. Where the
//! decimal mark is a comma, Excel splits lines at semicolons. It then sees our quotes in the middle of a cell and
//! ignores them, so a semicolon, tab or line break inside a field starts a new cell.

const CELL_BREAKS: [char; 4] = [';', '\t', '\r', '\n'];
/// Some spreadsheets also accept the full-width forms.
const SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn guard(text: &str) -> String {
    let pieces = text.split_inclusive(CELL_BREAKS).enumerate();
    pieces.flat_map(|(index, piece)| [if needs_guard(index, piece) { "'" } else { "" }, piece]).collect()
}

pub fn unguard(text: &str) -> String {
    let pieces = text.split_inclusive(CELL_BREAKS).enumerate();
    pieces
        .map(|(index, piece)| piece.strip_prefix('\'').filter(|rest| needs_guard(index, rest)).unwrap_or(piece))
        .collect()
}

/// Text that already looks guarded gets another `'`, so that `unguard` gives back exactly what `guard` was given.
fn needs_guard(index: usize, piece: &str) -> bool {
    piece.trim_start_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\'' | '"')).starts_with(SIGNS)
        || index == 0 && piece.trim_start_matches('\'').starts_with(['\t', '\r'])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::presence::tests::seeded;

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn no_cell_starts_a_formula_and_the_text_comes_back(
            letters in prop::collection::vec(prop::sample::select(Vec::from_iter("a=-＠'\" ;\t\r\n".chars())), 0..8),
        ) {
            let text = String::from_iter(letters);
            let guarded = guard(&text);
            let runs = |cell: &str| cell.trim_start_matches([' ', '"']).starts_with(SIGNS);
            prop_assert!(!guarded.split(CELL_BREAKS).any(runs));
            prop_assert_eq!(unguard(&guarded), text);
        }
    }
}
