//! Keeping what lies beside a chart's manifest in step with a dependency: `Chart.lock`, and `charts/`.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tagwright_guest::writer::documents;
use tagwright_guest::{Code, Location, Path, Problem};
use tagwright_layers::Edits;
use tagwright_layers::files::{self, Part};

/// Those of Helm's type for a dependency, in its order.
const FIELDS: [&str; 8] =
    ["name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"];

/// Edits the lock, if there is one, for a new version at `at`, which is `/dependencies/INDEX/version`.
pub(crate) fn follow(at: &Location, index: usize, version: &str, edits: &mut Edits) -> Result<(), Problem> {
    let file = files::file_of(at).cloned().or_else(documents::own_file).ok_or_else(|| {
        Problem::new(
            Code::MissingRepository,
            "the chart's folder cannot be read, so its Chart.lock could not be kept right",
        )
        .help("give the chart's folder as a PATH")
    })?;
    let manifest = Part::new(at.document.root(), documents::read(&at.document.root())?.unwrap_or_default());
    let mut declared: Vec<_> = manifest.items("/dependencies").map(|it| it.json).collect();
    require_not_vendored(&file, manifest.text(&format!("/dependencies/{index}/name")))?;

    let path = Path { name: format!("{}.lock", file.name.trim_end_matches(".yaml")), ..file };
    let Some(lock) = files::read_first(std::slice::from_ref(&path)).pop().transpose()?.flatten() else {
        return Ok(());
    };
    let mut locked: Vec<_> = lock.items("/dependencies").map(|it| it.json).collect();
    // If the old digest comes out right, so does the new one.
    if locked.len() != declared.len() || digest(&declared, &locked) != lock.text("/digest") {
        let message = format!("{} is out of step with the chart's dependencies", path.name);
        return Err(Problem::new(Code::StaleLock, message)
            .help("run `helm dependency update`, and commit the result")
            .at(&lock.at));
    }
    edits.set(&lock.at.descend(&format!("/dependencies/{index}/version")), version);
    // A chart may be a dependency several times, under aliases.
    for (index, (declared, locked)) in declared.iter_mut().zip(&mut locked).enumerate() {
        if let Some(version) = edits.pending(&lock.at.descend(&format!("/dependencies/{index}/version"))) {
            for item in [declared, locked].into_iter().filter_map(Value::as_object_mut) {
                item.insert("version".to_owned(), version.clone());
            }
        }
    }
    let (at, new) = (lock.at.key("digest"), digest(&declared, &locked));
    match edits.pending(&at) {
        Some(earlier) => *earlier = new.into(),
        None => edits.set(&at, new),
    }
    Ok(())
}

/// Helm and Argo CD use a copy in `charts/`, whatever version the manifest asks for.
fn require_not_vendored(manifest: &Path, name: &str) -> Result<(), Problem> {
    let folder = files::join(manifest, "../charts")?;
    let listed = files::list(&[files::pattern(&folder, "*")]).pop().transpose()?.unwrap_or_default();
    let is_copy = |path: &&Path| {
        let rest = files::under(&path.name, &folder.name).and_then(|it| it.strip_prefix(name));
        rest.is_some_and(|rest| {
            rest == "/"
                || rest.ends_with(".tgz") && rest.trim_start_matches(['-', 'v']).starts_with(char::is_numeric)
        })
    };
    let Some(copy) = listed.iter().find(is_copy) else { return Ok(()) };
    Err(Problem::new(Code::Shadowed, format!("Helm would go on using the copy at {}", copy.name))
        .help("delete the copy and have Helm pull the chart, or update it with `helm dependency update`"))
}

/// The SHA-256 of both lists, as Go writes them in JSON.
fn digest(declared: &[Value], locked: &[Value]) -> String {
    // Helm has put the URL in the place of a repository's name by then.
    let resolved = declared.iter().zip(locked).map(|(declared, locked)| {
        let is_named =
            declared["repository"].as_str().is_some_and(|it| it.starts_with('@') || it.starts_with("alias:"));
        as_helm_has_it(declared, if is_named { locked } else { declared })
    });
    let lists = [resolved.collect::<Vec<_>>(), locked.iter().map(|it| as_helm_has_it(it, it)).collect()];
    let json =
        json!(lists).to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    format!("sha256:{:x}", Sha256::digest(json))
}

fn as_helm_has_it(dependency: &Value, with_repository: &Value) -> Map<String, Value> {
    let field = |name: &str| {
        let mut value = match name {
            "repository" => with_repository[name].as_str().unwrap_or_default().into(),
            _ => Some(&dependency[name]).filter(|it| !is_empty(it))?.clone(),
        };
        value.sort_all_objects();
        Some((name.to_owned(), value))
    };
    FIELDS.into_iter().filter_map(field).collect()
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == "" || *value == false || value.as_array().is_some_and(Vec::is_empty)
}
