//! Detects text that a spreadsheet would run as a formula, so that CSV exports can escape it (CSV injection).

/// Whether a spreadsheet would treat this text as a formula. Some also accept the full-width forms of the signs.
pub fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
