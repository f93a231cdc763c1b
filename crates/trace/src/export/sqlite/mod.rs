//! Many traces in one SQLite database.

mod rows;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, TransactionBehavior::Immediate};
use sha2::{Digest, Sha256};

use crate::{
    query::Overview,
    read::{ReadError, Reader},
};
use rows::Rows;

/// `cnvn`, which marks a database as one of ours.
const APPLICATION_ID: i64 = 0x636e_766e;
const SCHEMA_VERSION: i64 = 1;

/// A database of runs.
#[derive(Debug)]
pub struct Database {
    path: PathBuf,
    connection: Connection,
}

/// What an import did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Imported {
    /// The run is new to the database.
    Added,
    /// Its rows were replaced: the run had gone on since the last import, or that copy was damaged.
    Updated,
    /// It was there already.
    Unchanged,
}

/// Why a trace could not be exported. The database is then as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The trace could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The file is another program's database, or a later version's.
    #[error("{} is not a database that this version of convene made", .0.display())]
    Foreign(PathBuf),
    /// SQLite returned an error.
    #[error("cannot write the database {}: {}", .0.display(), .1)]
    Sqlite(PathBuf, #[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Database {
    /// Opens the database at `path`, or makes it.
    pub fn open(path: &Path) -> Result<Self, ExportError> {
        // SQLite gives bare names such as `:memory:` and `file:…` meanings of their own.
        let mut connection =
            Connection::open(Path::new(".").join(path)).map_err(sqlite_error(path))?;
        if !prepare(&mut connection).map_err(sqlite_error(path))? {
            return Err(ExportError::Foreign(path.to_owned()));
        }
        Ok(Self { path: path.to_owned(), connection })
    }

    /// Imports all that `reader` has left, as one run: wholly, or not at all.
    pub fn import(&mut self, reader: &mut Reader) -> Result<Imported, ExportError> {
        let failed = sqlite_error(&self.path);
        let transaction = self.connection.transaction_with_behavior(Immediate).map_err(&failed)?;
        let known = known_runs(&transaction).map_err(&failed)?;
        let mut rows = Rows::begin(&transaction, reader.name()).map_err(&failed)?;
        let (mut overview, mut events) = (Overview::default(), Sha256::new());
        // The run in the database whose events this trace begins with.
        let mut earlier = None;
        for line in reader.by_ref() {
            let line = line?;
            overview.add(&line);
            rows.add(&line).map_err(&failed)?;
            if !line.is_rebuilt() {
                events.update(line.raw().trim());
                if let Some(runs) = known.get(&overview.events()) {
                    let run = runs.get(&hex(&events)).map(|id| (*id, overview.events()));
                    earlier = run.or(earlier);
                }
            }
        }
        overview.set_skipped(reader.skipped());
        if let Some((id, events)) = earlier {
            let query = "SELECT skipped_lines FROM runs WHERE id = ?";
            let skipped: i64 =
                transaction.query_row(query, [id], |row| row.get(0)).map_err(&failed)?;
            // A clean copy takes the place of a damaged one.
            if events == overview.events() && skipped.unsigned_abs() <= overview.skipped().count() {
                return Ok(Imported::Unchanged);
            }
            transaction.execute("DELETE FROM runs WHERE id = ?", [id]).map_err(&failed)?;
        }
        rows.finish(&overview, &hex(&events)).map_err(&failed)?;
        transaction.commit().map_err(&failed)?;
        Ok(if earlier.is_some() { Imported::Updated } else { Imported::Added })
    }
}

/// Gives an empty database its tables, and says whether the database is ours.
fn prepare(connection: &mut Connection) -> rusqlite::Result<bool> {
    connection.pragma_update(None, "foreign_keys", true)?;
    let transaction = connection.transaction_with_behavior(Immediate)?;
    let number = |query| transaction.query_row(query, [], |row| row.get::<_, i64>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?;
    }
    let marks = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    if marks != (APPLICATION_ID, SCHEMA_VERSION) {
        return Ok(false);
    }
    transaction.execute_batch(include_str!("review.sql"))?;
    transaction.commit()?;
    Ok(true)
}

/// The ids of the runs, by their number of events and then by their digest.
fn known_runs(connection: &Connection) -> rusqlite::Result<HashMap<u64, HashMap<String, i64>>> {
    let mut known = HashMap::<_, HashMap<_, _>>::new();
    let mut statement = connection.prepare("SELECT events, digest, id FROM runs")?;
    let mut runs = statement.query([])?;
    while let Some(run) = runs.next()? {
        let events = run.get::<_, i64>(0)?.unsigned_abs();
        known.entry(events).or_default().insert(run.get(1)?, run.get(2)?);
    }
    Ok(known)
}

fn hex(events: &Sha256) -> String {
    format!("{:x}", events.clone().finalize())
}

fn sqlite_error(path: &Path) -> impl Fn(rusqlite::Error) -> ExportError {
    move |error| ExportError::Sqlite(path.to_owned(), error.into())
}
