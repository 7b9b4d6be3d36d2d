//! Plans updates of container images and charts with sandboxed WebAssembly policies.
//!
//! The engine is synchronous and does no I/O: give it documents, answer its [`Need`]s, and get a
//! [`Plan`] of guarded JSON Patches and byte-exact file changes.
//!
//! ```
//! use tagwright::{Engine, Facts, Input, Need, Options, Provider, Status};
//!
//! struct Registry;
//!
//! impl Provider for Registry {
//!     fn fetch(&self, needs: &[Need], facts: &mut Facts) {
//!         for need in needs {
//!             if let Need::Tags(image) = need {
//!                 facts.set_tags(image, Ok(vec!["1.0.0".into(), "1.2.0".into(), "2.0.0".into()]));
//!             }
//!         }
//!     }
//! }
//!
//! let pod = "
//! apiVersion: v1
//! kind: Pod
//! metadata:
//!   name: api
//!   annotations:
//!     tagwright.dev/image-list: api=registry.example/shop/api:1.x
//! spec:
//!   containers:
//!     - {name: api, image: 'registry.example/shop/api:1.0.0'}
//! ";
//!
//! let engine = Engine::builder().build()?;
//! let plan = engine.plan(vec![Input::parse("pod.yaml", pod)?], &Options::default(), &Registry);
//!
//! assert_eq!(plan.updates[0].status, Status::Updated);
//! assert_eq!(plan.files()[0].after, pod.replace("1.0.0", "1.2.0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod automation;
mod catalog;
mod choose;
mod context;
mod documents;
mod engine;
mod gates;
mod grants;
mod input;
mod inspect;
mod inventory;
mod offer;
mod options;
mod overlays;
mod parts;
mod patch;
mod plan;
pub mod present;
mod problem;
mod rendering;
mod repositories;
mod rules;
mod run;
mod sandbox;
mod select;
mod workers;

pub use automation::Automation;
pub use catalog::{FetchedPolicy, PolicySource, PolicyState, TenantPolicy};
pub use engine::{Builder, Engine, Error};
pub use grants::{GrantedPolicy, Grants, PolicyRequest};
pub use input::{Input, InputError};
pub use inspect::{CallReport, FaultReport, PolicyInfo};
pub use inventory::{Dependency, DependencyType, Inventory, Newest, User};
pub use jiff::Timestamp;
pub use options::{Delivery, Options, Query};
pub use parts::UpdateId;
pub use plan::{
    Check, Diagnostic, FileChange, Gated, ImageMove, Layer, Patch, Place, Plan, PolicyId, Rejected,
    RenderedChange, ResourceId, Selection, Severity, Status, TextEdit, Update, Version,
};
pub use repositories::repositories_named_in;
pub use rules::Config;
pub use run::{Run, Step};
pub use sandbox::{Limits, compile_for_parent};
pub use tagwright_facts::{
    Answer, Blob, Build, Checkout, Code, Facts, Failure, File, FileLine, Image, Need, Provider, Render,
    Rendered, RepoFile, RepoPath, ResourceName, Signed, Signer, StoredFile, Verification, parallel, render,
    streak,
};
