//! Every file below a name, with links followed, whatever holds the repository.

use tagwright_facts::{Answer, Failure};
use tagwright_syntax::Code;

use crate::folder::{MAX_FILE_MEBIBYTES, is_git};

/// Files and folders together. Links to folders can multiply a few of them into any number.
const MAX_ENTRIES: usize = 20_000;
const MAX_TOTAL_MEBIBYTES: u64 = 128;
const MAX_DEPTH: usize = 64;

/// What a name without links stands for.
pub(crate) enum Node {
    File {
        size: u64,
    },
    /// With the names in it.
    Folder(Vec<String>),
    /// Nothing, or something that git cannot hold.
    Absent,
}

/// A repository that can be walked.
pub(crate) trait Walkable {
    /// Where a name really is. One that leads out of the repository is refused.
    fn resolve(&self, name: &str) -> Answer<String>;
    fn node(&self, resolved: &str) -> Answer<Node>;
}

/// A file that was found.
pub(crate) struct Listed {
    /// From the name that was asked for.
    pub(crate) path: String,
    pub(crate) resolved: String,
}

/// The files at or below `name`, in order. They are within the limits, so they can be read.
pub(crate) fn list(repository: &impl Walkable, name: &str) -> Answer<Vec<Listed>> {
    let mut walk = Walk { repository, name, above: Vec::new(), files: Vec::new(), entries: 0, bytes: 0 };
    walk.visit(String::new(), name)?;
    Ok(walk.files)
}

struct Walk<'a, R> {
    repository: &'a R,
    name: &'a str,
    /// The resolved folders that are being listed.
    above: Vec<String>,
    files: Vec<Listed>,
    entries: usize,
    bytes: u64,
}

impl<R: Walkable> Walk<'_, R> {
    fn visit(&mut self, path: String, name: &str) -> Answer<()> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(self.too_much(&format!("more than {MAX_ENTRIES} files and folders")));
        }
        if self.above.len() > MAX_DEPTH {
            return Err(self.too_much(&format!("folders that are nested more than {MAX_DEPTH} deep")));
        }
        let resolved = self.repository.resolve(name)?;
        // A link to a folder above it would only repeat that folder for ever.
        if self.above.contains(&resolved) {
            return Ok(());
        }
        match self.repository.node(&resolved)? {
            Node::Absent => {}
            Node::File { size } => {
                self.count(&resolved, size)?;
                self.files.push(Listed { path, resolved });
            }
            Node::Folder(mut children) => {
                children.sort();
                self.above.push(resolved.clone());
                for child in children.iter().filter(|child| !is_git(child.as_ref())) {
                    self.visit(join(&path, child), &join(&resolved, child))?;
                }
                self.above.pop();
            }
        }
        Ok(())
    }

    fn count(&mut self, name: &str, size: u64) -> Answer<()> {
        if size > u64::from(MAX_FILE_MEBIBYTES) << 20 {
            let what = format!("{name}, which is larger than {MAX_FILE_MEBIBYTES} MiB");
            let failure = self.too_much(&what);
            // A huge chart fails its images, as it does when it is pulled. Other files may just lie there.
            let is_chart = name.ends_with(".tgz") && name.rsplit('/').nth(1) == Some("charts");
            return Err(if is_chart { Failure::new(Code::RenderLimit, failure.message) } else { failure });
        }
        self.bytes += size;
        if self.bytes > MAX_TOTAL_MEBIBYTES << 20 {
            return Err(self.too_much(&format!("more than {MAX_TOTAL_MEBIBYTES} MiB")));
        }
        Ok(())
    }

    fn too_much(&self, what: &str) -> Failure {
        let folder = if self.name.is_empty() { "the repository's root" } else { self.name };
        Failure::lasting(Code::RenderUnavailable, format!("{folder} is too large to render: it holds {what}"))
            .help("keep the chart or kustomization in a folder that holds only its own files")
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
