//! A chart whose templates are all in its dependencies.
//!
//! Each of those sees only its own values and `global`, with `tpl` too, and `import-values` copies only
//! upwards. So it takes no render to tell that any other key is dead.

use tagwright_guest::Code;
use tagwright_guest::Problem;

use super::chart::key_name;
use super::globals::GLOBAL;
use super::{Chart, Shape, Tree};
use crate::{Key, Step, files, last_part};

/// The top-level keys that reach any template of such a chart.
#[derive(Debug)]
pub struct Umbrella {
    /// Those of the subcharts.
    names: Vec<String>,
    /// The files of packages that no dependency declares. Each starts with its chart's name.
    packages: Vec<String>,
}

impl Umbrella {
    /// None: the chart may have templates, or no dependency can have any.
    pub fn of(chart: &Chart) -> Option<Self> {
        let top = chart.0.first()?;
        if !chart.has_dependencies() {
            return None;
        }
        let patterns = ["templates/*", "charts/*.tgz"].map(|it| files::pattern(&top.folder, it));
        let [templates, packages] = <[_; 2]>::try_from(files::list(&patterns)).ok()?;
        templates.ok().filter(Vec::is_empty)?;

        let mut names: Vec<_> = top.dependencies().map(|it| key_name(&it).to_owned()).collect();
        for name in chart.0.iter().filter_map(|member| first_name(&member.key)) {
            if !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
        let is_declared = |file: &str| top.dependencies().any(|it| is_package_of(file, it.text("/name")));
        let mut packages: Vec<_> = packages.ok()?.iter().map(|it| last_part(&it.name).to_owned()).collect();
        packages.retain(|file| !is_declared(file));
        (!packages.is_empty() || !is_values_alone(chart)).then_some(Self { names, packages })
    }

    /// The values without the dead ones.
    pub fn live(&self, values: &Tree) -> Tree {
        let mut live = values.clone();
        if let Shape::Map(map) = &mut live.shape {
            if self.packages.is_empty() {
                let names = self.names.iter().map(String::as_str).chain([GLOBAL]);
                *map =
                    names.filter_map(|name| Some((name.to_owned(), values.field(name)?.clone()))).collect();
            } else {
                map.retain(|name, _| self.reads(name));
            }
        }
        live
    }

    /// Refuses a dead key.
    pub fn require_live(&self, key: &Key) -> Result<(), Problem> {
        if first_name(key).is_some_and(|name| self.reads(name)) {
            return Ok(());
        }
        let names = self.names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let message = format!(
            "nothing reads `{key}`: the chart has no templates, and its dependencies see only {names} and `{GLOBAL}`"
        );
        let help = "use a key under the dependency's alias, or under its name if it has none";
        Err(Problem::new(Code::ImageNotFound, message).help(help))
    }

    fn reads(&self, name: &str) -> bool {
        name == GLOBAL
            || self.names.iter().any(|known| known == name)
            || self.packages.iter().any(|file| is_package_of(file, name))
    }
}

/// Whether all subcharts are in sight and lack templates too. Such a chart means what its values say.
fn is_values_alone(Chart(members): &Chart) -> bool {
    let is_in_sight = |key: Key| members.iter().any(|member| member.key == key);
    let patterns: Vec<_> = members.iter().map(|it| files::pattern(&it.folder, "templates/*")).collect();
    members.iter().all(|parent| parent.dependencies().all(|it| is_in_sight(parent.key.child(key_name(&it)))))
        && files::list(&patterns).iter().all(|listed| listed.as_ref().is_ok_and(Vec::is_empty))
}

fn first_name(key: &Key) -> Option<&str> {
    match key.steps().first()? {
        Step::Name(name) => Some(name),
        Step::Index(_) => None,
    }
}

/// Whether a file is called `NAME.tgz` or `NAME-VERSION.tgz`.
fn is_package_of(file: &str, chart: &str) -> bool {
    let is_version = |text: &str| text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    file.strip_prefix(chart)
        .is_some_and(|rest| rest == ".tgz" || rest.strip_prefix('-').is_some_and(is_version))
}
