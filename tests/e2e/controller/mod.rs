//! The controller against a real API server, with only the roles of `deploy/`. Outside `argo_cd`, Argo CD does
//! not run, and tests do what it would.

#[cfg(target_os = "linux")]
mod argo_cd;
mod charts;
mod failover;
mod fixtures;
mod flux;
mod gates;
mod notify;
mod obstacles;
mod operating;
mod parents;
mod policies;
mod rollout;
mod tenants;
mod text;
mod updates;
mod world;
