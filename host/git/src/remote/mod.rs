//! Repositories that are fetched into a cache, and pushed to.

pub(crate) mod address;
pub(crate) mod commit;
pub(crate) mod connection;
pub(crate) mod credentials;
pub(crate) mod login;
pub(crate) mod mirror;
pub(crate) mod refs;
pub(crate) mod secrets;
pub(crate) mod snapshot;
pub(crate) mod tree;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tagwright_facts::Answer;

use self::commit::{Authorship, Signing};
use self::credentials::{Asker, Credential, Credentials};
use self::snapshot::Snapshot;
use crate::deliver::words;
use crate::forge::Forges;

/// Reads repositories through a cache, and delivers plans to them. Keep one for as long as the
/// program runs. Clones share what it remembers. Its methods block.
///
/// ```no_run
/// use tagwright::{Engine, Input, Options, Provider};
/// use tagwright_git::Remotes;
///
/// # fn cycle(engine: &Engine, inputs: Vec<Input>, registry: &dyn Provider) -> tagwright::Answer<()> {
/// let remotes = Remotes::new("/var/cache/tagwright/git").author("Images", "images@git.example");
/// let outcome = remotes.deliver(&Options::default(), |snapshot, options| {
///     Ok(engine.plan(inputs.clone(), options, &(snapshot, registry)))
/// })?;
/// for receipt in &outcome.receipts {
///     println!("{} is at {}", receipt.branch, receipt.commit);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Remotes {
    pub(crate) cache: PathBuf,
    pub(crate) authorship: Authorship,
    pub(crate) message_template: Option<String>,
    pub(crate) credentials: Arc<dyn Credentials>,
    pub(crate) timeout: Duration,
    pub(crate) forges: Arc<Forges>,
}

impl Remotes {
    /// Keeps what it fetches under `cache`, which other processes may share.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            authorship: Authorship::default(),
            message_template: None,
            credentials: Arc::new(|asker: &Asker| Ok(Credential::default_for(asker))),
            timeout: Duration::from_secs(120),
            forges: Arc::default(),
        }
    }

    /// Sets the author and committer. An empty part comes from the user's git configuration.
    pub fn author(mut self, name: impl Into<String>, email: impl Into<String>) -> Self {
        (self.authorship.name, self.authorship.email) = (name.into(), email.into());
        self
    }

    /// Sets whether messages end in `Signed-off-by`.
    pub fn sign_off(mut self, sign_off: bool) -> Self {
        self.authorship.sign_off = sign_off;
        self
    }

    /// Signs every commit. Without this, git's own `commit.gpgSign` decides.
    pub fn signing(mut self, signing: Signing) -> Self {
        self.authorship.signing = Some(signing);
        self
    }

    /// Sets the Go template of commit messages, which has Argo CD Image Updater's variables.
    ///
    /// # Errors
    ///
    /// If it cannot be rendered for an example.
    pub fn message_template(self, template: impl Into<String>) -> Answer<Self> {
        let template = template.into();
        words::message(Some(&template), &[words::Change::example()])?;
        Ok(Self { message_template: Some(template), ..self })
    }

    /// Sets where logins come from. By default the operator has the user's own, and a tenant none.
    pub fn credentials(self, credentials: impl Credentials + 'static) -> Self {
        Self { credentials: Arc::new(credentials), ..self }
    }

    /// Sets how long one run of `git`, or one request to a forge, may take. The default is two minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// A view of the repositories for one run. Nothing is fetched until it is needed.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::new(self)
    }
}

impl std::fmt::Debug for Remotes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Remotes").field("cache", &self.cache).finish_non_exhaustive()
    }
}
