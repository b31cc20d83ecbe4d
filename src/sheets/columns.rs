//! Recognises a header row by the names of its columns.

use std::collections::BTreeMap;

use super::{
    cells::{Cell, Line},
    error::{Error, Result, quoted},
};
use crate::fault::{Code, Fault};

/// How many rows of titles and notes may stand above the header.
pub const HEADER_WITHIN: usize = 100;

/// The column that a caller has named for a field. `None` or an empty name means that the field is not read.
pub type ColumnChoices = BTreeMap<String, Option<String>>;

/// A value that an import reads from each row.
#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// Its headers as [`plain`] gives them, from the surest to the least sure. Those in one string are equally sure.
    pub headers: &'static [&'static str],
}

/// The fields of one kind of import.
pub struct Fields {
    pub all: &'static [Field],
    /// The first `required` fields must have a column.
    pub required: usize,
    /// Says so, for an error message.
    pub needs: &'static str,
}

/// A header in lower case, with only its letters and digits, with `no` for `#`, and without a note that it is required or optional. NUL
/// stays, so that UTF-16 which is read as UTF-8 has no header.
pub fn plain(header: &str) -> String {
    let letters = String::from_iter(
        header.replace('#', "no").chars().filter(|c| c.is_alphanumeric() || *c == '\0').flat_map(char::to_lowercase),
    );
    let note = ["required", "optional", "必填", "选填"].iter().find_map(|note| letters.strip_suffix(note));
    note.filter(|name| !name.is_empty()).unwrap_or(&letters).to_owned()
}

/// How well a line matches the expected header. A better match compares greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeaderScore {
    /// Whether it has every required column.
    pub complete: bool,
    pub columns: usize,
    /// Whether one of them has its field's surest name.
    is_sure: bool,
}

impl HeaderScore {
    /// Whether it is more than a single unsure name such as `Email`, which may as well label a note.
    pub fn is_clear(self) -> bool {
        self.columns > 1 || self.is_sure
    }
}

/// For each field, its best columns in a line, and how sure they are. More than one is a conflict.
type Matches = Vec<(usize, Vec<usize>)>;

pub struct Columns {
    pub fields: &'static Fields,
    /// For each plain header, the fields that it may stand for, each with its rank.
    meanings: BTreeMap<String, Vec<(usize, usize)>>,
    /// For each field, the header that the caller named.
    chosen: Vec<Option<String>>,
}

impl Columns {
    pub fn new(fields: &'static Fields, choices: &ColumnChoices) -> Result<Self> {
        if let Some(unknown) = choices.keys().find(|name| fields.all.iter().all(|field| field.name != *name)) {
            let known = Vec::from_iter(fields.all.iter().map(|field| field.name)).join(", ");
            return Err(Fault::in_field(
                Code::InvalidValue,
                "columns",
                format!("{} is not one of {known}", quoted(unknown)),
            )
            .into());
        }
        let (mut meanings, mut chosen) = (BTreeMap::<String, Vec<_>>::new(), Vec::new());
        for (index, field) in fields.all.iter().enumerate() {
            let choice =
                choices.get(field.name).map(|header| header.as_deref().filter(|header| !header.trim().is_empty()));
            let ranked = field
                .headers
                .iter()
                .enumerate()
                .flat_map(|(rank, names)| names.split(' ').map(move |name| (name.to_owned(), rank)));
            let headers =
                choice.map_or_else(|| Vec::from_iter(ranked), |header| Vec::from_iter(header.map(|it| (plain(it), 0))));
            headers.into_iter().for_each(|(header, rank)| meanings.entry(header).or_default().push((index, rank)));
            chosen.push(choice.flatten().map(|header| header.trim().to_owned()));
        }
        Ok(Self { fields, meanings, chosen })
    }

    fn matches(&self, line: &Line) -> Matches {
        let mut best = vec![(usize::MAX, Vec::new()); self.fields.all.len()];
        for (place, cell) in &line.cells {
            let Cell::Text(text) = cell else { continue };
            for &(field, rank) in self.meanings.get(&plain(text)).into_iter().flatten() {
                // A header that is spelled just as the caller named it beats one that is only alike.
                let rank = 2 * rank + usize::from(self.chosen[field].as_ref().is_some_and(|chosen| **chosen != **text));
                let (best_rank, places) = &mut best[field];
                if rank < *best_rank {
                    (*best_rank, *places) = (rank, Vec::new());
                }
                places.extend((rank == *best_rank).then_some(*place));
            }
        }
        best
    }

    /// Whether a line may be a header. A header's cells have no digit at their start, and most rows have a date that does.
    pub fn may_be_header(&self, line: &Line) -> bool {
        let is_word = |(_, cell): &&(usize, Cell)| matches!(cell, Cell::Text(text) if !text.starts_with(|c: char| c.is_ascii_digit()));
        line.cells.iter().filter(is_word).count() >= self.fields.required
    }

    pub fn score(&self, line: &Line) -> HeaderScore {
        let matches = self.matches(line);
        HeaderScore {
            complete: matches[..self.fields.required].iter().all(|(_, places)| !places.is_empty()),
            columns: matches.iter().filter(|(_, places)| !places.is_empty()).count(),
            is_sure: matches.iter().any(|(rank, _)| *rank <= 1),
        }
    }

    /// Picks the header row: the first line that has every required column, unless the line right after it matches more
    /// columns. The search stops there, so that a later line cannot win and cause the data above it to be skipped. It goes
    /// on past a line that is not [clear](HeaderScore::is_clear).
    ///
    /// If no line has every required column, returns the closest match, for the error message.
    pub fn best_header(&self, lines: impl Iterator<Item = Result<Line>>) -> Result<Option<(HeaderScore, Line)>> {
        let mut best: Option<(HeaderScore, Line)> = None;
        for line in lines.take(HEADER_WITHIN) {
            let line = line?;
            let score = self.score(&line);
            match best.as_ref().map(|(best, _)| *best) {
                Some(best) if (score.complete, score.columns) > (best.complete, best.columns) => {}
                Some(best) if best.complete && best.is_clear() => break,
                Some(_) => continue,
                None => {}
            }
            best = Some((score, line));
        }
        Ok(best)
    }

    /// For each field, the position of its column in a header row, if it has one.
    pub fn places(&self, line: &Line) -> Result<Vec<Option<usize>>, Fault> {
        let (row, matches) = (line.number, self.matches(line));
        for (index, (Field { name, .. }, (_, places))) in self.fields.all.iter().zip(&matches).enumerate() {
            let found = || line.shown();
            let (code, detail) = match (places.as_slice(), &self.chosen[index]) {
                ([one, other, ..], _) => {
                    let [one, other] = [one, other].map(|place| line.cells.iter().find(|(at, _)| at == place));
                    let [one, other] =
                        [one, other].map(|cell| quoted(&cell.map(|(_, cell)| cell.to_string()).unwrap_or_default()));
                    let remedy =
                        format!("choose one with --column {name}=HEADER, or columns={{\"{name}\":\"HEADER\"}}");
                    (Code::AmbiguousColumn, format!("two columns stand for {name:?}, {one} and {other}; {remedy}"))
                }
                ([], Some(chosen)) => {
                    (Code::MissingColumn, format!("there is no column {} for {name:?} in {}", quoted(chosen), found()))
                }
                ([], None) if index < self.fields.required => {
                    let remedy = match found().contains(r"\0") {
                        true => "if this is UTF-16, name the charset utf-16le".into(),
                        false => format!(
                            "{}. Name a column that has another header with --column {name}=HEADER",
                            self.fields.needs
                        ),
                    };
                    (Code::MissingColumn, format!("there is no column {name:?} in {}; {remedy}", found()))
                }
                _ => continue,
            };
            return Err(Fault::new(code, format!("row {row}: {detail}")).row(row).field(name));
        }
        Ok(self.recognised(line))
    }

    /// As [`Self::places`], leaving out what is missing or in conflict.
    pub fn recognised(&self, line: &Line) -> Vec<Option<usize>> {
        self.matches(line)
            .into_iter()
            .map(|(_, places)| places.first().copied().filter(|_| places.len() == 1))
            .collect()
    }

    pub fn empty_file(&self) -> Error {
        Error::Invalid(format!("the file is empty; {}", self.fields.needs))
    }
}
