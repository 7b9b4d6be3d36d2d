//! What answers the engine's needs: checkouts, the renderer, a tags file or registries, and the state.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tagwright::{Answer, Facts, Failure, Input, Need, Provider, Severity, Timestamp};
use tagwright_charts::ChartsBuilder;
use tagwright_git::{Checkouts, Journal};
use tagwright_registry::{Client, ClientBuilder, InvalidFile, Registries, Source, TagsFile, TrustedRoot};
use tagwright_render::Renderer;
use tagwright_state::{State, Witness};
use tagwright_syntax::Code;

use crate::flags::{RegistryFlags, Shared};
use crate::output::{self, Progress};
use crate::renderer::{charts_of_one_run, renderer};
use crate::{folders, inputs};

/// The checkouts of `--repo`, and those that hold one of `inputs`.
pub(crate) fn checkouts<'a>(flags: &Shared, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Checkouts> {
    let mut checkouts = Checkouts::default();
    for (url, folder) in &flags.repo {
        checkouts
            .add(url, &folders::expand_home(folder))
            .with_context(|| format!("--repo: cannot use {folder}"))?;
    }
    inputs.into_iter().for_each(|input| checkouts.discover(input));
    Ok(checkouts)
}

/// Says of each input where in git it is.
pub(crate) fn stored(checkouts: &Checkouts, inputs: Vec<Input>) -> Vec<Input> {
    let locate = |input: Input| match checkouts.stored(Path::new(input.name())) {
        Some(file) => input.stored_as(file),
        None => input,
    };
    inputs.into_iter().map(locate).collect()
}

/// The files that flags name are read at once. The client and the state are set up when they are
/// first needed, and if that fails, so do the images that needed them.
pub(crate) struct Providers {
    checkouts: Checkouts,
    renderer: Option<Renderer>,
    registries: RefCell<Registries>,
    trusted_root: TrustedRoot,
    source: OnceCell<Answer<Box<dyn Source>>>,
    state_folder: Option<PathBuf>,
    state: OnceCell<Answer<State>>,
    /// Whether the run goes on without a state folder that cannot be used.
    is_state_optional: bool,
    now: Option<Timestamp>,
    /// Whether the run writes. One that does not leaves the history alone under `--now`.
    writes: bool,
    progress: Progress,
}

impl Providers {
    pub(crate) fn new(flags: &RegistryFlags, checkouts: Checkouts) -> Result<Self> {
        let source = match &flags.tags {
            Some(file) => {
                OnceCell::from(Ok(Box::new(load("--tags", file, TagsFile::parse)?) as Box<dyn Source>))
            }
            None => OnceCell::new(),
        };
        Ok(Self {
            checkouts,
            renderer: None,
            registries: registries(flags.registries.as_deref())?.into(),
            trusted_root: flags.trusted_root()?,
            source,
            state_folder: flags.state_folder(),
            state: OnceCell::new(),
            is_state_optional: flags.state.is_none(),
            now: flags.now,
            writes: false,
            progress: Progress::default(),
        })
    }

    /// Without this, nothing is rendered.
    pub(crate) fn rendering(self, flags: &Shared, secrets: tagwright_charts::Secrets) -> Self {
        Self { renderer: Some(renderer(flags, self.charts().secrets(secrets))), ..self }
    }

    /// Charts from the same registries as images.
    pub(crate) fn charts(&self) -> ChartsBuilder {
        charts_of_one_run().client(Client::builder().registries(self.registries.borrow().clone()))
    }

    /// For a run that writes, and so must be able to remember it.
    pub(crate) fn writing(self) -> Self {
        Self { writes: true, is_state_optional: false, ..self }
    }

    /// Lends the providers to `work`, with progress on a terminal.
    pub(crate) fn serve<T>(&self, work: impl FnOnce(&dyn Provider) -> T) -> T {
        let result = self.progress.show(|| work(self));
        match self.state.get() {
            Some(Ok(state)) => {
                state.take_warnings().iter().for_each(|it| output::aside(Severity::Warning, it))
            }
            Some(Err(failure)) if self.can_do_without(failure) => {
                let mut failure = failure.clone();
                failure.message += "; this run went on without it, and so knew of no rollback";
                output::aside(Severity::Warning, &failure);
            }
            _ => {}
        }
        result
    }

    /// Records the tags that were written, if the run has state.
    pub(crate) fn remember(&self, written: &[(String, String)]) -> Result<()> {
        let record = || match self.state()? {
            Some(state) => state.record_written(written.iter().map(|(key, tag)| (key, tag))),
            None => Answer::Ok(()),
        };
        if written.is_empty() {
            return Ok(());
        }
        record().context("the files are written, but a rollback of them will not be recognised")
    }

    pub(crate) fn state(&self) -> Answer<Option<&State>> {
        let Some(folder) = &self.state_folder else { return Ok(None) };
        match self.state.get_or_init(|| State::open(folder)) {
            Err(failure) if self.can_do_without(failure) => Ok(None),
            state => state.as_ref().map(Some).map_err(Failure::clone),
        }
    }

    pub(crate) fn journal(&self) -> PushJournal {
        PushJournal(self.state().map(Option::<&State>::cloned))
    }

    fn can_do_without(&self, failure: &Failure) -> bool {
        self.is_state_optional && failure.code == Code::StateUnavailable
    }

    fn source(&self) -> Answer<&dyn Source> {
        let source = self.source.get_or_init(|| {
            let client = Client::builder()
                .registries(self.registries.take())
                .trusted_root(self.trusted_root.clone())
                .progress(self.progress.counter());
            match client.build() {
                Ok(client) => Ok(Box::new(client)),
                Err(error) => Err(Failure::new(Code::RegistryError, format!("{:#}", anyhow!(error)))),
            }
        });
        source.as_deref().map_err(Failure::clone)
    }

    fn fetch_images(&self, needs: &[Need], facts: &mut Facts) -> Answer<()> {
        let source = self.source()?;
        match self.state()? {
            Some(state)
                if self.writes
                    && let Some(now) = self.now =>
            {
                state.around(source).at(now).fetch(needs, facts)
            }
            Some(state) => state.around(source).trial(self.now.is_some()).fetch(needs, facts),
            None => source.fetch(needs, facts),
        }
        Ok(())
    }
}

/// Keeps the intents of pushes in the state, if the run has any.
pub(crate) struct PushJournal(pub(crate) Answer<Option<State>>);

impl Journal for PushJournal {
    fn intend(&self, written: &[(String, String)], parent: &str) -> Answer<()> {
        let intents = written.iter().map(|entry| (entry, Witness::Commit(parent.to_owned())));
        self.0.clone()?.map_or(Ok(()), |state| state.intend(intents))
    }

    /// If this fails, the update is at worst held later as if it had been rolled back.
    fn withdraw(&self, parent: &str) {
        if let Ok(Some(state)) = &self.0 {
            _ = state.withdraw([Witness::Commit(parent.to_owned())]);
        }
    }
}

impl Provider for Providers {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.progress.waiting_for(needs, || {
            self.checkouts.fetch(needs, facts);
            self.renderer.iter().for_each(|renderer| renderer.fetch(needs, facts));
            // A registry's failure must not become the answer to these.
            let is_for_images = |need: &&Need| !matches!(need, Need::Contents(_) | Need::Render(_));
            let open: Vec<_> =
                needs.iter().filter(is_for_images).filter(|need| !facts.answers(need)).cloned().collect();
            if !open.is_empty()
                && let Err(failure) = self.fetch_images(&open, facts)
            {
                open.iter().for_each(|need| facts.fail(need, failure.clone()));
            }
        });
    }
}

pub(crate) fn load<T>(
    flag: &str,
    file: &Path,
    parse: impl FnOnce(&str) -> Result<T, InvalidFile>,
) -> Result<T> {
    let read = || anyhow::Ok(parse(&inputs::read_file(file)?)?);
    read().with_context(|| format!("{flag}: cannot read {}", file.display()))
}

/// The file of `--registries`.
pub(crate) fn registries(file: Option<&Path>) -> Result<Registries> {
    Ok(file.map(|file| load("--registries", file, Registries::parse)).transpose()?.unwrap_or_default())
}

/// Lets a client read the logins in a cluster's Secrets.
pub(crate) fn with_secrets(client: ClientBuilder, secrets: tagwright_kube::Secrets) -> ClientBuilder {
    client.secrets(move |key, _| secrets.field(&key.namespace, &key.name, &key.field))
}
