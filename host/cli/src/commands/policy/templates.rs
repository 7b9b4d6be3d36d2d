//! The files of a project.

use std::fs;

use anyhow::{Context, Result};

use super::project::{CASES, Kind, Language, MANIFEST, Project};

/// The interface and the Rust SDK, which `cargo xtask policies` packs: a crate cannot embed what is
/// outside its folder. Each file follows a line of `MARK` and its name.
const PACKED: &str = include_str!("../../../templates/sdk.txt");
const MARK: &str = "\n>>>> ";

macro_rules! template {
    ($($part:literal),*) => {
        include_str!(concat!("../../../templates/", $($part),*))
    };
}

/// The template of a folder that is named for the kind.
macro_rules! of_kind {
    ($kind:expr, $folder:literal, $extension:literal) => {
        match $kind {
            Kind::Strategy => template!($folder, "/strategy.", $extension),
            Kind::Gate => template!($folder, "/gate.", $extension),
            Kind::Writer => template!($folder, "/writer.", $extension),
        }
    };
}

/// Texts, each after its name in the project.
type Files = Vec<(String, String)>;

/// What the author will edit.
pub(super) fn sources(project: &Project, language: Language) -> Files {
    let Project { name, kind, .. } = project;
    let (source, code) = match language {
        Language::Rust => ("src/lib.rs", of_kind!(kind, "rust", "rs")),
        Language::Python => ("policy.py", of_kind!(kind, "python", "py")),
        Language::Js => ("policy.js", of_kind!(kind, "js", "js")),
    };
    let manifest = format!("name: {name}\nkind: {}\nlanguage: {}\n", kind.name(), language.name());
    let mut files = vec![
        (source, code),
        (MANIFEST, &manifest),
        (CASES, of_kind!(kind, "cases", "yaml")),
        ("README.md", template!("README.md.in")),
        (".gitignore", "/*.wasm\n/target\n__pycache__\n"),
    ];
    match language {
        Language::Rust => files.push(("Cargo.toml", template!("rust/Cargo.toml.in"))),
        Language::Python => files.push(("mypy.ini", "[mypy]\nmypy_path = target/bindings\n")),
        Language::Js => {}
    }
    let blanks = [
        ("__KIND__", kind.name()),
        ("__SETTING__", kind.setting()),
        ("__SOURCE__", source),
        ("__NAME__", name),
    ];
    let fill =
        |text: &str| blanks.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value));
    files.into_iter().map(|(file, text)| (file.to_owned(), fill(text))).collect()
}

/// The interface in `wit/`, and the SDK in `tagwright/`.
pub(super) fn sdk(kind: Kind, language: Language) -> Files {
    let packed = PACKED.split(MARK).skip(1).filter_map(|file| file.split_once('\n'));
    let own = |name: &str, text: &str| (format!("tagwright/{name}"), text.to_owned());
    let mut files = match language {
        Language::Rust => packed.clone().map(|(name, text)| own(name, text)).collect(),
        Language::Python => vec![
            own("__init__.py", template!("python/tagwright/__init__.py")),
            own("constraint.py", template!("python/tagwright/constraint.py")),
            own("version.py", template!("python/tagwright/version.py")),
            own(&format!("{}.py", kind.name()), of_kind!(kind, "python/tagwright", "py")),
        ],
        Language::Js => vec![
            own("index.js", template!("js/tagwright/index.js")),
            own("console.js", template!("js/tagwright/console.js")),
            own("constraint.js", template!("js/tagwright/constraint.js")),
            own("version.js", template!("js/tagwright/version.js")),
            own(&format!("{}.js", kind.name()), of_kind!(kind, "js/tagwright", "js")),
        ],
    };
    let interface = packed.filter_map(|(name, text)| Some((name.strip_prefix("guest/wit/")?, text)));
    files.extend(interface.map(|(name, text)| (format!("wit/{name}"), text.to_owned())));
    files
}

/// The module that is compiled around `policy.js`. It names the project's own version of the interface.
pub(super) fn javascript_entry(project: &Project) -> Result<String> {
    let file = project.file("wit/policy.wit");
    let interface = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let version = interface
        .lines()
        .find_map(|line| line.strip_prefix("package tagwright:policy@")?.trim_end().strip_suffix(';'))
        .with_context(|| {
            format!("{} is not tagwright's interface; delete it to restore it", file.display())
        })?;
    Ok(template!("js/entry.js").replace("__VERSION__", version))
}

/// Writes the files that the project lacks.
pub(super) fn add(project: &Project, files: Files) -> Result<()> {
    for (name, text) in files {
        let file = project.folder.join(name);
        if !file.exists() {
            fs::create_dir_all(file.parent().unwrap_or(&project.folder))
                .and_then(|()| fs::write(&file, text))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
    }
    Ok(())
}
