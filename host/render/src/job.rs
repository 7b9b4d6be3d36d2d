//! A render once all is decided: the files to write, and the command lines to run among them.

use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};
use tagwright_facts::render::{Cluster, Tool};
use tagwright_facts::{Answer, Render};

use crate::chart::Assembler;
use crate::files::{self, Files};
use crate::memo::Key;
use crate::programs::{Name, Program};
use crate::run::Confinement;
use crate::{failure, helm, kustomize};

/// Raise this when the same job would be answered otherwise, so that caches forget.
const FORMAT: u32 = 1;

#[derive(Debug, Default, Hash)]
pub(crate) struct Job {
    pub(crate) files: Files,
    /// What the last one prints is the result.
    pub(crate) steps: Vec<Step>,
    /// Our names of files, each with the one that its owner knows.
    pub(crate) renamed: Vec<(String, String)>,
}

#[derive(Debug, Hash)]
pub(crate) struct Step {
    pub(crate) program: Name,
    /// Where it runs.
    pub(crate) folder: String,
    pub(crate) arguments: Vec<String>,
    /// The file in which it expects what the step before printed.
    pub(crate) input: Option<String>,
    /// Whether kustomize is told where Helm is.
    pub(crate) calls_helm: bool,
}

impl Step {
    pub(crate) fn new(program: Name, folder: &str, arguments: Vec<String>) -> Self {
        Self { program, folder: folder.to_owned(), arguments, input: None, calls_helm: false }
    }
}

/// What a request is turned into a job with.
pub(crate) struct Context<'a> {
    pub(crate) charts: Assembler<'a>,
    /// With the operator's defaults filled in.
    pub(crate) cluster: Cluster,
    pub(crate) confinement: Confinement,
}

impl Job {
    pub(crate) fn of(render: &Render, context: &Context<'_>) -> Answer<Self> {
        check_names(render.files.keys().chain([&render.folder]))?;
        let job = match &render.tool {
            Tool::Helm(options) => helm::job(render, options, context)?,
            Tool::Kustomize(options) => {
                let mut files = render.files.clone();
                let steps = kustomize::steps(&mut files, &render.folder, options, context)?;
                Self { files, steps, renamed: Vec::new() }
            }
        };
        // Pulled charts have brought names of their own.
        check_names(job.files.keys())?;
        Ok(job)
    }

    pub(crate) fn needs(&self, program: Name) -> bool {
        self.steps.iter().any(|step| step.program == program || (program == Name::Helm && step.calls_helm))
    }

    /// The same for all jobs that have the same answer.
    pub(crate) fn key(&self, programs: &[&Program], grant: Option<&str>) -> Key {
        let mut hasher = KeyHasher(Sha256::new());
        (FORMAT, env!("CARGO_PKG_VERSION"), self, programs, grant).hash(&mut hasher);
        hasher.0.finalize().into()
    }
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Answer<()> {
    match names.into_iter().find(|name| !files::is_plain(name)) {
        Some(name) => Err(failure::leaves_its_folder("the source", name)),
        None => Ok(()),
    }
}

/// `Hash` feeds it every field without ambiguity. Another compiler may feed it otherwise, which costs
/// only a miss.
struct KeyHasher(Sha256);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |short, byte| short << 8 | u64::from(*byte))
    }
}
