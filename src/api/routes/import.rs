//! Importing users and past sessions.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek},
    time::Duration,
};

use actix_web::{
    HttpMessage, HttpRequest,
    http::{StatusCode, header::ContentLength},
    post,
    web::{Json, Payload},
};
use bytesize::ByteSize;
use encoding_rs::{Encoding, UTF_8};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::{io::AsyncWriteExt, time::timeout};
use utoipa::{IntoParams, ToSchema};

use crate::{
    actors::Task,
    api::{
        access::Access,
        extract::Query,
        problem::{Problem, Result},
        to_the_end,
    },
    directory::{Text, UserId},
    presence::Input,
    sheets::{self, DateOrder, Import, Upload},
};

/// The longest pause in an upload.
const STALL: Duration = Duration::from_secs(30);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Trying {
    /// Check the file, and store nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Dates {
    /// Whether the day or the month comes first in a date such as 03/04/2025, which is otherwise refused.
    #[param(inline)]
    date_order: Option<DateOrder>,
}

#[derive(Serialize, ToSchema)]
struct Imported {
    rows: usize,
    /// The columns that were not read, if there are any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_columns: Vec<Text>,
}

/// What to tell the live record of each user whom an import changed.
type ClusterEvent = BTreeMap<UserId, Input>;

/// Import users
///
/// The body is CSV or xlsx with the columns `id`, and optionally `name`, `department` and `position`.
#[utoipa::path(
    tag = "Import",
    params(Trying),
    request_body(content = String, content_type = "text/csv"),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/users")]
pub async fn import_users(
    access: Access,
    Query(Trying { dry_run }): Query<Trying>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    let (node, space) = (access.node.clone(), access.space.id.clone());
    import(access, &request, body, async move |upload| {
        let Import { content, rows, ignored } = sheets::users(upload)?;
        let mut news = ClusterEvent::new();
        if !dry_run {
            node.flush().await?;
            let edited = node.history.edit_users(&space, &content).await?.into_iter();
            news.extend(edited.map(|user| (user.id, Input::Directory(Box::new(user.profile)))));
        }
        Ok(Import { content: news, rows, ignored })
    })
    .await
}

/// Import past sessions
///
/// The body is CSV or xlsx with the columns `user`, `start` and `end`, and optionally `device`.
#[utoipa::path(
    tag = "Import",
    params(Trying, Dates),
    request_body(content = String, content_type = "text/csv"),
    responses((status = OK, body = Imported)),
)]
#[post("/v1/import/sessions")]
pub async fn import_sessions(
    access: Access,
    Query(Trying { dry_run }): Query<Trying>,
    Query(Dates { date_order }): Query<Dates>,
    request: HttpRequest,
    body: Payload,
) -> Result<Json<Imported>> {
    let (node, id) = (access.node.clone(), access.space.id.clone());
    import(access, &request, body, async move |upload| {
        let space = node.history.space(&id).await?.unwrap_or_else(|| node.history.new_space(&id));
        let Import { content, rows, ignored } = sheets::sessions(upload, &space.calendar, date_order)?;
        // A period that this flush does not show begins after `now`, and so after every row.
        let now = node.engine.clock.now();
        node.flush().await?;
        let mut news = ClusterEvent::new();
        if dry_run {
            node.history.check_sessions(&space, &content, now).await?;
        } else {
            let seen = node.history.import_sessions(&id, content, now).await?;
            news.extend(seen.into_iter().map(|(user, at)| (user, Input::Seen(at))));
        }
        Ok(Import { content: news, rows, ignored })
    })
    .await
}

/// Receives the body, has `store` deal with it in the writers' lane, and passes the news on.
async fn import(
    access: Access,
    request: &HttpRequest,
    body: Payload,
    store: impl AsyncFnOnce(Upload) -> Result<Import<ClusterEvent>> + Send + 'static,
) -> Result<Json<Imported>> {
    access.caller.may_administer()?;
    let (encoding, limit) = (encoding(request)?, access.node.settings.limits.import);
    if request.get_header::<ContentLength>().is_some_and(|length| length.0 as u64 > limit.0) {
        return Err(too_big(limit));
    }
    let place = access.node.pools.writes.enter()?;
    let mut file = receive(body, tempfile::tempfile_in(&access.node.settings.server.data_dir)?, limit).await?;
    to_the_end(async move {
        let stored = place.run(async move || {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
            store(Upload { bytes, encoding, limit }).await
        });
        let Import { content: mut news, rows, ignored } = stored.await??;
        let engine = &access.node.engine;
        let live = engine.store.roster(&access.space.id).await?.into_iter();
        let tasks = live.filter_map(|(user, _)| news.remove_entry(&user));
        engine.each(tasks.map(|(user, input)| (access.key(user), Task::Amend(input)))).await?;
        access.node.flush_if_reachable().await;
        Ok(Json(Imported { rows, ignored_columns: ignored }))
    })
    .await
}

fn encoding(request: &HttpRequest) -> Result<&'static Encoding> {
    let media_type = request.mime_type().map_err(Problem::bad_request)?;
    if media_type.as_ref().is_some_and(|media_type| media_type.type_() == "multipart") {
        return Err(Problem::unprocessable(
            "send the file itself as the body, not in a form; with curl, --data-binary @FILE",
        ));
    }
    let Some(charset) = media_type.as_ref().and_then(|media_type| media_type.get_param("charset")) else {
        return Ok(UTF_8);
    };
    Encoding::for_label_no_replacement(charset.as_str().as_bytes()).ok_or_else(|| {
        let examples = "utf-8, gb18030, shift_jis or windows-1252";
        Problem::unprocessable(format!(
            "charset {:?} is not a known encoding; use a name such as {examples}",
            charset.as_str()
        ))
    })
}

/// Uploads wait on disk, so only the one being worked on is in memory.
async fn receive(mut body: Payload, file: File, limit: ByteSize) -> Result<File> {
    let (mut file, mut received) = (tokio::fs::File::from_std(file), 0);
    let stalled = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the file stopped arriving");
    while let Some(chunk) = timeout(STALL, body.next()).await.map_err(stalled)? {
        let chunk = chunk.map_err(Problem::bad_request)?;
        received += chunk.len() as u64;
        if received > limit.0 {
            return Err(too_big(limit));
        }
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(file.into_std().await)
}

fn too_big(limit: ByteSize) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the file is larger than limits.import, {limit}; split it"))
}
