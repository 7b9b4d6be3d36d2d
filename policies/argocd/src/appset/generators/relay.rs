//! A matrix whose list only hands on a list of a git file, as in `elementsYaml: "{{ .apps | toJson }}"`.
//!
//! Rebuilding each such row from the whole file would take time quadratic in the size of the set. So a row is
//! rebuilt from its own item, and from the file without the list.

use serde::{Deserialize, Serialize};
use tagwright_guest::Problem;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::documents;
use tagwright_template::{Map, unknown};

use super::{Generators, Recipe, git, list};
use crate::appset::set::{Syntax, to_data};
use crate::appset::tree;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::appset) struct Relayed {
    entry: git::Entry,
    /// The list's pointer in the entry's row.
    list: String,
    index: usize,
}

impl Generators<'_> {
    /// A recipe that may make the same row from fewer inputs, if there is one. The caller must compare
    /// renders, because the template may need the rest of the list.
    pub(in crate::appset) fn shorter_recipe(&mut self, recipe: &Recipe) -> Option<Recipe> {
        let Recipe::Matrix(first, second) = recipe else { return None };
        if let (Recipe::Git(entry), Recipe::List(element)) = (&**first, &**second) {
            return self.relayed(entry, element).map(Recipe::Relayed);
        }
        let second = self.shorter_recipe(second)?;
        Some(Recipe::Matrix(first.clone(), second.into()))
    }

    fn relayed(&mut self, entry: &git::Entry, element: &list::Element) -> Option<Relayed> {
        let (template, index) = element.rendered_from(self.set)?;
        let list = relayed_pointer(tree::text(&self.inputs.get(&template).ok()?.json, ""))?;
        let is_go = self.set.syntax != Syntax::Flat;
        (is_go && entry.row().is_some()).then(|| Relayed { entry: entry.clone(), list, index })
    }

    pub(super) fn relayed_row(&mut self, relayed: &Relayed, outer: super::Outer) -> Result<Map, Problem> {
        let Relayed { entry, list, index } = relayed;
        let Some(row) = entry.row() else { return self.git_entry(entry, outer) };
        self.introduce(entry.repository());
        if !self.inputs.has(&row) {
            let excerpt = documents::read_excerpts(std::slice::from_ref(&row), &[list]).pop();
            let mut node = excerpt.transpose()?.flatten().unwrap_or_default().node;
            node.json.pointer_mut(list).into_iter().for_each(|items| *items = unknown::mark(list).into());
            node.spellings.retain(|(at, _)| pointer::under(at, list).is_none());
            self.inputs.insert(row.clone(), node);
        }
        let (first, at) = (self.git_entry(entry, outer)?, row.descend(list).key(index));
        let item = to_data(&*self.inputs.get(&at)?);
        self.product(first, &self.as_map(&item, &at)?)
    }
}

/// The pointer `/a/b` of a template that is only `{{ .a.b | toJson }}` or `{{ toYaml .a.b }}`.
fn relayed_pointer(template: &str) -> Option<String> {
    let action =
        template.trim().strip_prefix("{{")?.strip_suffix("}}")?.trim_matches('-').replace('|', " | ");
    let field = match action.split_whitespace().collect::<Vec<_>>()[..] {
        [field, "|", "toJson" | "toYaml"] | ["toJson" | "toYaml", field] => field,
        _ => return None,
    };
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    field.strip_prefix('.')?.split('.').all(is_name).then(|| field.replace('.', "/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_template_that_hands_on_one_field_is_a_relay() {
        assert_eq!(relayed_pointer("{{ .apps | toJson }}").as_deref(), Some("/apps"));
        assert_eq!(relayed_pointer("{{- toYaml .key.components -}}\n").as_deref(), Some("/key/components"));
        for other in ["{{ . | toJson }}", "{{ .apps | reverse | toJson }}", "{{ .a | toJson }}{{ .b }}"] {
            assert_eq!(relayed_pointer(other), None, "{other}");
        }
    }
}
