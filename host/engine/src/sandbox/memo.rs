//! Results of earlier calls, for an engine that plans the same resources again and again.
//!
//! A policy is a function of its arguments and of what its imports answer. So a result is kept with
//! the imports that it made, and is reused only if asking them again gives the same answers.

use std::any::Any;
use std::collections::HashMap;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use wasmtime::Result;

use super::bindings::types;
use super::call::Call;
use crate::Severity;
use crate::problem::Halt;

/// Allocations and padding, for each entry and each import, beyond the bytes that were hashed.
const OVERHEAD_BYTES: usize = 512;

/// Two hashes with secret keys, so that nobody can aim for another's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint([u64; 2]);

type AskAgain = dyn Fn(&mut Call) -> Result<Fingerprint> + Send + Sync;

/// An import that a call made.
pub(super) struct Import {
    ask_again: Box<AskAgain>,
    answer: Fingerprint,
    bytes: usize,
}

struct Entry {
    imports: Vec<Import>,
    result: Box<dyn Any + Send + Sync>,
    findings: Vec<(Severity, types::Problem)>,
    bytes: usize,
}

/// When the young half is full it becomes the old one, so what stays in use stays in memory.
pub(crate) struct Memo {
    capacity: usize,
    halves: Mutex<Halves>,
}

#[derive(Default)]
struct Halves {
    young: HashMap<Fingerprint, Arc<Entry>>,
    young_bytes: usize,
    old: HashMap<Fingerprint, Arc<Entry>>,
}

impl Memo {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, halves: Mutex::default() }
    }

    /// The result under `key`, with `call` left as if it had run. Err: what the policy would wait for,
    /// since it would ask the same again.
    pub(super) fn recall<R: Clone + 'static>(
        &self,
        key: Fingerprint,
        mut call: Call,
    ) -> Option<Result<(R, Call), Halt>> {
        let entry = self.find(key)?;
        let result = entry.result.downcast_ref::<R>()?;
        for import in &entry.imports {
            match (import.ask_again)(&mut call).map_err(|error| error.downcast::<Halt>()) {
                Ok(answer) if answer == import.answer => {}
                Err(Ok(needs @ Halt::Needs(_))) => return Some(Err(needs)),
                _ => return None,
            }
        }
        call.findings.clone_from(&entry.findings);
        Some(Ok((result.clone(), call)))
    }

    pub(super) fn keep<R: Clone + Hash + Send + Sync + 'static>(
        &self,
        key: Fingerprint,
        result: &R,
        call: &mut Call,
    ) {
        let imports = call.imports.take().unwrap_or_default();
        let bytes =
            measure(&(result, &call.findings)).1 + imports.iter().map(|import| import.bytes).sum::<usize>();
        // One huge result must not push out everybody else's.
        if bytes <= self.capacity / 64 {
            let entry =
                Entry { imports, result: Box::new(result.clone()), findings: call.findings.clone(), bytes };
            self.lock().insert(key, Arc::new(entry), self.capacity);
        }
    }

    fn find(&self, key: Fingerprint) -> Option<Arc<Entry>> {
        let mut halves = self.lock();
        if let Some(entry) = halves.old.remove(&key) {
            halves.insert(key, entry, self.capacity);
        }
        halves.young.get(&key).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, Halves> {
        self.halves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Halves {
    fn insert(&mut self, key: Fingerprint, entry: Arc<Entry>, capacity: usize) {
        if self.young_bytes + entry.bytes > capacity / 2 {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        self.old.remove(&key);
        self.young_bytes += entry.bytes;
        self.young_bytes -= self.young.insert(key, entry).map_or(0, |replaced| replaced.bytes);
    }
}

impl Call {
    /// Makes an import whose answer may differ from run to run.
    pub(super) fn import<Q, A: Hash>(
        &mut self,
        question: Q,
        ask: impl Fn(&mut Self, Q) -> Result<A> + Send + Sync + 'static,
    ) -> Result<A>
    where
        Q: Clone + Hash + Send + Sync + 'static,
    {
        if self.imports.is_none() {
            return ask(self, question);
        }
        let (answer, bytes) = (ask(self, question.clone())?, measure(&question).1);
        self.charge(bytes)?;
        let ask_again = Box::new(move |call: &mut Self| Ok(fingerprint(&ask(call, question.clone())?)));
        self.imports.get_or_insert_default().push(Import { ask_again, answer: fingerprint(&answer), bytes });
        Ok(answer)
    }
}

pub(super) fn fingerprint(value: &impl Hash) -> Fingerprint {
    measure(value).0
}

/// A value's fingerprint, and about how much memory it takes to keep.
fn measure(value: &impl Hash) -> (Fingerprint, usize) {
    static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);

    struct Measure([DefaultHasher; 2], usize);
    impl Hasher for Measure {
        fn write(&mut self, bytes: &[u8]) {
            self.0.iter_mut().for_each(|hasher| hasher.write(bytes));
            self.1 += bytes.len() + size_of::<String>();
        }
        fn finish(&self) -> u64 {
            self.0[0].finish()
        }
    }

    let mut measure = Measure(KEYS.each_ref().map(RandomState::build_hasher), OVERHEAD_BYTES);
    value.hash(&mut measure);
    (Fingerprint(measure.0.each_ref().map(Hasher::finish)), measure.1)
}
