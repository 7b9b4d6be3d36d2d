//! What outlasts a term.

use std::sync::Mutex;

use tagwright::{Engine, Provider};
use tagwright_git::Remotes;

use crate::cluster::Api;
use crate::logins::Logins;
use crate::policies::Policies;
use crate::{Observer, Settings};

pub(crate) struct Tools {
    pub(crate) api: Api,
    pub(crate) settings: Settings,
    pub(crate) observer: Observer,
    pub(crate) engine: Box<dyn Fn() -> Engine + Send + Sync>,
    pub(crate) policies: Mutex<Policies>,
    /// Answers for images and renders.
    pub(crate) provider: Box<dyn Provider + Send + Sync>,
    pub(crate) remotes: Remotes,
    pub(crate) logins: Logins,
}
