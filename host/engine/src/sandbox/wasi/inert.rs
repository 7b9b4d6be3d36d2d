//! The answer of a system that has nothing: empty lists, absent values and refusals.

use wasmtime::component::{ResourceDynamic, ResourceType, Type, Val};
use wasmtime::{Result, StoreContextMut, bail};

use crate::sandbox::call::Call;

/// No handle stands for anything, so one type serves for all.
const HANDLE: u32 = 0;

/// How files, sockets, HTTP and streams say no.
const REFUSALS: [&str; 4] = ["access", "access-denied", "HTTP-request-denied", "closed"];

pub(super) fn resource() -> ResourceType {
    ResourceType::host_dynamic(HANDLE)
}

/// The component chose the type, so each part is charged for. Validation has bounded its depth.
pub(super) fn value(store: &mut StoreContextMut<'_, Call>, ty: &Type) -> Result<Val> {
    store.data_mut().charge(0)?;
    let mut payload = |ty: Option<Type>| ty.map(|ty| value(store, &ty).map(Box::new)).transpose();
    Ok(match ty {
        Type::Bool => Val::Bool(false),
        Type::U8 => Val::U8(0),
        Type::U16 => Val::U16(0),
        Type::U32 => Val::U32(0),
        Type::U64 => Val::U64(0),
        Type::S32 => Val::S32(0),
        Type::String => Val::String(String::new()),
        Type::List(_) => Val::List(Vec::new()),
        Type::Option(_) => Val::Option(None),
        Type::Flags(_) => Val::Flags(Vec::new()),
        Type::Result(result) => Val::Result(Err(payload(result.err())?)),
        Type::Enum(cases) => Val::Enum(refusal(cases.names(), |name| name)?.to_owned()),
        Type::Variant(variant) => {
            let case = refusal(variant.cases(), |case| case.name)?;
            Val::Variant(case.name.to_owned(), payload(case.ty)?)
        }
        Type::Tuple(tuple) => Val::Tuple(tuple.types().map(|ty| value(store, &ty)).collect::<Result<_>>()?),
        Type::Record(record) => {
            let fields = record.fields().map(|field| Ok((field.name.to_owned(), value(store, &field.ty)?)));
            Val::Record(fields.collect::<Result<_>>()?)
        }
        Type::Own(_) => Val::Resource(ResourceDynamic::new_own(0, HANDLE).try_into_resource_any(store)?),
        _ => bail!("WASI has no such result"),
    })
}

/// The case that says no, or else the first.
fn refusal<T>(cases: impl Iterator<Item = T>, name: impl Fn(&T) -> &str) -> Result<T> {
    let best = cases.min_by_key(|case| !REFUSALS.contains(&name(case)));
    best.ok_or_else(|| wasmtime::Error::msg("a type has no cases"))
}
