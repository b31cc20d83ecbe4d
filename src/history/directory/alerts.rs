//! Keeps a department or a status from being deleted under an alert, which would then watch nobody.

use rollcall_entity::alert;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use crate::{
    alerts::Rule,
    directory::SpaceId,
    fault::{Code, Fault},
    history::db::{error::Result, values::from_json},
};

pub async fn check_no_alerts(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    (kind, id): (&str, &str),
    watches_it: impl Fn(&Rule) -> bool,
) -> Result<()> {
    for alert in alert::Entity::find().filter(alert::Column::Space.eq(&**space)).all(db).await? {
        if watches_it(&from_json(&alert.rule)?) {
            let detail = format!("alert {:?} watches {kind} {id:?}: change or delete it first", alert.id);
            return Err(Fault::new(Code::HasAlerts, detail).id(id).value(&alert.id).into());
        }
    }
    Ok(())
}
