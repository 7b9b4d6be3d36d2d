//! Keeps `local tag = '…';` in the `main.jsonnet` of an Application's folder.

use tagwright_guest::writer::{Change, Edit, Place, Target, Writer, documents};
use tagwright_guest::{Document, Path, Stop};

const BEFORE: &str = "local tag = '";

struct Jsonnet;

impl Writer for Jsonnet {
    fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
        let source = &target.resource()?["spec"]["source"];
        if source["directory"].get("jsonnet").is_none() {
            return Err(Stop::declined("its source is not Jsonnet"));
        }
        let field = |key: &str| source[key].as_str().unwrap_or_default().to_owned();
        let name = format!("{}/main.jsonnet", field("path"));
        let file = Document::File(Path { repository: field("repoURL"), revision: field("targetRevision"), name }, 0);
        let text = documents::read_text(&file)?.unwrap_or_default();
        let place = |(at, _): (usize, &str)| {
            let start = at + BEFORE.len();
            let tag = text[start..].split('\'').next()?;
            Some(Place::new("tag", file.span(start..start + tag.len()), Some(tag.to_owned()), None))
        };
        Ok(text.match_indices(BEFORE).filter_map(place).collect())
    }

    fn write(_: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
        Ok(changes.iter().map(|change| Edit::set(&change.place.at, change.version())).collect())
    }
}

tagwright_guest::writer!(Jsonnet, name = "jsonnet", kind = "argoproj.io/Application");
