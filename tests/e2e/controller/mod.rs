//! The controller against a real API server, with only the roles of `deploy/`. Argo CD does not run, so
//! tests do what it would.

mod charts;
mod failover;
mod fixtures;
mod gates;
mod obstacles;
mod operating;
mod parents;
mod policies;
mod rollout;
mod tenants;
mod text;
mod updates;
mod world;
