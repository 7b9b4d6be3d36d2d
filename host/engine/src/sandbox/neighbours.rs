//! The resources that gates can find, and the versions that those hold.
//!
//! A version is located by a writer, which cannot be called while a gate is running. So the gate's call
//! leaves a [`Wish`] and is abandoned, and the run grants the wishes before it calls again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::Sight;
use crate::documents::{Build, Library};
use crate::problem::{Halt, Stop};
use crate::rules::Rule;
use crate::{ResourceId, Version};

pub(crate) struct Neighbours {
    library: Arc<Library>,
    /// By name.
    generated: HashMap<String, Vec<Generated>>,
    wishes: Mutex<HashMap<Key, Wished>>,
}

/// A resource that an input generates.
pub(crate) struct Generated {
    pub(crate) input: u32,
    pub(crate) id: ResourceId,
    pub(crate) json: String,
}

/// A resource that a gate has found.
#[derive(Clone)]
pub(crate) struct Neighbour {
    /// The run's own, unless it is a live object.
    pub(crate) library: Arc<Library>,
    /// The input that it is, or that generates it.
    pub(crate) input: u32,
    pub(crate) id: ResourceId,
    /// The kustomizations at the top of the builds that deploy it where it was looked for.
    pub(crate) roots: Vec<usize>,
}

/// A gate's question for the versions of its rule's image in another resource.
#[derive(Clone)]
pub(crate) struct Wish {
    pub(crate) neighbour: Neighbour,
    pub(crate) rule: Rule,
    pub(crate) with_times: bool,
}

/// A version in a resource's files, and when it was committed.
pub(crate) type Configured = (Version, Option<Timestamp>);

/// A wish without the library, which is made anew for each live object.
type Key = (u32, ResourceId, Vec<usize>, String, bool);

enum Wished {
    Open(Box<Wish>),
    Granted(Result<Vec<Configured>, Stop>),
}

impl Wish {
    fn key(&self) -> Key {
        let Neighbour { input, id, roots, .. } = self.neighbour.clone();
        (input, id, roots, self.rule.image.name.clone(), self.with_times)
    }
}

impl Neighbours {
    pub(crate) fn new(library: Arc<Library>, all_generated: impl IntoIterator<Item = Generated>) -> Self {
        let mut generated = HashMap::<_, Vec<_>>::new();
        all_generated.into_iter().for_each(|it| generated.entry(it.id.name.clone()).or_default().push(it));
        Self { library, generated, wishes: Mutex::default() }
    }

    /// The resources of a name that the subject's tenant may read, each with its JSON. `home` is the namespace
    /// of one that gives none.
    pub(super) fn find(
        &self,
        sight: &Sight,
        namespace: Option<&str>,
        name: &str,
        home: &str,
    ) -> Vec<(Neighbour, String)> {
        let (library, own) = (&self.library, sight.subject.as_ref().map(|(id, _)| id));
        let wanted = namespace.or(own.and_then(|id| id.namespace.as_deref()));
        let is_there = |id: &ResourceId, build: &Build| {
            let is_wanted = match (wanted, build.namespace.as_deref().or(id.namespace.as_deref())) {
                (Some(wanted), Some(there)) => wanted == there,
                (Some(wanted), None) => namespace.is_none() || wanted == home,
                (None, _) => true,
            };
            // One manifest is another resource in each namespace that an overlay gives it.
            is_wanted && (own != Some(id) || namespace.is_some() && build.namespace.is_some())
        };
        let neighbour = |input, id: &ResourceId, builds: &[Build]| {
            let may_read = sight.rule.tenant.as_ref().is_none_or(|own| {
                library.tenant(input).is_some_and(|other| other.id == own.id)
                    || own.may_read(id.namespace.as_deref().unwrap_or(home), &id.name)
            });
            let builds: Vec<_> = builds.iter().filter(|build| is_there(id, build)).collect();
            let roots = builds.iter().filter_map(|build| build.root).collect();
            (may_read && id.kind != "Secret" && !builds.is_empty()).then(|| Neighbour {
                library: Arc::clone(library),
                input,
                id: id.clone(),
                roots,
            })
        };
        let stored = library.named(name).filter_map(|(input, it)| {
            Some((neighbour(input, &it.metadata.id, it.builds())?, library.stored(it).to_string()))
        });
        let stored: Vec<_> = stored.collect();
        // Of a resource that is both generated and among the inputs, only the input has a status.
        let generated = self.generated.get(name).into_iter().flatten();
        let generated = generated.filter(|it| stored.iter().all(|(other, _)| other.id.kind != it.id.kind));
        let generated: Vec<_> = generated
            .filter_map(|it| Some((neighbour(it.input, &it.id, Build::as_stored())?, it.json.clone())))
            .collect();
        [stored, generated].concat()
    }

    /// The answer to a wish, or else a halt that needs nothing of the caller.
    pub(super) fn wish(&self, wish: Wish) -> Result<Vec<Configured>, Halt> {
        match self.wishes().entry(wish.key()).or_insert_with(|| Wished::Open(Box::new(wish))) {
            Wished::Open(_) => Err(Halt::Needs(Vec::new())),
            Wished::Granted(answer) => Ok(answer.clone()?),
        }
    }

    pub(crate) fn open_wishes(&self) -> Vec<Wish> {
        self.wishes()
            .values()
            .filter_map(|it| if let Wished::Open(wish) = it { Some(Wish::clone(wish)) } else { None })
            .collect()
    }

    pub(crate) fn grant(&self, wish: &Wish, answer: Result<Vec<Configured>, Stop>) {
        self.wishes().insert(wish.key(), Wished::Granted(answer));
    }

    fn wishes(&self) -> MutexGuard<'_, HashMap<Key, Wished>> {
        self.wishes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
