//! What a leader does: plan, record the intent, write, and tell.

mod answers;
mod companions;
mod deliver;
mod logins;
mod patch;
mod renders;
mod rollouts;
mod tell;

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use jiff::Timestamp;
use tagwright::{Engine, Provider};
use tagwright_git::Remotes;

use self::answers::Answers;
use self::deliver::Cycle;
pub(crate) use self::logins::Logins;
use self::renders::Capabilities;
use crate::cluster::{Api, Store, Term};
use crate::decide::outcome::STATUSES;
use crate::history::{History, Pages, PagesError};
use crate::report::Reporter;
use crate::{Level, Report, Settings};

/// What outlasts a term.
pub(crate) struct Tools {
    pub(crate) api: Api,
    pub(crate) settings: Settings,
    pub(crate) reporter: Reporter,
    pub(crate) engine: Box<dyn Fn() -> Engine + Send>,
    /// Answers for images and renders.
    pub(crate) provider: Box<dyn Provider + Send>,
    pub(crate) remotes: Remotes,
    pub(crate) logins: Logins,
}

/// Why a leader must start over from what the cluster holds.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Interruption {
    #[error("lost the Lease")]
    Deposed,
    #[error(transparent)]
    History(#[from] PagesError),
    #[error("cannot plan: {0}")]
    Planning(String),
}

pub(crate) struct Leader<'a> {
    tools: &'a Tools,
    term: Term,
    store: &'a Store,
    history: History,
    /// None: a dry run, whose history is in memory alone.
    pages: Option<Pages>,
    answers: Answers,
    /// The objects and files that count against this interval's limit.
    changed: BTreeSet<String>,
    intervals: usize,
    /// The notices about rollouts that were told in this term.
    told_of_rollouts: BTreeSet<String>,
    capabilities: Capabilities,
    /// The kinds and namespaces of the companions that could not be read in this term.
    unread: BTreeSet<(&'static str, String)>,
}

impl<'a> Leader<'a> {
    pub(crate) fn new(
        tools: &'a Tools,
        term: Term,
        store: &'a Store,
        saved: Option<(Pages, History)>,
    ) -> Self {
        let (pages, history) = saved.unzip();
        let (history, answers) = (history.unwrap_or_default(), Answers::default());
        Self {
            tools,
            term,
            store,
            history,
            pages,
            answers,
            changed: BTreeSet::new(),
            intervals: 0,
            told_of_rollouts: BTreeSet::new(),
            capabilities: Capabilities::default(),
            unread: BTreeSet::new(),
        }
    }

    pub(crate) fn check_term(&self) -> Result<(), Interruption> {
        self.term.goes_on().then_some(()).ok_or(Interruption::Deposed)
    }

    pub(crate) fn begin_interval(&mut self) {
        self.capabilities.begin_interval();
        (self.answers, self.changed, self.intervals) =
            (Answers::default(), BTreeSet::new(), self.intervals + 1);
    }

    /// True if some image comes from one of them.
    pub(crate) fn forget_repositories(&mut self, paths: &BTreeSet<String>) -> bool {
        self.answers.forget(paths)
    }

    /// `pushed` are the tags that webhooks have named, each with the path of its repository.
    pub(crate) fn cycle(
        &mut self,
        cause: &'static str,
        pushed: BTreeSet<(String, String)>,
    ) -> Result<(), Interruption> {
        let start = Instant::now();
        self.answers.pushed = pushed;
        let findings = Cycle::new(self)?.run()?;
        self.answers.end_cycle();
        self.tell(&findings)?;
        let used: HashSet<_> = findings
            .outcomes
            .values()
            .map(|it| &it.id)
            .chain(&findings.watched)
            .map(String::as_str)
            .collect();
        self.history.prune(&used, Timestamp::now());
        self.save()?;
        let images = STATUSES
            .map(|status| (status, findings.outcomes.values().filter(|it| it.status == status).count()));
        self.tools.reporter.tell(Report::Cycle {
            cause,
            time: start.elapsed(),
            objects: findings.objects,
            images: &images,
        });
        Ok(())
    }

    fn save(&mut self) -> Result<(), Interruption> {
        self.check_term()?;
        if self.pages.as_mut().map(|pages| pages.save(&self.history)).transpose()? == Some(true) {
            let message = "a repository has too many tags for the history; after a restart, min-age goes by its build times";
            self.tools.reporter.log(Level::Warning, message, &[]);
        }
        Ok(())
    }
}
