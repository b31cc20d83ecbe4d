//! Text that a spreadsheet would run as a formula.

/// Whether a spreadsheet would take this text for a formula. Some also act on the full-width signs.
pub fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
