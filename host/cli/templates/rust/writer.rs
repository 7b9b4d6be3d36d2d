//! Keeps the tag in `spec.version` of a `Database`.

use tagwright_guest::Stop;
use tagwright_guest::writer::{Change, Edit, Place, Target, Writer, documents};

struct Database;

impl Writer for Database {
    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let at = target.input.at("/spec/version");
        let Some(version) = documents::read(&at)?.and_then(|node| node.text("")) else {
            return Ok(Vec::new());
        };
        let mut parts = version.splitn(2, '@').map(str::to_owned);
        let (tag, digest) = (parts.next(), parts.next());
        Ok(vec![Place::new("version", at, tag, digest)])
    }

    fn write(_: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        Ok(changes.iter().map(|change| Edit::set(&change.place.at, change.version())).collect())
    }
}

tagwright_guest::writer!(
    Database,
    name = "__NAME__",
    summary = "The version of a Database",
    kind = "db.example/Database",
);
