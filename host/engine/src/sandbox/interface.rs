//! Whether a component is a policy that this host can run, read from its imports and exports.

use semver::Version;
use wasmtime::component::Component;

use super::{Kind, wasi};

const PACKAGE: &str = "tagwright:policy/";
const VERSION: Version = Version::new(0, 1, 1);

/// The names of what a component imports and exports.
pub(crate) struct Shape {
    pub(crate) imports: Vec<String>,
    pub(crate) exports: Vec<String>,
}

impl Shape {
    pub(super) fn of(component: &Component) -> Self {
        let (engine, shape) = (component.engine(), component.component_type());
        Self {
            imports: shape.imports(engine).map(|(name, _)| name.to_owned()).collect(),
            exports: shape.exports(engine).map(|(name, _)| name.to_owned()).collect(),
        }
    }

    /// Of the interface that it was built for.
    pub(crate) fn version(&self) -> &str {
        let version = self.exports.iter().find_map(|name| name.strip_prefix(PACKAGE)?.split_once('@'));
        version.map_or("", |(_, version)| version)
    }
}

/// The kind of policy, or why it is none.
pub(super) fn kind_of(component: &Component) -> Result<Kind, String> {
    let (engine, shape) = (component.engine(), component.component_type());
    let exports =
        shape.exports(engine).filter_map(|(name, _)| interface(name)).collect::<Result<Vec<_>, _>>()?;
    let (kind, allowed): (_, &[_]) =
        match ["ordering", "admission", "mapping"].map(|it| exports.contains(&it)) {
            [true, false, false] => (Kind::Strategy, &["types", "host", "registry"]),
            [false, true, false] => {
                (Kind::Gate, &["types", "host", "registry", "evidence", "resources", "streaks"])
            }
            [false, false, true] => (Kind::Writer, &["types", "host", "documents", "rendering"]),
            _ => return Err(format!("it must export one of `{PACKAGE}ordering`, `admission` and `mapping`")),
        };
    for (name, _) in shape.imports(engine).filter(|(name, _)| wasi::interface(name).is_none()) {
        if !interface(name).transpose()?.is_some_and(|import| allowed.contains(&import)) {
            return Err(format!("it imports `{name}`, which a {kind} does not get"));
        }
    }
    Ok(kind)
}

/// The short name of one of our interfaces, or why its version is out of reach. None: not ours.
fn interface(name: &str) -> Option<Result<&str, String>> {
    let ours = name.strip_prefix(PACKAGE)?;
    let (interface, version) = ours.split_once('@').unwrap_or((ours, "no version"));
    let is_served =
        |v: Version| (v.major, v.minor) == (VERSION.major, VERSION.minor) && v <= VERSION && v.pre.is_empty();
    Some(match Version::parse(version).is_ok_and(is_served) {
        true => Ok(interface),
        false => {
            Err(format!("it was built for version {version} of the interface, and this host has {VERSION}"))
        }
    })
}
