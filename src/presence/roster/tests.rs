//! Every index against a full scan. The watches' property test and the simulator both call this.

use std::{collections::BTreeSet, sync::Arc};

use super::{Member, Need, Roster, Selection};
use crate::{
    directory::{Space, UserId},
    presence::{Counts, Sight},
    time::Time,
};

/// `all` has every record of the space.
pub fn assert_indexes_agree(roster: &mut Roster, space: &Arc<Space>, all: &[Member], recent_since: Time) {
    let records = || all.iter().map(|(_, record)| record);
    let departments = records().filter_map(|record| record.profile.department()).chain(space.departments.keys());
    let departments = BTreeSet::from_iter(departments.flat_map(|department| space.lineage(department)));
    let positions = BTreeSet::from_iter(records().filter_map(|record| record.profile.position()));
    let rooms = BTreeSet::from_iter(records().flat_map(|record| record.rooms()));
    assert_eq!(Vec::from_iter(roster.rooms(None)), Vec::from_iter(rooms.iter().copied()));
    assert_eq!(roster.earliest_pending_end(), records().flat_map(|record| record.pending_ends()).min());

    for (department, position, room) in itertools::iproduct!(or_any(departments), or_any(positions), or_any(rooms)) {
        for user in [None, all.first().map(|(user, _)| user)] {
            assert_agrees(roster, space, all, Selection { user, department, position, room }, recent_since);
        }
    }
}

fn or_any<T>(values: BTreeSet<T>) -> Vec<Option<T>> {
    values.into_iter().map(Some).chain([None]).collect()
}

fn assert_agrees(roster: &mut Roster, space: &Arc<Space>, all: &[Member], selection: Selection<'_>, since: Time) {
    let selected = Vec::from_iter(all.iter().filter(|(user, record)| selection.includes(space, user, record)));
    let records = || selected.iter().map(|(_, record)| &**record);
    for sight in [Sight::Public, Sight::Full] {
        let seen =
            records().filter(|record| selection.room.is_none_or(|room| record.is_in(room) && !record.is_hidden(sight)));
        assert_eq!(roster.counts(space, selection, sight), Counts::of(seen, sight, since), "{selection:?}");
    }
    let expected_back = records().filter(|record| !record.is_available() && record.is_expected_back());
    assert_eq!(roster.expected_back(space, selection), expected_back.count(), "{selection:?}");

    for (channel, skills) in itertools::iproduct!([None, Some("chat")], ["", "de", "de,fr"]) {
        let need = Need { channel: channel.map(|channel| channel.parse().unwrap()), skills: skills.parse().unwrap() };
        let mut free = Vec::from_iter(selected.iter().filter(|(_, record)| need.is_met_by(space, record)));
        free.sort_by_key(|(user, record)| {
            let load = need.channel.as_ref().map(|channel| record.workload().load_in(channel));
            (load, record.workload().last_offered_at, record.available_since(), user)
        });
        assert_eq!(roster.has_free_user(space, selection, &need), !free.is_empty());
        let indexed = roster.free_users(space, selection, &need).map(|(user, _)| user);
        assert_eq!(Vec::from_iter(indexed), Vec::from_iter(free.iter().map(|(user, _)| user)), "{need:?}");
    }

    for only_available in [false, true] {
        let is_wanted = |(user, record): &&Member| {
            record.is_online() && (!only_available || record.is_available()) && selection.includes(space, user, record)
        };
        let version = |(user, record): &Member| (user.clone(), record.version);
        let (mut listed, mut after) = (Vec::new(), None::<UserId>);
        while let page @ [.., (last, _)] = &roster.candidates(space, selection, only_available, after.as_ref(), 2)[..] {
            listed.extend(page.iter().filter(is_wanted).map(version));
            after = Some(last.clone());
        }
        assert_eq!(listed, Vec::from_iter(BTreeSet::from_iter(all.iter().filter(is_wanted).map(version))));
    }
}
