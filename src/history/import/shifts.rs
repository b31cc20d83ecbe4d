//! Checks a file's shifts, stores them, and takes them back.
//!
//! The check refuses a row that overlaps a shift which it does not replace. One that is made between the check and the
//! row's turn is replaced too, so shifts never overlap. The part keeps what was replaced, for an undo.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use itertools::Itertools;
use rollcall_entity::shift;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter};
use uuid::Uuid;

use super::{
    parts::{self, ImportedShift, Part, PastSession, Placement, covering},
    preview::Effect,
    rota::{ListedShift, join_rows},
    warnings::Warnings,
};
use crate::{
    directory::{ShiftId, Space, SpaceId, UserId},
    history::{
        db::{
            database::WriteTransaction,
            error::{Error, Result},
            sql::{CHUNK, delete, upsert},
        },
        directory::user_rows,
        shifts::{
            changes::{check_unlocked, is_locked, overlap},
            table::{self, shift_model, shift_of},
        },
    },
    shifts::Shift,
    time::Time,
};

const MOST_USERS: usize = 128;
/// Shifts and activities together. A part also has to hold the shifts that its own replace.
const MOST_ITEMS: usize = 512;

/// Sorts the rows, joins those of one shift, and works out what they would change.
pub async fn check(
    db: &impl ConnectionTrait,
    space: &Space,
    rows: &mut Vec<ListedShift>,
    warnings: &mut Warnings,
) -> Result<Effect> {
    let mut effect = Effect::with_unchanged_rows(join_rows(rows, warnings)?);
    for part in in_parts(rows) {
        let users = Vec::from_iter(part.iter().map(|row| &row.line.user).dedup());
        let times = part.iter().map(ListedShift::times).reduce(covering).unwrap_or_default();
        let (stored, units) =
            (stored_by_user(db, &space.id, &users, &times).await?, user_rows::units(db, &space.id, &users).await?);
        for listed in part {
            let ListedShift { line: PastSession { row, user, start, end, placement, .. }, activities, .. } = listed;
            if user.is_anonymous() {
                return Err(Error::Invalid(format!(
                    "row {row}: user {:?} stands for someone who was erased; remove the row",
                    &**user
                )));
            }
            let own = stored.get(user).into_iter().flatten().filter(|shift| shift.overlaps(&listed.times()));
            let is_replaced =
                |shift: &Shift| rows.binary_search_by_key(&(user, shift.times.start), ListedShift::key).is_ok();
            if let Some(other) = own.clone().find(|shift| !is_replaced(shift)) {
                return Err(overlap(&format!("row {row}: it"), space, other).row(*row).into());
            }
            let before = own.into_iter().find(|shift| shift.times.start == *start);
            let usual = before.map(|shift| &shift.unit).or(units.get(user)).cloned().unwrap_or_default();
            let unit = Placement::unit(placement.as_deref(), usual);
            if before.is_some_and(|it| (it.times.end, &it.activities, &it.unit) == (*end, activities, &unit)) {
                effect.unchanged_rows += listed.rows;
                continue;
            }
            effect.added_ms += end.0 - before.map_or(*start, |shift| shift.times.end).0;
            for unit in before.map(|shift| shift.unit.clone()).into_iter().chain([unit]) {
                effect.note_change(unit.department, *start, *row);
            }
        }
    }
    Ok(effect)
}

/// `rows` must be sorted.
fn in_parts(mut rows: &[ListedShift]) -> impl Iterator<Item = &[ListedShift]> {
    std::iter::from_fn(move || {
        let (mut users, mut items) = (1, 1 + rows.first()?.activities.len());
        let fits = |[before, row]: &&[ListedShift; 2]| {
            (users, items) = (users + usize::from(row.line.user != before.line.user), items + 1 + row.activities.len());
            users <= MOST_USERS && items <= MOST_ITEMS
        };
        let length = 1 + rows.array_windows().take_while(fits).count();
        rows.split_off(..length)
    })
}

/// `rows` must have been checked.
pub fn parts_of(rows: &[ListedShift]) -> impl Iterator<Item = Part> {
    let imported = |row: &ListedShift| ImportedShift {
        times: row.times(),
        activities: row.activities.clone(),
        placement: row.line.placement.clone(),
        replaced: Vec::new(),
    };
    in_parts(rows).map(move |part| {
        let users = part.chunk_by(|one, next| one.line.user == next.line.user);
        Part::Shifts(users.map(|rows| (rows[0].line.user.clone(), rows.iter().map(imported).collect())).collect())
    })
}

type ShiftsByUser = BTreeMap<UserId, Vec<Shift>>;

async fn stored_by_user(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    users: &[&UserId],
    times: &Range<Time>,
) -> Result<ShiftsByUser> {
    let shifts = if users.is_empty() { Vec::new() } else { table::of_users(db, space, users, times).await? };
    Ok(shifts.into_iter().into_group_map_by(|shift| shift.user.clone()).into_iter().collect())
}

/// The stored shifts that a part's rows overlap, or those that they replaced.
async fn stored_around(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    part: &BTreeMap<UserId, Vec<ImportedShift>>,
) -> Result<ShiftsByUser> {
    let times =
        part.values().flatten().flat_map(|row| row.replaced.iter().map(|shift| &shift.times).chain([&row.times]));
    stored_by_user(db, space, &Vec::from_iter(part.keys()), &times.cloned().reduce(covering).unwrap_or_default()).await
}

/// Stores one part's shifts, and the users, departments and positions that are new. It notes what each has replaced.
pub async fn apply(
    transaction: &WriteTransaction<'_>,
    space: &Space,
    part: &mut BTreeMap<UserId, Vec<ImportedShift>>,
    import: i64,
) -> Result<()> {
    let db = &**transaction;
    let (mut stored, units) = (
        stored_around(db, &space.id, part).await?,
        user_rows::units(db, &space.id, &Vec::from_iter(part.keys())).await?,
    );
    let (mut gone, mut added) = (Vec::new(), Vec::new());
    for (user, rows) in part.iter_mut() {
        let own = stored.entry(user.clone()).or_default();
        for ImportedShift { times, activities, placement, replaced } in rows {
            let before = own.iter().find(|shift| shift.times.start == times.start);
            let usual = before.map(|shift| &shift.unit).or(units.get(user)).cloned().unwrap_or_default();
            let shift = Shift {
                id: before.map_or_else(|| ShiftId::stored(&Uuid::now_v7().to_string()), |shift| shift.id.clone()),
                user: user.clone(),
                times: times.clone(),
                activities: activities.clone(),
                unit: Placement::unit(placement.as_deref(), usual),
                import: Some(import),
            };
            // The check has let such a row pass because it changes nothing.
            if own.iter().filter(|other| other.overlaps(times)).chain([&shift]).any(|shift| is_locked(space, shift)) {
                continue;
            }
            *replaced = own.extract_if(.., |other| other.overlaps(times)).collect();
            gone.extend(replaced.iter().map(|shift| shift_model(&space.id, shift)));
            added.push(shift_model(&space.id, &shift));
        }
    }
    let named = |field: fn(&shift::Model) -> &Option<String>| {
        BTreeSet::from_iter(added.iter().filter_map(|row| Some((row.space.clone(), field(row).clone()?))))
    };
    let mut departments = named(|row| &row.department);
    departments.retain(|(_, id)| !space.former_parents.contains_key(id.as_str()));
    user_rows::create_units(transaction, departments, named(|row| &row.position)).await?;
    let unknown = part.keys().filter(|user| !units.contains_key(*user));
    user_rows::save(transaction, unknown.map(|user| user_rows::blank(&space.id, user)).collect()).await?;
    delete::<shift::Entity>(db, &gone).await?;
    upsert::<shift::Entity>(db, added).await
}

/// Fails if a shift that an import stored is locked.
pub async fn check_undo(db: &impl ConnectionTrait, space: &Space, import: i64, first_start: Time) -> Result<()> {
    use shift::Column::{Import, Space, StartedAt};

    let (end, theirs) = (space.lock.end(), shift::Entity::find().filter(Space.eq(&*space.id).and(Import.eq(import))));
    let surely =
        theirs.clone().filter(StartedAt.gte(first_start.0).and(StartedAt.lt(end.earliest().0))).one(db).await?;
    let perhaps = theirs.filter(StartedAt.gte(end.earliest().0).and(StartedAt.lt(end.latest().0))).all(db).await?;
    surely.iter().chain(&perhaps).try_for_each(|row| Ok(check_unlocked(space, &shift_of(row)?)?))
}

/// Puts back what one part has replaced. A shift that has been changed since stays as it is. If that was by another import,
/// which `others` lists the parts of, undoing that one will put back what this part replaced.
pub async fn take_back(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    import: i64,
    part: &BTreeMap<UserId, Vec<ImportedShift>>,
    others: Vec<(i64, i64)>,
) -> Result<()> {
    let replaced_by = |shift: &Shift| {
        let row = part.get(&shift.user)?.iter().find(|row| row.times.start == shift.times.start);
        row.filter(|_| shift.import == Some(import)).map(|row| row.replaced.clone())
    };
    let mut stored = stored_around(db, space, part).await?;
    let gone =
        Vec::from_iter(stored.values_mut().flat_map(|own| own.extract_if(.., |shift| replaced_by(shift).is_some())));
    delete::<shift::Entity>(db, &Vec::from_iter(gone.iter().map(|shift| shift_model(space, shift)))).await?;

    let mut restored = Vec::from_iter(gone.iter().filter_map(replaced_by).flatten());
    restored.retain(|shift| stored.get(&shift.user).into_iter().flatten().all(|other| !other.overlaps(&shift.times)));
    for some in restored.chunks(CHUNK) {
        let taken = table::with_ids(db, space, &Vec::from_iter(some.iter().map(|shift| &shift.id))).await?;
        let free = some.iter().filter(|shift| taken.iter().all(|other| other.id != shift.id));
        upsert::<shift::Entity>(db, free.map(|shift| shift_model(space, shift)).collect()).await?;
    }

    for (other, number) in others {
        let Some(Part::Shifts(mut later)) = parts::find(db, other, number).await? else { continue };
        for ImportedShift { replaced, .. } in later.values_mut().flatten() {
            *replaced =
                replaced.drain(..).flat_map(|shift| replaced_by(&shift).unwrap_or_else(|| vec![shift])).collect();
        }
        parts::save(db, space, other, number, &Part::Shifts(later)).await?;
    }
    Ok(())
}
