//! The directory entry of a user, beside the last stored copy of their live record.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "users")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub space: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub name: Option<String>,
    /// Each `*_issued` column says how recent the token that supplied the value was, so that an older token cannot
    /// overwrite it. It is null if an admin set the value.
    pub name_issued: Option<i64>,
    pub department: Option<String>,
    pub department_issued: Option<i64>,
    pub position: Option<String>,
    pub position_issued: Option<i64>,
    /// JSON: skills and capacity.
    pub abilities: Option<String>,
    pub enabled: bool,
    /// Tokens without a later `iat` are refused.
    pub revoked_at: Option<i64>,
    /// The live record as JSON. Null if none has been stored, as for a user who was only imported.
    pub record: Option<String>,
    pub record_version: i64,
    /// Whether the record has an open assignment.
    pub assigned: bool,
    /// `OPEN` while the user is online, or has a status that will expire or reset. Otherwise the time of the record's
    /// last change, or zero if there is no record.
    pub dormant_since: i64,
}

no_relations!();
