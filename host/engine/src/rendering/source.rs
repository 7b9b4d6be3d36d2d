//! A source as a writer declared it, and the render that it stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use tagwright_facts::render::Tool;
use tagwright_facts::{Blob, Facts, Need, Render, RepoPath};
use tagwright_syntax::Code;

use super::options;
use crate::documents::View;
use crate::grants::Tenant;
use crate::problem::{Halt, Problem, Stop, all, known};

/// One run of a program.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) tool: String,
    pub(crate) folder: String,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) options: Vec<(String, String)>,
    /// Set if the rule is about only some uses of its image: the further names that those may have.
    pub(crate) narrowed: Option<Vec<String>>,
    /// Whether the call that declared it also rendered it.
    pub(crate) was_rendered: bool,
    /// None: the operator's.
    pub(crate) tenant: Option<Arc<Tenant>>,
    /// The namespace of its resource, for a Secret that is named without one.
    pub(crate) namespace: String,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Mount {
    pub(crate) name: String,
    pub(crate) content: Content,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Content {
    Stored(RepoPath),
    Text(Blob),
    /// It names something outside its repository or the grant.
    OutOfReach(Stop),
}

impl Source {
    /// Whether a place belongs to this source. A source without a name has them all.
    pub(crate) fn owns(&self, place_id: &str) -> bool {
        self.name.is_empty() || place_id.split_once(':').is_some_and(|(name, _)| name == self.name)
    }

    /// Whether two rules declared the same run.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.tool, &self.folder, &self.options)
            == (&other.name, &other.tool, &other.folder, &other.options)
            && self.mounts.iter().map(|mount| &mount.name).eq(other.mounts.iter().map(|mount| &mount.name))
    }

    /// The render with the files as they are in `view`.
    pub(crate) fn request(&self, facts: &Facts, view: &View) -> Result<Arc<Render>, Halt> {
        let mut render =
            options::parse(&self.tool, &self.folder, self.options.iter()).map_err(misdeclared)?;
        self.put_under_grant(&mut render)?;
        let mounted = all(self.mounts.iter().map(|mount| self.files_of(mount, facts, view)))?;
        render.files = mounted.into_iter().flatten().collect();
        Ok(Arc::new(render))
    }

    /// The names of the stored files among its mounts. One that cannot be read has none.
    pub(crate) fn stored_files<'f>(&self, facts: &'f Facts) -> Result<Vec<&'f str>, Halt> {
        let names = |mount: &Mount| {
            let Content::Stored(path) = &mount.content else { return Ok(Vec::new()) };
            let contents =
                facts.contents(path).ok_or_else(|| Halt::Needs(vec![Need::Contents(path.clone())]))?;
            Ok(contents.iter().flat_map(|files| files.iter()).map(|file| file.name.as_str()).collect())
        };
        Ok(all(self.mounts.iter().map(names))?.concat())
    }

    fn put_under_grant(&self, render: &mut Render) -> Result<(), Stop> {
        if let Some(tenant) = &self.tenant {
            render.requester.grant = Some(tenant.id.clone());
            render.requester.repositories = tenant.repositories().map(<[_]>::to_vec);
        }
        let Tool::Helm(helm) = &mut render.tool else { return Ok(()) };
        if let Some(secret) = helm.package.as_mut().and_then(|package| package.secret.as_mut()) {
            if !secret.contains('/') {
                *secret = format!("{}/{secret}", self.namespace);
            }
            if let Some(tenant) = &self.tenant {
                tenant.check_secret(secret)?;
            }
        }
        Ok(())
    }

    fn files_of(&self, mount: &Mount, facts: &Facts, view: &View) -> Result<BTreeMap<String, Blob>, Halt> {
        let root = options::inside(&mount.name).map_err(misdeclared)?;
        let below = |path: &str| [root.as_str(), path].join("/").trim_matches('/').to_owned();
        let path = match &mount.content {
            Content::Stored(path) => path,
            Content::Text(text) => return Ok([(root, text.clone())].into()),
            Content::OutOfReach(stop) => return Err(stop.clone().into()),
        };
        let mut files = BTreeMap::new();
        for file in known(facts.contents(path), || Need::Contents(path.clone()))?.iter() {
            // Leaving a file out would render something else, so the whole source is denied.
            if let Some(tenant) = &self.tenant {
                tenant.check_file([path.name.as_str(), &file.path].join("/").trim_matches('/'))?;
                tenant.check_file(&file.resolved)?;
            }
            let edited = view.edited_file(&file.name)?;
            files.insert(below(&file.path), edited.unwrap_or_else(|| file.content.clone()));
        }
        for (rest, created) in view.created_below(path) {
            let Some(Ok(file)) = facts.file(created) else { continue };
            files.extend(view.edited_file(&file.name)?.map(|content| (below(rest), content)));
        }
        Ok(files)
    }
}

fn misdeclared(what: String) -> Stop {
    Problem::new(Code::PolicyOutput, format!("the writer declared a source with {what}"))
        .help("this is a fault in the policy; tell its author")
        .failed()
}
