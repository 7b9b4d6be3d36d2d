//! The compiler, its cache and the clock that ends slow calls.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine};

use super::bindings::{documents, evidence, host, registry, rendering, resources, streaks, types};
use super::call::Call;
use super::pool::{self, Permits};
use crate::inspect::Observers;

/// How often running calls look at their deadline.
const TICK: Duration = Duration::from_millis(20);

/// Well below the stack of the threads that run policies.
const GUEST_STACK_BYTES: usize = 1 << 20;

pub(crate) struct Runtime {
    pub(super) linker: Linker<Call>,
    pub(super) permits: Arc<Permits>,
    pub(crate) observers: Observers,
}

impl Runtime {
    pub(crate) fn new(cache_dir: Option<&Path>) -> wasmtime::Result<Self> {
        let plain = config(cache_dir);
        // The pool needs much address space. Where that is limited, calls only take longer.
        let engine = Engine::new(plain.clone().allocation_strategy(pool::config()))
            .or_else(|_| Engine::new(&plain))?;

        let weak = engine.weak();
        std::thread::Builder::new().name("tagwright-clock".to_owned()).spawn(move || {
            while weak.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        })?;

        let mut linker = Linker::new(&engine);
        types::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        host::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        registry::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        documents::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        rendering::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        evidence::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        resources::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        streaks::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        Ok(Self { linker, permits: Arc::new(pool::permits()), observers: Observers::default() })
    }
}

pub(super) fn config(cache_dir: Option<&Path>) -> Config {
    let mut config = super::config::for_compiling();
    config.max_wasm_stack(GUEST_STACK_BYTES).wasm_backtrace_max_frames(None).cache(cache_dir.and_then(cache));
    config
}

fn cache(folder: &Path) -> Option<Cache> {
    let mut config = CacheConfig::new();
    config.with_directory(std::path::absolute(folder).ok()?);
    Cache::new(config).ok()
}
