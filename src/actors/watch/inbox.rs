//! The changes that a hub has not looked at yet.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::board::Board;
use crate::{
    directory::{RoomId, UserId},
    presence::{MetaChange, MetaEdit, Record, RoomMessage, RoomMetas, SessionId},
};

/// Messages cannot be merged, so their number is limited. A hub looks at its inbox at least every 10 ms.
const MESSAGES_WAITING: usize = 4096;

/// The hub is too far behind to take a message.
pub struct InboxFull;

/// Holds only the latest of each record and `meta`, so unlike a mailbox it never grows beyond the size of the space and
/// a limited number of messages.
#[derive(Default)]
pub struct Inbox(Mutex<Unread>);

#[derive(Default)]
struct Unread {
    records: HashMap<UserId, Arc<Record>>,
    edits: HashMap<(UserId, SessionId, RoomId), (MetaEdit, u64)>,
    loaded_metas: Vec<(UserId, RoomId, RoomMetas)>,
    messages: Vec<RoomMessage>,
    /// Whether anything was put in since the hub last looked.
    is_new: bool,
}

/// Each `put` returns true if the inbox was empty, in which case the hub has to be woken.
impl Inbox {
    pub fn put(&self, user: UserId, record: Arc<Record>) -> bool {
        self.edit(|Unread { records, .. }| {
            if records.get(&user).is_none_or(|waiting| waiting.version < record.version) {
                records.insert(user, record);
            }
        })
    }

    pub fn put_edits(&self, MetaChange { key, order, edits }: &MetaChange) -> bool {
        let entry = |edit: &MetaEdit| ((key.user.clone(), edit.session, edit.room.clone()), (edit.clone(), *order));
        self.edit(|unread| unread.edits.extend(edits.iter().map(entry)))
    }

    /// For what was read from the live store.
    pub fn put_metas(&self, user: UserId, room: RoomId, metas: RoomMetas) -> bool {
        self.edit(|unread| unread.loaded_metas.push((user, room, metas)))
    }

    pub fn put_message(&self, message: RoomMessage) -> Result<bool, InboxFull> {
        let mut unread = self.0.lock();
        if unread.messages.len() >= MESSAGES_WAITING {
            return Err(InboxFull);
        }
        unread.messages.push(message);
        Ok(!std::mem::replace(&mut unread.is_new, true))
    }

    fn edit(&self, edit: impl FnOnce(&mut Unread)) -> bool {
        let mut unread = self.0.lock();
        edit(&mut unread);
        !std::mem::replace(&mut unread.is_new, true)
    }

    pub fn empty_onto(&self, board: &mut Board) {
        let Unread { records, edits, loaded_metas, messages, .. } = std::mem::take(&mut *self.0.lock());
        records.into_iter().for_each(|(user, record)| board.note(&user, record));
        edits.into_iter().for_each(|((user, ..), (edit, order))| board.note_meta(&user, &edit, order));
        loaded_metas.into_iter().for_each(|(user, room, metas)| board.merge_metas(&user, &room, metas));
        messages.iter().for_each(|message| board.deliver(message));
    }
}
