//! Answers [`Need::Render`](tagwright_facts::Need::Render) by running the real `helm` and `kustomize`.
//!
//! A request first becomes a job: every file that the programs may read, with pulled charts in place,
//! and their command lines. The job's hash is its key in the cache. Only a job that is not there is
//! written to a scratch folder and run, in a child that cannot leave that folder or use the network.
//!
//! ```
//! use std::sync::Arc;
//! use tagwright_facts::render::{Kustomize, Tool};
//! use tagwright_facts::{Blob, Code, Facts, Need, Provider, Render};
//!
//! let renderer = tagwright_render::Renderer::builder().search_path("").build();
//! let mut render = Render::new(Tool::Kustomize(Kustomize::default()), "app");
//! render.files.insert("app/kustomization.yaml".into(), Blob::new(&b"namePrefix: prod-"[..]));
//!
//! let (render, mut facts) = (Arc::new(render), Facts::default());
//! renderer.fetch(&[Need::Render(Arc::clone(&render))], &mut facts);
//! // There is no kustomize on an empty search path.
//! assert!(matches!(facts.rendered(&render), Some(Err(why)) if why.code == Code::RenderUnavailable));
//! ```

mod cache;
mod chart;
mod failure;
mod files;
mod helm;
mod job;
mod kustomize;
mod manifests;
mod memo;
mod permits;
mod programs;
mod renderer;
mod run;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use renderer::{Builder, DEFAULT_KUBE_VERSION, Renderer};
pub use run::{Confinement, Limits};

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
