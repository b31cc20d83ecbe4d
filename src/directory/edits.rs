//! What every edit of the directory is checked for: its precondition, and ids and labels that would show as nothing.

use std::ops::Deref;

use super::ids::Text;
use crate::fault::{Code, Fault};

/// Whether an edit may create an entry, change one, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditMode {
    CreateOrChange,
    OnlyCreate,
    OnlyChange,
}

impl EditMode {
    /// Call this in the transaction that writes the entry. An entry that already has a blank id can still be changed.
    pub fn check(self, kind: &'static str, id: &str, exists: bool) -> Result<(), Fault> {
        match (self, exists) {
            (Self::OnlyChange, false) => Err(Fault::not_found(kind, id)),
            (Self::OnlyCreate, true) => {
                Err(Fault::new(Code::AlreadyExists, format!("{kind} {id:?} already exists")).kind(kind).id(id))
            }
            (_, true) => Ok(()),
            (_, false) => refuse_blank("id", Some(&id)),
        }
    }
}

/// Whether the text has nothing but white space, of any width.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}'))
}

pub fn refuse_blank(field: &str, value: Option<&impl Deref<Target = str>>) -> Result<(), Fault> {
    match value {
        Some(value) if is_blank(value) => {
            Err(Fault::in_field(Code::Blank, field, "it must hold more than white space"))
        }
        _ => Ok(()),
    }
}

/// A name or label as it is to be stored. An empty one stands for none, since that is what an empty form field gives.
pub fn checked_label(field: &str, label: Option<Text>) -> Result<Option<Text>, Fault> {
    let label = label.filter(|label| !label.is_empty());
    refuse_blank(field, label.as_ref()).map(|()| label)
}
