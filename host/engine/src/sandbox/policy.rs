//! A compiled policy, and one call of it.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use sha2::{Digest, Sha256};
use tagwright_syntax::Code;
use wasmtime::component::{Component, InstancePre};
use wasmtime::{Store, Trap, UpdateDeadline};

use super::bindings::gate::GatePre;
use super::bindings::strategy::StrategyPre;
use super::bindings::{about, inventory, mapping};
use super::call::{Access, Call};
use super::memo::fingerprint;
use super::pool::Permits;
use super::{Compiler, Limits, Runtime, faults, interface, wasi};
use crate::context::Context;
use crate::grants::Tenant;
use crate::inspect::Observers;
use crate::problem::{Halt, Problem, Stop};
use crate::{CallReport, FaultReport, PolicyId, Status};

/// The failures that are the policy's own doing.
const FAULTS: [Code; 6] = [
    Code::PolicyDenied,
    Code::PolicyFuel,
    Code::PolicyMemory,
    Code::PolicyOutput,
    Code::PolicyTimeout,
    Code::PolicyTrap,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Strategy,
    Gate,
    Writer,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Strategy => "strategy",
            Self::Gate => "gate",
            Self::Writer => "writer",
        })
    }
}

pub(crate) struct Policy {
    pub(crate) id: PolicyId,
    engine: wasmtime::Engine,
    permits: Arc<Permits>,
    pub(super) exports: Exports,
    description: Vec<(String, String)>,
    observers: Observers,
}

/// For whom a call is made, and since when it has been waiting.
#[derive(Clone, Copy)]
struct Caller<'a> {
    tenant: Option<&'a Tenant>,
    asked: Instant,
}

/// How a component becomes machine code.
#[derive(Clone, Copy)]
pub(crate) enum Compilation<'a> {
    /// In this process, or from its cache.
    Here,
    /// For a tenant's.
    InChild(&'a Compiler),
    /// For a built-in one: what the build script made of it.
    AtBuild(&'static [u8]),
}

/// Linked, and ready to be instantiated.
pub(super) enum Exports {
    Strategy(StrategyPre<Call>),
    Gate(GatePre<Call>),
    Writer(WriterExports),
}

/// Each interface is looked up apart, since a writer need not have them all.
pub(super) struct WriterExports {
    pre: InstancePre<Call>,
    about: about::GuestIndices,
    mapping: mapping::GuestIndices,
    inventory: Option<inventory::GuestIndices>,
}

impl WriterExports {
    fn new(pre: InstancePre<Call>) -> wasmtime::Result<Self> {
        let (about, mapping) = (about::GuestIndices::new(&pre)?, mapping::GuestIndices::new(&pre)?);
        Ok(Self { about, mapping, inventory: inventory::GuestIndices::new(&pre).ok(), pre })
    }

    fn about(&self, store: &mut Store<Call>) -> wasmtime::Result<about::Guest> {
        let instance = self.pre.instantiate(&mut *store)?;
        self.about.load(store, &instance)
    }

    pub(super) fn mapping(&self, store: &mut Store<Call>) -> wasmtime::Result<mapping::Guest> {
        let instance = self.pre.instantiate(&mut *store)?;
        self.mapping.load(store, &instance)
    }

    /// None: the writer lists nothing.
    pub(super) fn inventory(&self, store: &mut Store<Call>) -> wasmtime::Result<Option<inventory::Guest>> {
        let Some(indices) = &self.inventory else { return Ok(None) };
        let instance = self.pre.instantiate(&mut *store)?;
        indices.load(store, &instance).map(Some)
    }
}

impl Policy {
    pub(crate) fn load(
        runtime: &Runtime,
        name: &str,
        bytes: &[u8],
        limits: &Limits,
        compilation: Compilation<'_>,
    ) -> Result<Self, Stop> {
        let exports = link(runtime, bytes, limits, compilation).map_err(|why| {
            let problem =
                Problem::new(Code::PolicyInvalid, format!("the policy `{name}` cannot be loaded: {why:#}"));
            problem
                .help("a policy is a WebAssembly component of the world `strategy`, `gate` or `writer`")
                .failed()
        })?;
        let id = PolicyId { name: name.to_owned(), digest: digest_of(bytes) };
        let mut policy = Self {
            id,
            engine: runtime.linker.engine().clone(),
            permits: Arc::clone(&runtime.permits),
            exports,
            description: Vec::new(),
            observers: runtime.observers.clone(),
        };
        let describe = |store: &mut Store<Call>| match &policy.exports {
            Exports::Strategy(pre) => {
                pre.instantiate(&mut *store)?.tagwright_policy_about().call_describe(store)
            }
            Exports::Gate(pre) => pre.instantiate(&mut *store)?.tagwright_policy_about().call_describe(store),
            Exports::Writer(writer) => writer.about(store)?.call_describe(store),
        };
        let (described, call) =
            policy.run(Call::new(name, limits, None, Access::None), limits.fuel, &describe, None);
        policy.description = described.map_err(|error| faults::stop(&error, &call))?;

        Ok(policy)
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.exports {
            Exports::Strategy(_) => Kind::Strategy,
            Exports::Gate(_) => Kind::Gate,
            Exports::Writer(_) => Kind::Writer,
        }
    }

    pub(crate) fn shape(&self) -> interface::Shape {
        interface::Shape::of(match &self.exports {
            Exports::Strategy(pre) => pre.instance_pre().component(),
            Exports::Gate(pre) => pre.instance_pre().component(),
            Exports::Writer(writer) => writer.pre.component(),
        })
    }

    /// The values of a key of its description.
    pub(crate) fn described<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        self.description.iter().filter(move |(other, _)| other == key).map(|(_, value)| value.as_str())
    }

    pub(crate) fn says(&self, key: &str, value: &str) -> bool {
        self.described(key).any(|other| other == value)
    }

    /// Runs `export` in a fresh instance and within a tenant's share, unless its result is remembered.
    /// `arguments` names the export and all that it is given, and `bytes` is their size.
    pub(super) fn call<R: Clone + Hash + Send + Sync + 'static>(
        &self,
        context: &Context,
        tenant: Option<&Tenant>,
        access: impl Fn() -> Access,
        (arguments, bytes): (impl Hash, usize),
        export: impl Fn(&mut Store<Call>) -> wasmtime::Result<R>,
    ) -> Result<(R, Call), Halt> {
        let limits = context.catalog.limits_of(tenant);
        let start = || Call::new(&self.id.name, limits, Some(context), access());
        let key = || fingerprint(&(&self.id.digest, tenant.map(|tenant| &tenant.id), &arguments));
        let choices = if self.kind() == Kind::Writer { None } else { context.choices.as_ref() };
        let memo = context.catalog.memo.as_deref().or(choices).map(|memo| (memo, key()));
        if let Some(recalled) = memo.and_then(|(memo, key)| memo.recall(key, start())) {
            return recalled;
        }

        let asked = Instant::now();
        let _turn = tenant.map(|tenant| context.catalog.usage.turn(&tenant.id, &self.id)).transpose()?;
        let start = || {
            let mut call = start();
            call.imports = memo.map(|_| Vec::new());
            call
        };
        let mut result = self.call_within(limits, start, bytes, export, Caller { tenant, asked });
        if let (Some((memo, key)), Ok((value, call))) = (memo, &mut result) {
            memo.keep(key, value, call);
        }
        result
    }

    /// Counts a checked result towards a tenant's back-off, reports any fault, and passes the result on.
    pub(super) fn tally<T>(
        &self,
        context: &Context,
        tenant: Option<&Tenant>,
        result: Result<T, Halt>,
    ) -> Result<T, Halt> {
        let tenant = tenant.map(|tenant| tenant.id.as_str());
        let record = |fault| {
            tenant.into_iter().for_each(|tenant| context.catalog.usage.record(tenant, &self.id, fault))
        };
        let code = match &result {
            Ok(_) => {
                record(None);
                return result;
            }
            Err(Halt::Stop(Stop { status: Status::Failed, problem })) if problem.is_any(&FAULTS) => {
                record(Some(&problem.code));
                &problem.code
            }
            Err(Halt::Stop(Stop { problem, .. })) if problem.code == Code::PolicyBackoff => &problem.code,
            Err(_) => return result,
        };
        self.observers
            .on_fault
            .iter()
            .for_each(|report| report(&FaultReport { policy: &self.id.name, tenant, code }));
        result
    }

    fn call_within<R>(
        &self,
        limits: &Limits,
        start: impl Fn() -> Call,
        bytes: usize,
        export: impl Fn(&mut Store<Call>) -> wasmtime::Result<R>,
        mut caller: Caller<'_>,
    ) -> Result<(R, Call), Halt> {
        let (mut fuel, mut deadline) = (limits.fuel_for(bytes), None);
        loop {
            let mut call = start();
            call.deadline = *deadline.get_or_insert(call.deadline);
            let (result, call) = self.run(call, fuel, &export, Some(caller));
            caller.asked = Instant::now();
            // Imports cannot refuel a running call, so one that read much starts again with its due.
            let due = limits.fuel_for(bytes.saturating_add(call.bytes_read));
            match result {
                Ok(value) => return Ok((value, call)),
                Err(error) if error.downcast_ref() == Some(&Trap::OutOfFuel) && due / 2 > fuel => fuel = due,
                Err(error) => {
                    let halt = error.downcast_ref::<Halt>().cloned();
                    let halt = halt.unwrap_or_else(|| faults::stop(&error, &call).into());
                    return Err(faults::with_cause(halt, &call));
                }
            }
        }
    }

    fn run<R>(
        &self,
        call: Call,
        fuel: u64,
        export: &impl Fn(&mut Store<Call>) -> wasmtime::Result<R>,
        caller: Option<Caller<'_>>,
    ) -> (wasmtime::Result<R>, Call) {
        let _permit = self.permits.take();
        let (output, started) = (call.limits.output, Instant::now());
        let mut store = Store::new(&self.engine, call);
        store.limiter(|call| call);
        store.set_hostcall_fuel(output);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            let is_late = store.data().deadline.is_some_and(|deadline| Instant::now() >= deadline);
            Ok(if is_late { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });
        let result = store.set_fuel(fuel).and_then(|()| export(&mut store));
        let (left, mut call) = (store.get_fuel().unwrap_or_default(), store.into_data());
        call.end_line();
        if let (Some(report), Some(Caller { tenant, asked })) = (&self.observers.on_call, caller) {
            report(&CallReport {
                policy: &self.id.name,
                tenant: tenant.map(|tenant| tenant.id.as_str()),
                waited: started.saturating_duration_since(asked),
                time: started.elapsed(),
                fuel: fuel.saturating_sub(left),
                fuel_limit: fuel,
                memory: call.memory,
                log: &call.log,
            });
        }
        (result, call)
    }
}

pub(crate) fn digest_of(component: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(component))
}

fn link(
    runtime: &Runtime,
    bytes: &[u8],
    limits: &Limits,
    compilation: Compilation<'_>,
) -> wasmtime::Result<Exports> {
    wasmtime::ensure!(
        bytes.len() <= limits.size,
        "it has {} bytes, and the limit is {}",
        bytes.len(),
        limits.size
    );
    wasmtime::ensure!(bytes.starts_with(b"\0asm"), "it is not WebAssembly");
    wasmtime::ensure!(!bytes.starts_with(b"\0asm\x01\0\0\0"), "it is a core module, not a component");
    let engine = runtime.linker.engine();
    let component = match compilation {
        Compilation::Here => Component::from_binary(engine, bytes)?,
        Compilation::InChild(compiler) => compiler.compile(engine, bytes, limits)?,
        // A program that turns on more features of Wasmtime than the build script had cannot load its output.
        Compilation::AtBuild(compiled) => {
            load_compiled(engine, compiled).or_else(|_| Component::from_binary(engine, bytes))?
        }
    };
    let kind = interface::kind_of(&component).map_err(wasmtime::Error::msg)?;
    let linked = wasi::linker_for(&runtime.linker, &component)?.instantiate_pre(&component)?;
    Ok(match kind {
        Kind::Strategy => Exports::Strategy(StrategyPre::new(linked)?),
        Kind::Gate => Exports::Gate(GatePre::new(linked)?),
        Kind::Writer => Exports::Writer(WriterExports::new(linked)?),
    })
}

fn load_compiled(engine: &wasmtime::Engine, compiled: &'static [u8]) -> wasmtime::Result<Component> {
    #[allow(unsafe_code, reason = "loading compiled code cannot be checked")]
    // SAFETY: the build script made it with this Wasmtime, from the component that is embedded beside it.
    unsafe {
        Component::deserialize(engine, compiled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_build_script_compiled_loads_without_the_compiler() {
        let compiled = include_bytes!(concat!(env!("OUT_DIR"), "/semver.cwasm"));
        load_compiled(Runtime::new(None).unwrap().linker.engine(), compiled).unwrap();
    }
}
