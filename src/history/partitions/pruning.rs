//! Conditions that change no query's result, but let PostgreSQL leave out the partitions of other times. They are empty
//! on other databases, whose planners they might mislead.

use std::{ops::Range, time::Duration};

use rollcall_entity::{OPEN, event, span};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, sea_query::Expr};

use super::layout::{DAY, EVENTS, PartitionKey, Table};
use crate::{
    clock::Clock,
    history::db::{error::Result, sql::counter},
    time::Time,
};

/// For a query on sessions, periods, visits or views. Those are partitioned by their ends, and a row that began in a
/// range of time may end long after it. So the writers keep the length of each table's longest row in a counter.
#[derive(Clone, Copy)]
pub struct Pruning {
    table: &'static str,
    /// No ended row is longer. `None` unless the table is partitioned by its rows' ends.
    pub longest: Option<Duration>,
}

impl Pruning {
    pub async fn of<E: EntityTrait>(db: &impl ConnectionTrait) -> Result<Self> {
        let name = E::default().table_name();
        let longest = match Table::named(name).filter(|table| table.key == PartitionKey::End) {
            Some(table) if db.get_database_backend() == DbBackend::Postgres => {
                counter(db, &table.longest_row_counter()).await?
            }
            _ => 0,
        };
        Ok(Self { table: name, longest: (longest > 0).then(|| Duration::from_millis(longest.unsigned_abs())) })
    }

    /// Holds for every row that touches `range`, its end included.
    pub fn touching(self, range: Range<Time>) -> Condition {
        let end = || Expr::col((self.table, "ended_at"));
        let bounds = |longest| end().between(range.start.0, (range.end + longest).0).or(end().eq(OPEN));
        Condition::all().add_option(self.longest.map(bounds))
    }

    /// For a join to spans. Holds for every ended span that touches `range`, since none is longer than a day.
    pub fn spans_touching(self, range: Range<Time>) -> Condition {
        let bounds = span::Column::StartedAt.between((range.start - DAY).0, range.end.0);
        Condition::all().add_option(self.longest.map(|_| bounds))
    }
}

/// For a query that has no use for spans that start before `since`.
pub fn spans_since(db: &impl ConnectionTrait, since: Time) -> Condition {
    on_postgres(db, span::Column::StartedAt.gte(since.0))
}

/// A bound on the cursors that these events have if they are stored already, so that PostgreSQL looks for them only in
/// recent partitions. An event is stored after it happens, and a day allows for clocks that disagree.
pub fn stored_events_bound(db: &impl ConnectionTrait, events: &[event::Model]) -> Condition {
    let earliest = events.iter().map(|event| Time(event.at)).fold(Clock::wall(), Ord::min);
    on_postgres(db, event::Column::Cursor.gte(EVENTS.key_at(earliest - DAY)))
}

fn on_postgres(db: &impl ConnectionTrait, bound: Expr) -> Condition {
    Condition::all().add_option((db.get_database_backend() == DbBackend::Postgres).then_some(bound))
}
