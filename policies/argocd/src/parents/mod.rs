//! Parent Applications: the Applications that their sources deploy, and where those get their values.
//!
//! A child is read as its parent renders it. An edit of its own spec is then traced to the parent's
//! files, and through a parent that is rendered too, to the grandparent's.

mod advice;
mod candidates;
mod child;
mod draft;
mod expand;
mod family;
mod memo;
mod spread;
mod trace;
mod twin;

pub(crate) use child::Child;
pub(crate) use expand::expand;
pub(crate) use twin::Twin;
