//! Inputs that are files of a fetched repository.

use std::collections::HashMap;
use std::path::Path;

use tagwright::{Answer, Failure, Input, Options, Plan, RepoPath};
use tagwright_git::{Snapshot, Upstreams};
use tagwright_syntax::Code;
use tagwright_syntax::repository::normalize_url;

use crate::identity::Identities;
use crate::inputs::STDIN;

/// An input in a checkout is read from the branch that the checkout tracks, once the run changes it or
/// fetches that repository anyway. It is then one file however it is reached, its changes are pushed,
/// and a checkout that is behind undoes nothing.
pub(crate) struct RemoteInputs {
    inputs: Vec<Input>,
    identities: Identities,
    /// By the input's name. None until the first plan has shown which inputs matter.
    adopted: Option<HashMap<String, RepoPath>>,
}

impl RemoteInputs {
    pub(crate) fn new(inputs: Vec<Input>, identities: Identities) -> Self {
        Self { inputs: identities.assign(inputs), identities, adopted: None }
    }

    pub(crate) fn plan(
        &mut self,
        snapshot: &Snapshot,
        options: &Options,
        plan: impl Fn(Vec<Input>, &Options) -> Plan,
    ) -> Answer<Plan> {
        if self.adopted.is_none() {
            let first = plan(self.inputs.clone(), options);
            if self.adopted.insert(adopt(&self.inputs, &first)).is_empty() {
                return Ok(first);
            }
        }
        let current = self.inputs.iter().filter_map(|input| self.current(input, snapshot).transpose());
        Ok(plan(current.collect::<Answer<_>>()?, options))
    }

    /// None: the branch no longer has it.
    fn current(&self, input: &Input, snapshot: &Snapshot) -> Answer<Option<Input>> {
        let Some(path) = self.adopted.as_ref().and_then(|adopted| adopted.get(input.name())) else {
            return Ok(Some(input.clone()));
        };
        let file = snapshot.file(path)?;
        let Some(text) = file.text else { return Ok(None) };
        let parsed = Input::parse(file.name, &text)
            .map_err(|why| Failure::new(Code::RepositoryError, why.to_string()))?;
        let parsed = file.stored.into_iter().fold(parsed, Input::stored_as);
        Ok(Some(parsed.kept_at(path.clone()).identity(self.identities.of(input.name()))))
    }
}

fn adopt(inputs: &[Input], plan: &Plan) -> HashMap<String, RepoPath> {
    let mut upstreams = Upstreams::default();
    let files = inputs.iter().filter(|it| !it.is_template()).map(Input::name).filter(|name| *name != STDIN);
    let mut found: HashMap<_, _> =
        files.filter_map(|name| Some((name.to_owned(), upstreams.of(Path::new(name))?))).collect();
    let changed = plan.files().iter().filter_map(|file| Some(&found.get(&file.name)?.url));
    let involved: Vec<_> =
        plan.repositories.iter().map(|it| &it.url).chain(changed).map(|url| normalize_url(url)).collect();
    found.retain(|_, path| involved.contains(&normalize_url(&path.url)));
    found
}
