//! Connects a [`Writer`] to the component's exports.

use super::{Change, Dependency, Layer, Place, Subject, Target, Writer};
use crate::Document;
use crate::bindings::log_panics;
use crate::bindings::writer::exports::tagwright::policy::{inventory, mapping as wit};

/// Exports a [`Writer`](crate::writer::Writer), with what it says about itself: a `name`, a
/// `summary`, and any number of `kind`, `generates` and `option`. The WIT lists further keys.
#[macro_export]
macro_rules! writer {
    ($writer:ty $(, $key:ident = $value:expr)* $(,)?) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code, reason = "the canonical ABI passes raw pointers")]
        const _: () = {
            use $crate::bindings::writer::exports::tagwright::policy::{inventory, mapping};

            struct Exports;
            $crate::__describe!(Exports $(, $key = $value)*);
            impl mapping::Guest for Exports {
                fn expand(input: u32) -> Result<Vec<mapping::Subject>, mapping::Stop> {
                    $crate::writer::export::expand::<$writer>(input)
                }
                fn locate(target: mapping::Target) -> Result<Vec<mapping::Place>, mapping::Stop> {
                    $crate::writer::export::locate::<$writer>(target)
                }
                fn write(
                    target: mapping::Target,
                    changes: Vec<mapping::Change>,
                ) -> Result<Vec<mapping::Edit>, mapping::Stop> {
                    $crate::writer::export::write::<$writer>(target, changes)
                }
            }
            impl inventory::Guest for Exports {
                fn dependencies(target: mapping::Target) -> Result<Vec<inventory::Dependency>, mapping::Stop> {
                    $crate::writer::export::dependencies::<$writer>(target)
                }
            }

            $crate::bindings::writer::export_mapping!(Exports with_types_in $crate::bindings::writer);
        };
        // Natively nothing is exported; this keeps the writer checked and in use.
        #[cfg(not(target_arch = "wasm32"))]
        const _: () = _ = (
            $crate::writer::export::expand::<$writer>,
            $crate::writer::export::locate::<$writer>,
            $crate::writer::export::write::<$writer>,
            $crate::writer::export::dependencies::<$writer>,
        );
    };
}

pub fn expand<W: Writer>(input: u32) -> Result<Vec<wit::Subject>, wit::Stop> {
    log_panics();
    let subject = |Subject { json, pointer, images, stop, memo }| wit::Subject {
        json: json.map(|json| json.to_string()),
        pointer,
        images,
        stop: stop.map(Into::into),
        memo,
    };
    Ok(W::expand(&Document::Input(input))?.into_iter().map(subject).collect())
}

pub fn locate<W: Writer>(target: wit::Target) -> Result<Vec<wit::Place>, wit::Stop> {
    log_panics();
    Ok(W::locate(&target.into())?.into_iter().map(Into::into).collect())
}

pub fn write<W: Writer>(target: wit::Target, changes: Vec<wit::Change>) -> Result<Vec<wit::Edit>, wit::Stop> {
    log_panics();
    let change = |wit::Change { place, tag, digest }| Change { place: place.into(), tag, digest };
    let edits = W::write(&target.into(), &changes.into_iter().map(change).collect::<Vec<_>>())?;
    Ok(edits
        .into_iter()
        .map(|e| wit::Edit { at: e.at.into(), json: e.value.map(|v| v.to_string()) })
        .collect())
}

pub fn dependencies<W: Writer>(target: wit::Target) -> Result<Vec<inventory::Dependency>, wit::Stop> {
    log_panics();
    let dependency = |Dependency { name, repository, place, more }| inventory::Dependency {
        name,
        repository,
        place: place.into(),
        more,
    };
    Ok(W::dependencies(&target.into())?.into_iter().map(dependency).collect())
}

impl From<wit::Target> for Target {
    fn from(wit::Target { input, subject, rule, marks }: wit::Target) -> Self {
        // A subject with a stop is never located or written.
        let wit::Subject { json, pointer, images, stop: _, memo } = subject;
        let json = json.and_then(|json| serde_json::from_str(&json).ok());
        let subject = Subject { json, pointer, images, stop: None, memo };
        Self { input: Document::Input(input), subject, rule: rule.into(), marks }
    }
}

impl From<Place> for wit::Place {
    fn from(Place { id, at, tag, digest, layers }: Place) -> Self {
        let layer =
            |Layer { name, at, value, wins }| wit::Layer { name, at: at.map(Into::into), value, wins };
        Self { id, at: at.into(), tag, digest, layers: layers.into_iter().map(layer).collect() }
    }
}

impl From<wit::Place> for Place {
    fn from(wit::Place { id, at, tag, digest, layers }: wit::Place) -> Self {
        let layer =
            |wit::Layer { name, at, value, wins }| Layer { name, at: at.map(Into::into), value, wins };
        Self { id, at: at.into(), tag, digest, layers: layers.into_iter().map(layer).collect() }
    }
}
