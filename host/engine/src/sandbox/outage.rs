//! Layers that cannot be read for now. A write that one of them would have prevented hides it for good.

use tagwright_syntax::Code;

use super::bindings::{mapping, types};
use crate::Status;
use crate::problem::{Halt, Problem, Stop};

/// The first of each kind that a call met.
#[derive(Default)]
pub(super) struct Outages {
    pub(super) of_files: Option<Problem>,
    pub(super) of_charts: Option<Problem>,
}

pub(super) fn note<T>(seen: &mut Option<Problem>, result: &Result<T, Halt>) {
    if let Err(Halt::Stop(Stop { status: Status::Refused, problem })) = result
        && problem.is_outage
    {
        seen.get_or_insert_with(|| (**problem).clone());
    }
}

impl Outages {
    /// Fails the image, unless its places stand whatever was not read. None: the writer found none.
    pub(super) fn check(&self, places: Option<&[mapping::Place]>) -> Result<(), Stop> {
        let is_in_input = |place: &mapping::Place| {
            let winner = place.layers.iter().find(|layer| layer.wins).and_then(|layer| layer.at.as_ref());
            winner.is_some_and(|at| matches!(at.document, types::Document::Input(_)))
        };
        // A chart's defaults are the lowest layer.
        let is_known = |place: &mapping::Place| place.tag.is_some() || place.digest.is_some();
        let of_files =
            if !places.is_some_and(|it| it.iter().all(is_in_input)) { self.of_files.as_ref() } else { None };
        let of_charts =
            if !places.is_some_and(|it| it.iter().all(is_known)) { self.of_charts.as_ref() } else { None };
        of_files.or(of_charts).map_or(Ok(()), |outage| {
            let problem = Problem::new(Code::RepositoryError, &outage.message);
            Err(problem.help("it may set this image, so nothing is written until it can be read").failed())
        })
    }
}
