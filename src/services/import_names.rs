//! Compares the users, departments and positions that a file names with those in the directory.

use std::{
    borrow::{Borrow, BorrowMut},
    collections::{BTreeMap, HashMap},
    hash::Hash,
    ops::Deref,
    str::FromStr,
    sync::Arc,
};

use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::common::{error::Result, resemblance::Resemblance};
use crate::{
    directory::{DepartmentId, PositionId, Space, UserId},
    fault::{Code, Fault},
    history::{History, ListedUser, NamedKind, PastSession, Placement, Warning, WarningCode, Warnings, words},
    sheets::{Import, Layout},
};

const SAMPLE: usize = 20;

/// What an import adds to the directory.
#[derive(Serialize, ToSchema)]
pub struct NewNames {
    new_users: NewIds,
    new_departments: NewIds,
    new_positions: NewIds,
}

#[derive(Serialize, ToSchema)]
struct NewIds {
    count: usize,
    /// The first 20, in the order of the file.
    sample: Vec<String>,
}

pub struct NameCheck<'a> {
    pub history: &'a History,
    pub space: &'a Space,
    /// Whether a name, or an id in another case, stands for the one entry that it fits.
    pub match_names: bool,
    pub refuse_unknown: bool,
}

/// What became of a file's ids of one kind.
struct Checked<T> {
    /// The directory's id for each one that was matched.
    matched: HashMap<T, T>,
    new: Vec<T>,
}

impl<T: Clone + Eq + Hash + Deref<Target = str>> Checked<T> {
    fn replace(&self, id: Option<&mut T>) {
        if let Some((known, id)) = id.and_then(|id| Some((self.matched.get(id)?, id))) {
            *id = known.clone();
        }
    }

    fn new_ids(&self) -> NewIds {
        NewIds { count: self.new.len(), sample: self.new.iter().take(SAMPLE).map(|id| id.to_string()).collect() }
    }
}

fn given<T>(value: &Option<Option<T>>) -> Option<&T> {
    value.as_ref()?.as_ref()
}

impl NameCheck<'_> {
    pub async fn users(&self, import: &mut Import<Vec<ListedUser>>) -> Result<NewNames> {
        let Import { content: rows, layout, warnings, .. } = import;
        let users = self.check(NamedKind::User, rows.iter().map(|it| (Some(&it.id), it.row)), layout, warnings).await?;
        let departments = rows.iter().map(|it| (given(&it.edit.department), it.row));
        let departments = self.check(NamedKind::Department, departments, layout, warnings).await?;
        let positions = rows.iter().map(|it| (given(&it.edit.position), it.row));
        let positions = self.check(NamedKind::Position, positions, layout, warnings).await?;
        for ListedUser { id, edit, .. } in rows {
            users.replace(Some(id));
            departments.replace(edit.department.as_mut().and_then(Option::as_mut));
            positions.replace(edit.position.as_mut().and_then(Option::as_mut));
        }
        Ok(NewNames::of(&users, &departments, &positions))
    }

    /// For sessions or shifts. It also returns the new users, sorted.
    pub async fn intervals(
        &self,
        import: &mut Import<Vec<impl BorrowMut<PastSession>>>,
    ) -> Result<(NewNames, Vec<UserId>)> {
        let Import { content: rows, layout, warnings, .. } = import;
        let lines = || rows.iter().map(Borrow::<PastSession>::borrow);
        let mut users =
            self.check(NamedKind::User, lines().map(|it| (Some(&it.user), it.row)), layout, warnings).await?;
        let placements = || lines().filter_map(|it| Some((it.placement.as_ref()?, it.row)));
        // A department that was deleted takes hours without coming back.
        let is_current = |id: &&DepartmentId| !self.space.former_parents.contains_key(*id);
        let departments = placements().map(|(it, row)| (given(&it.department).filter(is_current), row));
        let departments = self.check(NamedKind::Department, departments, layout, warnings).await?;
        let positions = placements().map(|(it, row)| (given(&it.position), row));
        let positions = self.check(NamedKind::Position, positions, layout, warnings).await?;

        let mut replaced = BTreeMap::<Arc<Placement>, Arc<Placement>>::new();
        for PastSession { user, placement, .. } in rows.iter_mut().map(BorrowMut::borrow_mut) {
            users.replace(Some(user));
            let Some(placement) = placement.as_mut().filter(|_| self.match_names) else { continue };
            let with_known_ids = |placement: &Arc<Placement>| {
                let mut placement = Placement::clone(placement);
                departments.replace(placement.department.as_mut().and_then(Option::as_mut));
                positions.replace(placement.position.as_mut().and_then(Option::as_mut));
                Arc::new(placement)
            };
            *placement = replaced.entry(placement.clone()).or_insert_with_key(with_known_ids).clone();
        }
        let names = NewNames::of(&users, &departments, &positions);
        users.new.sort_unstable();
        Ok((names, users.new))
    }

    /// `ids` has each row's id, if it has one, and the row's number. They are in the order of the file.
    async fn check<'a, T: Clone + Eq + Hash + Deref<Target = str> + FromStr + 'a>(
        &self,
        kind: NamedKind,
        ids: impl Iterator<Item = (Option<&'a T>, u32)>,
        layout: &Layout,
        warnings: &mut Warnings,
    ) -> Result<Checked<T>> {
        let mut unknown = Vec::from_iter(ids.filter_map(|(id, row)| Some((id?, row))).unique_by(|(id, _)| *id));
        self.history.keep_unknown(&self.space.id, kind, &mut unknown, |(id, _)| id).await?;
        let mut likenesses = self.likenesses(kind, &Vec::from_iter(unknown.iter().map(|(id, _)| &***id))).await?;
        let mut checked = Checked { matched: HashMap::new(), new: Vec::new() };
        for (place, (id, row)) in unknown.into_iter().enumerate() {
            let likeness = likenesses.remove(&place).unwrap_or_default();
            let known = self.settle(kind, (id, row), likeness, warnings).map_err(|fault| layout.added_to(fault))?;
            match known.and_then(|known| known.parse().ok()) {
                Some(known) => _ = checked.matched.insert(id.clone(), known),
                None => checked.new.push(id.clone()),
            }
        }
        Ok(checked)
    }

    /// By the places of those of `unknown` that are like any entry.
    async fn likenesses(&self, kind: NamedKind, unknown: &[&str]) -> Result<HashMap<usize, Likeness>> {
        let mut found = HashMap::<usize, Likeness>::new();
        if unknown.is_empty() {
            return Ok(found);
        }
        let resemblance = Resemblance::among(unknown);
        let compare = |id: &str, name: Option<&str>| {
            for (text, place) in [id]
                .into_iter()
                .chain(name)
                .flat_map(|text| resemblance.find(text).into_iter().map(move |place| (text, place)))
            {
                let Likeness { fits, resembles } = found.entry(place).or_default();
                if words(text) != words(unknown[place]) {
                    resembles.get_or_insert_with(|| id.into());
                } else if fits.len() < 2 && fits.last().is_none_or(|last| last != id) {
                    fits.push(id.into());
                }
            }
        };
        self.history.each_name(&self.space.id, kind, compare).await?;
        for (place, first) in resemblance.twins() {
            found.entry(place).or_default().resembles.get_or_insert_with(|| unknown[first].into());
        }
        Ok(found)
    }

    /// The known id that an unknown one stands for. `None` if it is new.
    fn settle(
        &self,
        kind: NamedKind,
        (id, row): (&str, u32),
        likeness: Likeness,
        warnings: &mut Warnings,
    ) -> Result<Option<String>, Fault> {
        let (word, Likeness { mut fits, resembles }) = (kind.word(), likeness);
        let fault = |code, what: String| {
            Fault::new(code, format!("row {row}: {word} {id:?} {what}")).row(row).kind(word).value(id)
        };
        match fits.as_slice() {
            [_] if self.match_names => return Ok(fits.pop()),
            [one, other] if self.match_names => {
                return Err(fault(Code::AmbiguousName, format!("fits both {one:?} and {other:?}; write the id")));
            }
            _ => {}
        }
        let known = fits.into_iter().next().or(resembles);
        if self.refuse_unknown && kind == NamedKind::User {
            let hint = known.as_ref().map(|known| format!(", but resembles {known:?}")).unwrap_or_default();
            let fault =
                fault(Code::UnknownUser, format!("is not in the directory{hint}; correct it, or add the user first"));
            return Err(known.iter().fold(fault, |fault, known| fault.id(known)));
        }
        if let Some(known) = known {
            let warning = Warning::new(
                row,
                WarningCode::Resembles,
                format!("{id:?} is a new {word}, but resembles the {word} {known:?}"),
            );
            warnings.add(Warning { known: Some(known), ..warning.about(id) });
        }
        Ok(None)
    }
}

/// The entries of the directory that an unknown id may stand for.
#[derive(Default)]
struct Likeness {
    /// Up to two whose id or name it is, apart from case and spacing.
    fits: Vec<String>,
    resembles: Option<String>,
}

impl NewNames {
    fn of(users: &Checked<UserId>, departments: &Checked<DepartmentId>, positions: &Checked<PositionId>) -> Self {
        Self { new_users: users.new_ids(), new_departments: departments.new_ids(), new_positions: positions.new_ids() }
    }
}
