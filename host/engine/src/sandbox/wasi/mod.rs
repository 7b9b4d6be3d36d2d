//! An inert WASI 0.2, so that components from stock toolchains run unchanged and deterministically.
//!
//! Nothing here reaches the system. Each function is defined by the type that the component gave
//! it, which serves every 0.2 release alike: a few do [something](effects), and the rest answer
//! [nothing](inert).

mod effects;
mod inert;

use std::borrow::Cow;

use semver::Version;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, Val};
use wasmtime::{Result, StoreContextMut};

use super::call::Call;
use effects::Effect;
pub(super) use effects::State;

/// The interfaces of the `command` and `proxy` worlds, by package.
const INTERFACES: &[(&str, &[&str])] = &[
    ("cli", &["environment", "exit", "stderr", "stdin", "stdout"]),
    ("cli", &["terminal-input", "terminal-output", "terminal-stderr", "terminal-stdin", "terminal-stdout"]),
    ("clocks", &["monotonic-clock", "timezone", "wall-clock"]),
    ("filesystem", &["preopens", "types"]),
    ("http", &["outgoing-handler", "types"]),
    ("io", &["error", "poll", "streams"]),
    ("random", &["insecure", "insecure-seed", "random"]),
    ("sockets", &["instance-network", "ip-name-lookup", "network"]),
    ("sockets", &["tcp", "tcp-create-socket", "udp", "udp-create-socket"]),
];

/// The short name of an import that is linked here.
pub(super) fn interface(import: &str) -> Option<&str> {
    let (path, version) = import.strip_prefix("wasi:")?.split_once('@')?;
    let (package, name) = path.split_once('/')?;
    let is_known = INTERFACES.iter().any(|(known, names)| *known == package && names.contains(&name));
    (is_known && Version::parse(version).is_ok_and(|v| (v.major, v.minor) == (0, 2))).then_some(name)
}

/// The linker, with whatever the component imports of WASI.
pub(super) fn linker_for<'a>(base: &'a Linker<Call>, component: &Component) -> Result<Cow<'a, Linker<Call>>> {
    let (engine, shape, mut linker) = (component.engine(), component.component_type(), Cow::Borrowed(base));
    for (import, item) in shape.imports(engine) {
        let (Some(interface), ComponentItem::ComponentInstance(items)) = (interface(import), item.ty) else {
            continue;
        };
        let mut instance = linker.to_mut().instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => instance.resource(name, inert::resource(), |_, _| Ok(()))?,
                ComponentItem::ComponentFunc(_) => {
                    let effect = Effect::of(interface, name);
                    instance.func_new(name, move |mut store, signature, arguments, results| {
                        store.data_mut().charge(0)?;
                        arguments.iter().try_for_each(|argument| release(&mut store, argument))?;
                        let mut answer = effect.apply(store.data_mut(), arguments)?;
                        for (result, ty) in results.iter_mut().zip(signature.results()) {
                            *result = answer.take().map_or_else(|| inert::value(&mut store, &ty), Ok)?;
                        }
                        Ok(())
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}

/// Gives up the handles in an argument. A call that keeps a borrowed one traps.
fn release(store: &mut StoreContextMut<'_, Call>, argument: &Val) -> Result<()> {
    match argument {
        Val::Resource(handle) => handle.try_into_resource_dynamic(store).map(drop),
        Val::List(items) => items.iter().try_for_each(|item| release(store, item)),
        Val::Option(Some(item)) | Val::Result(Ok(Some(item))) => release(store, item),
        _ => Ok(()),
    }
}
