//! What a parent renders one source from, which can be changed on trial.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Edit;
use tagwright_guest::writer::documents::{self, Node};
use tagwright_guest::writer::rendering::{Mount, Source};
use tagwright_guest::{Document, Location, Path};
use tagwright_layers::files::{self, Part};
use tagwright_layers::{last_part, manifest};

use crate::application::{self, Application};
use crate::appset::tree;

/// A file of a repository that the program reads, without this run's edits.
#[derive(Clone)]
pub(super) struct File {
    /// Its name among the mounts. None: it is an override file, which decides how the program is called.
    pub(super) mount: Option<String>,
    pub(super) path: Path,
    pub(super) text: Rc<str>,
    is_changed: bool,
}

impl File {
    /// Reads the files of a source that may hold values or manifests. A file that cannot be read is skipped,
    /// because the render will report it.
    pub(super) fn all_of(source: &Source) -> Vec<Self> {
        let stored = source.mounts.iter().filter_map(|mount| match mount {
            Mount::Stored(name, path) => Some((name.clone(), path.clone())),
            Mount::Text(..) | Mount::Value(..) => None,
        });
        let (mut found, folders): (Vec<_>, Vec<_>) = stored.partition(|(_, path)| is_text(&path.name));
        let patterns: Vec<_> = folders.iter().map(|(_, folder)| files::pattern(folder, "**/*")).collect();
        for ((name, folder), listed) in folders.iter().zip(files::list(&patterns)) {
            let mounted =
                |path: Path| Some((format!("{name}/{}", files::under(&path.name, &folder.name)?), path));
            found.extend(listed.into_iter().flatten().filter(|path| is_text(&path.name)).filter_map(mounted));
        }
        found.sort();
        found.dedup();
        Self::read(found.into_iter().map(|(mount, path)| (Some(mount), path)).collect())
    }

    fn read(found: Vec<(Option<String>, Path)>) -> Vec<Self> {
        let paths: Vec<_> = found.iter().map(|(_, path)| path.clone()).collect();
        let texts = if paths.is_empty() { Vec::new() } else { documents::text(&paths) };
        let file = |((mount, path), text): (_, Result<Option<String>, _>)| {
            Some(Self { mount, path, text: text.ok()??.into(), is_changed: false })
        };
        found.into_iter().zip(texts).filter_map(file).collect()
    }
}

fn is_text(name: &str) -> bool {
    manifest::is_file_name(name) || name.ends_with(".tpl") || last_part(name) == "Kustomization"
}

/// A parent and its source's files. Cloning shares the texts.
#[derive(Clone)]
pub(super) struct Draft {
    at: Location,
    parent: Rc<Node>,
    is_parent_changed: bool,
    files: Vec<File>,
}

impl Draft {
    pub(super) fn new(parent: &Application, source: &Source) -> Self {
        let overrides = application::override_files(parent).into_iter().map(|path| (None, path));
        let (at, files) =
            (parent.at.clone(), [File::read(overrides.collect()), File::all_of(source)].concat());
        Self { at, parent: Rc::new(parent.node.clone()), is_parent_changed: false, files }
    }

    /// The parent's Helm and kustomize blocks, then each document that parses and can be edited.
    pub(super) fn documents(&self) -> Vec<Part> {
        let parent = Part::new(self.at.clone(), Node::clone(&self.parent));
        let count = tree::items(&parent.json["spec"]["sources"]).len();
        let sources = (0..count).map(|index| format!("/spec/sources/{index}"));
        let sources = sources.chain(["/spec/source", "/spec/sourceHydrator/drySource"].map(str::to_owned));
        let block =
            |at: String| Some(Part { json: parent.json.pointer(&at)?.clone(), at: self.at.descend(&at) });
        let blocks =
            sources.flat_map(|at| [format!("{at}/helm"), format!("{at}/kustomize")]).filter_map(block);
        let mut parts: Vec<_> = blocks.collect();
        for (index, file) in self.files.iter().enumerate() {
            // One file can be mounted under two names.
            if self.files.iter().take(index).any(|earlier| earlier.path == file.path) {
                continue;
            }
            for (index, text) in (0..).zip(split(&file.text)) {
                let at = Document::File(file.path.clone(), index).root();
                parts.extend(documents::parse(text).ok().map(|node| Part::new(at, node)));
            }
        }
        parts.retain(|part| !part.is_encrypted());
        parts
    }

    /// None: the edit does not fit.
    pub(super) fn with(mut self, Edit { at, value }: &Edit) -> Option<Self> {
        let value = value.as_ref()?;
        if let Some(own) = pointer::under(&at.pointer, &self.at.pointer)
            && at.document == self.at.document
        {
            let destination = tree::make(&mut Rc::make_mut(&mut self.parent).json, own)?;
            *destination = match at.inner.split_first() {
                None => value.clone(),
                Some((first, rest)) => {
                    set(destination.as_str().unwrap_or_default(), first, rest, value)?.into()
                }
            };
            return Some(Self { is_parent_changed: true, ..self });
        }
        let Document::File(path, index) = &at.document else { return None };
        self.rewrite(path, *index, |text| set(text, &at.pointer, &at.inner, value))?;
        Some(self)
    }

    /// Many edits at once, without those that do not fit. Each edit of a text has the host parse it, so a
    /// document is rewritten once, as JSON. Only a template's own text must stay.
    pub(super) fn with_many(mut self, edits: impl Iterator<Item = Edit>) -> Self {
        let mut by_document = BTreeMap::<_, Vec<_>>::new();
        edits.for_each(|edit| by_document.entry(edit.at.document.clone()).or_default().push(edit));
        for (document, edits) in by_document {
            let paths = |root: &str| {
                let path = |Edit { at, value }: &Edit| {
                    let own = pointer::under(&at.pointer, root)?.to_owned();
                    Some(([&[own], &at.inner[..]].concat(), value.clone()?))
                };
                edits.iter().filter_map(path).collect()
            };
            match &document {
                _ if document == self.at.document => {
                    set_many(&mut Rc::make_mut(&mut self.parent).json, paths(&self.at.pointer));
                    self.is_parent_changed = true;
                }
                Document::File(path, index) if !path.name.split('/').any(|part| part == "templates") => {
                    self.rewrite(path, *index, |text| {
                        let mut json = documents::parse(text).ok()?.json;
                        set_many(&mut json, paths(""));
                        Some(format!("---\n{json}\n"))
                    });
                }
                _ => self = edits.iter().fold(self, |draft, edit| draft.clone().with(edit).unwrap_or(draft)),
            }
        }
        self
    }

    /// Replaces the text of a document, under each name that its file is mounted by.
    fn rewrite(&mut self, path: &Path, index: u32, edit: impl Fn(&str) -> Option<String>) -> Option<()> {
        for file in self.files.iter_mut().filter(|file| file.path == *path) {
            let mut texts = split(&file.text);
            let text = texts.get_mut(index as usize)?;
            let edited = edit(text)?;
            *text = &edited;
            (file.text, file.is_changed) = (texts.concat().into(), true);
        }
        Some(())
    }

    /// The parent and its changed override files. None: the program is called as before.
    pub(super) fn changed_call(&self) -> Option<(Application, Vec<(Path, Node)>)> {
        let changed = self.files.iter().filter(|file| file.is_changed && file.mount.is_none());
        let overrides: Vec<_> = changed
            .filter_map(|file| Some((file.path.clone(), documents::parse(&file.text).ok()?)))
            .collect();
        (self.is_parent_changed || !overrides.is_empty())
            .then(|| (Application { at: self.at.clone(), node: Node::clone(&self.parent) }, overrides))
    }

    pub(super) fn changed_files(&self) -> Vec<Mount> {
        let changed = self.files.iter().filter(|file| file.is_changed);
        changed.filter_map(|file| Some(Mount::Text(file.mount.clone()?, file.text.to_string()))).collect()
    }
}

/// A text after an edit, which may go on into the YAML in one of its strings.
fn set(text: &str, pointer: &str, inner: &[String], value: &Value) -> Option<String> {
    let Some((next, rest)) = inner.split_first() else {
        return documents::rewrite(text, pointer, value).ok();
    };
    let held = documents::parse(text).ok()?.text(pointer).unwrap_or_default();
    documents::rewrite(text, pointer, &set(&held, next, rest, value)?.into()).ok()
}

/// Sets values by their pointers, each of which after the first goes on into the YAML of a string.
fn set_many(json: &mut Value, values: Vec<(Vec<String>, Value)>) {
    let mut inner = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in values {
        match path.split_first() {
            Some((at, [])) => {
                json.pointer_mut(at).into_iter().for_each(|destination| destination.clone_from(&value))
            }
            Some((at, rest)) => inner.entry(at.clone()).or_default().push((rest.to_vec(), value)),
            None => {}
        }
    }
    for (at, values) in inner {
        let Some(destination) = json.pointer_mut(&at) else { continue };
        let Ok(mut held) = documents::parse(destination.as_str().unwrap_or_default()) else { continue };
        set_many(&mut held.json, values);
        *destination = held.json.to_string().into();
    }
}

/// The texts of a file's documents, since the host parses only the first of a text.
fn split(text: &str) -> Vec<&str> {
    let (mut texts, mut start, mut end, mut is_begun) = (Vec::new(), 0, 0, false);
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_start_matches('\u{feff}');
        if is_begun
            && line.strip_prefix("---").is_some_and(|rest| !rest.starts_with(|c: char| !c.is_whitespace()))
        {
            texts.extend(text.get(start..end));
            start = end;
        }
        is_begun |= !line.trim().is_empty() && !line.trim_start().starts_with(['#', '%']);
        end += whole.len();
    }
    texts.extend(text.get(start..));
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_are_counted_as_a_parser_counts_them() {
        for (text, want) in [
            ("a: 1\n", &["a: 1\n"][..]),
            ("\u{feff}# top\n---\na: 1\n---\r\nb: 2", &["\u{feff}# top\n---\na: 1\n", "---\r\nb: 2"]),
            ("---\n--- # two\na: |\n  ---\n----: x\n", &["---\n", "--- # two\na: |\n  ---\n----: x\n"]),
        ] {
            assert_eq!(split(text), want);
        }
    }
}
