//! Writers say where an image's tag is, and how to change it.
//!
//! ```
//! use tagwright_guest::writer::{Change, Edit, Place, Target, Writer, documents};
//! use tagwright_guest::{Stop, testing};
//!
//! struct Database;
//!
//! impl Writer for Database {
//!     fn locate(target: &Target) -> Result<Vec<Place>, Stop> {
//!         let at = target.input.at("/spec/version");
//!         let tag = documents::read(&at)?.and_then(|node| node.text(""));
//!         Ok(vec![Place::new("version", at, tag, None)])
//!     }
//!
//!     fn write(_: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
//!         Ok(changes.iter().map(|change| Edit::set(&change.place.at, change.version())).collect())
//!     }
//! }
//!
//! tagwright_guest::writer!(Database, name = "database", kind = "db.example/Database");
//!
//! let input = testing::input(serde_json::json!({"spec": {"version": "16.1"}}));
//! let target = Target::new(input, tagwright_guest::Rule::new("db", "registry.example/db"));
//! assert_eq!(Database::locate(&target).unwrap()[0].tag.as_deref(), Some("16.1"));
//! ```

mod dependency;
pub mod documents;
#[doc(hidden)]
pub mod export;
pub mod rendering;

use serde_json::Value;

pub use self::dependency::Dependency;
use crate::{Document, Location, Problem, Rule, Stop};

/// A writer. Export it with [`writer!`](crate::writer!).
///
/// After [`write`](Self::write) the host expands and locates again, unless the edits only replace the
/// version at each place. It keeps them only if every place shows what was decided for it.
///
/// To serve only some resources of a kind, return [`Stop::declined`] for the others.
pub trait Writer {
    /// The resources that an input stands for. It runs for kinds described with `generates`.
    fn expand(_input: &Document) -> Result<Vec<Subject>, Stop> {
        Ok(vec![Subject::default()])
    }

    /// Each use of the image. None at all is `image-not-found`.
    fn locate(target: &Target) -> Result<Vec<Place>, Stop>;

    /// The edits that make the places show their changes. They apply in order, all or none.
    fn write(target: &Target, changes: &[Change]) -> Result<Vec<Edit>, Stop>;

    /// The images and charts whose versions a subject sets, for `list`, `--all` and `chart-list`. Their
    /// places go to [`write`](Self::write) as they are. The target's rule names no image.
    fn dependencies(_target: &Target) -> Result<Vec<Dependency>, Stop> {
        Ok(Vec::new())
    }
}

/// Something that rules apply to. The default is the input itself.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Subject {
    /// A generated resource, of which the host reads `apiVersion`, `kind` and `metadata`.
    pub json: Option<Value>,
    /// Where in the input it is generated from, for the lines of messages.
    pub pointer: String,
    /// Names and references, for rules that list no images of their own.
    pub images: Vec<(String, String)>,
    /// Set if it could not be generated: every image configured in `json` ends with this.
    pub stop: Option<Stop>,
    /// Anything; it comes back unchanged.
    pub memo: String,
}

/// One image of one subject.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Target {
    /// The resource that the subject came from.
    pub input: Document,
    /// What the rule was found on.
    pub subject: Subject,
    /// The image and its settings.
    pub rule: Rule,
    /// Pointers in the input that setter comments name, each with `image`, `name`, `tag` or
    /// `digest`. In a text file each is the span of a line. Empty: the writer finds the places.
    pub marks: Vec<(String, String)>,
}

impl Target {
    /// An image of an input itself, for tests.
    pub fn new(input: Document, rule: Rule) -> Self {
        Self { input, subject: Subject::default(), rule, marks: Vec::new() }
    }

    /// The resource that the rule is on: the generated one, or else the input.
    pub fn resource(&self) -> Result<Value, Problem> {
        match &self.subject.json {
            Some(generated) => Ok(generated.clone()),
            None => Ok(documents::read(&self.input.root())?.unwrap_or_default().json),
        }
    }
}

/// One use of the image.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Unique in the target, and the same after edits.
    pub id: String,
    /// Where the value is, or would go.
    pub at: Location,
    /// The tag in effect, whichever layer sets it. None: unknown.
    pub tag: Option<String>,
    /// The digest in effect. None: not pinned.
    pub digest: Option<String>,
    /// What gives it a value, lowest first, for `plan --explain`.
    pub layers: Vec<Layer>,
}

impl Place {
    /// A place with no layers to explain.
    pub fn new(id: impl Into<String>, at: Location, tag: Option<String>, digest: Option<String>) -> Self {
        Self { id: id.into(), at, tag, digest, layers: Vec::new() }
    }
}

/// Something that gives the image a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layer {
    /// In a few words: "chart defaults".
    pub name: String,
    /// Where it is, if the run can read it.
    pub at: Option<Location>,
    /// None: the run cannot read it.
    pub value: Option<String>,
    /// Whether this is the one in effect.
    pub wins: bool,
}

/// What a place is to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// As [`Writer::locate`] gave it.
    pub place: Place,
    /// The chosen tag.
    pub tag: String,
    /// Fetched by the host. None: write no digest.
    pub digest: Option<String>,
}

impl Change {
    /// `tag`, or `tag@digest`.
    pub fn version(&self) -> String {
        self.digest.as_ref().map_or_else(|| self.tag.clone(), |digest| format!("{}@{digest}", self.tag))
    }
}

/// A change to a document. The host adds quotes where needed, and keeps every other byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Missing maps, lists and files are created, and `-` appends to a list.
    pub at: Location,
    /// None removes the value.
    pub value: Option<Value>,
}

impl Edit {
    /// Sets a value. A [span](Document::span) takes a string, which is written as it is.
    pub fn set(at: &Location, value: impl Into<Value>) -> Self {
        Self { at: at.clone(), value: Some(value.into()) }
    }

    /// Removes a value.
    pub fn remove(at: &Location) -> Self {
        Self { at: at.clone(), value: None }
    }
}
