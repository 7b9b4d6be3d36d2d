//! The entry point: starting and stopping.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tagwright::{Engine, Provider};
use tagwright_charts::SecretStore;
use tagwright_git::Remotes;

use crate::cluster::{Api, Lease};
use crate::logins::Logins;
use crate::tools::Tools;
use crate::worker::Worker;
use crate::{Observer, Secrets, Settings, Trigger};

/// Within the 30 seconds that Kubernetes allows by default.
const STOP_TIME: Duration = Duration::from_secs(20);

/// A controller that has its credentials, and has not started yet.
pub struct Controller {
    api: Api,
    settings: Settings,
    observer: Observer,
    trigger: Trigger,
    logins: Logins,
}

/// Why a controller cannot run. An outage of the API server is none of these: it is waited out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no usable kubeconfig, and this is no pod.
    #[error("cannot find a cluster; set KUBECONFIG, or run in a pod: {0}")]
    NoCluster(String),
    /// Without grants, whoever can write an annotation could use every Secret that the controller can.
    #[error("the controller needs an engine with grants")]
    NoGrants,
    /// The thread that plans could not start, or has died.
    #[error("the controller's thread ended")]
    Thread,
}

impl Controller {
    /// Reads the kubeconfig, or else the pod's credentials. It needs a multi-threaded Tokio runtime.
    pub async fn connect(settings: Settings, observer: Observer) -> Result<Self, Error> {
        let client =
            kube::Client::try_default().await.map_err(|error| Error::NoCluster(error.to_string()))?;
        Ok(Self::with_client(client, settings, observer))
    }

    pub(crate) fn with_client(client: kube::Client, settings: Settings, observer: Observer) -> Self {
        let api = Api::new(client);
        let logins = Logins::new(Secrets(api.clone()), &settings);
        Self { api, settings, observer, trigger: Trigger::default(), logins }
    }

    /// For the registry client's `secret:` and `pullsecret:` credentials.
    pub fn secrets(&self) -> Secrets {
        Secrets(self.api.clone())
    }

    /// For the logins to chart repositories, which it gives only to those whose grant allows them.
    pub fn chart_secrets(&self) -> impl SecretStore + Clone + use<> {
        self.logins.clone()
    }

    /// For webhooks.
    pub fn trigger(&self) -> Trigger {
        self.trigger.clone()
    }

    /// Runs until `stop` completes. `engine` is asked before each plan, so it may be replaced; `provider`
    /// answers for images and renders. The credentials of `remotes` are replaced by those of the cluster.
    pub async fn run(
        self,
        engine: impl Fn() -> Engine + Send + Sync + 'static,
        provider: impl Provider + Send + Sync + 'static,
        remotes: Remotes,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        engine().grants().ok_or(Error::NoGrants)?;
        let Self { api, settings, observer, trigger, logins } = self;
        let namespace = settings.lease_namespace.as_deref().unwrap_or(api.default_namespace()).to_owned();
        let (name, duration) = (settings.lease_name(), settings.lease_duration);
        let mut lease =
            (!settings.dry_run).then(|| Lease::new(api.clone(), namespace.clone(), name.clone(), duration));
        let leadership = lease.as_ref().map(|lease| lease.leadership.clone());

        let (is_stopping, (alive, mut ended)) =
            (Arc::<AtomicBool>::default(), tokio::sync::oneshot::channel::<()>());
        let remotes = remotes.credentials(logins.clone());
        let (engine, provider) = (Box::new(engine), Box::new(provider));
        let tools = Arc::new(Tools {
            api,
            settings,
            observer,
            engine,
            policies: Default::default(),
            provider,
            remotes,
            logins,
        });
        let worker =
            Worker { tools, trigger, leadership, namespace, name, is_stopping: Arc::clone(&is_stopping) };
        let work = move || {
            let _alive = alive;
            worker.run();
        };
        std::thread::Builder::new().name("controller".into()).spawn(work).map_err(|_| Error::Thread)?;

        let campaign = async {
            match &mut lease {
                Some(lease) => lease.campaign().await,
                None => std::future::pending().await,
            }
        };
        // The Lease is renewed until the last write is over.
        let wind_down = async {
            tokio::select! {
                () = stop => is_stopping.store(true, Ordering::Relaxed),
                _ = &mut ended => return Err(Error::Thread),
            }
            Ok(tokio::time::timeout(STOP_TIME, ended).await.is_ok())
        };
        let is_idle = tokio::select! {
            () = campaign => false,
            is_idle = wind_down => is_idle?,
        };
        if let Some(lease) = lease
            && is_idle
        {
            lease.release().await;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Controller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Controller").field("settings", &self.settings).finish_non_exhaustive()
    }
}
