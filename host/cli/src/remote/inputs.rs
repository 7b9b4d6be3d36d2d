//! Inputs that are files of a fetched repository.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tagwright::{Answer, Config, Failure, Input, InputError, Options, Plan, RepoPath, Update};
use tagwright_git::{Snapshot, Upstreams};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use tagwright_syntax::settings::{Key, Owner};

use crate::identity::Identities;
use crate::inputs::{ConfigFile, STDIN};

/// An input in a checkout is read from the branch that the checkout tracks, once the run changes it, fetches that
/// repository anyway or has gates. It is then one file however it is reached, its changes are pushed,
/// and a checkout that is behind undoes nothing and passes no gate that the branch has closed.
pub(crate) struct RemoteInputs {
    inputs: Vec<Input>,
    config: Option<ConfigFile>,
    identities: Identities,
    /// By the names of the inputs and the config. After the first plan, only those that matter are left.
    upstream: HashMap<String, RepoPath>,
    upstreams: Upstreams,
    has_planned: bool,
}

impl RemoteInputs {
    pub(crate) fn new(inputs: Vec<Input>, config: Option<ConfigFile>, identities: Identities) -> Self {
        let mut upstreams = Upstreams::default();
        let files =
            inputs.iter().filter(|it| !it.is_template()).map(Input::name).filter(|name| *name != STDIN);
        let files = files.chain(config.as_ref().map(|it| it.name.as_str()));
        let upstream =
            files.filter_map(|name| Some((name.to_owned(), upstreams.of(Path::new(name))?))).collect();
        let marked = |it: Input| if upstreams.is_unpushed(Path::new(it.name())) { it.unpushed() } else { it };
        let inputs = identities.assign(inputs).into_iter().map(marked).collect();
        Self { inputs, config, identities, upstream, upstreams, has_planned: false }
    }

    pub(crate) fn plan(
        &mut self,
        snapshot: &Snapshot,
        options: &Options,
        plan: impl Fn(Vec<Input>, &Options) -> Plan,
    ) -> Answer<Plan> {
        if !std::mem::replace(&mut self.has_planned, true) {
            let first = plan(self.inputs.clone(), options);
            self.keep_involved(&first);
            if self.upstream.is_empty() {
                return Ok(first);
            }
        }
        self.require_gates_in_sight(snapshot)?;
        let mut options = options.clone();
        if let Some((config, path)) =
            self.config.as_ref().and_then(|it| Some((it, self.upstream.get(&it.name)?)))
        {
            let file = snapshot.file(path)?;
            let read = file.text.map(|text| Config::parse(&file.name, &text, &config.counted_from));
            options.config = read.transpose().map_err(unreadable)?.flatten().map(Arc::new);
        }
        let current = self.inputs.iter().filter_map(|input| self.current(input, snapshot).transpose());
        Ok(plan(current.collect::<Answer<_>>()?, &options))
    }

    /// A file that the checkout lacks or has changed is not read from the branch, so its gates there would be passed over.
    fn require_gates_in_sight(&mut self, snapshot: &Snapshot) -> Answer<()> {
        let one_for_each: HashMap<_, _> =
            self.upstream.iter().map(|(name, path)| ((&path.url, &path.revision), name)).collect();
        for name in one_for_each.into_values() {
            for path in self.upstreams.unseen_beside(Path::new(name), snapshot)? {
                let file = snapshot.file(&path)?;
                let mut local = self.inputs.iter().filter(|it| !self.upstream.contains_key(it.name()));
                let mut is_input = |text: &str| local.any(|it| &**it.text() == text);
                if file.text.is_some_and(|text| mentions_gates(&text) && !is_input(&text)) {
                    let message = format!(
                        "{} has gates, and the checkout lacks or has changed that file; pull, and push or undo your changes",
                        file.name
                    );
                    return Err(Failure::new(Code::RepositoryError, message));
                }
            }
        }
        Ok(())
    }

    /// Forgets the repositories that a plan does not depend on, which need not be fetched.
    fn keep_involved(&mut self, plan: &Plan) {
        // A gate may read any input.
        if plan.updates.iter().any(Update::has_gates) {
            return;
        }
        // A checkout that lacks the last push looks like a rollback, and a pull request may have been overtaken.
        let is_in_doubt = |it: &&Update| {
            it.code.as_ref().is_some_and(|code| *code == Code::RolledBack)
                || it.setting("pull-request").is_some()
        };
        let in_doubt = plan.updates.iter().filter(is_in_doubt).flat_map(|it| &it.file);
        let files = plan.files().iter().map(|file| &file.name).chain(in_doubt);
        let of_files = files.filter_map(|name| Some(&self.upstream.get(name)?.url));
        let involved: Vec<_> = plan
            .repositories
            .iter()
            .map(|it| &it.url)
            .chain(of_files)
            .map(|url| normalize_url(url))
            .collect();
        self.upstream.retain(|_, path| involved.contains(&normalize_url(&path.url)));
    }

    /// None: the branch no longer has it.
    fn current(&self, input: &Input, snapshot: &Snapshot) -> Answer<Option<Input>> {
        let Some(path) = self.upstream.get(input.name()) else { return Ok(Some(input.clone())) };
        let file = snapshot.file(path)?;
        let Some(text) = file.text else { return Ok(None) };
        let parsed = input.with_text(&file.name, &text).map_err(unreadable)?;
        let parsed = file.stored.into_iter().fold(parsed, Input::stored_as);
        Ok(Some(parsed.kept_at(path.clone()).identity(self.identities.of(input.name()))))
    }
}

/// Whether a gate's setting stands as a key, in annotations or in a config.
fn mentions_gates(text: &str) -> bool {
    let gates = Key::settable().filter(|key| key.definition().owner == Owner::Gate);
    let mut names = gates.map(Key::name).chain(["verify", "imagesVerification"]);
    Input::mentions_settings(text)
        && names.any(|name| [":", "\":"].iter().any(|end| text.contains(&format!("{name}{end}"))))
}

fn unreadable(why: InputError) -> Failure {
    Failure::new(Code::RepositoryError, why.to_string())
}
