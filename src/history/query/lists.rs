//! Lists the periods, spans and sessions that overlap a range, oldest first.

use std::{collections::BTreeMap, ops::Range};

use itertools::Itertools;
use rollcall_entity::{OPEN, day, period, session, span};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
    sea_query::{
        Expr, IntoIden, Query,
        extension::mysql::{IndexHintScope, MySqlSelectStatementExt},
    },
};

use super::{
    filter::{Filter, ListPosition, Page},
    open::open_spans,
};
use crate::{
    clock::Clock,
    directory::{DepartmentId, PositionId, UserId},
    history::{
        db::{
            database::History,
            error::Result,
            rows::{period_of, session_of, span_of},
            sql::{CHUNK, among, cross_join, first_start},
            values::parse,
        },
        partitions::pruning::Pruning,
    },
    ledger::{Span, Totals},
    presence::{Exclusion, PeriodId, PeriodRow, SessionRow},
    time::{Time, WRONG_CLOCK},
};

const DAY_MS: i64 = 86_400_000;

/// A period or session with its totals, which are summed from the spans that match the filter.
pub struct Credited<T> {
    pub user: UserId,
    pub row: T,
    pub totals: Totals,
    pub flags: Vec<Exclusion>,
    /// The period that the row's time lies in. `None` if it has no time.
    pub period: Option<PeriodId>,
    /// Each department and position that its time belongs to, whatever the filter.
    pub units: Vec<(Option<DepartmentId>, Option<PositionId>)>,
}

impl History {
    pub async fn periods(
        &self,
        filter: &Filter,
        range: Range<Time>,
        page: &Page<ListPosition>,
        now: Time,
    ) -> Result<Vec<Credited<PeriodRow>>> {
        let db = &self.snapshot().await?;
        let matching = has_matching_span::<period::Entity>(db, filter, &range).await?;
        let select = page_of::<period::Entity>(db, filter, range, page, "id").await?;
        let models = select.filter(Condition::all().add_option(matching)).all(db).await?;
        let rows =
            models.iter().map(|model| Ok((parse(&model.user)?, period_of(model)?.row))).collect::<Result<_>>()?;
        let extent = |row: &PeriodRow| (row.id.to_string(), row.started_at..row.end.map_or(now, |end| end.at));
        credit::<period::Entity, _>(db, filter, period::Column::Id, rows, extent).await
    }

    pub async fn sessions(
        &self,
        filter: &Filter,
        range: Range<Time>,
        page: &Page<ListPosition>,
        now: Time,
    ) -> Result<Vec<Credited<SessionRow>>> {
        let db = &self.snapshot().await?;
        let matching = has_matching_span::<session::Entity>(db, filter, &range).await?;
        let matching = Condition::any().add(filter.on(session::Entity)).add_option(matching);
        let models = page_of::<session::Entity>(db, filter, range, page, "id").await?.filter(matching).all(db).await?;
        let rows =
            models.iter().map(|model| Ok((parse(&model.user)?, session_of(model)?.row))).collect::<Result<_>>()?;
        let extent = |row: &SessionRow| (row.id.to_string(), row.started_at..row.end.map_or(now, |end| end.at));
        credit::<session::Entity, _>(db, filter, session::Column::Id, rows, extent).await
    }

    pub async fn spans(
        &self,
        filter: &Filter,
        range: Range<Time>,
        page: &Page<ListPosition>,
    ) -> Result<Vec<(UserId, Span)>> {
        page_of_spans(&self.snapshot().await?, filter, range, page).await
    }

    /// Whether any recorded time matches the filter, on any day.
    pub async fn has_time(&self, filter: &Filter) -> Result<bool> {
        let days = day::Entity::find().filter(filter.on(day::Entity));
        Ok(days.one(&self.reader).await?.is_some() || !open_spans(&self.reader, filter, None).await?.is_empty())
    }
}

pub(super) async fn page_of_spans(
    db: &impl ConnectionTrait,
    filter: &Filter,
    range: Range<Time>,
    page: &Page<ListPosition>,
) -> Result<Vec<(UserId, Span)>> {
    let select = page_of::<span::Entity>(db, filter, range, page, "user").await?.filter(filter.on(span::Entity));
    select.all(db).await?.iter().map(|model| Ok((parse(&model.user)?, span_of(model)?))).collect()
}

/// A page of the rows of `E` that overlap `range`, ordered by start and then by the column `tie`.
async fn page_of<E: EntityTrait>(
    db: &impl ConnectionTrait,
    filter: &Filter,
    range: Range<Time>,
    page: &Page<ListPosition>,
    tie: &'static str,
) -> Result<Select<E>> {
    let column = |name: &'static str| Expr::col((E::default(), name));
    // The second test includes a row of zero length that lies exactly at the start of the range.
    let reaches = column("ended_at").gt(range.start.0).or(column("started_at").gte(range.start.0));
    let after = match &page.after {
        Some(ListPosition(at, id)) => {
            column("started_at").gte(at.0).and(column("started_at").gt(at.0).or(column(tie).gt(&**id)))
        }
        None => column("started_at").gte(earliest_start(db, filter, range.start).await?),
    };
    let mut rows = E::find();
    if filter.only_user().is_none() {
        // Only MySQL is given the hint. Without it, MariaDB reads this index from the space's first row on.
        let by_start = format!("{}_by_space_started_at", E::default().table_name());
        QueryTrait::query(&mut rows).force_index(by_start, IndexHintScope::All);
    }
    Ok(rows
        .filter(filter.on_users(E::default()))
        .filter(after.and(column("started_at").lt(range.end.0)).and(reaches))
        .filter(Pruning::of::<E>(db).await?.touching(range))
        .order_by_asc(column("started_at"))
        .order_by_asc(column(tie))
        .limit(page.limit as u64))
}

/// The start of the oldest period in progress at `at`, or `at` if there is none. Overlap queries use it as a lower
/// bound on `started_at`, so that they read a short range of the index.
///
/// Ended spans never cross a UTC midnight, so such a period is either open or has a span that began on that UTC day.
pub async fn earliest_start(db: &impl ConnectionTrait, filter: &Filter, at: Time) -> Result<i64> {
    let that_day = span::Entity::find()
        .select_only()
        .column(span::Column::Period)
        .filter(filter.on_users(span::Entity))
        .filter(span::Column::StartedAt.between(at.utc_midnight().0, at.0).and(span::Column::EndedAt.gt(at.0)));
    let under_way = [
        filter.on_users(period::Entity).add(period::Column::EndedAt.eq(OPEN)),
        Pruning::of::<period::Entity>(db)
            .await?
            .touching(at..at)
            .add(period::Column::Id.in_subquery(that_day.into_query())),
    ];
    let mut earliest = at.0;
    for periods in under_way {
        let start = first_start(db, period::Entity::find().filter(periods)).await?;
        earliest = start.map_or(earliest, |start| Ord::min(start, earliest));
    }
    Ok(earliest)
}

/// The condition that joins spans to the rows of `table` that they overlap. It looks back only one day, the longest
/// that an ended span can be, so it misses an open span that began earlier than that.
fn spans_overlap(table: impl IntoIden) -> Expr {
    let table = table.into_iden();
    let (row, span) =
        (|name: &'static str| Expr::col((table.clone(), name)), |name: &'static str| Expr::col((span::Entity, name)));
    let overlap = span("space")
        .eq(row("space"))
        .and(span("user").eq(row("user")))
        .and(span("started_at").gte(row("started_at").sub(DAY_MS)))
        .and(span("started_at").lt(row("ended_at")))
        .and(span("ended_at").gt(row("started_at")));
    // MySQL finds a period's spans by an index of this column.
    if table == period::Entity.into_iden() { overlap.and(span("period").eq(row("id"))) } else { overlap }
}

/// The test for rows of `E` that overlap `range`, if the filter needs one.
async fn has_matching_span<E: EntityTrait>(
    db: &impl ConnectionTrait,
    filter: &Filter,
    range: &Range<Time>,
) -> Result<Option<Expr>> {
    if !filter.needs_spans() {
        return Ok(None);
    }
    let matching =
        filter.on(span::Entity).add(spans_overlap(E::default())).add(span_pruning::<E>(db, filter, range).await?);
    Ok(Some(Expr::exists(Query::select().expr(1).from(span::Entity).cond_where(matching).take())))
}

/// Leaves out the partitions of spans that cannot belong to a row of `E` that overlaps `range`.
async fn span_pruning<E: EntityTrait>(
    db: &impl ConnectionTrait,
    filter: &Filter,
    range: &Range<Time>,
) -> Result<Condition> {
    let pruning = Pruning::of::<E>(db).await?;
    let Some(longest) = pruning.longest else { return Ok(Condition::all()) };
    let open = Expr::col("ended_at").eq(OPEN).and(Expr::col("started_at").lt(range.end.0));
    let is_any_open = E::find().filter(filter.on_users(E::default()).add(open)).one(db).await?.is_some();
    let end = if is_any_open { Time::NEVER } else { range.end + longest };
    Ok(pruning.spans_touching(Time(earliest_start(db, filter, range.start).await?)..end))
}

/// Sums, for each row, the parts of its user's spans that lie within it.
async fn credit<E: EntityTrait, T>(
    db: &impl ConnectionTrait,
    filter: &Filter,
    id: E::Column,
    rows: Vec<(UserId, T)>,
    extent: impl Fn(&T) -> (String, Range<Time>),
) -> Result<Vec<Credited<T>>> {
    let mut spans = BTreeMap::<String, BTreeMap<Time, Span>>::new();
    let pruning = Pruning::of::<E>(db).await?;
    for chunk in rows.chunks(CHUNK) {
        let (ids, extents): (Vec<_>, Vec<_>) = chunk.iter().map(|(_, row)| extent(row)).unzip();
        let times = || extents.iter().flat_map(|extent| [extent.start, extent.end]);
        let whole = times().min().unwrap_or_default()..times().max().unwrap_or_default();
        let found = cross_join::<E, span::Entity>().filter(among(id, &ids)).filter(spans_overlap(E::default()));
        let found = found.filter(pruning.touching(whole.clone())).filter(pruning.spans_touching(whole));
        for model in found.all(db).await? {
            let span = span_of(&model)?;
            spans.entry(model.user).or_default().insert(span.started_at, span);
        }
        let users = Vec::from_iter(chunk.iter().map(|(user, _)| user));
        for (user, span) in open_spans(db, filter, Some(&users)).await? {
            spans.entry(user.to_string()).or_default().insert(span.started_at, span);
        }
    }
    // An open span does not reach a row that a wrong clock dated in the future.
    let open_until = Clock::wall() + WRONG_CLOCK;
    let credited = |(user, row): (UserId, T)| {
        let (extent, mut totals, mut flags) = (extent(&row).1, Totals::default(), Vec::new());
        let before_end = spans.get(&*user).into_iter().flat_map(|spans| spans.range(..extent.end).rev());
        let within =
            before_end.map(|(_, span)| span).take_while(|span| span.ended_at.is_none_or(|end| end > extent.start));
        let period = within.clone().next().map(|span| span.period);
        let units =
            within.clone().map(|span| (span.kind.department.clone(), span.kind.position.clone())).unique().collect();
        for span in within.filter(|span| filter.admits(&user, &span.kind)) {
            let to = Ord::min(span.ended_at.unwrap_or(open_until), extent.end);
            totals += Totals::of(&span.kind, Ord::max(span.started_at, extent.start), to);
            flags.extend(span.kind.excluded);
        }
        let flags =
            [Exclusion::Unattended, Exclusion::Overlong].into_iter().filter(|flag| flags.contains(flag)).collect();
        Credited { user, row, totals, flags, period, units }
    };
    Ok(rows.into_iter().map(credited).collect())
}
