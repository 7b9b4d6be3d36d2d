//! The client, and its blocking face.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tagwright_facts::{Answer, Facts, Failure, Image, Need, Provider};
use tagwright_syntax::Code;
use tokio::runtime::{self, Runtime};

use crate::directory::Directory;
use crate::login::{self, Keyring, SecretKey};
use crate::registries::Registries;
use crate::round::Round;
use crate::session::Session;
use crate::signatures::{Signatures, TrustedRoot};
use crate::source::Source;

const TIMEOUT: Duration = Duration::from_secs(20);
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(10);

type Progress = dyn Fn(usize, usize) + Send + Sync;

/// Asks OCI registries for tags, digests, builds and signatures.
///
/// It keeps connections, tokens and checked signatures between fetches, but no answers. A fetch blocks its thread while
/// the client's own threads work, so an async program calls it from `spawn_blocking`.
pub struct Client {
    pub(crate) directory: Directory,
    signatures: Arc<Signatures>,
    progress: Option<Box<Progress>>,
    /// None only while it is dropped.
    runtime: Option<Runtime>,
}

/// The settings of a [`Client`].
#[must_use]
pub struct ClientBuilder {
    registries: Registries,
    keyring: Keyring,
    trusted_root: TrustedRoot,
    timeout: Duration,
    progress: Option<Box<Progress>>,
}

/// Why a [`Client`] cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A `ca_file` or `ca_data` cannot be used.
    #[error("the certificate authority of the registry `{registry}` cannot be used: {reason}")]
    #[non_exhaustive]
    Authority {
        /// The entry's name.
        registry: String,
        /// What is wrong.
        reason: String,
    },
    /// The system has no threads or files to spare.
    #[error("cannot start the registry client")]
    Runtime(#[from] std::io::Error),
}

impl ClientBuilder {
    /// Uses the entries of a `registries.conf`.
    pub fn registries(self, registries: Registries) -> Self {
        Self { registries, ..self }
    }

    /// Takes logins from this `config.json`, or from none, in place of the user's.
    pub fn docker_config(mut self, path: Option<PathBuf>) -> Self {
        self.keyring.docker_config = path;
        self
    }

    /// Reads `secret:` and `pullsecret:` credentials, given the field and the grant that asks. It may
    /// block, and must refuse what the grant may not read. Without it, the default login is used.
    pub fn secrets(
        mut self,
        read: impl Fn(&SecretKey, Option<&str>) -> Answer<String> + Send + Sync + 'static,
    ) -> Self {
        self.keyring.secrets = Some(Arc::new(read));
        self
    }

    /// Checks signatures without a key against this root, in place of Sigstore's public one.
    pub fn trusted_root(self, trusted_root: TrustedRoot) -> Self {
        Self { trusted_root, ..self }
    }

    /// How long a registry may be silent. The default is 20 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How long a credential helper or an `ext:` program may take. The default is 10 seconds.
    pub fn program_timeout(mut self, timeout: Duration) -> Self {
        self.keyring.program_timeout = timeout;
        self
    }

    /// Reports how many needs of a fetch are answered, and how many it has, on the fetching thread.
    pub fn progress(self, report: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(report)), ..self }
    }

    /// Makes the client. No registry is asked yet.
    pub fn build(self) -> Result<Client, SetupError> {
        let keyring = Arc::new(self.keyring);
        let directory = Directory::new(self.registries, Arc::clone(&keyring), self.timeout)?;
        let signatures = Arc::new(Signatures::new(keyring, self.trusted_root));
        let mut threads = runtime::Builder::new_multi_thread();
        let runtime = threads.worker_threads(2).thread_name("registry").enable_all().build()?;
        Ok(Client { directory, signatures, progress: self.progress, runtime: Some(runtime) })
    }
}

impl Client {
    /// Starts from the user's Docker config, and no `registries.conf`.
    pub fn builder() -> ClientBuilder {
        let keyring = Keyring {
            docker_config: login::default_config(),
            secrets: None,
            program_timeout: PROGRAM_TIMEOUT,
        };
        ClientBuilder {
            registries: Registries::default(),
            keyring,
            trusted_root: TrustedRoot::default(),
            timeout: TIMEOUT,
            progress: None,
        }
    }

    /// Runs one piece of work on the client's threads, and waits for it.
    pub(crate) fn in_session<T: Send + 'static, F: Future<Output = Answer<T>> + Send + 'static>(
        &self,
        image: &Image,
        actions: &'static str,
        work: impl FnOnce(Arc<Session>) -> F,
    ) -> Answer<T> {
        self.wait_for(&image.name, work(self.directory.session(image, actions)?))
    }

    /// The same for work that has what it needs. `name` is for a message.
    pub(crate) fn wait_for<T: Send + 'static>(
        &self,
        name: &str,
        work: impl Future<Output = Answer<T>> + Send + 'static,
    ) -> Answer<T> {
        let (sender, reply) = mpsc::channel();
        drop(self.runtime.as_ref().map(|runtime| runtime.spawn(async move { sender.send(work.await).ok() })));
        reply.recv().unwrap_or_else(|_| Err(broke_off(name)))
    }

    /// The round of each image. Images that lead to one session share one.
    fn rounds<'a>(&self, images: impl Iterator<Item = &'a Image>) -> HashMap<&'a Image, Answer<Arc<Round>>> {
        let (mut by_image, mut by_session) = (HashMap::new(), HashMap::new());
        for image in images {
            by_image.entry(image).or_insert_with(|| {
                let session = self.directory.session(image, "pull")?;
                let round = by_session
                    .entry(Arc::as_ptr(&session))
                    .or_insert_with(|| Arc::new(Round::new(session, Arc::clone(&self.signatures))));
                Ok(round.clone())
            });
        }
        by_image
    }
}

impl Provider for Client {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.fetch_each(needs, facts, &mut |_, _| {});
    }
}

impl Source for Client {
    fn origin(&self, image: &Image) -> Option<String> {
        Some(self.directory.origin(image))
    }

    fn fetch_each(&self, needs: &[Need], facts: &mut Facts, answered: &mut dyn FnMut(&Need, &Facts)) {
        let Some(runtime) = &self.runtime else { return };
        self.directory.trim();
        let needs: Vec<_> = needs.iter().filter_map(|need| Some((need, need.image()?))).collect();
        let rounds = self.rounds(needs.iter().map(|(_, image)| *image));
        let (sender, replies) = mpsc::channel();
        for &(need, image) in &needs {
            let known = match need {
                Need::Build(_, tag) => facts.digest(image, tag).cloned().and_then(Result::ok),
                _ => None,
            };
            let (need, sender) = (need.clone(), sender.clone());
            match rounds.get(image).cloned() {
                Some(Ok(round)) => drop(runtime.spawn(async move {
                    let reply = round.reply(&need, known).await;
                    let _ = sender.send((need, Ok(reply)));
                })),
                Some(Err(failure)) => drop(sender.send((need, Err(failure)))),
                None => {}
            }
        }
        drop(sender);

        let report = |done| {
            if let Some(progress) = &self.progress
                && !needs.is_empty()
            {
                progress(done, needs.len());
            }
        };
        report(0);
        for (index, (need, reply)) in replies.into_iter().enumerate() {
            match reply {
                Ok(reply) => reply.record(&need, facts),
                Err(failure) => facts.fail(&need, failure),
            }
            answered(&need, facts);
            report(index + 1);
        }
        for (need, image) in needs {
            if !facts.answers(need) {
                facts.fail(need, broke_off(&image.name));
            }
        }
    }
}

fn broke_off(name: &str) -> Failure {
    Failure::new(Code::RegistryError, format!("the request for {name} broke off"))
}

impl Drop for Client {
    fn drop(&mut self) {
        // An ordinary drop waits for the threads, which panics inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("registries", &self.registries).finish_non_exhaustive()
    }
}
