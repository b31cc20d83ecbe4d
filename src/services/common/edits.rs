//! The fields of a `PUT`. One that is left out is `None`, and one that is null is `Some(None)`.

use crate::{
    directory::{Text, checked_label},
    fault::Fault,
};

/// Checks a name or label, if one was given.
pub fn given_label(field: &str, given: Option<Option<Text>>) -> Result<Option<Option<Text>>, Fault> {
    given.map(|label| checked_label(field, label)).transpose()
}

/// Changes `field` only if a value was given.
pub fn update<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}
