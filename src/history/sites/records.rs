//! Keeps each visitor's latest live record in the row of their latest visit, in a few dozen bytes.
//!
//! As JSON a record would be larger than all else that is stored of a view. So it is stored without the pages, which
//! `views` has, and is compressed with a dictionary: typical records, with the visit's own id and start filled in.

use std::{collections::HashMap, io::Read, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use flate2::{Compress, Compression, Decompress, FlushCompress, bufread::ZlibDecoder};
use rollcall_entity::{view, visit};
use sea_orm::{ConnectionTrait, EntityTrait, QueryFilter};

use super::rows::viewed_of;
use crate::{
    directory::Key,
    history::db::{
        error::Result,
        sql::{CHUNK, among},
        values::{from_json, key_of, to_json, unreadable},
    },
    presence::Record,
};

/// How long after a visit its record is looked for. The record's version keeps a visitor's next versions rising, so
/// this must outlast any change that could still be queued.
pub const RECORDS_KEPT: Duration = Duration::from_secs(86_400);

/// Stored records cannot be read without this exact text, so it must never change. A record that differs from it, as
/// by a new field, only takes more room.
fn dictionary(visit::Model { id, started_at: at, .. }: &visit::Model) -> String {
    let head = format!(
        concat!(
            r#"{{"version":{at}000,"first_version":{at}000,"changed_at":{at},"#,
            r#""profile":{{"name":null,"department":null,"position":null}},"standing":{{"choice":{{"id":"available","#,
            r#""takes_work":true}},"since":{at}}},"#,
        ),
        at = at
    );
    format!(
        concat!(
            r#""link":{{"dropped":{{"end":{{"at":{at},"reason":"closed"}},"noticed_at":{at},"until":{at}}}}},"#,
            r#""in_doubt":true,"last_seen":{at},"period":null,"rate_full_at":{head}"#,
            r#""period":{{"id":"{id}","started_at":{at},"sessions":[{{"id":"{id}","started_at":{at},"#,
            r#""department":null,"position":null,"client":{{"transport":"http","ip":null,"#,
            r#""user_agent":null,"viewed":{{"url":"","title":null,"page":null,"referrer":null,"address":null}}}},"#,
            r#""connection":"{id}","link":"http","last_proof":{at},"attention":{{"last_input":{at},"level":"active"}}"#,
            r#"}}],"span":{{"state":"active","status":"available","department":null,"position":null}},"#,
            r#""state_since":{at},"stretch_since":{at}}}}}"#,
        ),
        head = head,
        id = id,
        at = at
    )
}

/// Compresses records. It is costly to make, so one serves a whole batch.
pub struct Packer(Compress);

impl Packer {
    pub fn new() -> Self {
        Self(Compress::new(Compression::default(), false))
    }

    /// The `record` column of `visit`.
    pub fn pack(&mut self, record: &Record, visit: &visit::Model) -> Result<String> {
        let json = to_json(&record.without_pages());
        // Deflate adds at most a few bytes for every 16 KB.
        let mut packed = Vec::with_capacity(json.len() * 2 + 64);
        self.0.reset();
        self.0.set_dictionary(dictionary(visit).as_bytes()).map_err(unreadable)?;
        self.0.compress_vec(json.as_bytes(), &mut packed, FlushCompress::Finish).map_err(unreadable)?;
        Ok(BASE64_STANDARD_NO_PAD.encode(packed))
    }
}

/// Release 0.1 stored plain JSON.
fn unpack(text: &str, visit: &visit::Model) -> Result<Record> {
    if text.starts_with('{') {
        return from_json(text);
    }
    let (packed, mut inflater) = (BASE64_STANDARD_NO_PAD.decode(text).map_err(unreadable)?, Decompress::new(false));
    inflater.set_dictionary(dictionary(visit).as_bytes()).map_err(unreadable)?;
    let mut json = String::new();
    ZlibDecoder::new_with_decompress(&packed[..], inflater).read_to_string(&mut json).map_err(unreadable)?;
    from_json(&json)
}

/// The newest readable record of each of these visits' visitors, without its pages.
pub fn newest<'a>(visits: impl IntoIterator<Item = &'a visit::Model>) -> HashMap<Key, Record> {
    let mut records = HashMap::<Key, Record>::new();
    for visit in visits {
        match visit.record.as_deref().map(|text| unpack(text, visit)) {
            Some(Ok(record)) => {
                let newest = records.entry(key_of(&visit.space, &visit.visitor)).or_default();
                if newest.version <= record.version {
                    *newest = record;
                }
            }
            Some(Err(error)) => tracing::warn!(visit = visit.id, "a stored record is ignored: {error}"),
            None => {}
        }
    }
    records
}

/// Gives the records' open views their pages back.
pub async fn add_pages(db: &impl ConnectionTrait, records: &mut HashMap<Key, Record>) -> Result<()> {
    let (ids, mut pages) = (Vec::from_iter(records.values().flat_map(Record::view_ids)), HashMap::new());
    for some in ids.chunks(CHUNK) {
        let views = view::Entity::find().filter(among(view::Column::Id, some)).all(db).await?;
        pages.extend(views.iter().map(|view| (view.id.clone(), viewed_of(view))));
    }
    records.values_mut().for_each(|record| record.set_pages(|view| pages.remove(&view.to_string())));
    Ok(())
}
