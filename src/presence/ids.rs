//! The ids that the server makes.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::time::Time;

macro_rules! uuids {
    ($($name:ident),*) => {$(
        /// An id that the server makes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(pub Uuid);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, uuid::Error> {
                text.parse().map(Self)
            }
        }
    )*};
}

uuids!(SessionId, ConnectionId, PeriodId, NodeId, CorrectionId, OfferId, NoticeId);

/// A UUIDv7 starts with 48 bits of Unix milliseconds, and this many bits follow.
const BITS_AFTER_TIME: u32 = 80;

impl SessionId {
    pub(super) fn made_at(self) -> Time {
        Time((self.0.as_u128() >> BITS_AFTER_TIME) as i64)
    }

    pub(super) fn dated(self, at: Time) -> Self {
        Self(dated(self.0, at))
    }
}

impl PeriodId {
    pub fn dated(self, at: Time) -> Self {
        Self(dated(self.0, at))
    }
}

/// An id with another time. It keeps its random bits, and so stays unique.
fn dated(id: Uuid, at: Time) -> Uuid {
    let random = id.as_u128() & ((1 << BITS_AFTER_TIME) - 1);
    Uuid::from_u128(u128::from(at.0.unsigned_abs()) << BITS_AFTER_TIME | random)
}
