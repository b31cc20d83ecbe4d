//! The fields of a `PUT`. One that is left out is `None`, and one that is null is `Some(None)`.

/// Changes `field` only if a value was given.
pub fn update<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}
