//! What the operator chooses.

use std::collections::BTreeSet;
use std::time::Duration;

use tagwright::Options;
use tagwright::render::Cluster;

use crate::{Kind, Selector, fingerprint};

/// The settings of a controller. Start from [`Settings::default`] and assign fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The namespaces to watch. Empty: all.
    pub namespaces: BTreeSet<String>,
    /// Which objects this shard updates. What is generated goes by its owner's labels.
    pub selector: Option<Selector>,
    /// Kinds to watch besides Applications, ApplicationSets, rule resources and those of Flux's image automation.
    pub kinds: BTreeSet<Kind>,
    /// How often every registry is asked. The default is two minutes.
    pub interval: Duration,
    /// Whether to write nothing at all, not even a Lease or an event.
    pub dry_run: bool,
    /// How many objects and files may change in one interval.
    pub max_changes: Option<usize>,
    /// Whether repositories are fetched. The default is that they are.
    pub uses_git: bool,
    /// The name of the Lease, after which the history's ConfigMaps are named too. None: `tagwright`,
    /// with a suffix that follows from the namespaces and the selector if there are any.
    pub lease: Option<String>,
    /// Where they are. None: the namespace of the pod, or of the kubeconfig's context.
    pub lease_namespace: Option<String>,
    /// How long after a leader's death another takes over. The default is 15 seconds.
    pub lease_duration: Duration,
    /// What charts are told of the cluster, unless their source says. What is empty is asked of the API server.
    pub cluster: Cluster,
    /// What every plan starts from. Its time and its delivery are replaced.
    pub options: Options,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespaces: BTreeSet::new(),
            selector: None,
            kinds: BTreeSet::new(),
            interval: Duration::from_secs(120),
            dry_run: false,
            max_changes: None,
            uses_git: true,
            lease: None,
            lease_namespace: None,
            lease_duration: Duration::from_secs(15),
            cluster: Cluster::default(),
            options: Options::default(),
        }
    }
}

impl Settings {
    pub(crate) fn all_kinds(&self) -> BTreeSet<Kind> {
        // An object that was watched at two versions would be planned twice.
        let mut kinds: Vec<_> =
            Kind::standard().chain(self.kinds.iter().cloned()).chain(Kind::of_image_automation()).collect();
        let mut seen = BTreeSet::new();
        kinds.retain(|kind| seen.insert((kind.group().to_owned(), kind.name.clone())));
        kinds.into_iter().collect()
    }

    /// None stands for all.
    pub(crate) fn watched_namespaces(&self) -> impl Iterator<Item = Option<String>> {
        self.namespaces.iter().cloned().map(Some).chain(self.namespaces.is_empty().then_some(None))
    }

    pub(crate) fn lease_name(&self) -> String {
        match (&self.lease, self.selector.as_ref().map(Selector::to_string)) {
            (Some(name), _) => name.clone(),
            (None, None) if self.namespaces.is_empty() => "tagwright".to_owned(),
            (None, selector) => format!("tagwright-{:.8}", fingerprint(&(&self.namespaces, selector))),
        }
    }
}
