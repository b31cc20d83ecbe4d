//! Loads spaces with what every node caches of their directories: the departments, the keys, and the users who are
//! disabled, erased or have had their tokens revoked.
//!
//! Callers who wait at the same time share their queries. After a restart the users of every space come back at once,
//! and six round trips for each space would make most of them time out.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use rollcall_entity::{access_key, department, former_department, space, tombstone, user};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};
use tokio::sync::oneshot;

use super::{departments::department_of, keys::key_of, spaces::space_of, tombstones::tombstone_of};
use crate::{
    directory::{Space, SpaceId, key_hash},
    history::db::{
        database::History,
        error::{Error, Result},
        sql::{CHUNK, among},
        values::parse,
    },
    time::Time,
};

pub struct LoadedSpace {
    /// If it does not exist, it has the default settings, and tombstones if it was erased.
    pub space: Space,
    pub exists: bool,
}

#[derive(Default)]
pub struct SpaceLoader {
    waiting: Mutex<Vec<(SpaceId, oneshot::Sender<Result<LoadedSpace>>)>>,
    /// Held by the caller who runs the queries for those who wait.
    turn: tokio::sync::Mutex<()>,
}

impl SpaceLoader {
    /// The queries start after this call does, so they see every change that was committed before it.
    pub async fn load(&self, history: &History, id: &SpaceId) -> Result<LoadedSpace> {
        loop {
            let (reply, mut answer) = oneshot::channel();
            self.waiting.lock().push((id.clone(), reply));
            let _turn = tokio::select! {
                biased;
                answer = &mut answer => match answer {
                    Ok(loaded) => return loaded,
                    // The caller who took this request has given up.
                    Err(_) => continue,
                },
                turn = self.turn.lock() => turn,
            };
            self.answer_waiting(history).await;
            if let Ok(loaded) = answer.try_recv() {
                return loaded;
            }
        }
    }

    async fn answer_waiting(&self, history: &History) {
        let mut requests = std::mem::take(&mut *self.waiting.lock());
        requests.retain(|(_, reply)| !reply.is_closed());
        while !requests.is_empty() {
            let later = requests.split_off(requests.len().min(CHUNK));
            let rows = Rows::read(history, requests.iter().map(|(id, _)| id).collect()).await;
            for (id, reply) in std::mem::replace(&mut requests, later) {
                let rows = rows.as_ref().map_err(|error| Error::Away(error.to_string()));
                _ = reply.send(rows.and_then(|rows| rows.space(history, &id)));
            }
        }
    }
}

impl History {
    /// Loads a space as every node caches it.
    pub async fn space(&self, id: &SpaceId) -> Result<Option<Space>> {
        let LoadedSpace { space, exists } = Rows::read(self, [id].into()).await?.space(self, id)?;
        Ok(exists.then_some(space))
    }
}

/// The rows of several spaces. They are parsed space by space, so that a damaged one harms no other.
struct Rows {
    spaces: BySpace<space::Model>,
    /// A space, a user, whether they are enabled, and when their tokens were revoked.
    barred: BySpace<(String, String, bool, Option<i64>)>,
    departments: BySpace<department::Model>,
    former: BySpace<former_department::Model>,
    keys: BySpace<access_key::Model>,
    /// By the hash of the space.
    tombstones: BySpace<tombstone::Model>,
}

impl Rows {
    async fn read(history: &History, ids: BTreeSet<&SpaceId>) -> Result<Self> {
        let (db, ids) = (&history.lookup, Vec::from_iter(ids));
        let hashes = Vec::from_iter(ids.iter().map(|id| key_hash(id, None)));
        let spaces = space::Entity::find().filter(among(space::Column::Id, &ids));
        let barred = user::Entity::find()
            .select_only()
            .columns([user::Column::Space, user::Column::Id, user::Column::Enabled, user::Column::RevokedAt])
            .filter(among(user::Column::Space, &ids))
            .filter(user::Column::Enabled.eq(false).or(user::Column::RevokedAt.is_not_null()));
        let departments = department::Entity::find().filter(among(department::Column::Space, &ids));
        let former = former_department::Entity::find().filter(among(former_department::Column::Space, &ids));
        let tombstones = tombstone::Entity::find().filter(among(tombstone::Column::SpaceHash, &hashes));
        let keys = access_key::Entity::find().filter(among(access_key::Column::Space, &ids));
        Ok(Self {
            spaces: BySpace::new(spaces.all(db).await?, |row| &row.id),
            barred: BySpace::new(barred.into_tuple().all(db).await?, |(space, ..)| space),
            departments: BySpace::new(departments.all(db).await?, |row| &row.space),
            former: BySpace::new(former.all(db).await?, |row| &row.space),
            keys: BySpace::new(keys.all(db).await?, |row| &row.space),
            // After `barred`: an erasure replaces a disabled user with a tombstone, and one of the two must be seen.
            tombstones: BySpace::new(tombstones.all(db).await?, |row| &row.space_hash),
        })
    }

    fn space(&self, history: &History, id: &SpaceId) -> Result<LoadedSpace> {
        let stored = self.spaces.of(id).next().map(space_of).transpose()?;
        let barred = self.barred.of(id).map(|(_, user, enabled, revoked_at)| {
            Ok((parse(user)?, revoked_at.filter(|_| *enabled).map_or(Time::NEVER, Time)))
        });
        let former_parents = self.former.of(id).map(|row| Ok((parse(&row.id)?, parse(&row.parent)?)));
        let exists = stored.is_some();
        let space = Space {
            departments: self.departments.of(id).map(department_of).collect::<Result<_>>()?,
            former_parents: former_parents.collect::<Result<_>>()?,
            barred: barred.collect::<Result<_>>()?,
            keys: self.keys.of(id).map(|row| Ok((row.hash.clone(), key_of(row)?.into()))).collect::<Result<_>>()?,
            tombstones: self.tombstones.of(&key_hash(id, None)).cloned().map(tombstone_of).collect(),
            ..stored.unwrap_or_else(|| history.new_space(id))
        };
        Ok(LoadedSpace { space, exists })
    }
}

struct BySpace<T>(BTreeMap<String, Vec<T>>);

impl<T> BySpace<T> {
    fn new(rows: Vec<T>, space: fn(&T) -> &String) -> Self {
        let mut grouped = BTreeMap::<String, Vec<T>>::new();
        rows.into_iter().for_each(|row| grouped.entry(space(&row).clone()).or_default().push(row));
        Self(grouped)
    }

    fn of(&self, space: &str) -> std::slice::Iter<'_, T> {
        self.0.get(space).map_or(&[][..], Vec::as_slice).iter()
    }
}
