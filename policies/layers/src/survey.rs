//! The answer to a survey: a hash of all that may set an image in a source.

use std::hash::{DefaultHasher, Hash, Hasher};

use tagwright_guest::Location;
use tagwright_guest::writer::Place;
use tagwright_guest::writer::rendering::{self, Mount, Source};

use crate::{Version, files, manifest, unread};

/// The place that stands for a source with these inputs.
pub fn place(id: String, at: Location, inputs: impl Hash) -> Place {
    Version { tag: Some(hash(inputs)), digest: None }.place(id, at)
}

/// A text that changes when an input does.
pub fn hash(input: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// Declares a source, and gives its [`inputs`].
pub fn declare(source: Source) -> Vec<String> {
    let inputs = inputs(&source);
    rendering::declare(source);
    inputs
}

/// What a source is made from. Of a folder, which is a chart, the defaults count. What cannot be read is
/// left out, since no write can have changed it.
pub fn inputs(source: &Source) -> Vec<String> {
    let mut inputs: Vec<_> = source.options.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let mut stored = Vec::new();
    for mount in &source.mounts {
        match mount {
            Mount::Text(_, text) => inputs.push(text.clone()),
            Mount::Value(_, at) => inputs.push(unread::whole(at).json.to_string()),
            Mount::Stored(_, path) if manifest::is_file_name(&path.name) => stored.push(path.clone()),
            Mount::Stored(_, path) => stored.extend([path.clone(), files::child(path, "values.yaml")]),
        }
    }
    inputs.extend(files::read_whole(&stored).into_iter().flatten().flatten().map(|it| it.json.to_string()));
    inputs
}
